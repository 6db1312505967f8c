"""EigenGait: BenAbdelkader, Cutler, Nanda and Davis, "EigenGait: motion-based recognition of people using image
self-similarity" (2001).

A plot says how unlike each pose of the step is to each other pose. One plot of the whole body tells few people apart,
so there is one for each tile of the picture, and an empty frame is among the poses.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.types import Array

PHASES, TILES = 6, (16, 4)


def self_similarity(looks: Samples) -> Array:
    """Pair of poses, and tile."""
    poses = np.concatenate([looks.over_step(PHASES), np.zeros_like(looks.rows[:1])])
    first, second = np.triu_indices(len(poses), 1)
    unlike = abs(poses[first] - poses[second])
    return np.asarray(
        unlike.reshape(len(first), TILES[0], -1, TILES[1], shapes.COLUMNS // TILES[1]).mean((2, 4))
    )


CUE = Cue(shapes.aligned, self_similarity, classifier="canonical")
