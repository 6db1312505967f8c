"""Gradient histograms of masks, as a mean and two harmonics of the step."""

from functools import cache

import cv2
import numpy as np

from gaitwatch.types import Array

CELL, ORIENTATIONS = 4, 8
HARMONIC_OF_TERM = np.array([0, 1, 1, 2, 2])
RIDGE = 0.03


@cache
def _pooling(length: int) -> Array:
    centres = (np.arange(length // CELL) + 0.5) * CELL
    return np.asarray(
        np.maximum(0, CELL - abs(np.arange(length) + 0.5 - centres[:, None])) / CELL**2, np.float32
    )


def histograms(masks: Array) -> Array:
    """One row for each mask, cell by cell. Each gradient is shared between the nearest axis and diagonal."""
    count, rows, columns = masks.shape
    tall = cv2.GaussianBlur(
        np.pad(masks, ((0, 0), (2, 2), (0, 0)), "edge").reshape(-1, columns), (3, 3), 0.7
    )
    across, down = (
        cv2.Sobel(tall, -1, *way, ksize=1).reshape(count, -1, columns)[:, 2:-2]
        for way in ((1, 0), (0, 1))
    )
    diagonal = np.minimum(abs(across), abs(down))
    level, upright, diagonal = (
        abs(across) - diagonal,
        abs(down) - diagonal,
        diagonal * np.float32(2**0.5),
    )
    right, below = across > 0, down > 0
    bins = [(level, right), (level, ~right), (upright, below), (upright, ~below)]
    bins += [(diagonal, one & other) for one in (right, ~right) for other in (below, ~below)]
    cells = _pooling(rows) @ np.array(
        [(strength * where) @ _pooling(columns).T for strength, where in bins]
    )
    return np.asarray(np.sqrt(cells).transpose(1, 2, 3, 0).reshape(count, -1))


def terms(phases: Array) -> Array:
    angles = 2 * np.pi * phases
    waves = [2**0.5 * wave(harmonic * angles) for harmonic in (1, 2) for wave in (np.cos, np.sin)]
    return np.array([np.ones_like(angles), *waves], np.float32)


def solved(gram: Array, moments: Array) -> Array:
    """From the two sides of a least-squares fit, which add up from cycle to cycle however each was sampled."""
    ridge = np.diag(RIDGE * gram[0, 0] * (HARMONIC_OF_TERM > 0))
    return np.asarray(np.linalg.inv(gram + ridge).astype(np.float32) @ moments)


def waves_of(rows: Array, phases: Array) -> Array:
    basis = terms(phases)
    return solved(basis @ basis.T, basis @ rows)
