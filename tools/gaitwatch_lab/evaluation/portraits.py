"""What each person looks like to the methods, and which parts of the body carry identity."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from gaitwatch.gait.segments import segments_of
from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic import gei, skeleton
from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.classic.common.classifiers import principal_axes
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.types import Array, Cycle
from gaitwatch_lab.evaluation.tracks import Tracked

COMPONENTS = 10
# Of a pixel's variance, or one that never changes would seem to tell everyone apart.
NOISE = 1e-3


@dataclass(frozen=True)
class Portrait:
    """What the report draws of one pass."""

    energy: Array
    cyclogram: Array
    joints: Array  # by phase and joint


def main_cycles(tracks: list[Tracked]) -> list[Cycle]:
    """The best segment of the first track that has any."""
    for track in tracks:
        if segments := segments_of(track.cycles):
            best = max(segments, key=lambda manner: segments[manner].quality)
            return [cycle for cycle in track.cycles if cycle.manner == best]
    return []


def portrait(cycles: list[Cycle]) -> Portrait:
    """The portrait of these cycles together."""

    def joined(measure: Callable[[Cycle], Array]) -> Samples:
        return reduce(Samples.followed_by, (Samples.of(cycle, measure(cycle)) for cycle in cycles))

    masks = joined(shapes.aligned)
    points = joined(legs.skeletons)
    return Portrait(gei.energy(masks), skeleton.cyclogram(points, 48), points.over_step(4))


def f_statistics(features: Array, people: list[str]) -> Array:
    """One-way ANOVA of each feature: its variance between people, over that within one."""
    owners = np.unique(people, return_inverse=True)[1]
    count = owners.max() + 1
    means = np.array([features[owners == each].mean(0) for each in range(count)])[owners]
    between = (abs(means - features.mean(0)) ** 2).sum(0) / max(count - 1, 1)
    within = (abs(features - means) ** 2).sum(0) / max(len(features) - count, 1)
    return np.asarray(between / (within + NOISE * within.mean() + 1e-12))


def main_variation(images: Array) -> tuple[Array, float]:
    """Each pixel's deviation along the first principal components, and their share of variance."""
    flat = images.reshape(len(images), -1)
    mean, axes = principal_axes(flat, COMPONENTS)
    kept = ((flat - mean) @ axes @ axes.T).var(0)
    explained = float(kept.sum() / max(flat.var(0).sum(), 1e-12))
    return np.sqrt(kept).reshape(images.shape[1:]), explained
