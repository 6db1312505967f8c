"""A classic method is a cue, which says what to measure, and a matcher, which compares that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.signatures.method import Arrays, Enrolled, prefixed, under
from gaitwatch.signatures.shapes import aligned
from gaitwatch.types import Array, Cycle

VERSION = 1  # of every cue and matcher
SHRINKAGE = 0.1  # of a number's whole variance, added to that within people


class Matcher(Protocol):
    """Compares a summary with the enrolled ones."""

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        """Learn the enrolled. `classes` says whose each is, from 0 with none left out."""

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        """The similarity to each class; higher is more alike."""


@dataclass(frozen=True)
class Cue:
    """What a method takes from a segment's aligned masks, and how that is compared."""

    summarise: Callable[[Samples], Array]
    measure: Callable[[Array], Array] = np.asarray  # a row for each mask; by default, the mask
    matcher: Matcher | None = None  # without one, the summary is a vector for any classifier
    classifier: str = "canonical"  # unless the user names another
    mixed_units: bool = False  # so each number of the vector is scaled by how much it varies
    caution: float = 0  # more deviations for a name: with few numbers, strangers come close
    across_gaits: bool = False  # so the classes are people, not each gait and view of theirs
    track: Callable[[Samples], Array] | None = None  # new rows, from a cycle's in their order

    def samples(self, cycle: Cycle, masks: Array) -> Samples:
        """What it measures of a cycle, which has these aligned masks."""
        measured = Samples.of(cycle, self.measure(masks))
        return replace(measured, rows=self.track(measured)) if self.track else measured


def class_means(vectors: Array, classes: Array) -> Array:
    """The mean vector of each class."""
    return np.array([vectors[classes == each].mean(0) for each in range(classes.max() + 1)])


def nearest_of_each(distances: Array, classes: Array) -> Array:
    """The similarity to each class, from the distance to its nearest member."""
    nearest = np.full(classes.max() + 1, np.inf)
    np.minimum.at(nearest, classes, distances)
    return -np.log(np.maximum(nearest, 1e-6))


@dataclass(frozen=True)
class Classic:
    """Cues with one matcher, as an `Unscaled` method.

    Several cues are fused as features: their vectors are joined, each scaled to the same spread.
    """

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
        masks = aligned(cycle)
        return prefixed(enumerate(cue.samples(cycle, masks).arrays for cue in self.cues))

    def combine(self, one: Arrays, other: Arrays) -> Arrays:
        both = map(Samples.followed_by, self._samples(one), self._samples(other))
        return prefixed(enumerate(each.arrays for each in both))

    def summarised(self, description: Arrays) -> Arrays:
        return {f"summary.{n}": each for n, each in enumerate(self._summaries(description))}

    def fit(self, enrolled: Sequence[Enrolled]) -> Arrays:
        labels = [each.person if self.cues[0].across_gaits else each.group for each in enrolled]
        _, firsts, classes = np.unique(labels, return_index=True, return_inverse=True)
        summaries = [self._summaries(each.description) for each in enrolled]
        fitted = {"owners": np.array([enrolled[first].person for first in firsts])}
        if not self.cues[0].matcher:
            scales = [
                _scales(np.array([each[n].ravel() for each in summaries]), classes, cue.mixed_units)
                for n, cue in enumerate(self.cues)
            ]
            fitted["scales"] = np.concatenate(scales)
        return fitted | self.matcher.fit([_joined(fitted, each) for each in summaries], classes)

    def similarities(self, fitted: Arrays, description: Arrays) -> Array:
        found = np.full(fitted["owners"].max() + 1, -np.inf)
        summary = _joined(fitted, self._summaries(description))
        np.maximum.at(found, fitted["owners"], self.matcher.similarities(fitted, summary))
        return found

    def _samples(self, description: Arrays) -> list[Samples]:
        return [Samples(**under(n, description)) for n in range(len(self.cues))]

    def _summaries(self, description: Arrays) -> list[Array]:
        if made := under("summary", description):
            return list(made.values())
        return [self.cues[n].summarise(each) for n, each in enumerate(self._samples(description))]


def _joined(fitted: Arrays, summaries: list[Array]) -> Array:
    if "scales" not in fitted:
        return summaries[0]
    vector = np.concatenate([each.ravel() for each in summaries])
    return np.asarray(vector / fitted["scales"], np.float32)


def _scales(vectors: Array, classes: Array, mixed_units: bool) -> Array:
    """What to divide a cue's vectors by, so that their variances add up to 1."""
    total = vectors.var(0)
    scales = np.ones(len(total))
    if mixed_units:
        within = (vectors - class_means(vectors, classes)[classes]).var(0)
        scales = np.sqrt(within + SHRINKAGE * total + 1e-10)
    return np.asarray(scales * np.sqrt((total / scales**2).sum() + 1e-10))
