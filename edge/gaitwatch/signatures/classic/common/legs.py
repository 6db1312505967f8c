"""A side-on skeleton for each look, from the mask. On small people, that tells more apart than the model's joints do.

A mask has no left and right, so the legs are told apart as front and rear, and then by the phase of the step.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.outlines import FORWARDS, row_at
from gaitwatch.signatures.classic.common.samples import Samples, fourier
from gaitwatch.signatures.shapes import HEIGHT, ROWS, TOP
from gaitwatch.types import Array, Cycle

# Points are complex, in body heights: forwards from the trunk's axis, and down from the crown.
HEAD, SHOULDER, HIP, KNEES, ANKLES = 0, 1, 2, [3, 4], [5, 6]  # the front leg first
# The usual heights of the joints, down from the crown, after Drillis and Contini.
HEAD_AT, SHOULDER_AT, HIP_AT, KNEE_AT, ANKLE_ABOVE_SOLE = 0.06, 0.182, 0.47, 0.715, 0.045
_DOWN = (np.arange(ROWS) + 0.5 - TOP) / HEIGHT


def skeletons(cycle: Cycle) -> Array:
    return from_masks(shapes.aligned(cycle))


def from_masks(masks: Array) -> Array:
    trunk = [across(masks, at, [0.5])[:, 0] + 1j * at for at in (HEAD_AT, SHOULDER_AT, HIP_AT)]
    knees = across(masks, KNEE_AT, [0.75, 0.25]) + 1j * KNEE_AT
    low, between = masks[:, row_at(0.78) :], across(masks, 0.85, [0.5], reach=4)
    ahead, down = np.clip((FORWARDS - between) * HEIGHT + 0.5, 0, 1)[:, None], _DOWN[row_at(0.78) :]
    ankles = []
    for leg in (low * ahead, low * (1 - ahead)):
        reached = np.maximum.accumulate(np.minimum(leg.sum(2) / 2, 1)[:, ::-1], 1).sum(1)
        height = down[0] + (reached - 0.5) / HEIGHT - ANKLE_ABOVE_SOLE
        mass = (
            np.einsum("frc,fr->fc", leg, np.exp(-(((down - height[:, None] + 0.03) / 0.03) ** 2)))
            + 1e-9
        )
        ankles.append(mass @ FORWARDS / mass.sum(1) + 1j * height)
    return np.column_stack([*trunk, knees, *ankles])


def across(masks: Array, height: float, shares: list[float], reach: int = 2) -> Array:
    """Where those shares of a band's mass lie behind. For two legs, a quarter and three quarters are their middles."""
    mass = masks[:, row_at(height) - reach : row_at(height) + reach].sum(1) + 1e-6
    behind = (mass.cumsum(1) - mass / 2) / mass.sum(1, keepdims=True)
    return np.array([np.interp(shares, each, FORWARDS) for each in behind])


def slant(upper: Array, lower: Array) -> Array:
    """Radians forwards from hanging straight down."""
    return np.asarray(np.arctan2((lower - upper).real, (lower - upper).imag))


def angles(points: Array) -> Array:
    """Look, leg, and the thigh's slant and the shin's."""
    thighs, shins = (
        slant(points[:, [HIP]], points[:, KNEES]),
        slant(points[:, KNEES], points[:, ANKLES]),
    )
    return np.stack([thighs, shins], -1)


def as_one_leg(phases: Array, legs: Array) -> tuple[Array, Array]:
    """Shares of a stride, and the rows of both legs as if they were one: each does what the other did a step before.

    The front leg has just landed in the first half of a step, and is about to in the second.
    """
    within = phases % 1
    landed = within < 0.5
    return np.concatenate([within + ~landed, within + landed]) / 2, np.concatenate(
        [legs[:, 0], legs[:, 1]]
    )


def stride_spectrum(looks: Samples, legs: Array, harmonics: int) -> Array:
    return fourier(*as_one_leg(looks.phases, legs), harmonics)
