"""Silhouettes brought to one size, place and direction."""

import cv2
import numpy as np

from gaitwatch.inference.masks import resample
from gaitwatch.types import Array, Cycle

ROWS, COLUMNS = 64, 44
TOP = 2  # rows above the crown
HEIGHT = 60  # rows from the crown to the soles
# Of each row and column of an aligned mask, in body heights: from the crown, and from the trunk.
DOWN = (np.arange(ROWS) + 0.5 - TOP) / HEIGHT
FORWARDS = (np.arange(COLUMNS) + 0.5 - COLUMNS / 2) / HEIGHT

SHINS_SHAPE = 24, 72
SHINS_HEIGHT = 103  # rows that the whole body would take
SHINS_MARGIN = 3.4  # rows of ground
LEGS_FROM = 0.6  # of the way down: what lies below gives the shins their axis
# Faint haze around a mask is noise, so only the middle of its 255 levels counts.
LEVELS, HAZE = 170, 0.25
_SHARES = np.clip(np.arange(256, dtype=np.float32) / LEVELS - HAZE, 0, 1)


def row_at(height: float) -> int:
    """The row of an aligned mask that is this share of the way down from the crown."""
    return round(TOP + height * HEIGHT)


def aligned(cycle: Cycle) -> Array:
    """The cycle's masks, from 0 to 1, each upright on its trunk's axis and walking to the right."""
    masks = []
    for body in cycle.bodies:
        scale = body.outline.height / HEIGHT
        corner = body.axis - scale * COLUMNS / 2, body.outline.top - scale * TOP
        masks.append(resample(body.silhouette, corner, scale, (ROWS, COLUMNS)))
    return _as_shares(_facing_right(masks, cycle))


def shins(cycle: Cycle) -> Array:
    """The cycle's shins and feet, aligned in more detail and on their own axis.

    They lie on their side, so that strips of rows run from the rear to the front.
    """
    rows, columns = SHINS_SHAPE
    masks = []
    for body in cycle.bodies:
        box = body.outline
        axis, _ = body.columns_of(round(box.top + LEGS_FROM * box.height), round(box.bottom))
        scale = box.height / SHINS_HEIGHT
        corner = axis - scale * columns / 2, box.bottom + scale * (SHINS_MARGIN - rows)
        masks.append(resample(body.silhouette, corner, scale, SHINS_SHAPE))
    return _as_shares(_facing_right(masks, cycle).swapaxes(1, 2))


def _facing_right(masks: list[Array], cycle: Cycle) -> Array:
    stack = np.array(masks)
    return stack[..., ::-1] if cycle.leftwards and cycle.facing == "side" else stack


def _as_shares(masks: Array) -> Array:
    return np.asarray(cv2.LUT(masks.reshape(len(masks), -1), _SHARES).reshape(masks.shape))
