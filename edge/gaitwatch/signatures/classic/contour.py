"""The unwrapped contour: Wang, Tan, Ning and Hu, "Silhouette analysis-based gait recognition for human
identification" (2003).

The distance from the centroid, round the outline, is followed through the step and put on principal axes. The axes are
those of whole steps, not of single frames, and the steps are lined up by their heel strikes, not by a search.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.outlines import boundary
from gaitwatch.types import Array

POINTS = 120


def unwrapped(masks: Array) -> Array:
    distances = abs(np.array([boundary(mask, POINTS) for mask in masks]))
    return np.asarray(distances / (distances.mean(1, keepdims=True) + 1e-9), np.float32)


CUE = Cue(
    lambda cycle: unwrapped(shapes.aligned(cycle)),
    lambda looks: looks.over_step(4),
    classifier="canonical",
    mixed_units=True,
)
