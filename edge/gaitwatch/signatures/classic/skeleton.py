"""The anatomical skeleton: Yoo and Nixon, "Markerless human gait analysis via image sequences" (2003).

Joints are put at their usual heights in the mask. The signature is the cyclogram
of knee against hip, with its area and length, the lean of the trunk and neck, and the cadence and speed.
"""

import numpy as np

from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.types import Array

HARMONICS, SAMPLES = 4, 16


def cyclogram(looks: Samples, samples: int = SAMPLES) -> Array:
    """Through one stride from the heel strike: the hip's angle, plus i times the knee's."""
    spectrum = legs.stride_spectrum(looks, legs.angles(looks.rows), HARMONICS)
    thigh, shin = (
        np.exp(2j * np.pi * np.outer(np.arange(samples) / samples, range(HARMONICS + 1))) @ spectrum
    ).real.T
    return np.asarray(thigh + 1j * (thigh - shin))


def area_and_length(loop: Array) -> tuple[float, float]:
    following = np.roll(loop, -1)
    return abs((loop.conj() * following).imag.sum()) / 2, abs(following - loop).sum()


def signature(looks: Samples) -> Array:
    loop, points = cyclogram(looks), looks.rows
    leans = legs.slant(points[:, [legs.HEAD, legs.SHOULDER]], points[:, [legs.SHOULDER, legs.HIP]])
    rest = *area_and_length(loop), 1 / looks.step_s, looks.speed
    return np.concatenate([loop.real, loop.imag, looks.over_step(4, leans).ravel(), rest])


CUE = Cue(legs.skeletons, signature, classifier="canonical", mixed_units=True)
