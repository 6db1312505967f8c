import cv2
import numpy as np

from gaitwatch.foreground.bands import RINGING_PX, Bands


def padded():
    scene = np.random.default_rng(0).integers(40, 200, (180, 230, 3), np.uint8)
    image = np.pad(scene, ((0, 0), (50, 40), (0, 0)))
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], 1)


def test_bands_are_measured_through_compression():
    bands = Bands(padded())
    assert 50 - RINGING_PX <= bands.left <= 50
    assert 40 - RINGING_PX <= bands.right <= 40


def test_a_band_in_which_someone_shows_was_only_a_dark_place():
    image = padded()
    bands = Bands(image)
    image[60:150, 10:30] = 90
    bands.check(image)
    bands.check(padded())
    assert bands.left == 0 < bands.right


def test_neither_a_pool_of_light_nor_a_black_picture_has_bands():
    black = np.zeros((180, 320, 3), np.uint8)
    for image in (black, cv2.circle(black.copy(), (160, 90), 90, (120, 120, 120), -1)):
        bands = Bands(image)
        assert bands.left == bands.right == 0
