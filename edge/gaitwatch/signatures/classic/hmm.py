"""Knees in a hidden Markov model: Zhang, Vogler and Metaxas, "Recognition of human gait from video".

It observes the knee's angle and its elevation over the ankle, from the tracked trapezoids. Those are noisy, so it
observes the anatomical skeleton's too, and a sequence is a pass's mean step of both legs, where the paper's is a cycle.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic import trapezoids
from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.markov import Markov
from gaitwatch.types import Array, Cycle


def knees(points: Array) -> Array:
    thighs, shins = legs.angles(points).transpose(2, 0, 1)
    return np.hstack([thighs - shins, (points[:, legs.ANKLES] - points[:, legs.KNEES]).imag])


def observations(cycle: Cycle) -> Array:
    masks = shapes.aligned(cycle)
    thighs, shins = np.split(trapezoids.fitted(masks)[:, trapezoids.SLANTS][:, 1:], 2, 1)
    return np.hstack(
        [thighs - shins, trapezoids.LENGTHS[-1] * np.cos(shins), knees(legs.from_masks(masks))]
    )


CUE = Cue(observations, lambda looks: looks.over_step(12)[None], Markov(states=11))
