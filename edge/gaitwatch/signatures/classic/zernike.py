"""Zernike velocity moments: Shutler and Nixon, "Zernike velocity moments for sequence-based
description of moving features" (2006).

The disc is fixed around the aligned body, and stretched sideways to fill it. People walk upright,
so the phases of the moments are kept. In place of choosing moments, canonical analysis weighs them.
"""

from functools import cache, partial
from math import factorial

import numpy as np

from gaitwatch.signatures.classic.common import Cue
from gaitwatch.signatures.classic.moments import velocity_moments
from gaitwatch.types import Array

MAX_ORDER = 20
ORDERS = [(n, m) for n in range(MAX_ORDER + 1) for m in range(n % 2, n + 1, 2)]


def _radial(n: int, m: int, radius: Array) -> Array:
    total = np.zeros_like(radius)
    for s in range((n - m) // 2 + 1):
        divisor = factorial(s) * factorial((n + m) // 2 - s) * factorial((n - m) // 2 - s)
        total += (-1) ** s * (factorial(n - s) / divisor) * radius ** (n - 2 * s)
    return total


@cache
def _basis(rows: int, columns: int) -> Array:
    down, across = ((2 * np.arange(count) + 1) / count - 1 for count in (rows, columns))
    disc = (across + 1j * down[:, None]).ravel()
    inside = (abs(disc) <= 1) * 4 / (np.pi * rows * columns)
    waves = [
        (n + 1) * inside * _radial(n, m, abs(disc)) * np.exp(-1j * m * np.angle(disc))
        for n, m in ORDERS
    ]
    return np.array(waves, np.complex64).T


def zernike(masks: Array) -> Array:
    """The moments of each mask, for each of ORDERS."""
    return np.asarray(masks.reshape(len(masks), -1) @ _basis(*masks.shape[1:]))


def _parts(masks: Array) -> Array:
    moments = zernike(np.pad(masks, ((0, 0), (4, 4), (0, 0))))  # room for the feet
    return np.hstack([moments.real, moments.imag])


CUE = Cue(partial(velocity_moments, spatial=_parts))
