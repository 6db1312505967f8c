"""EigenGait: BenAbdelkader, Cutler, Nanda and Davis, "EigenGait: motion-based recognition of people
using image self-similarity" (2001).

A plot says how unlike each pose of the step is to each other pose. One plot of the whole body tells
few people apart, so there is one for each tile of the picture, and an empty frame is among the
poses.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common import Cue, Samples
from gaitwatch.types import Array

PHASES = 6
TILES_DOWN, TILES_ACROSS = 16, 4


def self_similarity(samples: Samples) -> Array:
    """The mean difference, by pair of poses and tile."""
    poses = np.concatenate([samples.over_step(PHASES), np.zeros_like(samples.rows[:1])])
    first, second = np.triu_indices(len(poses), 1)
    unlike = abs(poses[first] - poses[second])
    tiles = unlike.reshape(len(first), TILES_DOWN, -1, TILES_ACROSS, shapes.COLUMNS // TILES_ACROSS)
    return np.asarray(tiles.mean((2, 4)))


CUE = Cue(self_similarity)
