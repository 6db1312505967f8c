"""Which model takes which look. Runs are counted, and nothing is timed."""

import shutil
from collections import Counter

import pytest

from gaitwatch.gallery.index import Index
from gaitwatch.gallery.store import Gallery
from gaitwatch.signatures import STRIPS
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.vision.model_cache import MANIFEST
from gaitwatch.vision.small import CROP, SMALL_MODEL_ID, small_model
from support import SMALL, Counting, gaitwatch, passes, watch

ANA = Walker.random(1)


def origins(walk, estimator, index=None, **settings):
    (kept,) = watch(Scene([walk], SMALL).frames(), estimator, index, **settings)[1].kept
    return Counter(body.origin for body in kept.bodies)


@pytest.mark.parametrize("rate", [8, 15])
def test_a_walker_is_followed_densely_with_a_few_runs_of_the_borrowed_model(model, rate):
    walk = crossing(ANA, start_s=1)
    seen = origins(walk, counting := Counting(model), model={"max_rate": rate})
    assert seen["foreground"] > 45
    assert seen["model"] <= 1
    assert counting.runs <= 4 + 5  # the first are the sweep of the empty scene


@pytest.mark.parametrize(
    "walk",
    [crossing(ANA, start_s=1, gait="run"), Walk(ANA, [(-1, 6), (-0.8, 6), (-0.6, 6)], 1, pauses={1: 4})],
    ids=["running", "standing"],
)
def test_what_the_small_model_has_not_learnt_goes_to_the_borrowed_one(model, walk):
    assert origins(walk, model)["model"] >= 10


def test_the_borrowed_model_takes_over_where_the_small_one_is_unsure(model, monkeypatch):
    monkeypatch.setattr(type(small_model()), "glance", lambda *_: None)
    events, _ = watch(Scene([crossing(ANA, start_s=1)], SMALL).frames(), model)
    assert [event.cycles >= 2 for event in passes(events)] == [True]


def test_a_gallery_from_the_borrowed_model_is_matched_with_it(model, borrowed_gallery):
    walk = crossing(ANA, seed=3)
    assert set(origins(walk, model, borrowed_gallery)) == {"model"}
    events, _ = watch(Scene([walk], SMALL).frames(), model, borrowed_gallery, keep_passes=False)
    assert events[-1].person == "Ana"


def test_a_gallery_grows_with_the_model_that_it_began_with(gallery, borrowed_folder, clips, tmp_path):
    older = shutil.copytree(borrowed_folder, tmp_path / "older")
    for folder, wanted in ((gallery, SMALL_MODEL_ID), (older, MANIFEST.id)):
        gaitwatch("enrol", "--gallery", folder, "--person", "Bo", clips / "stranger.mp4")
        assert [each.model for each in Gallery(folder).read().people["Bo"].passes] == [wanted]
        assert Index.load([Gallery(folder)], STRIPS).model == wanted


def test_no_silhouette_stays_in_a_models_outputs(model):
    frames = Scene([crossing(ANA, start_s=1)], SMALL, duration_s=3).frames()
    assert watch(frames, model)[1].kept[0].bodies[-1].origin == "foreground"
    assert not any(output.any() for output in small_model()._graph.bound(1, 6, *CROP).outputs)
