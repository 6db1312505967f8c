"""How dim a picture is, and what can be saved of a dim one."""

import cv2
import numpy as np

from gaitwatch.foreground.params import BackgroundParams
from gaitwatch.types import Array

PARAMS = BackgroundParams()


def brightness(image: Array) -> float:
    """Of its brighter parts, in the brightest channel."""
    means, deviations = cv2.meanStdDev(image[::6])
    return float(means.max() + deviations.max())


def dimming(image: Array) -> float:
    """1 for a well-lit picture, and less in proportion for a dim one."""
    return min(1, max(brightness(image) / PARAMS.well_lit_level, PARAMS.min_dimming))


def denoised(image: Array, sigma: float) -> Array:
    """Grey and blurred, which is what survives of a picture in dim light."""
    grey = cv2.transform(image, np.full((1, 3), 1 / 3))
    return cv2.cvtColor(cv2.GaussianBlur(grey, (0, 0), sigma), cv2.COLOR_GRAY2BGR)
