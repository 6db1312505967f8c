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
ORIENTATIONS = 8
PADDING = 2  # columns: the blur reaches one, and the gradient another
BATCH_PX = 16_000  # filtered at once, which then stay in the processor's cache
# Each diagonal's part, a row each, leaves the two axes beside it, and is longer by root 2.
_BESIDE = np.array([[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0], [0, 1, 0, 1]])
_SHARING = np.block([[np.eye(4), np.zeros((4, 4))], [-_BESIDE, 2**0.5 * np.eye(4)]]).astype("f")


def histograms(masks: Array) -> Array:
    """One row for each mask: eight orientations, cell by cell.

    Each gradient is shared between the nearest axis and the nearest diagonal.
    """
    parts = np.array_split(masks, -(-masks.size // BATCH_PX))
    cells = np.concatenate([_cells(part) for part in parts if len(part)])
    return np.asarray(np.sqrt(cells).reshape(len(masks), -1))


def _cells(masks: Array) -> Array:
    """By mask, row of cells, and then column and orientation."""
    count, rows, columns = masks.shape
    # One wide picture is quicker to filter. Mirrored columns keep the masks apart.
    tall = masks.reshape(-1, columns)
    tall = cv2.copyMakeBorder(tall, 0, 0, PADDING, PADDING, cv2.BORDER_REFLECT_101)
    wide = tall.reshape(count, rows, -1).swapaxes(0, 1).reshape(rows, -1)
    wide = cv2.copyMakeBorder(wide, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    wide = cv2.GaussianBlur(wide, (3, 3), BLUR_PX, borderType=cv2.BORDER_REPLICATE)
    across = cv2.subtract(wide[1:-1, 2:], wide[1:-1, :-2])
    down = cv2.subtract(wide[2:, 1:-1], wide[:-2, 1:-1])
    # Each way's own part of the gradient: right, left, down and up. Then the four diagonals'.
    bins = np.empty((ORIENTATIONS, *down.shape), np.float32)
    for way, gradient in enumerate((across, down)):
        cv2.threshold(gradient, 0, 0, cv2.THRESH_TOZERO, bins[2 * way])
        np.subtract(bins[2 * way], gradient, out=bins[2 * way + 1])
    diagonals = bins[4:].reshape(2, 2, *down.shape)
    np.minimum(bins[:2, None], bins[None, 2:4], out=diagonals)
    pooled = (_pooling(rows) @ bins).reshape(-1, columns + 2 * PADDING)
    cells = (pooled @ _pooling(columns, PADDING).T).reshape(ORIENTATIONS, -1)
    # Pooling is linear, so the diagonals' parts can be taken from the axes' afterwards.
    shared = np.maximum(cells.T @ _SHARING, 0)
    return np.asarray(shared.reshape(rows // CELL_PX, count, -1).swapaxes(0, 1))


@cache
def _pooling(length: int, padding: int = 0) -> Array:
    """The bilinear weight of each pixel in each cell."""
    centres = (np.arange(length // CELL_PX) + 0.5) * CELL_PX
    apart = abs(np.arange(length) + 0.5 - centres[:, None])
    weights = np.maximum(0, CELL_PX - apart) / CELL_PX**2
    return np.pad(weights, ((0, 0), (padding, padding))).astype(np.float32)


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
