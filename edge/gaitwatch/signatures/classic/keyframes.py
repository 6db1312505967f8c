"""Key frames: Collins, Gross and Shi, "Silhouette-based human identification from body shape and
gait" (2002).

The frames at double support and mid-stance are compared by normalised correlation, over small
shifts. There are two kinds where the paper has four, since left and right steps are not told apart,
and each is a mean over the steps.
"""

from collections.abc import Sequence

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, nearest_of_each
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array

SHIFTS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)]


def key_frames(samples: Samples) -> Array:
    """The mean masks at double support and at mid-stance."""
    return samples.over_step(2)


def _unit(frames: Array) -> Array:
    flat = frames.reshape(*frames.shape[:-2], -1)
    return np.asarray(flat / (np.linalg.norm(flat, axis=-1, keepdims=True) + 1e-9))


class ShiftedCorrelation:
    """Matches by normalised correlation, at the best shift of each frame."""

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        return {"frames": _unit(np.array(summaries)).swapaxes(0, 1), "classes": classes}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        shifted = _unit(np.array([np.roll(summary, shift, (1, 2)) for shift in SHIFTS]))
        correlations = fitted["frames"] @ shifted.transpose(1, 2, 0)
        return nearest_of_each(1 - correlations.max(2).mean(0), fitted["classes"])


CUE = Cue(key_frames, matcher=ShiftedCorrelation())
