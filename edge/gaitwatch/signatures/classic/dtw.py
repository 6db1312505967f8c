"""Dynamic time warping of shapes: Veeraraghavan, Roy-Chowdhury and Chellappa, "Matching shape
sequences in video with applications in human movement analysis" (2005).

The sequences are one mean step each, and a shape is its rows' edges and widths, each scaled by how
much it varies through a step. The paper's shapes are landmarks on Kendall's sphere.
"""

from collections.abc import Sequence

import numpy as np

from gaitwatch.signatures.classic.common import Cue, nearest_of_each, outlines
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array

PHASES = 12
BAND = 3  # phases, either way


def warped_distances(templates: Array, probe: Array) -> Array:
    """The probe's distance to each template, under the best warping.

    A diagonal move counts twice, so that every path has the same total weight.
    """
    costs = np.linalg.norm(templates[:, :, None] - probe, axis=-1).transpose(1, 2, 0)
    rows, columns = costs.shape[:2]
    totals = np.full((rows + 1, columns + 1, len(templates)), np.inf)
    totals[0, 0] = 0
    for row in range(rows):
        for column in range(max(0, row - BAND), min(columns, row + BAND + 1)):
            cost = costs[row, column]
            straight = np.minimum(totals[row, column + 1], totals[row + 1, column])
            totals[row + 1, column + 1] = cost + np.minimum(straight, totals[row, column] + cost)
    return np.asarray(totals[-1, -1] / (rows + columns))


class Warping:
    """Matches mean steps by dynamic time warping."""

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        scale = outlines.profile_scale(summaries)
        return {"steps": np.array(summaries) / scale, "scale": scale, "classes": classes}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        distances = warped_distances(fitted["steps"], summary / fitted["scale"])
        return nearest_of_each(distances, fitted["classes"])


CUE = Cue(lambda samples: samples.over_step(PHASES), outlines.profile, Warping())
