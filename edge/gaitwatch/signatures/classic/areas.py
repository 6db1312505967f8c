"""Area masks: Foster, Nixon and Prügel-Bennett, "Automatic gait recognition using area-based metrics" (2003).

The area under each mask is followed through the step, and goes to canonical analysis. There are more masks than in the
paper: the rear and the front half of each of 16 bands, and 11 upright ones.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.types import Array


def areas(masks: Array) -> Array:
    bands = masks.reshape(len(masks), 16, -1, 2, shapes.COLUMNS // 2).sum((2, 4))
    uprights = masks.reshape(len(masks), shapes.ROWS, 11, -1).sum((1, 3))
    return np.hstack([bands.reshape(len(masks), -1), uprights])


CUE = Cue(
    lambda cycle: areas(shapes.aligned(cycle)),
    lambda looks: looks.over_step(6),
    classifier="canonical",
    mixed_units=True,
)
