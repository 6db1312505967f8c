"""Principal components of joint motion: Urtasun and Fua, "3D tracking for gait characterization and recognition"
(2004).

A stride's angles are a mean motion plus a weighted sum of modes, and the weights are the signature. The angles are in
the picture's plane, and the modes are learnt from the gallery, not from motion capture.
"""

import numpy as np

from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.types import Array

HARMONICS, SAMPLES = 4, 12


def motion(looks: Samples) -> Array:
    """The thigh's and the shin's slant at even phases of a stride, and the trunk's and the neck's lean."""
    points = looks.rows
    spectrum = legs.stride_spectrum(looks, legs.angles(points), HARMONICS)
    waves = np.exp(2j * np.pi * np.outer(np.arange(SAMPLES) / SAMPLES, range(HARMONICS + 1)))
    leans = legs.slant(points[:, [legs.HEAD, legs.SHOULDER]], points[:, [legs.SHOULDER, legs.HIP]])
    return np.append((waves @ spectrum).real, looks.over_step(4, leans))


CUE = Cue(legs.skeletons, motion, classifier="pca", mixed_units=True)
