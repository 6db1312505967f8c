"""Elliptic Fourier descriptors of joint paths: Bouchrika and Nixon, "Model-based feature extraction
for gait analysis and recognition" (2007).

About the body's axis, a knee or an ankle draws a closed path each stride, and the hip, shoulder and
head one each step. Each harmonic of a path is an ellipse. The paper uses them to find the joints;
here they are the signature.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, fourier, legs, real
from gaitwatch.types import Array

HARMONICS = 3


def descriptors(turns: Array, points: Array, harmonics: int) -> Array:
    """The descriptors by harmonic, with each joint's x and then each one's y.

    The parts of each complex number are two of Kuhl and Giardina's four.
    """
    return fourier(turns, np.hstack([points.real, points.imag]), harmonics)


def signature(samples: Samples) -> Array:
    """The descriptors of the legs' paths and of the trunk's."""
    points = samples.rows
    joints = np.stack([points[:, legs.KNEES], points[:, legs.ANKLES]], -1)
    limbs = descriptors(*legs.as_one_leg(samples.phases, joints), HARMONICS)
    trunk = descriptors(samples.phases, points[:, [legs.HEAD, legs.SHOULDER, legs.HIP]], 1)
    return np.append(real(limbs), real(trunk))


CUE = Cue(signature, legs.from_masks, mixed_units=True)
