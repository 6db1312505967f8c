"""The differential silhouette: Veres, Gordon, Carter and Nixon, "What image information is
important in silhouette-based gait recognition?" (2004).

The differences are between set phases of the step, not between frames, so the frame rate does not
change them.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples
from gaitwatch.types import Array

PHASES = 8


def differences(samples: Samples) -> Array:
    """How much each pixel changes from one phase to the next."""
    steps = samples.steps(PHASES)
    return np.asarray(abs(steps - np.roll(steps, 1, 1)).mean((0, 1)))


CUE = Cue(differences)
