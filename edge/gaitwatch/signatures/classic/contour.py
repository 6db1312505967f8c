"""The unwrapped contour: Wang, Tan, Ning and Hu, "Silhouette analysis-based gait recognition for
human identification" (2003).

The distance from the centroid, round the outline, is followed through the step and put on principal
axes. The axes are those of whole steps, not of single frames, and the steps are lined up by their
heel strikes, not by a search.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, outlines
from gaitwatch.types import Array

POINTS = 120
PHASES = 4


def unwrapped(masks: Array) -> Array:
    """Each outline's distances from its centroid, as shares of their mean."""
    distances = abs(np.array([outlines.boundary(mask, POINTS) for mask in masks]))
    return np.asarray(distances / (distances.mean(1, keepdims=True) + 1e-9), np.float32)


CUE = Cue(lambda samples: samples.over_step(PHASES), unwrapped, mixed_units=True)
