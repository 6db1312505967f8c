"""The two views of a body that are compared, each cut into strips, and the metric that each gets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gaitwatch.signatures import augmentation, shapes
from gaitwatch.signatures.method import Arrays, Enrolled
from gaitwatch.signatures.waves import HARMONIC_OF_TERM, histograms, solved, terms, waves_of
from gaitwatch.types import Array, Cycle

JITTER_WEIGHT = 0.1
BATCH = 32  # people whose waves are in memory at once


@dataclass(frozen=True)
class Part:
    name: str
    masks: Callable[[Cycle], Array]
    dressed: Callable[[Array, np.random.Generator], Iterator[Array]]
    strips: int
    rank: int
    shrinkage: float
    dressing_weight: float

    def waves(self, description: Arrays) -> Array:
        """Term, strip, number."""
        return solved(description["gram"], description[self.name]).reshape(
            len(HARMONIC_OF_TERM), self.strips, -1
        )

    def batches(self, enrolled: Sequence[Enrolled]) -> Iterator[list[tuple[Enrolled, Array]]]:
        """For each group, its first pass and the waves of them all."""
        ordered = sorted(enrolled, key=lambda each: (each.person, each.group))
        for _, batch in groupby(ordered, lambda each: each.person // BATCH):
            groups = (
                list(group) for _, group in groupby(batch, lambda each: (each.person, each.group))
            )
            yield [
                (group[0], np.array([self.waves(each.description) for each in group]))
                for group in groups
            ]


BODY = Part(
    "body",
    shapes.aligned,
    augmentation.dressed,
    strips=4,
    rank=56,
    shrinkage=0.6,
    dressing_weight=1,
)
# Below any coat or bag, and centred on the legs themselves. Its strips are the rear half and the front half.
SHINS = Part(
    "shins", shapes.shins, augmentation.shod, strips=2, rank=96, shrinkage=0.15, dressing_weight=2
)
PARTS = BODY, SHINS


class Variation:
    """How one person varies: from pass to pass, from frame to frame, and with what they might wear."""

    def __init__(self, part: Part, enrolled: Sequence[Enrolled]) -> None:
        self._part, self._random = part, np.random.default_rng(0)
        width = part.waves(enrolled[0].description).shape[-1]
        self._scatter = np.zeros((3, part.strips, width, width), np.float32)
        for batch in part.batches(enrolled):
            deviations = np.concatenate([passes - passes.mean(0) for _, passes in batch])
            self._add(deviations, len(deviations) / len(enrolled))

    def dress(self, cycles: Sequence[Cycle], outfits: int, weight: float) -> None:
        masks = np.concatenate([self._part.masks(cycle) for cycle in cycles])
        phases, rows = np.concatenate([cycle.phases for cycle in cycles]), histograms(masks)
        plain = waves_of(rows, phases)
        self._scatter += weight * JITTER_WEIGHT * self._scatter_of(rows - terms(phases).T @ plain)
        changed = (each for _ in range(outfits) for each in self._part.dressed(masks, self._random))
        changes = np.array([waves_of(histograms(each), phases) - plain for each in changed])
        self._add(changes, weight * self._part.dressing_weight)

    def whitening(self, noise: float) -> Arrays:
        """It damps the few directions that vary most, and scales the rest alike. In full, it would take four times as
        long to apply. `noise` is the masks' own, as a share of the usual."""
        rank, (*places, width, _) = self._part.rank, self._scatter.shape
        variances, directions = (
            np.empty((*places, width), np.float32),
            np.empty((*places, width, rank), np.float32),
        )
        for place in np.ndindex(*places):  # all at once would set the daemon's peak of memory
            variances[place], every = np.linalg.eigh(self._scatter[place])
            directions[place] = every[:, -rank:]
        variances += noise * self._part.shrinkage * variances.mean(-1, keepdims=True) + 1e-9
        floor = variances[..., :-rank].mean(-1, keepdims=True)
        damping = np.sqrt(np.maximum(1 - np.sqrt(floor / variances[..., -rank:]), 0))
        return {"damped": directions * damping[..., None, :], "gains": floor**-0.5}

    def _add(self, deviations: Array, weight: float) -> None:
        for harmonic, scatter in enumerate(self._scatter):
            scatter += weight * self._scatter_of(deviations[:, harmonic == HARMONIC_OF_TERM])

    def _scatter_of(self, deviations: Array) -> Array:
        by_strip = deviations.reshape(-1, *self._scatter.shape[1:3]).transpose(1, 0, 2)
        return np.asarray(by_strip.transpose(0, 2, 1) @ by_strip / by_strip.shape[1])


def whitened(metric: Arrays, waves: Array) -> Array:
    """Both are pass, term, strip, number."""
    result = np.empty_like(waves)
    for harmonic, own in enumerate((slice(0, 1), slice(1, 3), slice(3, 5))):
        # A row at a time: for one probe that is quicker than a product of matrices.
        rows, damped = waves[:, own, :, None], metric["damped"][harmonic]
        result[:, own] = (rows - rows @ damped @ damped.swapaxes(1, 2))[..., 0, :] * metric[
            "gains"
        ][harmonic]
    return result
