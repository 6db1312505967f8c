"""The anatomical skeleton: Yoo and Nixon, "Markerless human gait analysis via image sequences"
(2003).

Joints are put at their usual heights in the mask. The signature is the cyclogram of knee against
hip, with its area and length, the lean of the trunk and neck, and the cadence and speed.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, legs
from gaitwatch.types import Array

HARMONICS = 4
PHASES = 16  # of a stride


def cyclogram(samples: Samples, phases: int = PHASES) -> Array:
    """Through one stride from the heel strike: the hip's angle, plus i times the knee's."""
    thigh, shin = legs.over_stride(samples, phases, HARMONICS).T
    return np.asarray(thigh + 1j * (thigh - shin))


def area_and_length(loop: Array) -> tuple[float, float]:
    """The area and the perimeter of a polygon of complex points."""
    following = np.roll(loop, -1)
    return abs((loop.conj() * following).imag.sum()) / 2, abs(following - loop).sum()


def signature(samples: Samples) -> Array:
    """The cyclogram and its size, the leans, the frequency and the speed."""
    loop = cyclogram(samples)
    rest = *area_and_length(loop), 1 / samples.step_s, samples.speed
    return np.concatenate([loop.real, loop.imag, legs.leans(samples).ravel(), rest])


CUE = Cue(signature, legs.from_masks, mixed_units=True)
