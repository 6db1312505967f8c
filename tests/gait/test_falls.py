import csv
import json
import math

import numpy as np
import pytest

from gaitwatch.capture.video import read_video
from gaitwatch.diagnostics.annotate import FALL_COLOUR
from gaitwatch.gait.falls import FallWatch
from gaitwatch.gait.params import FallParams
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.synthetic.falling import toppling
from gaitwatch.types import Box, Foreground, Track
from gaitwatch_lab import hazards
from support import SMALL, gaitwatch, steps


def falls_in(model, walk, figure, duration_s=8):
    scene = Scene([walk], SMALL, 15, figure=figure, duration_s=min(duration_s, walk.end_s))
    return [
        each
        for result in steps(scene.frames(), model)
        for each in result.events
        if each.type == "fall"
    ]


@pytest.mark.parametrize("pauses", [{2: 9}, {1: 9}], ids=["walking", "standing"])
def test_one_fall_is_told_with_when_it_began(model, pauses):
    (fall,) = falls_in(
        model, Walk(Walker(), [(-3.4, 6), (-1, 6), (3, 6)], 0.5, pauses=pauses), toppling(3.6)
    )
    assert 3.4 < fall.start_s < 4.3


def test_a_lost_track_that_drifts_away_does_not_put_the_fall_off():
    watch, floor, told_s = FallWatch(), np.zeros((200, 400), np.uint8), []
    floor[140:150, 60:150] = 255
    for time_s in np.arange(0, 4, 0.1):
        sunk, drift = np.interp(time_s, (1, 1.3), (0, 25)), max(0, 100 * (time_s - 1.3))
        box = Box(50 + drift, 50 + sunk, 70 + drift, 150)
        track = Track(1, box, not drift, False, None, None, stage=None)
        told_s += [time_s for _ in watch.update(time_s, [track], Foreground(floor, 1))]
    assert told_s == [pytest.approx(1.4 + FallParams.stays_down_s, abs=0.15)]


@pytest.mark.parametrize(
    ("lasting_s", "rises_s"), [(8, math.inf), (0.8, 4.8)], ids=["lying down slowly", "a stumble"]
)
def test_neither_lying_down_nor_a_stumble_is_a_fall(model, lasting_s, rises_s):
    walk = Walk(Walker(), [(-3.4, 6), (-1, 6), (3, 6)], 0.5, pauses={1: 15})
    assert falls_in(model, walk, toppling(3.2, lasting_s, rises_s), duration_s=14) == []


def test_real_falls_and_daily_activities(data, model):
    with (data / "falls/labels.csv").open() as file:
        labels = {
            str(data / "falls" / row["file"]): row["fall"] == "1" for row in csv.DictReader(file)
        }
    bending = map(str, (data / "weizmann").glob("*-bend.mp4"))
    events = map(json.loads, gaitwatch("identify", "--json", *labels, *bending).stdout.splitlines())
    found = [
        labels[source]
        for source in {event["source"] for event in events if event["type"] == "fall"}
    ]
    assert found.count(True) >= 9
    assert found.count(False) <= 1


@pytest.mark.parametrize("scene", [hazards.at_the_edge, hazards.against_a_rack])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_fall_that_is_hard_to_see_is_found(model, scene, seed):
    assert hazards.events_in(scene(seed), model)["fall"] == 1


@pytest.mark.parametrize("seed", [1, 2])
def test_walking_under_an_overhead_camera_is_no_fall(model, seed):
    found = hazards.events_in(hazards.overhead(seed), model)
    assert found["pass"]
    assert not found["fall"]


def test_the_annotated_video_marks_a_fall(model, tmp_path):
    walk = Walk(Walker(), [(-3.4, 6), (-1, 6), (3, 6)], 0.5)
    Scene([walk], SMALL, 15, figure=toppling(3), duration_s=6).write(tmp_path / "fall.mp4")
    gaitwatch("identify", tmp_path / "fall.mp4", "--annotate", tmp_path / "seen.mp4")
    corners = [each.image[2, 2].astype(int) for each in read_video(str(tmp_path / "seen.mp4"), 25)]
    marked = [abs(corner - FALL_COLOUR).max() < 60 for corner in corners]
    assert not any(marked[:75])
    assert sum(marked) > 10
