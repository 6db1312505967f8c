"""What a camera meets on its first day, through the real models. Ana alone is enrolled."""

import subprocess
from functools import cache

import cv2
import numpy as np
import pytest

import props
import riders
from gaitwatch.capture import ClipReader
from gaitwatch.foreground.blobs import MAX_PIECES
from gaitwatch.gallery.store import Gallery
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.tracking.params import LifeParams
from support import SMALL, STRIPS, Counting, passes, steps, watch

ANA, STRANGER = Walker.random(1), Walker.random(2)
NAMED = [("match", "Ana")]


@pytest.fixture
def index(gallery):
    return Index.load([Gallery(gallery)], STRIPS)


def verdicts(events):
    return [(event.outcome, event.person or event.reason) for event in passes(events)]


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def watch_file(path, model, index=None):
    with ClipReader() as reader:
        return watch(reader.frames(str(path)), model, index)


def test_a_sideways_phone_video_gives_the_same_person(model, index, clips, tmp_path):
    path = tmp_path / "phone.mp4"
    ffmpeg("-i", clips / "ana3.mp4", "-vf", "transpose=cclock", "-crf", 12, path)
    assert ("match", "Ana") not in verdicts(
        watch_file(path, model, index)[0]
    )  # so it is the tag that does it
    content = bytearray(path.read_bytes())
    matrix = content.rindex(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    path.write_bytes(content)
    assert verdicts(watch_file(path, model, index)[0]) == NAMED


@pytest.mark.parametrize(
    ("name", "header_fps", "timing"),
    [
        ("varying.mp4", 30, "select='lt(t,1.8)+gt(t,3.8)+not(mod(n,3))'"),
        ("wrong_header.mkv", 60, "setpts=2*PTS"),
    ],
)
def test_heel_strikes_follow_the_timestamps(model, index, tmp_path, name, header_fps, timing):
    walk, path = crossing(ANA, seed=3), tmp_path / name
    Scene([walk], SMALL, fps=30).write(tmp_path / "steady.mp4")
    ffmpeg(
        "-r",
        header_fps,
        "-i",
        tmp_path / "steady.mp4",
        "-vf",
        timing,
        "-vsync",
        "passthrough",
        "-crf",
        12,
        path,
    )
    assert abs(cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FPS) - 30) > 3
    events, walks = watch_file(path, model, index)
    strikes_s = walks[0].strikes_s
    assert verdicts(events) == NAMED
    assert len(strikes_s) >= 6
    assert abs(np.subtract.outer(strikes_s, walk.heel_strikes_s)).min(1).max() < 0.1
    assert 2 * np.median(np.diff(strikes_s)) == pytest.approx(walk.cycle_s, rel=0.05)


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param([(0, props.dim), (2, None)], id="lights on"),
        pytest.param([(0, props.dusk), (2, props.lamp)], id="one lamp"),
        pytest.param([(0, None), (2, props.infrared)], id="infrared in"),
        pytest.param([(0, props.infrared), (1.5, props.black), (2, None)], id="infrared out"),
        pytest.param([(0, props.black), (2, None)], id="black from the start"),
    ],
)
def test_a_change_of_light_is_no_pass_and_three_seconds_later_a_walker_is_named(
    model, index, changes
):
    frames = Scene(
        [crossing(ANA, start_s=4.5, seed=3)], SMALL, fps=15
    ).frames()  # in sight from 5 s
    events, _ = watch(props.switched(frames, *changes), model, index)
    assert verdicts(events) == NAMED
    assert 5 < events[-1].start_s < 5.8


def test_someone_who_stood_half_a_minute_is_named_once_and_leaves_no_ghost(model, index):
    walk = Walk(ANA, [(-3.6, 6), (1.5, 6), (-3.6, 6)], pauses={1: 30})
    stage = Scene([walk], SMALL, fps=8, duration_s=walk.end_s + 1)
    events, _ = watch(stage.frames(), model, index)
    assert verdicts(events) == NAMED
    assert events[-1].end_s < walk.end_s
    *_, last, _ = steps(stage.frames(), model)
    assert not last.foreground.mask.any()


def ana_crossing():
    return Scene([crossing(ANA, start_s=2, seed=3)], SMALL, fps=20).frames()


@cache
def undisturbed_observations(model, rate):
    return len(watch(ana_crossing(), model, model={"max_rate": rate})[1][0].bodies)


@pytest.mark.parametrize("rate", [8, 15])
@pytest.mark.parametrize("distraction", props.DISTRACTIONS)
def test_a_distraction_is_no_pass_and_takes_no_runs_from_a_walker(model, index, distraction, rate):
    events, walks = watch(
        map(props.DISTRACTIONS[distraction], ana_crossing()), model, index, model={"max_rate": rate}
    )
    assert verdicts(events) == NAMED
    assert len(walks[0].bodies) >= int(0.95 * undisturbed_observations(model, rate))


@pytest.mark.parametrize("distraction", props.DISTRACTIONS)
def test_a_second_person_is_found_promptly_despite_a_distraction(model, distraction):
    second = crossing(STRANGER, leftwards=True, z=7, start_s=2)  # in sight from 2.5 s
    frames = Scene([crossing(ANA, start_s=1), second], SMALL, fps=20, duration_s=4.2).frames()
    events, _ = watch(map(props.DISTRACTIONS[distraction], frames), model, model={"max_rate": 8})
    _, found_s = sorted(event.start_s for event in passes(events))
    assert found_s < 3.5


WHEELED = [
    (riders.Cyclist, 4),
    (riders.UprightCyclist, 1.6),
    (riders.WheelchairUser, 1.5),
    (riders.TrolleyPusher, None),
]


@pytest.mark.parametrize(
    ("person", "path"),
    [(ANA, [(-4, 6), (4, 6)]), (STRANGER, [(4, 6.5), (-4, 5.5)]), (ANA, [(-3, 9), (2, 5)])],
    ids=["resident", "stranger", "slanting"],
)
@pytest.mark.parametrize(("figure", "speed"), WHEELED)
def test_someone_on_wheels_or_behind_them_is_not_walking(model, index, figure, speed, person, path):
    walk = Walk(riders.at_speed(person, speed) if speed else person, path, start_s=0.5)
    events, _ = watch(Scene([walk], SMALL, fps=12, figure=figure).frames(), model, index)
    assert verdicts(events) == [("unusable", "not_walking")]
    assert {event.outcome for event in events} == {"unusable"}


@pytest.mark.parametrize(("figure", "speed"), WHEELED)
def test_head_on_where_wheels_cannot_be_told_there_is_still_no_verdict(model, index, figure, speed):
    walk = Walk(
        riders.at_speed(STRANGER, speed) if speed else STRANGER, [(0.3, 9), (0.3, 4.8)], start_s=0.5
    )
    events, _ = watch(Scene([walk], SMALL, fps=12, figure=figure).frames(), model, index)
    assert {event.outcome for event in events} == {"unusable"}


def test_holding_a_telephone_is_still_walking(model):
    events, _ = watch(
        Scene([crossing(STRANGER)], SMALL, fps=12, figure=riders.Texter).frames(), model
    )
    assert verdicts(events) == [("unknown", None)]


@pytest.mark.parametrize(
    "clip", ["weizmann/lena-walk.mp4", "weizmann/eli-run.mp4", "kth/person01-clothes-jog.mp4"]
)
def test_real_people_on_foot_are_not_taken_for_riders(model, data, clip):
    found = passes(watch_file(data / clip, model)[0])
    assert found
    assert {event.gait for event in found} <= {"walk", "jog", "run"}


def test_fifty_blobs_keep_the_work_bounded_and_a_walker_is_still_found(model):
    scene = Scene([crossing(ANA, start_s=2)], SMALL, fps=15)
    pipeline = Pipeline(PipelineSettings(), counting := Counting(model))
    events, _ = pipeline.watch(
        map(props.skittles, scene.frames()), Controls(Index(STRIPS), 8, keep_bodies=True)
    )
    assert counting.runs <= 8 * scene.duration_s + 1
    assert len(passes(events)) == 1
    assert len(pipeline._tracker._proposals._blobs) < 3 * MAX_PIECES


def test_fifty_people_keep_the_work_bounded(model):
    small = Scene(
        [Walk(ANA, [(-0.3, 6), (0.3, 6)] * 10, start_s=0.5)], (256, 144), fps=8, duration_s=8
    )
    results = steps(props.fifty_of(small.frames()), counting := Counting(model))
    assert counting.runs <= 15 * small.duration_s + 1
    assert 5 < max(len(each.tracks) for each in results) <= LifeParams().max_tracks
