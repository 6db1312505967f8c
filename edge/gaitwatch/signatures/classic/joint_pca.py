"""Principal components of joint motion: Urtasun and Fua, "3D tracking for gait characterization and
recognition" (2004).

A stride's angles are a mean motion plus a weighted sum of modes, and the weights are the signature.
The angles are in the picture's plane, and the modes are learnt from the gallery, not from motion
capture.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, legs
from gaitwatch.types import Array

HARMONICS = 4
PHASES = 12  # of a stride


def motion(samples: Samples) -> Array:
    """The legs' slants through a stride, and the trunk's and the neck's through a step."""
    return np.append(legs.over_stride(samples, PHASES, HARMONICS), legs.leans(samples))


CUE = Cue(motion, legs.from_masks, classifier="pca", mixed_units=True)
