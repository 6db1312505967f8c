"""The thigh as a pendulum: Cunado, Nixon and Carter, "Automatic extraction and description of human gait models for
recognition purposes" (2003).

The signature is the spectrum of the thigh's slant, each magnitude weighted by its phase. The paper multiplies by the
angle, which jumps at half a turn; this multiplies by its cosine and its sine. The mean slant and the pendulum's
frequency are kept too. The slant is from joints, not from gathered edges.
"""

import numpy as np

from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples, real
from gaitwatch.types import Array

HARMONICS = 4


def weighted_magnitudes(looks: Samples) -> Array:
    return np.append(
        real(legs.stride_spectrum(looks, looks.rows[..., 0], HARMONICS)), 1 / looks.step_s
    )


CUE = Cue(
    lambda cycle: legs.angles(legs.skeletons(cycle)),
    weighted_magnitudes,
    classifier="canonical",
    mixed_units=True,
    caution=1.5,
)
