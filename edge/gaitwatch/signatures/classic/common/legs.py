"""A side-on skeleton from each mask. On small people, it tells more than BlazePose's joints do.

A mask has no left and right, so the legs are told apart as front and rear, and then by the phase of
the step.
"""

import numpy as np

from gaitwatch.signatures.classic.common.outlines import ahead_of
from gaitwatch.signatures.classic.common.samples import Samples, fourier
from gaitwatch.signatures.shapes import DOWN, FORWARDS, HEIGHT, aligned, row_at
from gaitwatch.types import Array, Cycle

# Points are complex, in body heights: forwards from the trunk's axis, and down from the crown.
HEAD, SHOULDER, HIP = 0, 1, 2
KNEES, ANKLES = [3, 4], [5, 6]  # the front leg first
# The usual heights of the joints, down from the crown, after Drillis and Contini.
HEAD_AT = 0.06
SHOULDER_AT = 0.182
HIP_AT = 0.47
KNEE_AT = 0.715
ANKLE_ABOVE_SOLE = 0.045
# The shins are sought below the first, and parted where their mass is halved at the second.
SHINS_FROM, SHINS_AT = 0.78, 0.85
ANKLE_BAND = 0.03  # an ankle lies under the leg's mass this far above it, give or take as much


def skeletons(cycle: Cycle) -> Array:
    """The points of each of a cycle's observations."""
    return from_masks(aligned(cycle))


def from_masks(masks: Array) -> Array:
    """The points of each aligned mask."""
    trunk = [across(masks, at, [0.5])[:, 0] + 1j * at for at in (HEAD_AT, SHOULDER_AT, HIP_AT)]
    knees = across(masks, KNEE_AT, [0.75, 0.25]) + 1j * KNEE_AT
    low = masks[:, row_at(SHINS_FROM) :]
    down = DOWN[row_at(SHINS_FROM) :]
    ahead = ahead_of(across(masks, SHINS_AT, [0.5], reach=4))
    ankles = []
    for leg in (low * ahead, low * (1 - ahead)):
        reached = np.maximum.accumulate(np.minimum(leg.sum(2) / 2, 1)[:, ::-1], 1).sum(1)
        height = down[0] + (reached - 0.5) / HEIGHT - ANKLE_ABOVE_SOLE
        band = np.exp(-(((down - height[:, None] + ANKLE_BAND) / ANKLE_BAND) ** 2))
        mass = np.einsum("frc,fr->fc", leg, band) + 1e-9
        ankles.append(mass @ FORWARDS / mass.sum(1) + 1j * height)
    return np.column_stack([*trunk, knees, *ankles])


def across(masks: Array, height: float, shares: list[float], reach: int = 2) -> Array:
    """The places that have those shares of a band's mass behind them.

    For two legs, a quarter and three quarters are their middles. `reach` is in rows.
    """
    mass = masks[:, row_at(height) - reach : row_at(height) + reach].sum(1) + 1e-6
    behind = (mass.cumsum(1) - mass / 2) / mass.sum(1, keepdims=True)
    return np.array([np.interp(shares, each, FORWARDS) for each in behind])


def slant(upper: Array, lower: Array) -> Array:
    """Radians forwards from hanging straight down."""
    return np.asarray(np.arctan2((lower - upper).real, (lower - upper).imag))


def angles(points: Array) -> Array:
    """The slants by observation, leg, and thigh or shin."""
    thighs = slant(points[:, [HIP]], points[:, KNEES])
    shins = slant(points[:, KNEES], points[:, ANKLES])
    return np.stack([thighs, shins], -1)


def angles_in(masks: Array) -> Array:
    """The `angles` of aligned masks."""
    return angles(from_masks(masks))


def leans(samples: Samples) -> Array:
    """The slants of the neck and the trunk at four phases of the step, from samples of points."""
    points = samples.rows
    return samples.over_step(4, slant(points[:, [HEAD, SHOULDER]], points[:, [SHOULDER, HIP]]))


def stride_shares(phases: Array) -> Array:
    """How far through its own stride each leg is, by observation and leg.

    Each does what the other did a step before. The front leg has just landed in the first half of
    a step, and is about to in the second.
    """
    within = phases % 1
    landed = within < 0.5
    return np.asarray(np.column_stack([within + ~landed, within + landed]) / 2)


def as_one_leg(phases: Array, legs: Array) -> tuple[Array, Array]:
    """Shares of a stride, and the rows of both legs as if they were one leg's."""
    return stride_shares(phases).T.ravel(), np.concatenate([legs[:, 0], legs[:, 1]])


def stride_spectrum(samples: Samples, legs: Array, harmonics: int) -> Array:
    """The mean and harmonics over a stride, of values by observation and leg."""
    return fourier(*as_one_leg(samples.phases, legs), harmonics)


def over_stride(samples: Samples, count: int, harmonics: int) -> Array:
    """The thigh's and the shin's slant at even phases of a stride, from samples of points."""
    spectrum = stride_spectrum(samples, angles(samples.rows), harmonics)
    waves = np.exp(2j * np.pi * np.outer(np.arange(count) / count, range(harmonics + 1)))
    return np.asarray((waves @ spectrum).real)
