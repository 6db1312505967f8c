"""The HumanID baseline: Sarkar and others, "The humanID gait challenge problem" (2005).

Each step of the probe slides along an enrolled pass, and the median of its best overlaps is the
similarity. The pieces are steps, not cycles, since a pass may show only one, and each is sampled at
eight phases.
"""

from collections.abc import Sequence

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, nearest_of_each
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array

PHASES = 8
MAX_STEPS = 6


def frames(samples: Samples) -> Array:
    """The latest steps, as flat binary masks."""
    steps = samples.steps(PHASES)[-MAX_STEPS:]
    return steps.reshape(len(steps) * PHASES, -1) > 0.5


def overlaps(some: Array, others: Array) -> Array:
    """Intersection over union, of each frame with each."""
    shared = some.astype(np.float32) @ others.T.astype(np.float32)
    return np.asarray(shared / np.maximum(some.sum(1)[:, None] + others.sum(1) - shared, 1))


def similarity(overlap: Array) -> float:
    """A probe's similarity to one enrolled pass, from the overlaps of their frames."""
    length = overlap.shape[1]
    slid = (np.arange(length)[:, None] + np.arange(PHASES)) % length
    correlations = overlap.reshape(-1, PHASES, length)[:, np.arange(PHASES), slid].mean(-1)
    return float(np.median(correlations.max(1)))


class SlidingOverlap:
    """Matches by sliding each step of the probe along each enrolled pass."""

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        ends = np.cumsum([len(each) for each in summaries])
        return {
            "frames": np.packbits(np.concatenate(summaries), 1),
            "ends": ends[:-1],
            "classes": classes,
        }

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        passes = (np.unpackbits(each, 1) for each in np.split(fitted["frames"], fitted["ends"]))
        distances = np.array([1 - similarity(overlaps(summary, each)) for each in passes])
        return nearest_of_each(distances, fitted["classes"])


CUE = Cue(frames, matcher=SlidingOverlap())
