"""A point distribution model: Tassone, West and Venkatesh, "Temporal PDMs for gait classification"
(2002).

Landmarks on the outline make a mean shape and modes of variation. A walk is the path of the modes'
weights through the step. The landmarks are the edges of set rows, and the paths go to canonical
analysis.
"""

from collections.abc import Sequence

import numpy as np

from gaitwatch.signatures.classic.common import Cue, outlines
from gaitwatch.signatures.classic.common.classifiers import CLASSIFIERS, principal_axes
from gaitwatch.signatures.method import Arrays, prefixed, under
from gaitwatch.types import Array

MODES = 30
PHASES = 6


def shape_model(landmarks: Array) -> Arrays:
    """The mean shape, and its modes.

    Weights come out in deviations, to the power of a half: in full, the noise of the last modes
    would count most.
    """
    mean, modes = principal_axes(landmarks, MODES)
    return {"shape": mean, "modes": modes / np.sqrt(((landmarks - mean) @ modes).std(0) + 1e-6)}


class Paths:
    """Matches the paths of the modes' weights, by canonical analysis."""

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        model = shape_model(np.concatenate(summaries))
        paths = [_path(model, each) for each in summaries]
        return model | prefixed([(0, CLASSIFIERS["canonical"].fit(paths, classes))])

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        return CLASSIFIERS["canonical"].similarities(under(0, fitted), _path(fitted, summary))


def _path(model: Arrays, landmarks: Array) -> Array:
    return np.asarray((landmarks - model["shape"]) @ model["modes"]).ravel()


CUE = Cue(
    lambda samples: samples.over_step(PHASES),
    lambda masks: np.hstack(outlines.sides(masks)),
    Paths(),
)
