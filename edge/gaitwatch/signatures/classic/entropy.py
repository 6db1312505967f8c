"""The gait entropy image: Bashir, Xiang and Gong, "Gait recognition using gait entropy image"
(2009).

The masks are soft, so the rim of a still part has some entropy too.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples
from gaitwatch.signatures.classic.gei import energy
from gaitwatch.types import Array


def entropy(samples: Samples) -> Array:
    """Each pixel's entropy over the step, in bits."""
    covered = np.clip(energy(samples), 1e-6, 1 - 1e-6)
    return np.asarray(-covered * np.log2(covered) - (1 - covered) * np.log2(1 - covered))


CUE = Cue(entropy)
