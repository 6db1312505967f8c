"""Silhouettes brought to one size, place and direction."""

import numpy as np

from gaitwatch.inference.masks import resample
from gaitwatch.types import Array, Cycle

ROWS, COLUMNS = 64, 44
TOP, HEIGHT = 2, 60
SHINS_SHAPE = 24, 72
SHINS_HEIGHT, SHINS_MARGIN = 103, 3.4  # the whole body's, and the ground's below it


def aligned(cycle: Cycle) -> Array:
    """The cycle's masks, from 0 to 1, each upright on its trunk's axis and walking to the right."""
    masks = []
    for body in cycle.bodies:
        scale = body.outline.height / HEIGHT
        corner = body.axis - scale * COLUMNS / 2, body.outline.top - scale * TOP
        masks.append(resample(body.silhouette, corner, scale, (ROWS, COLUMNS)))
    return _facing_right(masks, cycle)


def shins(cycle: Cycle) -> Array:
    """Likewise the shins and feet, in more detail, and on their own axis.

    They lie on their side, so that strips of rows run from the rear to the front.
    """
    (rows, columns), masks = SHINS_SHAPE, []
    for body in cycle.bodies:
        box = body.outline
        mass = body.silhouette[round(box.top + 0.6 * box.height) : round(box.bottom)].sum(0) + 1e-6
        axis, scale = mass @ (np.arange(len(mass)) + 0.5) / mass.sum(), box.height / SHINS_HEIGHT
        corner = axis - scale * columns / 2, box.bottom + scale * (SHINS_MARGIN - rows)
        masks.append(resample(body.silhouette, corner, scale, SHINS_SHAPE))
    return np.ascontiguousarray(_facing_right(masks, cycle).swapaxes(1, 2))


def _facing_right(masks: list[Array], cycle: Cycle) -> Array:
    stack = np.clip(
        np.array(masks, np.float32) / 170 - 0.25, 0, 1
    )  # faint haze around a mask is noise
    return (
        np.ascontiguousarray(stack[..., ::-1])
        if cycle.leftwards and cycle.facing == "side"
        else stack
    )
