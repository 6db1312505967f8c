"""The thigh as a pendulum: Cunado, Nixon and Carter, "Automatic extraction and description of human
gait models for recognition purposes" (2003).

The signature is the spectrum of the thigh's slant, each magnitude weighted by its phase. The paper
multiplies by the angle, which jumps at half a turn; this multiplies by its cosine and its sine. The
mean slant and the pendulum's frequency are kept too. The slant is from joints, where `hough`
gathers edges.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, legs, real
from gaitwatch.types import Array

HARMONICS = 4


def weighted_magnitudes(samples: Samples) -> Array:
    """The thigh's spectrum, and the frequency."""
    spectrum = legs.stride_spectrum(samples, samples.rows[..., 0], HARMONICS)
    return np.append(real(spectrum), 1 / samples.step_s)


CUE = Cue(weighted_magnitudes, legs.angles_in, mixed_units=True, caution=1.5)
