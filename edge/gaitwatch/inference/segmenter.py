"""The project's own model: a walker's silhouette and joints, from a crop and its background."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from gaitwatch.inference.crops import Crop, fill, peaks
from gaitwatch.inference.masks import resample
from gaitwatch.inference.session import Graph
from gaitwatch.types import JOINTS, Array, Body, Box, Frame

SEGMENTER_ID = "gaitwatch-small-2"
CROP = 128, 96
HEIGHT = 108  # of the person in it
STRIDE = 4  # of the heatmaps
# A picture cannot say which leg is the left one, so one map shows both joints of a pair.
MAPS = "nose", *(name.removeprefix("left_") for name in JOINTS[1::2])
MAIN_MAPS = [MAPS.index(name) for name in ("nose", "shoulder", "hip", "knee", "ankle")]
SUPPRESSED = -20  # a logit
_ROWS, _COLUMNS = np.indices((CROP[0] // STRIDE, CROP[1] // STRIDE), np.float32)


@dataclass(frozen=True)
class SegmenterParams:
    """When its output is trusted, which it is for almost every walker, and how joints are read."""

    min_confidence: float = 0.55  # the mean of the main joints
    min_crispness: float = 0.8  # of the mask, where 1 is black and white
    suppression_cells: float = 2.5  # within this, a second peak is the first one's own slope
    max_peak_ratio: float = 3  # of the first peak's confidence to the second's


PARAMS = SegmenterParams()


class Segmenter:
    """Cheaper than BlazePose, for people on foot in front of a known background."""

    def __init__(self) -> None:
        self._graph = Graph(Path(str(files("gaitwatch_models") / "small.onnx")))

    def segment(self, frame: Frame, box: Box, background: Array) -> Body | None:
        """The body at `box`, if it is sure of one. `background` is the empty scene, at any size."""
        crop = Crop.around(box, CROP, HEIGHT)
        shrink = background.shape[1] / frame.image.shape[1]
        corner = crop.corner[0] * shrink, crop.corner[1] * shrink
        behind = resample(background, corner, crop.scale * shrink, CROP, cv2.BORDER_REPLICATE)
        bound = self._graph.bound(1, 6, *CROP)
        fill(bound.input[0, :3], crop.of(frame))
        fill(bound.input[0, 3:], behind)
        logits, (heatmaps,) = bound.run()
        first = peaks(heatmaps, STRIDE)
        if first[MAIN_MAPS, 2].mean() < PARAMS.min_confidence:
            return None
        joints = np.concatenate([first[:1], self._both_of_each_pair(heatmaps[1:], first[1:])])
        body = crop.body(frame, box, logits[0, 0], joints, "foreground")
        return body if body and _crispness(body.silhouette) > PARAMS.min_crispness else None

    def _both_of_each_pair(self, heatmaps: Array, first: Array) -> Array:
        """By non-maximum suppression. The stronger peak is the left joint; a lone one is both."""
        x, y = (first[:, axis, None, None] / STRIDE for axis in (0, 1))
        near = (_COLUMNS - x) ** 2 + (_ROWS - y) ** 2 < PARAMS.suppression_cells**2
        second = peaks(np.where(near, SUPPRESSED, heatmaps), STRIDE)
        is_real = second[:, 2:] > first[:, 2:] / PARAMS.max_peak_ratio
        return np.stack([first, np.where(is_real, second, first)], 1).reshape(-1, 3)


shared_segmenter = cache(Segmenter)


def _crispness(mask: Array) -> float:
    return cv2.norm(mask, cv2.NORM_L2SQR) / cv2.norm(mask, cv2.NORM_L1) / 255
