"""Gradient histograms of masks, and their waves: a mean and two harmonics of the step.

The five terms of a wave are the mean, and each harmonic's cosine and sine.
"""

from functools import cache

import cv2
import numpy as np

from gaitwatch.types import Array

CELL_PX = 4
BLUR_PX = 0.7
HARMONICS = 3  # with the mean
HARMONIC_OF_TERM = np.array([0, 1, 1, 2, 2])
RIDGE = 0.03  # for each observation, on all but the mean


def histograms(masks: Array) -> Array:
    """One row for each mask: eight orientations, cell by cell.

    Each gradient is shared between the nearest axis and the nearest diagonal.
    """
    count, rows, columns = masks.shape
    # One tall picture is quicker to filter. The padding keeps the masks apart.
    tall = np.pad(masks, ((0, 0), (2, 2), (0, 0)), "edge").reshape(-1, columns)
    tall = cv2.GaussianBlur(tall, (3, 3), BLUR_PX)
    across, down = (
        cv2.Sobel(tall, -1, *way, ksize=1).reshape(count, -1, columns)[:, 2:-2]
        for way in ((1, 0), (0, 1))
    )
    shared = np.minimum(abs(across), abs(down))
    level = abs(across) - shared
    upright = abs(down) - shared
    diagonal = shared * np.float32(2**0.5)
    right = across > 0
    below = down > 0
    bins = [(level, right), (level, ~right), (upright, below), (upright, ~below)]
    bins += [(diagonal, one & other) for one in (right, ~right) for other in (below, ~below)]
    pooled_across = np.array([(strength * where) @ _pooling(columns).T for strength, where in bins])
    cells = _pooling(rows) @ pooled_across
    return np.asarray(np.sqrt(cells).transpose(1, 2, 3, 0).reshape(count, -1))


@cache
def _pooling(length: int) -> Array:
    """The bilinear weight of each pixel in each cell."""
    centres = (np.arange(length // CELL_PX) + 0.5) * CELL_PX
    apart = abs(np.arange(length) + 0.5 - centres[:, None])
    return np.asarray(np.maximum(0, CELL_PX - apart) / CELL_PX**2, np.float32)


def terms(phases: Array) -> Array:
    """The value of each term at each phase of the step."""
    angles = 2 * np.pi * phases
    waves = [2**0.5 * wave(harmonic * angles) for harmonic in (1, 2) for wave in (np.cos, np.sin)]
    return np.array([np.ones_like(angles), *waves], np.float32)


def solved(gram: Array, moments: Array) -> Array:
    """Waves from the two sides of a least-squares fit.

    Both sides add up from cycle to cycle, however each was sampled.
    """
    ridge = np.diag(RIDGE * gram[0, 0] * (HARMONIC_OF_TERM > 0))
    return np.asarray(np.linalg.inv(gram + ridge).astype(np.float32) @ moments)


def waves_of(rows: Array, phases: Array) -> Array:
    """The waves that best fit histograms that were seen at these phases."""
    basis = terms(phases)
    return solved(basis @ basis.T, basis @ rows)
