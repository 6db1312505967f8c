"""What people do besides walking. The motion capture has only walks, so these are drawn by rule.

Angles are in radians, forwards from hanging straight down.
"""

from collections.abc import Callable

import numpy as np

from gaitwatch.types import Array
from gaitwatch_lab.modelling import motion
from gaitwatch_lab.modelling.motion import FORWARDS, UP, pitched

# Changes a stride in place.
Posture = Callable[[Array, np.random.Generator], None]
THIGHS, SHINS = motion.FEET - 2, motion.FEET - 1
_SIDES = np.array([1, -1])


def _hold(stride: Array, channels: Array, angles: Array | float, rest: Array = -UP) -> None:
    stride[1:, channels] *= 0.1
    sideways = stride[0, channels, 2]
    stride[0, channels] = pitched(np.tile(rest, (len(channels), 1)), angles)
    stride[0, channels, 2] = sideways


def _lean(stride: Array, angle: float, random: np.random.Generator) -> None:
    stride[0, motion.TRUNK] = pitched(UP, -angle)
    stride[0, motion.HEAD] = pitched(UP, -angle * random.uniform(0.5, 1.2))


def _any_arms(stride: Array, random: np.random.Generator) -> None:
    upper = random.normal(0.2, random.choice([0.2, 0.5, 1.2]), 2)
    _hold(stride, motion.UPPER_ARMS, upper)
    _hold(stride, motion.FOREARMS, upper + random.uniform(0, 2, 2))
    stride[0, motion.UPPER_ARMS, 2] += _SIDES * random.exponential(0.25, 2)


def walking(stride: Array, random: np.random.Generator) -> None:
    """With steps of any length."""
    stride[1:, motion.LEGS] *= random.uniform(0.75, 1.15)


def standing(stride: Array, random: np.random.Generator) -> None:
    """Or shuffling."""
    stride[1:, motion.LEGS] *= random.uniform(0, 0.5)
    _any_arms(stride, random)


def running(stride: Array, random: np.random.Generator) -> None:
    """Knees high, heels up and elbows bent."""
    vigour = random.uniform(0.2, 1)
    stride[1:, motion.LEGS] *= 1 + 0.4 * vigour
    stride[:, THIGHS] = pitched(stride[:, THIGHS], 0.2 * vigour)
    for lower in (SHINS, motion.FEET):
        stride[:, lower] = pitched(stride[:, lower], -0.5 * vigour)
    stride[1:, motion.ARMS] *= 1.5
    stride[:, motion.UPPER_ARMS] = pitched(stride[:, motion.UPPER_ARMS], -0.3)
    stride[:, motion.FOREARMS] = pitched(stride[:, motion.FOREARMS], random.uniform(0.5, 1.3))
    _lean(stride, random.uniform(0, 0.3), random)


def pushing(stride: Array, random: np.random.Generator) -> None:
    """Or carrying, with both hands."""
    _hold(stride, motion.UPPER_ARMS, random.uniform(-0.1, 1.1) + random.normal(0, 0.1, 2))
    _hold(stride, motion.FOREARMS, random.uniform(1, 2.1) + random.normal(0, 0.1, 2))
    _lean(stride, random.uniform(0, 0.3), random)


def sitting(stride: Array, random: np.random.Generator) -> None:
    """On a chair or a saddle."""
    shins = random.uniform(-0.7, 0.3, 2)
    _hold(stride, THIGHS, random.uniform(0.6, 1.5) + random.normal(0, 0.25, 2))
    _hold(stride, SHINS, shins)
    _hold(stride, motion.FEET, shins / 2, FORWARDS)
    pushing(stride, random)
    _lean(stride, random.uniform(-0.2, 0.8), random)


def stooping(stride: Array, random: np.random.Generator) -> None:
    """Or crouching."""
    crouch = random.uniform(0, 1) ** 2
    _hold(stride, THIGHS, 1.7 * crouch + random.normal(0, 0.15, 2))
    _hold(stride, SHINS, -0.8 * crouch + random.normal(0, 0.1, 2))
    _hold(stride, motion.FEET, 0, FORWARDS)
    _any_arms(stride, random)
    _lean(stride, random.uniform(0.3, 1.7), random)


SHARES: dict[Posture, float] = {
    walking: 0.68,
    running: 0.09,
    standing: 0.08,
    pushing: 0.05,
    sitting: 0.05,
    stooping: 0.05,
}
