"""A point distribution model: Tassone, West and Venkatesh, "Temporal PDMs for gait classification" (2002).

Landmarks on the outline make a mean shape and modes of variation. A walk is the path of the modes' weights through the
step. The landmarks are the edges of set rows, and the paths go to canonical analysis.
"""

from collections.abc import Sequence

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.classifiers import CLASSIFIERS, principal_axes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.outlines import sides
from gaitwatch.signatures.method import Arrays, prefixed, under
from gaitwatch.types import Array

MODES, PHASES = 30, 6


def shape_model(landmarks: Array) -> Arrays:
    """Weights come out in deviations, to the power of a half: in full, the noise of the last modes would count most."""
    mean, modes = principal_axes(landmarks, MODES)
    return {"shape": mean, "modes": modes / np.sqrt(((landmarks - mean) @ modes).std(0) + 1e-6)}


class Paths:
    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        model = shape_model(np.concatenate(summaries))
        return model | prefixed(
            [CLASSIFIERS["canonical"].fit([_path(model, each) for each in summaries], classes)]
        )

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        return CLASSIFIERS["canonical"].similarities(under(0, fitted), _path(fitted, summary))


def _path(model: Arrays, landmarks: Array) -> Array:
    return np.asarray((landmarks - model["shape"]) @ model["modes"]).ravel()


CUE = Cue(
    lambda cycle: np.hstack(sides(shapes.aligned(cycle))),
    lambda looks: looks.over_step(PHASES),
    Paths(),
)
