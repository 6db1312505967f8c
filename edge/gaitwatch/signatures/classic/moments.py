"""Cartesian velocity moments: Shutler, Nixon and Harris, "Statistical gait description via temporal
moments" (2000).

Each is a central moment of the mask, times a power of the centroid's velocity, summed over the
step. The velocity is taken about the walker's own steady progress. In place of choosing moments,
canonical analysis weighs them.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common import Cue, Samples
from gaitwatch.types import Array

ORDER = 9
ORDER_ACROSS = 4
PHASES = 10


def about_centroids(masks: Array) -> tuple[Array, Array, Array]:
    """Complex centroids, and the columns and rows about them, in half heights of the body."""
    found = []
    for mass in (masks.sum(1), masks.sum(2)):
        places = np.arange(mass.shape[1]) * 2 / shapes.HEIGHT
        centre = mass @ places / (mass.sum(1) + 1e-9)
        found.append((centre, places - centre[:, None]))
    (x, columns), (y, rows) = found
    return x + 1j * y, columns, rows


def central_moments(masks: Array) -> Array:
    """The moments about the centroid, by mask, power of y and power of x."""
    _, columns, rows = about_centroids(masks)
    powers = np.arange(ORDER + 1)
    return np.asarray((rows[:, None] ** powers[:, None]) @ masks @ (columns[..., None] ** powers))


def velocity_moments(samples: Samples, spatial: Callable[[Array], Array]) -> Array:
    """The `spatial` moments times the velocity, to the powers (0, 0), (1, 0) and (0, 1)."""
    poses = samples.over_step(PHASES)
    centroids = about_centroids(poses)[0]
    velocity = (np.roll(centroids, -1) - np.roll(centroids, 1)) * PHASES / 2
    factors = np.array([np.ones(PHASES), velocity.real, velocity.imag])
    return np.asarray(factors @ spatial(poses) / PHASES)


def _low_orders(masks: Array) -> Array:
    down, across = np.indices((ORDER + 1,) * 2)
    order = down + across
    kept = (order <= ORDER) & (order != 1) & (across <= ORDER_ACROSS)  # the first order is 0
    return np.asarray(central_moments(masks)[:, kept])


CUE = Cue(partial(velocity_moments, spatial=_low_orders), mixed_units=True)
