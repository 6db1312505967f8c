"""ARMA models compared by subspace angles: Veeraraghavan, Roy-Chowdhury and Chellappa, "Matching
shape sequences in video with applications in human movement analysis" (2005).

The model is fitted to a mean step by a singular value decomposition. The mean shape is not taken
out, so it is one of the states. The distance sums the squared sines of the angles, each weighted by
the strength of its state.
"""

from collections.abc import Sequence

import numpy as np

from gaitwatch.signatures.classic.common import Cue, nearest_of_each, outlines
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array

PHASES = 12
STATES = 3
HORIZON = 4  # phases


def identified(loop: Array) -> tuple[Array, Array, Array]:
    """The transition, the output and each state's strength, for outputs that form a loop."""
    left, strengths, right = np.linalg.svd(loop.T, full_matrices=False)
    states = strengths[:STATES, None] * right[:STATES]
    return np.roll(states, -1, 1) @ np.linalg.pinv(states), left[:, :STATES], strengths[:STATES]


def observable(loop: Array) -> tuple[Array, Array]:
    """Orthonormal columns that span the model's outputs over the horizon, and their weights."""
    transition, output, strengths = identified(loop)
    outputs = [output @ np.linalg.matrix_power(transition, power) for power in range(HORIZON)]
    return np.linalg.qr(np.vstack(outputs))[0], strengths**2 / (strengths @ strengths + 1e-12)


def distances(spans: Array, span: Array, weights: Array) -> Array:
    """The weighted squared sines of the angles between a subspace and each of several."""
    return np.asarray((1 - ((spans.swapaxes(1, 2) @ span) ** 2).sum(1)) @ weights)


class Subspaces:
    """Matches by the angles between the outputs that two models can give."""

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        scale = outlines.profile_scale(summaries)
        spans = [observable((each / scale).astype(float))[0] for each in summaries]
        return {"spans": np.array(spans), "scale": scale, "classes": classes}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        apart = distances(fitted["spans"], *observable(summary / fitted["scale"]))
        return nearest_of_each(apart, fitted["classes"])


CUE = Cue(lambda samples: samples.over_step(PHASES), outlines.profile, Subspaces())
