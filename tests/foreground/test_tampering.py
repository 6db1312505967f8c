from functools import cache
from itertools import groupby

import cv2
import numpy as np
import pytest

import props
from gaitwatch.foreground.params import TamperParams
from gaitwatch.foreground.tampering import TamperDetector
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.types import Frame
from support import SMALL

SPELL = 14  # seconds, at one check a second
PATIENCE_S = TamperParams.patience_s


@cache
def yard(*walks):
    return [frame.image for frame in Scene(walks, SMALL, fps=1, duration_s=SPELL).frames()]


def noisy(picture):
    random = np.random.default_rng(0)
    return [
        cv2.convertScaleAbs(picture[..., None] + random.normal(0, 2, (*picture.shape, 3)))
        for _ in range(SPELL)
    ]


def shaded(*corners):
    return cv2.resize(np.array(corners, np.float32).reshape(2, 2), SMALL)


def changed(images, effect):
    return [effect(Frame(image, 0)).image for image in images]


def knocked(images, across=0.0, down=0.0, degrees=0):
    size = images[0].shape[1::-1]
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, 1)
    matrix[:, 2] += across * size[0], down * size[1]
    return [cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REFLECT) for image in images]


def states(images, occupied=False, detector=None, start_s=0):
    detector = detector or TamperDetector()
    seen = []
    for time_s, image in enumerate(images, start_s):
        detector.observe(Frame(image, time_s), occupied=occupied)
        seen.append((detector.doubt, detector.fault))
    return seen


def each_second(path):
    capture, images = cv2.VideoCapture(str(path)), []
    while len(images) < 2 * SPELL and capture.grab():
        if capture.get(cv2.CAP_PROP_POS_MSEC) >= 1000 * len(images):
            images.append(capture.retrieve()[1])
    return images


@pytest.mark.parametrize("occupied", [False, True])
@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        ("moved", lambda images: knocked(images, across=0.1)),
        ("moved", lambda images: knocked(images, down=0.1)),
        ("moved", lambda images: knocked(images, degrees=12)),
        ("covered", lambda _: noisy(shaded(70, 110, 90, 140))),
        ("covered", lambda _: noisy(shaded(90, 90, 90, 90))),
        ("covered", lambda images: [cv2.GaussianBlur(image, (0, 0), 12) for image in images]),
        ("dark", lambda images: [image // 12 for image in images]),
    ],
)
def test_a_fault_is_raised_after_the_patience_and_ends_when_it_is_put_right(fault, spoil, occupied):
    seen = states(yard() + spoil(yard()) + yard()[:1], occupied)
    assert [state for state, _ in groupby(seen)] == [
        (None, None),
        (fault, None),
        (fault, fault),
        (None, None),
    ]
    assert PATIENCE_S <= seen.index((fault, fault)) - SPELL <= PATIENCE_S + 1


def test_a_new_view_can_be_accepted():
    detector, turned = TamperDetector(), knocked(yard(), down=0.1)
    assert states(yard() + turned, detector=detector)[-1] == ("moved", "moved")
    detector.accept_view()
    assert set(states(turned, detector=detector, start_s=2 * SPELL)) == {(None, None)}


def test_a_clock_that_starts_again_does_not_stop_the_watch():
    states(yard(), detector=(detector := TamperDetector()), start_s=1000)
    assert states(changed(yard(), props.black), detector=detector)[-1] == ("dark", "dark")


def test_dusk_that_hovers_at_the_limit_is_one_fault():
    seen = states(noisy(shaded(10, 20, 10, 20)) + noisy(shaded(15, 27, 15, 27)))
    assert {fault for _, fault in seen[SPELL:]} == {"dark"}


@pytest.mark.parametrize(
    "effect", [props.dim, props.lamp, props.infrared, props.rain, props.headlights]
)
def test_light_and_weather_are_no_fault(effect):
    assert set(states(yard() + changed(yard(), effect) + yard())) == {(None, None)}


def test_a_slight_shake_is_no_fault():
    assert set(states(yard() + knocked(yard(), 0.005, 0.005))) == {(None, None)}


@pytest.mark.parametrize("occupied", [False, True])
def test_someone_who_stands_close_and_then_elsewhere_is_no_fault(occupied):
    here, there = (
        yard(Walk(Walker(), [(x, 2.5), (x + 1, 2.5)], pauses={0: 30})) for x in (-0.3, 0.4)
    )
    assert set(states(here + there + yard(), occupied)) == {(None, None)}


@pytest.mark.parametrize("grain", [0, 6], ids=["wall", "lawn"])
def test_a_plain_view_is_not_covered(grain):
    plain = noisy(
        shaded(120, 126, 116, 123) + np.random.default_rng(1).normal(0, grain, SMALL[::-1])
    )
    assert set(states(plain + changed(plain, props.infrared))) == {(None, None)}


@pytest.mark.parametrize(
    ("folder", "every"), [("kth", 6), ("weizmann", 8), ("falls", 7), ("pets", 1)]
)
def test_real_recordings_are_no_fault(data, folder, every):
    paths = sorted((data / folder).glob("*.mp4"))[::every]
    assert paths
    for path in paths:
        images = each_second(path)
        seen = states((images * 2 * SPELL)[: 2 * SPELL])
        assert seen[0] == (None, None), path.name
        assert not any(fault for _, fault in seen), path.name


def test_a_knock_is_seen_in_a_real_place_that_is_never_empty(data):
    images = each_second(data / "pets" / "s2l1.mp4")
    assert states(images[:SPELL] + knocked(images[SPELL:], across=0.05), occupied=True)[-1] == (
        "moved",
        "moved",
    )
