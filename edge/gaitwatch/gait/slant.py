"""Redraw a walk that was seen at a slant about as it would look from the side."""

from dataclasses import replace

import cv2
import numpy as np

from gaitwatch.types import SILHOUETTE_SHAPE, Body, Cycle

# At 30° or 40°, the shoulders add to the trunk's depth and the stride is foreshortened.
HEIGHTS = 0.08, 0.18, 0.45, 0.71  # down from the crown
WIDTHS = 1, 0.8, 0.8, 1.15  # the factor at each
_ROWS, _COLUMNS = np.indices(SILHOUETTE_SHAPE, np.float32)


def squared_up(cycle: Cycle) -> Cycle:
    """The cycle with each row of its silhouettes rescaled about the trunk."""
    return replace(cycle, bodies=tuple(map(_redrawn, cycle.bodies)))


def _redrawn(body: Body) -> Body:
    widths = np.interp((_ROWS[:, :1] - body.outline.top) / body.outline.height, HEIGHTS, WIDTHS)
    axis = body.axis - 0.5  # OpenCV counts from the centre of a pixel
    columns = (axis + (_COLUMNS - axis) / widths).astype(np.float32)
    return replace(body, silhouette=cv2.remap(body.silhouette, columns, _ROWS, cv2.INTER_LINEAR))
