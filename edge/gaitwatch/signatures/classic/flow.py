"""The shape of motion: Little and Boyd, "Recognizing people by their gait: the shape of motion" (1998).

Moments of the optical flow rise and fall with the step, each at its own phase. The flow is between silhouettes, since
no pixels are kept, and the phases are from the heel strike. Phases alone tell few people apart, so each keeps its
amplitude and its mean, and the moments are taken in eight bands.
"""

import cv2
import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.outlines import FORWARDS
from gaitwatch.signatures.classic.common.samples import Samples, fourier, real
from gaitwatch.types import Array

PHASES, BANDS = 8, 8


def flow(before: Array, after: Array) -> Array:
    first, second = (np.asarray(255 * each, np.uint8) for each in (before, after))
    return cv2.calcOpticalFlowFarneback(
        first, second, np.zeros((*first.shape, 2), np.float32), 0.5, 2, 7, 2, 5, 1.1, 0
    )


def moments(mask: Array, motion: Array) -> Array:
    """For each band: how much moves, where, and how widely; unweighted, and weighted by each part of the flow."""
    weights = mask * np.array(
        [np.ones_like(mask), abs(motion[..., 0]), motion[..., 0], motion[..., 1]]
    )
    by_band = weights.reshape(len(weights), BANDS, -1, shapes.COLUMNS).sum(2)
    return np.asarray(by_band @ FORWARDS[:, None] ** np.arange(3)).ravel()


def phases(looks: Samples) -> Array:
    poses = looks.over_step(PHASES)
    signals = [moments(poses[n - 1], flow(poses[n - 1], pose)) for n, pose in enumerate(poses)]
    return real(fourier(np.arange(PHASES) / PHASES, np.array(signals), 1))


CUE = Cue(shapes.aligned, phases, mixed_units=True)
