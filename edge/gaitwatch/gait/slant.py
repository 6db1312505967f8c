"""Redraw a walk that was seen at a slant about as it would look from the side."""

from dataclasses import replace

import cv2
import numpy as np

from gaitwatch.types import SILHOUETTE_SHAPE, Body, Cycle

# At 30° or 40°, the shoulders add to the trunk's depth and the stride is foreshortened.
HEIGHTS, WIDTHS = (
    (0.08, 0.18, 0.45, 0.71),
    (1, 0.8, 0.8, 1.15),
)  # down from the crown, and the factor at each
_ROWS, _COLUMNS = np.indices(SILHOUETTE_SHAPE, np.float32)


def squared_up(cycle: Cycle) -> Cycle:
    return replace(cycle, bodies=tuple(map(_redrawn, cycle.bodies)))


def _redrawn(body: Body) -> Body:
    widths = np.interp((_ROWS[:, :1] - body.outline.top) / body.outline.height, HEIGHTS, WIDTHS)
    axis = body.axis - 0.5
    columns = (axis + (_COLUMNS - axis) / widths).astype(np.float32)
    return replace(body, silhouette=cv2.remap(body.silhouette, columns, _ROWS, cv2.INTER_LINEAR))
