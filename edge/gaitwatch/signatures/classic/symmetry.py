"""Spatiotemporal symmetry: Hayfron-Acquah, Nixon and Carter, "Automatic gait recognition by
symmetry analysis" (2003).

Pairs of edge points, in one pose or in neighbouring ones, vote for the point between them by
Reisfeld's operator. The signature is the low frequencies of that map. The poses are set phases of
the step, and only the strongest edges vote.
"""

import cv2
import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples
from gaitwatch.types import Array

PHASES = 6
EDGES = 200
REACH = 9  # pixels
NEXT_POSE_WEIGHT = 0.5
KEPT = 32, 22  # frequencies, down and across


def edges(mask: Array) -> tuple[Array, Array, Array]:
    """A mask's strongest edges: their complex places, unit gradients and weights."""
    gradient = (cv2.Sobel(mask, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(mask, cv2.CV_32F, 0, 1)).ravel()
    chosen = np.argpartition(-abs(gradient), EDGES)[:EDGES]
    rows, columns = np.divmod(chosen, mask.shape[1])
    strength = abs(gradient[chosen])
    places = (columns + 1j * rows).astype(np.complex64)
    return places, gradient[chosen] / (strength + 1e-9), np.log1p(strength)


def symmetry(one: Array, other: Array) -> Array:
    """The map of votes from each pair of one pose's edges and the other's."""
    here, facing, weights = edges(one)
    there, opposite, others = edges(other)
    line = here[:, None] - there
    squared = line.real**2 + line.imag**2
    mirrored = 1 - (facing[:, None] * opposite * line.conj() ** 2).real / (squared + 1e-9)
    opposed = 1 - (facing[:, None] * opposite.conj()).real
    votes = np.exp(-squared / (2 * REACH**2)) * mirrored * opposed * np.outer(weights, others)
    doubled = here[:, None] + there  # the middles, on a grid of half pixels
    rows, columns = 2 * one.shape[0], 2 * one.shape[1]
    cells = (doubled.imag * columns + doubled.real).astype(int)
    fine = np.bincount(cells.ravel(), votes.ravel(), rows * columns)
    return np.asarray(cv2.blur(fine.reshape(rows, columns), (3, 3))[::2, ::2])


def spectrum(samples: Samples) -> Array:
    """The low frequencies of a whole step's symmetry map."""
    poses = samples.over_step(PHASES)
    total = sum(
        symmetry(pose, pose) + NEXT_POSE_WEIGHT * symmetry(pose, poses[n - 1])
        for n, pose in enumerate(poses)
    )
    return np.asarray(cv2.dct(np.sqrt(np.maximum(total, 0)))[: KEPT[0], : KEPT[1]])


CUE = Cue(spectrum)
