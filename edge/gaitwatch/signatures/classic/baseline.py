"""The HumanID baseline: Sarkar and others, "The humanID gait challenge problem" (2005).

Each step of the probe slides along an enrolled pass, and the median of its best overlaps is the similarity. The pieces
are steps, not cycles, since a pass may show only one, and each is sampled at eight phases.
"""

from collections.abc import Sequence

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue, nearest_of_each
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array

PHASES, MOST_STEPS = 8, 6


def frames(looks: Samples) -> Array:
    return np.asarray(
        looks.steps(PHASES)[-MOST_STEPS:].reshape(-1, shapes.ROWS * shapes.COLUMNS) > 0.5
    )


def overlaps(some: Array, others: Array) -> Array:
    """Intersection over union, of each frame with each."""
    shared = some.astype(np.float32) @ others.T.astype(np.float32)
    return np.asarray(shared / np.maximum(some.sum(1)[:, None] + others.sum(1) - shared, 1))


def similarity(overlap: Array) -> float:
    """From the overlaps of a probe's frames with one enrolled pass's."""
    length = overlap.shape[1]
    slid = (np.arange(length)[:, None] + np.arange(PHASES)) % length
    correlations = overlap.reshape(-1, PHASES, length)[:, np.arange(PHASES), slid].mean(-1)
    return float(np.median(correlations.max(1)))


class Correlation:
    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        ends = np.cumsum([len(each) for each in summaries])
        return {
            "frames": np.packbits(np.concatenate(summaries), 1),
            "ends": ends[:-1],
            "classes": classes,
        }

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        passes = (np.unpackbits(each, 1) for each in np.split(fitted["frames"], fitted["ends"]))
        return nearest_of_each(
            np.array([1 - similarity(overlaps(summary, each)) for each in passes]),
            fitted["classes"],
        )


CUE = Cue(shapes.aligned, frames, Correlation())
