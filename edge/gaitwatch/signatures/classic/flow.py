"""The shape of motion: Little and Boyd, "Recognizing people by their gait: the shape of motion"
(1998).

Moments of the optical flow rise and fall with the step, each at its own phase. The flow is between
silhouettes, since no pixels are kept, and the phases are from the heel strike. Phases alone tell
few people apart, so each keeps its amplitude and its mean, and the moments are taken in eight
bands.
"""

import cv2
import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common import Cue, Samples, fourier, real
from gaitwatch.types import Array

PHASES = 8
BANDS = 8


def flow(before: Array, after: Array) -> Array:
    """Farnebäck's optical flow between two masks, in pixels across and down."""
    first, second = (np.asarray(255 * each, np.uint8) for each in (before, after))
    motion = np.zeros((*first.shape, 2), np.float32)
    return cv2.calcOpticalFlowFarneback(
        first, second, motion,
        pyr_scale=0.5, levels=2, winsize=7, iterations=2, poly_n=5, poly_sigma=1.1, flags=0,
    )  # fmt: skip


def moments(mask: Array, motion: Array) -> Array:
    """How much moves in each band, where, and how widely.

    Each is unweighted, and then weighted by each part of the flow.
    """
    across, down = motion.transpose(2, 0, 1)
    weights = mask * np.array([np.ones_like(mask), abs(across), across, down])
    by_band = weights.reshape(len(weights), BANDS, -1, shapes.COLUMNS).sum(2)
    return np.asarray(by_band @ shapes.FORWARDS[:, None] ** np.arange(3)).ravel()


def phases(samples: Samples) -> Array:
    """Each moment's mean, and its harmonic at the step."""
    poses = samples.over_step(PHASES)
    signals = [moments(poses[n - 1], flow(poses[n - 1], pose)) for n, pose in enumerate(poses)]
    return real(fourier(np.arange(PHASES) / PHASES, np.array(signals), 1))


CUE = Cue(phases, classifier="nearest", mixed_units=True)
