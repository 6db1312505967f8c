"""Where someone who may have fallen lies, in the foreground."""

import cv2
import numpy as np

from gaitwatch.gait.params import FallParams
from gaitwatch.types import Array, Box

PARAMS = FallParams()


def heap_in(foreground: Array, before: Box, others: list[Box]) -> Box | None:
    """The largest blob near where someone was, without its thin ends or any bystander."""
    height = before.height
    reach = PARAMS.reach_across * height
    floor = before.bottom + PARAMS.reach_down * height
    rows, columns = Box(before.x - reach, before.top, before.x + reach, floor).region()
    solid = (foreground > 0).view(np.uint8)
    for other in others:
        is_standing = other.height > PARAMS.min_bystander_height * height
        if is_standing and other.overlap(before) < PARAMS.max_bystander_overlap:
            solid[other.region()] = 0
    near = solid[rows, columns]
    least = PARAMS.min_area * height**2
    if not near.size or cv2.countNonZero(near) < least:
        return None
    side = round(PARAMS.closing * height) | 1
    closed = cv2.morphologyEx(near, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    count, labels = cv2.connectedComponents(closed)
    weights = foreground[rows, columns] * near / 255  # a shadow counts, since it may be clothes
    areas = np.bincount(labels.ravel(), weights.ravel(), count)
    if areas.max() < least:
        return None
    down, across = np.nonzero(labels == areas.argmax())
    top, bottom = (np.quantile(down, PARAMS.extent_quantiles) + rows.start).tolist()
    left, right = (np.quantile(across, PARAMS.extent_quantiles) + columns.start).tolist()
    return Box(left, top, right + 1, bottom + 1)
