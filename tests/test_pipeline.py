"""Drawn scenes through the real model."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaitwatch.foreground.background import BackgroundSettings
from gaitwatch.foreground.motion_gate import MotionGate
from gaitwatch.gallery.store import Gallery
from gaitwatch.geometry.places import Places
from gaitwatch.inference.given_masks import GivenMasks
from gaitwatch.recognition.index import Index
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.tracking.demands import Policy
from gaitwatch.tracking.tracker import Tracker
from gaitwatch.types import Frame
from support import SMALL, STRIPS, Counting, passes, steps, watch

RED = replace(Walker.random(1), shirt=(40, 40, 200))
BLUE = replace(Walker.random(2), shirt=(200, 80, 30))


def scene(*walks, **options):
    return Scene(walks, SMALL, **{"fps": 15, **options})


@pytest.mark.parametrize("method", ["median", "mog2"])
def test_one_walk_is_one_pass_with_an_event_for_each_cycle(model, method):
    events, _ = watch(scene(crossing(RED)).frames(), model, background={"method": method})
    *cycles, whole = events
    assert (whole.type, whole.outcome, whole.gait) == ("pass", "unknown", "walk")
    assert whole.cycles >= 2
    assert [event.cycles for event in cycles] == list(range(1, whole.cycles + 1))
    said = {(event.type, event.id, event.outcome) for event in cycles}
    assert said == {("cycle", whole.id, "unusable")}


@pytest.mark.parametrize("method", ["median", "mog2"])
def test_someone_in_the_first_frame_is_found_and_leaves_no_ghost(model, method):
    walk = Walk(RED, [(-1, 6), (3.6, 6)], pauses={0: 2})
    frames = scene(walk, duration_s=walk.end_s + 3).frames()
    events, _ = watch(frames, model, background={"method": method})
    (only,) = passes(events)
    assert only.start_s < 2  # while they still stand there
    assert only.end_s < walk.end_s
    assert only.cycles >= 1


def test_a_box_with_too_little_time_says_so_and_does_not_blame_the_walk(model):
    (starved,) = passes(watch(scene(crossing(RED)).frames(), model, model={"max_rate": 0.6})[0])
    assert (starved.outcome, starved.reason) == ("unusable", "overloaded")


def test_a_post_does_not_end_a_pass(model):
    (only,) = passes(watch(scene(crossing(RED), posts=[(0, 4.5, 0.6)]).frames(), model)[0])
    assert only.outcome == "unknown"
    assert only.end_s - only.start_s > 3


def test_a_stop_and_a_turn_are_one_pass_and_give_no_cycles(model):
    walk = Walk(RED, [(-3.6, 6), (1.5, 6), (-3.6, 6)], pauses={1: 30})
    events, walks = watch(scene(walk, fps=10).frames(), model)
    assert [event.outcome for event in passes(events)] == ["unknown"]
    (kept,) = walks
    assert kept.segments["walk-side"].directions == {"leftwards", "rightwards"}
    assert not [time_s for time_s in kept.strikes_s if 7 < time_s < 32]
    assert len([body for body in kept.bodies if 10 < body.time_s < 30]) < 40


def test_two_who_cross_keep_their_tracks_and_their_overlap_is_not_used(model):
    crossed = scene(crossing(RED, z=5.5), crossing(BLUE, leftwards=True, z=6.5))
    tracker = Tracker(BackgroundSettings(), model, Places())
    places, overlaps = {}, 0
    for frame in crossed.frames():
        tracks = tracker.update(frame, Policy(15)).tracks
        for track in tracks:
            places.setdefault(track.id, []).append(track.box.x)
        near, far = (mask.astype("uint8") for mask in crossed.masks(frame.time_s))
        if (cv2.dilate(near, None) & far).any():
            overlaps += 1
            assert [track.body for track in tracks] == [None, None]
    assert overlaps > 2
    assert sorted(round((xs[-1] - xs[0]) / SMALL[0]) for xs in places.values()) == [-1, 1]


def test_lights_and_black_frames_give_no_pass_and_the_next_walker_is_seen(model):
    def lit(frame):
        gain = 0.3 if frame.time_s < 1 else 1
        if 2 < frame.time_s < 3:
            gain = 0
        return Frame(cv2.convertScaleAbs(frame.image, alpha=gain), frame.time_s)

    (only,) = passes(watch(map(lit, scene(crossing(RED, start_s=4)).frames()), model)[0])
    assert only.start_s > 4
    assert only.outcome == "unknown"


def test_things_that_are_not_people_give_no_pass(model):
    def with_traffic(frame):
        x = round(frame.time_s * 90) - 60
        cv2.rectangle(frame.image, (x, 80), (x + 45, 190), (30, 40, 90), -1)
        cv2.ellipse(frame.image, (380 - x, 195), (28, 12), 0, 0, 360, (20, 20, 20), -1)
        return frame

    assert watch(map(with_traffic, scene(duration_s=5).frames()), model)[0] == []


def test_the_model_runs_within_its_rate(model):
    walked = scene(crossing(RED), fps=25)
    counting = Counting(model)
    events, _ = watch(walked.frames(), counting, model={"max_rate": 8, "small": "never"})
    assert counting.runs <= 8 * walked.duration_s + 1
    assert events[-1].cycles >= 2


def test_the_same_clip_gives_the_same_events(model):
    def said():
        events, _ = watch(scene(crossing(BLUE)).frames(), model)
        return [event.model_dump(exclude={"id", "time"}) for event in events]

    assert said() == said() != []


@pytest.mark.parametrize(
    ("path", "direction"), [([(0.3, 11), (0.3, 4.6)], "towards"), ([(0.3, 4.6), (0.3, 11)], "away")]
)
def test_walking_towards_or_away_gives_cycles(model, path, direction):
    events, walks = watch(Scene([Walk(RED, path, start_s=0.5)], fps=15).frames(), model)
    assert passes(events)[0].cycles >= 2
    assert walks[0].best_segment.directions == {direction}


def test_a_run_is_called_a_run(model):
    (only,) = passes(watch(scene(crossing(RED, gait="run"), fps=25).frames(), model)[0])
    assert only.gait in ("jog", "run")


@pytest.mark.parametrize(
    ("view", "reason"),
    [
        (lambda image: cv2.resize(image, None, fx=0.3, fy=0.3), "too_small"),
        (lambda image: image[:160], "cut_off"),
    ],
)
def test_a_poor_view_says_why(view, reason):
    masks = scene(crossing(RED)).silhouettes()
    events, _ = watch((Frame(view(each.image), each.time_s) for each in masks), GivenMasks())
    assert [(event.outcome, event.reason) for event in passes(events)] == [("unusable", reason)]


def test_a_figure_that_glides_is_not_walking():
    still = list(scene(Walk(RED, [(0, 6), (1, 6)], pauses={0: 3})).silhouettes())[3].image
    frames = (Frame(np.roll(still, 5 * n - 140, axis=1), n / 15) for n in range(56))
    assert [event.reason for event in watch(frames, GivenMasks())[0]] == ["not_walking"]


def test_a_clip_too_short_for_a_step_is_unusable():
    frames = list(scene(Walk(RED, [(0, 6), (3, 6)])).silhouettes())[:4]
    events, _ = watch(frames, GivenMasks())
    assert [(event.outcome, event.reason) for event in events] == [("unusable", "no_cycle")]


def test_a_pass_ends_after_a_minute():
    pacing = Walk(RED, [(-1.5, 6), (1.5, 6)] * 20)
    events, _ = watch(scene(pacing, fps=4, duration_s=65).silhouettes(), GivenMasks())
    assert [(event.start_s, event.end_s) for event in passes(events)] == [
        (pytest.approx(0, abs=0.5), pytest.approx(60, abs=0.5)),
        (pytest.approx(60, abs=0.5), 64.75),
    ]
    assert len({event.id for event in events}) == 2


def test_the_edge_of_a_post_and_specks_in_given_masks_are_not_people():
    def spoiled(frame):
        frame.image[20:110, 30:38] = frame.image[8:12, ::9] = 255
        return frame

    walk = Walk(Walker(), [(-1, 6), (2, 6)])
    events, _ = watch(map(spoiled, scene(walk).silhouettes()), GivenMasks())
    assert [event.cycles > 0 for event in passes(events)] == [True]


def test_a_decided_pass_spares_the_model_and_still_gives_cycles_and_measures(
    model, blazepose_gallery
):
    walk = crossing(Walker.random(1), seed=3)
    true_stride = walk.stride_m / walk.walker.height_m
    index = Index.load([Gallery(blazepose_gallery)], STRIPS)
    found = {}
    for small in ("never", "decided"):
        counting = Counting(model)
        frames = scene(walk).frames()
        events, _ = watch(frames, counting, index, keep_passes=False, model={"small": small})
        found[small] = counting.runs, [(event.type, event.person) for event in events]
        assert events[-1].measures.stride == pytest.approx(true_stride, rel=0.03)
    assert found["decided"][0] < 0.7 * found["never"][0]
    assert found["decided"][1] == found["never"][1]
    assert found["decided"][1][-1] == ("pass", "Ana")


def test_a_still_scene_is_seldom_subtracted_and_a_walker_is_seen_as_soon(model, monkeypatch):
    def run():
        results = steps(scene(crossing(RED, start_s=6), duration_s=8).frames(), model)
        return len({id(each.foreground) for each in results[15:90]}), results[-1].events[0].start_s

    subtractions, seen_s = run()
    monkeypatch.setattr(MotionGate, "is_still", lambda *_: False)
    assert subtractions <= 12
    ungated, ungated_seen_s = run()
    assert ungated > 3 * subtractions
    assert seen_s == pytest.approx(ungated_seen_s, abs=0.07)
