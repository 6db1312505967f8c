"""Cartesian velocity moments: Shutler, Nixon and Harris, "Statistical gait description via temporal moments" (2000).

Each is a central moment of the mask, times a power of the centroid's velocity, summed over the step. The velocity is
taken about the walker's own steady progress. In place of choosing moments, canonical analysis weighs them.
"""

from collections.abc import Callable

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.types import Array

ORDER, PHASES = 9, 10


def about_centroids(masks: Array) -> tuple[Array, Array, Array]:
    """Complex centroids, and the columns and rows about them, in half heights of the body."""
    found = []
    for mass in (masks.sum(1), masks.sum(2)):
        places = np.arange(mass.shape[1]) * 2 / shapes.HEIGHT
        found.append(((centre := mass @ places / (mass.sum(1) + 1e-9)), places - centre[:, None]))
    (x, columns), (y, rows) = found
    return x + 1j * y, columns, rows


def central_moments(masks: Array) -> Array:
    """Mask, power of y, power of x."""
    _, columns, rows = about_centroids(masks)
    powers = np.arange(ORDER + 1)
    return np.asarray((rows[:, None] ** powers[:, None]) @ masks @ (columns[..., None] ** powers))


def velocity_moments(looks: Samples, spatial: Callable[[Array], Array]) -> Array:
    """For the velocity to the powers (0, 0), (1, 0) and (0, 1)."""
    poses = looks.over_step(PHASES)
    centroids = about_centroids(poses)[0]
    velocity = (np.roll(centroids, -1) - np.roll(centroids, 1)) * PHASES / 2
    return np.asarray(
        np.array([np.ones(PHASES), velocity.real, velocity.imag]) @ spatial(poses) / PHASES
    )


def _low_orders(masks: Array) -> Array:
    down, across = np.indices((ORDER + 1,) * 2)
    return np.asarray(
        central_moments(masks)[:, (down + across <= ORDER) & (down + across != 1) & (across <= 4)]
    )


CUE = Cue(
    shapes.aligned,
    lambda looks: velocity_moments(looks, _low_orders),
    classifier="canonical",
    mixed_units=True,
)
