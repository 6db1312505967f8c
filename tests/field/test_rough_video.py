"""The video that real cameras give, through the real models. Ana alone is enrolled."""

import subprocess
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from gaitwatch.foreground.screening import FrameScreen
from gaitwatch.foreground.tampering import TamperDetector
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.index import Index
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.synthetic.camera import Mount
from gaitwatch.types import Frame
from gaitwatch_lab import hazards, spoiling
from support import SMALL, STRIPS, error_of, gaitwatch, passes, passes_in, watch

ANA = Walker.random(1)
WALK = crossing(ANA, start_s=1, seed=3)
FLOOR_ROW = 170  # where her feet are
WALKING = "stroll", "walk", "hurry"


@pytest.fixture
def index(gallery):
    return Index.load([Gallery(gallery)], STRIPS)


def scene(**options):
    return Scene([WALK], SMALL, fps=20, **options)


def redrawn(draw):
    """`draw` is given a picture, the empty scene and her mask."""

    def spoil(frames):
        empty = next(scene().frames()).image
        for frame in frames:
            (mask,) = scene().masks(frame.time_s)
            yield Frame(draw(frame.image.copy(), empty, mask), frame.time_s)

    return spoil


def box_of(mask):
    return cv2.boundingRect(mask.view(np.uint8))


@redrawn
def wet_floor(image, empty, _):
    rows = len(image) - FLOOR_ROW
    above = slice(FLOOR_ROW - 1, FLOOR_ROW - 1 - rows, -1)
    mirrored = 0.45 * (image[above].astype(float) - empty[above])
    image[FLOOR_ROW:] = np.clip(image[FLOOR_ROW:] + mirrored, 0, 255)
    return image


@redrawn
def glass_door(image, empty, _):
    return np.hstack([image, cv2.addWeighted(image, 0.5, empty, 0.5, 0)[:, ::-1]])


def skirt(hem):
    @redrawn
    def wear(image, _, mask):
        _, top, _, height = box_of(mask)
        if height:
            x = np.nonzero(mask[: top + height // 2])[1].mean()
            corners = np.array([(-0.07, 0.45), (0.07, 0.45), (0.21, hem), (-0.21, hem)])
            cv2.fillPoly(image, [(corners * height + (x, top)).astype(np.int32)], (70, 30, 60))
        return image

    return wear


@redrawn
def umbrella(image, _, mask):
    _, top, _, height = box_of(mask)
    if height:
        x = round(np.nonzero(mask[: top + height // 2])[1].mean())
        cv2.ellipse(image, (x, top), (height // 4, height // 8), 0, 180, 360, (40, 40, 40), -1)
    return image


@redrawn
def low_wall(image, *_):
    image[FLOOR_ROW - 36 :] = 90, 110, 120
    return image


def freezing(frames):
    for number, frame in enumerate(frames):
        if number % 20 < 13:
            shown = frame.image
        yield Frame(shown, frame.time_s)


def losing_a_key_frame(frames):
    lost = None
    for frame in frames:
        if 3 <= frame.time_s < 3.5:
            lost = frame.image.astype(int) if lost is None else lost
            frame = Frame(np.clip(frame.image - lost + 128, 0, 255).astype(np.uint8), frame.time_s)
        yield frame


def the_pass(frames, model, index):
    events, walks = watch(frames, model, index)
    (event,) = passes(events)
    assert "fall" not in {each.type for each in events}
    if event.measures:
        assert event.measures.cadence == pytest.approx(120 / WALK.cycle_s, rel=0.06)
    return event, walks[0]


@pytest.mark.parametrize(
    "spoil", [spoiling.dusk, spoiling.wind, wet_floor, glass_door, freezing, losing_a_key_frame]
)
def test_she_is_named_once(model, index, spoil):
    event, walk = the_pass(spoil(scene().frames()), model, index)
    assert (event.person, event.gait) == ("Ana", "walk")
    assert np.median([body.box.bottom for body in walk.bodies]) == pytest.approx(FLOOR_ROW, abs=5)


@pytest.mark.parametrize(
    "spoil", [spoiling.slow_shutter, spoiling.starved, spoiling.snow, skirt(0.88), umbrella]
)
def test_poorly_seen_she_is_a_walker_and_no_stranger(model, index, spoil):
    event, _ = the_pass(spoil(scene().frames()), model, index)
    assert event.outcome != "unknown"
    assert event.gait in WALKING


def test_behind_a_post_the_cadence_is_right_or_absent(model, index):
    event, _ = the_pass(scene(posts=[(-0.8, 5, 0.4), (1, 5, 0.4)]).frames(), model, index)
    assert event.outcome != "unknown"


def test_a_wall_in_front_of_the_shins_is_the_reason(model, index):
    event, _ = the_pass(low_wall(scene().frames()), model, index)
    assert (event.reason, event.gait) == ("legs_hidden", None)


def test_a_skirt_to_the_ground_is_a_walk_or_the_reason(model, index):
    event, _ = the_pass(skirt(1.01)(scene().frames()), model, index)
    assert event.gait in WALKING or event.reason == "legs_hidden"


def test_two_people_in_step_are_two_passes_and_one_name(model, index):
    other = Scene([crossing(ANA, start_s=1, seed=6)], SMALL, fps=20).frames()
    frames = (
        Frame(np.vstack([one.image, two.image]), one.time_s)
        for one, two in zip(scene().frames(), other, strict=False)
    )
    people = [event.person for event in passes(watch(frames, model, index)[0])]
    assert sorted(people, key=str) == ["Ana", None]


def test_a_real_walker_at_dusk_gives_a_whole_pass(data, model):
    (event,) = passes_in(gaitwatch("identify", "--json", data.parent / "faults/dusk.mp4").stdout)
    assert event["end_s"] - event["start_s"] > 1.5
    assert event["gait"] in WALKING


def test_legs_that_vanish_for_a_moment_do_not_shrink_her(model, index):
    def losing_her_legs(frames):
        empty = next(scene().frames()).image
        for frame in frames:
            if 3 <= frame.time_s < 3.25:
                frame.image[FLOOR_ROW - 45 :] = empty[FLOOR_ROW - 45 :]
            yield frame

    event, walk = the_pass(losing_her_legs(scene().frames()), model, index)
    assert event.person == "Ana"
    assert min(body.box.height for body in walk.bodies) > 0.85 * walk.height


@pytest.mark.parametrize(("gain", "noise", "fault"), [(0.22, 5, None), (0.2, 30, "dark")])
def test_the_box_says_when_noise_drowns_the_picture(gain, noise, fault):
    detector = TamperDetector()
    for frame in spoiling.dusk(Scene([], (192, 128), 1, duration_s=14).frames(), gain, noise):
        detector.observe(frame, occupied=False)
    assert detector.fault == fault


def test_someone_who_stops_is_no_freeze():
    walk = Walk(ANA, [(-2, 6), (0, 6), (2, 6)], pauses={1: 3})
    screen = FrameScreen()
    gaps = [screen.is_gap(frame, 16) for frame in Scene([walk], SMALL, 15, duration_s=6).frames()]
    assert sum(gaps) <= 2


def test_a_mannequin_is_one_pass_at_most(model):
    (posed,) = islice(scene().frames(), 60, 61)
    frames = spoiling.clouds(Frame(posed.image, n / 5) for n in range(400))
    assert len(passes(watch(frames, model)[0])) == 1


def test_a_car_from_above_is_no_pass(model):
    def with_car(frame):
        top = round(70 * frame.time_s) - 190
        cv2.rectangle(frame.image, (165, top), (220, top + 130), (50, 40, 150), -1)
        for row in (25, 90):
            cv2.rectangle(frame.image, (170, top + row), (215, top + row + 20), (60, 50, 45), -1)
        return frame

    frames = Scene([], SMALL, 12, duration_s=6, mount=Mount(6, 80)).frames()
    assert watch(map(with_car, frames), model)[0] == []


def test_weather_alone_is_no_pass(model):
    assert set(hazards.empty_scenes(model, minutes=0.5).values()) == {0}


@pytest.mark.parametrize("path", [[(-2, 6), (2, 6)], [(0.3, 9), (0.3, 4.8)]], ids=["side", "front"])
def test_a_slow_healthy_walk_in_dark_trousers_is_only_slow(model, path):
    slow = replace(ANA, cadence=0.75 * ANA.cadence, stride=0.8 * ANA.stride, trousers=(20, 20, 20))
    events, _ = watch(Scene([Walk(slow, path, 0.5)], SMALL, 15).frames(), model)
    assert {event.gait for event in events} <= {"stroll", "walk"}
    assert passes(events)


@pytest.mark.parametrize(("factor", "words"), [(3, "too fast"), (1 / 4, "too slow")])
def test_a_clip_at_the_wrong_rate_says_so_and_can_be_retimed(gallery, tmp_path, factor, words):
    true, wrong = tmp_path / "true.mp4", tmp_path / "wrong.mp4"
    scene().write(true)
    saved = ["ffmpeg", "-v", "error", "-r", f"{20 * factor}", "-i", true, "-crf", "12", wrong]
    subprocess.run(saved, check=True)
    message = error_of("enrol", "--gallery", gallery, "--person", "Ana", wrong)
    assert words in message
    assert float(message.split("--retime ")[1]) == pytest.approx(factor, rel=0.2)
    assert words in gaitwatch("identify", wrong).stderr
    retimed = gaitwatch("identify", "--json", "--gallery", gallery, "--retime", factor, wrong)
    assert [event["person"] for event in passes_in(retimed.stdout)] == ["Ana"]
