"""A classic method is a cue, which says what to measure, and a matcher, which compares the results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.signatures.method import Arrays, Enrolled, prefixed, under
from gaitwatch.types import Array, Cycle

VERSION = 1  # of every cue and matcher


class Matcher(Protocol):
    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        """`classes` says whose each summary is, from 0 with none left out."""

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        """To each class; higher is more alike."""


@dataclass(frozen=True)
class Cue:
    measure: Callable[[Cycle], Array]  # a row for each of the cycle's bodies
    summarise: Callable[[Samples], Array]
    matcher: Matcher | None = (
        None  # without one, the summary is a vector, and any classifier can take it
    )
    classifier: str = "nearest"
    mixed_units: bool = False  # so each number of the vector is scaled by how much it varies
    caution: float = (
        0  # more deviations for a name: with few numbers, a stranger comes close by chance
    )
    across_gaits: bool = (
        False  # so the matcher's classes are people, not each gait and view of theirs
    )


def nearest_of_each(distances: Array, classes: Array) -> Array:
    """As similarities."""
    nearest = np.full(classes.max() + 1, np.inf)
    np.minimum.at(nearest, classes, distances)
    return -np.log(np.maximum(nearest, 1e-6))


@dataclass(frozen=True)
class Classic:
    """Several cues are fused as features: their vectors are joined, each scaled to the same spread."""

    name: str
    cues: tuple[Cue, ...] = field(compare=False)
    matcher: Matcher = field(compare=False)

    @property
    def version(self) -> str:
        return f"{self.name}-{VERSION}"

    @property
    def caution(self) -> float:
        return min(cue.caution for cue in self.cues)

    def describe(self, cycle: Cycle) -> Arrays:
        return prefixed([Samples.of(cycle, cue.measure(cycle)).arrays for cue in self.cues])

    def combine(self, one: Arrays, other: Arrays) -> Arrays:
        pairs = (
            (Samples(**under(n, one)), Samples(**under(n, other))) for n in range(len(self.cues))
        )
        return prefixed([earlier.followed_by(later).arrays for earlier, later in pairs])

    def summaries(self, description: Arrays) -> list[Array]:
        return [cue.summarise(Samples(**under(n, description))) for n, cue in enumerate(self.cues)]

    def fit(self, enrolled: Sequence[Enrolled]) -> Arrays:
        labels = [each.person if self.cues[0].across_gaits else each.group for each in enrolled]
        _, firsts, classes = np.unique(labels, return_index=True, return_inverse=True)
        summaries = [self.summaries(each.description) for each in enrolled]
        fitted = {"owners": np.array([enrolled[first].person for first in firsts])}
        if not self.cues[0].matcher:
            blocks = (
                np.array([each[n].ravel() for each in summaries]) for n in range(len(self.cues))
            )
            scales = [
                _scales(block, classes, cue.mixed_units)
                for block, cue in zip(blocks, self.cues, strict=True)
            ]
            fitted["scales"] = np.concatenate(scales)
        return fitted | self.matcher.fit([_joined(fitted, each) for each in summaries], classes)

    def similarities(self, fitted: Arrays, description: Arrays) -> Array:
        """To each person."""
        found = np.full(fitted["owners"].max() + 1, -np.inf)
        summary = _joined(fitted, self.summaries(description))
        np.maximum.at(found, fitted["owners"], self.matcher.similarities(fitted, summary))
        return found


def _joined(fitted: Arrays, summaries: list[Array]) -> Array:
    if "scales" not in fitted:
        return summaries[0]
    return np.asarray(
        np.concatenate([each.ravel() for each in summaries]) / fitted["scales"], np.float32
    )


def _scales(vectors: Array, classes: Array, mixed_units: bool) -> Array:
    scales, total = np.ones(vectors.shape[1]), vectors.var(0)
    if mixed_units:
        means = np.array([vectors[classes == each].mean(0) for each in range(classes.max() + 1)])
        scales = np.sqrt((vectors - means[classes]).var(0) + 0.1 * total + 1e-10)
    return np.asarray(scales * np.sqrt((total / scales**2).sum() + 1e-10))
