"""Seven ellipses: Lee and Grimson, "Gait analysis for recognition and classification" (2002).

The head, and the rear and the front of the trunk, thighs and calves, each get an ellipse. The
paper's two signatures are joined: the mean and deviation of each parameter, and its harmonic at the
step. The ellipse's elongation and direction are one pair of numbers, which has no jump where the
ellipse is round.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, fourier, outlines, real
from gaitwatch.signatures.shapes import FORWARDS, row_at
from gaitwatch.types import Array

BANDS = [(-0.03, 0.15), (0.15, 0.48), (0.48, 0.72), (0.72, 1.03)]  # down from the crown
PHASES = 10


def ellipse(masks: Array) -> Array:
    """The ellipse of each mask.

    That is the centroid's column and row, the size, and the elongation along an axis and a
    diagonal.
    """
    rows, columns = np.indices(masks.shape[1:])
    terms = np.array([columns, rows, columns**2, rows**2, columns * rows]).reshape(5, -1)
    flat = masks.reshape(len(masks), -1).astype(float) + 1e-9
    x, y, xx, yy, xy = terms @ flat.T / flat.sum(1)
    wide = xx - x**2
    tall = yy - y**2
    slanting = xy - x * y
    spread = wide + tall + 1e-6
    return np.column_stack([x, y, np.sqrt(spread), (tall - wide) / spread, 2 * slanting / spread])


def regions(masks: Array) -> Array:
    """The seven ellipses of each mask."""
    middle = masks.sum(1) @ FORWARDS / (masks.sum((1, 2)) + 1e-9)
    front = outlines.ahead_of(middle[:, None])
    head, *rest = (masks[:, row_at(top) : row_at(bottom)] for top, bottom in BANDS)
    halves = [band * half for band in rest for half in (front, 1 - front)]
    return np.hstack([ellipse(region) for region in (head, *halves)])


def appearance(samples: Samples) -> Array:
    """Each parameter's mean, harmonic and deviation over the step."""
    return np.append(
        real(fourier(samples.phases, samples.rows, 1)), samples.over_step(PHASES).std(0)
    )


CUE = Cue(appearance, regions, mixed_units=True)
