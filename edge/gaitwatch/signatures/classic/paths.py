"""Elliptic Fourier descriptors of joint paths: Bouchrika and Nixon, "Model-based feature extraction for gait analysis
and recognition" (2007).

About the body's axis, a knee or an ankle draws a closed path each stride, and the hip, shoulder and head one each step.
Each harmonic of a path is an ellipse. The paper uses them to find the joints; here they are the signature.
"""

import numpy as np

from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples, fourier, real
from gaitwatch.types import Array

HARMONICS = 3


def descriptors(turns: Array, points: Array, harmonics: int) -> Array:
    """Harmonic, and x then y of each joint. The parts of each complex number are two of Kuhl and Giardina's four."""
    return fourier(turns, np.hstack([points.real, points.imag]), harmonics)


def signature(looks: Samples) -> Array:
    limbs = np.stack([looks.rows[:, legs.KNEES], looks.rows[:, legs.ANKLES]], -1)
    trunk = descriptors(looks.phases, looks.rows[:, [legs.HEAD, legs.SHOULDER, legs.HIP]], 1)
    return np.append(
        real(descriptors(*legs.as_one_leg(looks.phases, limbs), HARMONICS)), real(trunk)
    )


CUE = Cue(legs.skeletons, signature, classifier="canonical", mixed_units=True)
