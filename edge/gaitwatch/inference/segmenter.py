"""The project's own small model: from a crop and its background, the silhouette and joints of someone on foot."""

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
CROP, HEIGHT, STRIDE = (128, 96), 108, 4
# A picture cannot say which leg is the left one, so one map shows both joints of a pair.
MAPS = "nose", *(name.removeprefix("left_") for name in JOINTS[1::2])
FRAME_MAPS = [MAPS.index(name) for name in ("nose", "shoulder", "hip", "knee", "ankle")]
MIN_CONFIDENCE, MIN_CRISPNESS = (
    0.55,
    0.8,
)  # of those joints, and of the mask; almost every walker passes both
_APART = 2.5  # cells, within which a second peak is the first one's own slope
_ROWS, _COLUMNS = np.indices((CROP[0] // STRIDE, CROP[1] // STRIDE), np.float32)


class Segmenter:
    def __init__(self) -> None:
        self._graph = Graph(Path(str(files("gaitwatch_models") / "small.onnx")))

    def segment(self, frame: Frame, box: Box, background: Array) -> Body | None:
        """None unless it is sure of what it sees. `background` is the empty scene, at any size."""
        crop, shrink = Crop.around(box, CROP, HEIGHT), background.shape[1] / frame.image.shape[1]
        corner, bound = (
            (crop.corner[0] * shrink, crop.corner[1] * shrink),
            self._graph.bound(1, 6, *CROP),
        )
        fill(bound.input[0, :3], crop.of(frame))
        fill(
            bound.input[0, 3:],
            resample(background, corner, crop.scale * shrink, CROP, cv2.BORDER_REPLICATE),
        )
        logits, (heatmaps,) = bound.run()
        if (first := peaks(heatmaps, STRIDE))[FRAME_MAPS, 2].mean() < MIN_CONFIDENCE:
            return None
        body = crop.body(
            frame, box, logits[0, 0], _both_of_each_pair(heatmaps, first), "foreground"
        )
        return body if body and _crispness(body.silhouette) > MIN_CRISPNESS else None


shared_segmenter = cache(Segmenter)


def _crispness(mask: Array) -> float:
    return cv2.norm(mask, cv2.NORM_L2SQR) / cv2.norm(mask, cv2.NORM_L1) / 255


def _both_of_each_pair(heatmaps: Array, first: Array) -> Array:
    """The stronger peak is taken for the left joint, and a lone one for both."""
    x, y = (first[1:, axis, None, None] / STRIDE for axis in (0, 1))
    second = peaks(
        np.where((_COLUMNS - x) ** 2 + (_ROWS - y) ** 2 < _APART**2, -20, heatmaps[1:]), STRIDE
    )
    second = np.where(second[:, 2:] > first[1:, 2:] / 3, second, first[1:])
    return np.concatenate([first[:1], np.stack([first[1:], second], 1).reshape(-1, 3)])
