"""Area masks: Foster, Nixon and Prügel-Bennett, "Automatic gait recognition using area-based
metrics" (2003).

The area under each mask is followed through the step, and goes to canonical analysis. There are
more masks than in the paper: the rear and the front half of each of 16 bands, and 11 upright ones.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common import Cue
from gaitwatch.types import Array

PHASES = 6
BANDS = 16
UPRIGHTS = 11


def areas(masks: Array) -> Array:
    """For each mask, the area in each half of each band, and in each upright."""
    bands = masks.reshape(len(masks), BANDS, -1, 2, shapes.COLUMNS // 2).sum((2, 4))
    uprights = masks.reshape(len(masks), shapes.ROWS, UPRIGHTS, -1).sum((1, 3))
    return np.hstack([bands.reshape(len(masks), -1), uprights])


CUE = Cue(lambda samples: samples.over_step(PHASES), areas, mixed_units=True)
