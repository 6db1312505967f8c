"""The Procrustes mean shape: Wang, Ning, Hu and Tan, "Gait recognition based on Procrustes shape
analysis" (2002).

The points are the two edges of each row, which correspond from frame to frame far better than
points spaced round an outline that opens and closes between the legs.
"""

from collections.abc import Sequence

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common import Cue, nearest_of_each, outlines
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array

ROWS = np.arange(shapes.row_at(0.02), shapes.row_at(0.96))  # not the crown or the soles
PHASES = 10


def configurations(masks: Array) -> Array:
    """The rear and the front edges of each mask, as complex points."""
    return np.hstack([edge[:, ROWS] + 1j * ROWS / shapes.HEIGHT for edge in outlines.sides(masks)])


def mean_shape(points: Array) -> Array:
    """The dominant eigenvector of the shapes' outer products, each centred and of unit size."""
    centred = points - points.mean(1, keepdims=True)
    units = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    return np.asarray(np.linalg.svd(units, full_matrices=False)[2][0])


def distances(means: Array, shape: Array) -> Array:
    """Full Procrustes distances, squared."""
    return np.asarray(1 - abs(means @ shape.conj()) ** 2)


class Procrustes:
    """Matches mean shapes by their Procrustes distance."""

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        return {"means": np.array(summaries), "classes": classes}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        return nearest_of_each(distances(fitted["means"], summary), fitted["classes"])


CUE = Cue(lambda samples: mean_shape(samples.over_step(PHASES)), configurations, Procrustes())
