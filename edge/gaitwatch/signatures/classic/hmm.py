"""Knees in a hidden Markov model: Zhang, Vogler and Metaxas, "Recognition of human gait from
video".

It observes the knee's angle and its elevation over the ankle, from the tracked trapezoids. Those
are noisy, so it observes the anatomical skeleton's too, and a sequence is a pass's mean step of
both legs, where the paper's is a cycle.
"""

import numpy as np

from gaitwatch.signatures.classic import trapezoids
from gaitwatch.signatures.classic.common import Cue, body, legs
from gaitwatch.signatures.classic.common.markov import Markov
from gaitwatch.types import Array

PHASES = 12


def knees(points: Array) -> Array:
    """The angles of both knees, and their elevations over the ankles."""
    thighs, shins = legs.angles(points).transpose(2, 0, 1)
    return np.hstack([thighs - shins, (points[:, legs.ANKLES] - points[:, legs.KNEES]).imag])


def emitted(masks: Array) -> Array:
    """The knees' angles and elevations in each mask, by both ways of finding them."""
    thighs, shins = np.split(trapezoids.fitted(masks)[:, body.LEGS], 2, 1)
    elevations = body.LENGTHS[-1] * np.cos(shins)
    return np.hstack([thighs - shins, elevations, knees(legs.from_masks(masks))])


CUE = Cue(lambda samples: samples.over_step(PHASES)[None], emitted, Markov(states=11))
