"""Which model makes which observation. Runs are counted, and nothing is timed."""

from collections import Counter

import numpy as np
import pytest

from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.masks import mask_in_frame
from gaitwatch.inference.model_cache import MANIFEST
from gaitwatch.inference.segmenter import CROP, SEGMENTER_ID, shared_segmenter
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.signatures import STRIPS
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.types import Frame
from support import SMALL, Counting, gaitwatch, iou, passes, watch

ANA = Walker.random(1)


def origins(walk, estimator, index=None, **model):
    (kept,) = watch(Scene([walk], SMALL).frames(), estimator, index, model=model)[1]
    return Counter(body.origin for body in kept.bodies)


@pytest.mark.parametrize("rate", [8, 15])
def test_a_walker_is_followed_densely_with_a_few_runs_of_blazepose(model, rate):
    walk = crossing(ANA, start_s=1)
    counting = Counting(model)
    seen = origins(walk, counting, max_rate=rate, small="always")
    assert seen["foreground"] > 45
    assert seen["model"] <= 1
    assert counting.runs <= 4 + 5  # four are the sweep of the empty scene


def test_the_sweep_of_a_still_scene_waits_for_a_walker_and_is_spread_out(model):
    settings = PipelineSettings()
    pipeline = Pipeline(settings, model)
    controls = Controls(Index(STRIPS), settings.model.max_rate)
    frames = Scene([crossing(ANA, start_s=1)], SMALL, duration_s=11).frames()
    usages = [pipeline.step(frame, controls).usage for frame in frames]
    assert sum(each.runs for each in usages) >= 4
    assert max(each.runs for each in usages) == 1
    assert sum(each.runs for each in usages if each.walkers) == 1  # which confirms them


def test_someone_who_was_still_in_the_first_picture_is_found_as_they_stir(model):
    frames = list(Scene([Walk(ANA, [(-2, 6), (3, 6)], 0)], SMALL).frames())
    step_s = frames[1].time_s
    images = [frames[0].image] * round(2 / step_s) + [frame.image for frame in frames]
    events, _ = watch((Frame(image, n * step_s) for n, image in enumerate(images)), model)
    (found,) = passes(events)
    assert found.start_s < 2.4
    assert found.cycles


def test_black_bands_at_the_sides_change_neither_the_passes_nor_their_cost(model):
    there = crossing(ANA, start_s=1)
    scene = Scene([there, crossing(ANA, True, start_s=there.end_s)], SMALL)

    def watched(band_px):
        counting = Counting(model)
        widths = (0, 0), (band_px, band_px), (0, 0)
        frames = (Frame(np.pad(each.image, widths), each.time_s) for each in scene.frames())
        found = passes(watch(frames, counting)[0])
        return [(each.start_s, each.end_s) for each in found], counting.runs

    (plain, usual_runs), (padded, runs) = watched(0), watched(80)
    assert len(plain) == len(padded) == 2
    assert np.allclose(padded, plain, atol=0.2)
    assert runs <= usual_runs + 1


@pytest.mark.parametrize(
    "walk",
    [
        crossing(ANA, start_s=1, gait="run"),
        Walk(ANA, [(-1, 6), (-0.8, 6), (-0.6, 6)], 1, pauses={1: 4}),
    ],
    ids=["running", "standing"],
)
def test_the_segmenter_also_follows_those_who_do_not_walk(model, walk):
    seen = origins(walk, model)
    assert seen["foreground"] >= 10
    assert seen["model"] <= 2


def test_blazepose_takes_over_where_the_segmenter_is_unsure(model, monkeypatch):
    monkeypatch.setattr(type(shared_segmenter()), "segment", lambda *_: (None, 0.0))
    frames = Scene([crossing(ANA, start_s=1)], SMALL).frames()
    events, _ = watch(frames, model, model={"small": "always"})
    assert [event.cycles >= 2 for event in passes(events)] == [True]


def test_a_gallery_is_matched_and_grows_with_the_model_that_it_began_with(
    model, gallery, blazepose_gallery, clips
):
    walk = crossing(ANA, seed=3)
    for folder, wanted, origin in (
        (blazepose_gallery, MANIFEST.id, "model"),
        (gallery, SEGMENTER_ID, "foreground"),
    ):
        index = Index.load([Gallery(folder)], STRIPS)
        assert origins(walk, model, index).most_common()[0][0] == origin
        events, _ = watch(Scene([walk], SMALL).frames(), model, index, keep_passes=False)
        assert events[-1].person == "Ana"
        gaitwatch("enrol", "--gallery", folder, "--person", "Bo", clips / "stranger.mp4")
        assert [each.model for each in Gallery(folder).read().people["Bo"].passes] == [wanted]


def test_blazepose_stays_on_a_close_call_and_leaves_a_plain_stranger(model, blazepose_gallery):
    def runs(**matching):
        frames = Scene([crossing(Walker.random(2), seed=4)], SMALL).frames()
        index = Index.load([Gallery(blazepose_gallery)], STRIPS)
        counting = Counting(model)
        events, _ = watch(frames, counting, index, keep_passes=False, matching=matching)
        scores = [event.score for event in events if event.type == "cycle"]
        # Each cycle adds evidence, whichever model saw it.
        assert len(set(scores)) == len(scores) > 1
        return counting.runs

    assert runs(unknown_score=2) < 0.65 * runs(unknown_score=-50)


def test_blazepose_enrols_from_every_frame_with_the_segmenters_help_whatever_the_budget(model):
    scene = Scene([crossing(ANA, start_s=1)], SMALL, 25)

    def enrolled(**settings):
        settings = PipelineSettings(model=settings)
        controls = Controls.for_enrolment(settings)
        _, (ended,) = Pipeline(settings, model).watch(scene.frames(), controls)
        return {body.time_s: body for body in ended.walk.bodies}

    both, blazepose = enrolled(max_rate=8, small="decided"), enrolled(small="never")
    assert len(both) > 0.95 * 25 * (max(both) - min(both))
    assert {body.origin for body in both.values()} == {"model"}

    def overlap(body):
        (truth,) = scene.masks(body.time_s)
        return iou(mask_in_frame(body, truth.shape) > 127, truth)

    def error(bodies):
        return 1 - np.mean([overlap(body) for body in bodies.values()])

    assert error(both) < 0.97 * error(blazepose)


def test_no_picture_or_silhouette_stays_in_a_models_buffers(model):
    frames = Scene([crossing(ANA, start_s=1)], SMALL, duration_s=3).frames()
    assert watch(frames, model, model={"small": "always"})[1][0].bodies[-1].origin == "foreground"
    bound = shared_segmenter()._graph.bound(1, *CROP, 9)
    assert bound.outputs  # so these are the buffers that were used
    assert not any(array.any() for array in (bound.input, *bound.outputs))
