"""The project's own model: a walker's silhouette and joints, from a crop and its background."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from gaitwatch.inference.crops import Crop, gain_for, peaks, sigmoid
from gaitwatch.inference.masks import resample
from gaitwatch.inference.session import Graph
from gaitwatch.types import JOINTS, Array, Body, Box, Frame

SEGMENTER_ID = "gaitwatch-small-3"
CROP = 128, 96
HEIGHT = 108  # of the person in it
STRIDE = 4  # of the heatmaps
# A picture cannot say which leg is the left one, so one map shows both joints of a pair.
MAPS = "nose", *(name.removeprefix("left_") for name in JOINTS[1::2])
SUPPRESSED = -20  # a logit
_ROWS, _COLUMNS = np.indices((CROP[0] // STRIDE, CROP[1] // STRIDE), np.float32)


@dataclass(frozen=True)
class SegmenterParams:
    """When its output is trusted, and how joints are read."""

    min_presence: float = 0.3  # under it, no body is worked out
    suppression_cells: float = 2.5  # within this, a second peak is the first one's own slope
    max_peak_ratio: float = 3  # of the first peak's confidence to the second's


PARAMS = SegmenterParams()


class Segmenter:
    """Cheaper than BlazePose, for people in front of a known background."""

    def __init__(self) -> None:
        self._graph = Graph(Path(str(files("gaitwatch_models") / "small.onnx")))

    def segment(self, frame: Frame, box: Box, background: Array) -> tuple[Body | None, float]:
        """The figure at `box`, and how likely it is to be a person.

        `background` is the empty scene, at any size.
        """
        crop = Crop.around(box, CROP, HEIGHT)
        shrink = background.shape[1] / frame.image.shape[1]
        corner = crop.corner[0] * shrink, crop.corner[1] * shrink
        behind = resample(background, corner, crop.scale * shrink, CROP, cv2.BORDER_REPLICATE)
        pair = stacked(crop.of(frame), behind)
        bound = self._graph.bound(1, *pair.shape)
        bound.input[0] = pair
        logits, (heatmaps,), odds = bound.run()
        presence = float(sigmoid(odds)[0])
        if presence < PARAMS.min_presence:
            return None, presence
        first = peaks(heatmaps, STRIDE)
        joints = np.concatenate([first[:1], self._both_of_each_pair(heatmaps[1:], first[1:])])
        return crop.body(frame, box, logits[0, 0], joints, "foreground"), presence

    def _both_of_each_pair(self, heatmaps: Array, first: Array) -> Array:
        """By non-maximum suppression. The stronger peak is the left joint; a lone one is both."""
        x, y = (first[:, axis, None, None] / STRIDE for axis in (0, 1))
        near = (_COLUMNS - x) ** 2 + (_ROWS - y) ** 2 < PARAMS.suppression_cells**2
        second = peaks(np.where(near, SUPPRESSED, heatmaps), STRIDE)
        is_real = second[:, 2:] > first[:, 2:] / PARAMS.max_peak_ratio
        return np.stack([first, np.where(is_real, second, first)], 1).reshape(-1, 3)


def stacked(seen: Array, behind: Array) -> Array:
    """The model's input: a crop, the same of the background, and twice their difference."""
    gain = gain_for(seen)
    if gain > 1:
        seen, behind = (cv2.convertScaleAbs(each, alpha=gain) for each in (seen, behind))
    difference = cv2.absdiff(seen, behind)
    return cv2.merge([seen, behind, cv2.add(difference, difference)])


shared_segmenter = cache(Segmenter)
