"""Seven ellipses: Lee and Grimson, "Gait analysis for recognition and classification" (2002).

The head, and the rear and the front of the trunk, thighs and calves, each get an ellipse. The paper's two signatures
are joined: the mean and deviation of each parameter, and its harmonic at the step. The ellipse's elongation and
direction are one pair of numbers, which has no jump where the ellipse is round.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.outlines import FORWARDS, row_at
from gaitwatch.signatures.classic.common.samples import Samples, fourier, real
from gaitwatch.types import Array

BANDS = [(-0.03, 0.15), (0.15, 0.48), (0.48, 0.72), (0.72, 1.03)]


def ellipse(masks: Array) -> Array:
    """For each mask: the centroid's column and row, the size, and the elongation along an axis and a diagonal."""
    rows, columns = np.indices(masks.shape[1:])
    terms = np.array([columns, rows, columns**2, rows**2, columns * rows]).reshape(5, -1)
    flat = masks.reshape(len(masks), -1).astype(float) + 1e-9
    x, y, xx, yy, xy = terms @ flat.T / flat.sum(1)
    wide, tall, slanting = xx - x**2, yy - y**2, xy - x * y
    spread = wide + tall + 1e-6
    return np.column_stack([x, y, np.sqrt(spread), (tall - wide) / spread, 2 * slanting / spread])


def regions(masks: Array) -> Array:
    middle = masks.sum(1) @ FORWARDS / (masks.sum((1, 2)) + 1e-9)
    front = np.clip((FORWARDS - middle[:, None]) * shapes.HEIGHT + 0.5, 0, 1)[:, None]
    head, *rest = (masks[:, row_at(top) : row_at(bottom)] for top, bottom in BANDS)
    return np.hstack(
        [ellipse(head), *(ellipse(band * half) for band in rest for half in (front, 1 - front))]
    )


def appearance(looks: Samples) -> Array:
    return np.append(real(fourier(looks.phases, looks.rows, 1)), looks.over_step(10).std(0))


CUE = Cue(
    lambda cycle: regions(shapes.aligned(cycle)),
    appearance,
    classifier="canonical",
    mixed_units=True,
)
