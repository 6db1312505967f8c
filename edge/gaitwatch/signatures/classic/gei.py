"""The gait energy image: Han and Bhanu, "Individual recognition using gait energy image" (2006).

The mean is over the phase of the step, so that a part of a step, or uneven sampling, do not tilt
it. The paper's synthetic templates are left out.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples
from gaitwatch.types import Array

PHASES = 12


def energy(samples: Samples) -> Array:
    """The mean mask over the step."""
    return np.asarray(samples.over_step(PHASES).mean(0))


CUE = Cue(energy)
