import cv2
import numpy as np
import pytest

from gaitwatch.foreground.background import FOREGROUND, SHADOW, Background, BackgroundSettings
from gaitwatch.foreground.blobs import find_blobs

SCENE = cv2.resize(np.random.default_rng(0).integers(110, 170, (6, 8, 3), np.uint8), (160, 120))
NOBODY = np.zeros((120, 160), np.uint8)
PLACE = slice(30, 90), slice(60, 80)
INSIDE = slice(33, 87), slice(63, 77)


@pytest.fixture(params=["median", "mog2"])
def background(request):
    return Background(BackgroundSettings(method=request.param), SCENE, 0)


def show(background, image, start_s, seconds, people=NOBODY, noise=3):
    random = np.random.default_rng(1)
    for time_s in np.arange(start_s, start_s + seconds, 0.1):
        noisy = np.clip(image + random.normal(0, noise, image.shape), 0, 255).astype(np.uint8)
        foreground = background.subtract(noisy, time_s, people)
    return foreground


def with_figure(scene=SCENE):
    image = scene.copy()
    image[PLACE] = (20, 30, 60)
    return image


def test_noise_is_not_foreground(background):
    assert show(background, SCENE, 0.1, 3, noise=12).mean() < 0.5


def test_a_figure_is_told_from_its_shadow(background):
    image = with_figure()
    image[84:96, 80:130] = image[84:96, 80:130] * 0.7
    foreground = show(background, image, 0.1, 0.1)
    assert (foreground[INSIDE] == FOREGROUND).all()
    assert (foreground[87:93, 85:125] == SHADOW).mean() > 0.9
    ((box, *_),) = find_blobs(foreground, lambda *_: False)
    assert abs(box.x - 70) < 6
    assert box.width < 32


@pytest.mark.parametrize("gain", [0.4, 0.8, 1.45])
def test_a_change_of_exposure_hides_no_one_and_adds_nothing(background, gain):
    foreground = show(background, with_figure() * gain, 0.1, 0.1)
    assert (foreground[INSIDE] > 0).all()
    assert np.count_nonzero(foreground) < 1.3 * 60 * 20


def test_another_scene_is_learnt_at_once(background):
    other = cv2.resize(np.random.default_rng(5).integers(60, 250, (6, 8, 3), np.uint8), (160, 120))
    assert not show(background, other, 0.1, 0.2).any()
    assert (show(background, with_figure(other), 0.3, 0.1)[INSIDE] > 0).all()


def test_black_frames_show_nothing_and_are_not_learnt(background):
    assert not show(background, SCENE * 0, 0.1, 5).any()
    assert not show(background, SCENE, 5.1, 0.1).any()


def test_a_tracked_person_stays_out_of_the_background_but_a_parcel_joins_it(background):
    people = NOBODY.copy()
    people[PLACE] = 255
    assert (show(background, with_figure(), 0.1, 30, people)[INSIDE] == FOREGROUND).all()
    assert not show(background, with_figure(), 30.1, 15)[INSIDE].any()


@pytest.mark.parametrize("method", ["median", "mog2"])
def test_what_was_in_the_first_frame_leaves_no_ghost(method):
    background = Background(BackgroundSettings(method=method), with_figure(), 0)
    foreground = show(background, SCENE, 0.1, 0.1)
    assert foreground[INSIDE].all()
    assert find_blobs(foreground, background.absorb_if_ghost) == []
    assert not show(background, SCENE, 0.2, 0.1)[INSIDE].any()


def test_a_broken_figure_is_one_blob_and_two_figures_are_two():
    foreground = NOBODY.copy()
    foreground[20:30, 34:42] = foreground[34:55, 30:46] = foreground[63:90, 31:45] = FOREGROUND
    foreground[20:90, 100:116] = FOREGROUND
    blobs = find_blobs(foreground, lambda *_: False)
    assert sorted((box.x, box.height) for box, *_ in blobs) == [(38, 70), (108, 70)]
