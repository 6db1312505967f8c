"""The two pictures of a body that are compared, each cut into strips."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import numpy as np

from gaitwatch.signatures import augmentation, shapes
from gaitwatch.signatures.method import Arrays, Enrolled
from gaitwatch.signatures.params import MetricParams
from gaitwatch.signatures.waves import HARMONIC_OF_TERM, solved
from gaitwatch.types import Array, Cycle

BATCH = 32  # people whose waves are in memory at once


@dataclass(frozen=True)
class Part:
    """One picture of the body: how to cut it out, how to augment it, and its number of strips."""

    name: str
    masks: Callable[[Cycle], Array]
    augmented: Callable[[Array, np.random.Generator, MetricParams], Iterator[Array]]
    strips: int

    def waves(self, description: Arrays) -> Array:
        """Its mean and harmonics, by term, strip and feature."""
        flat = solved(description["gram"], description[self.name])
        return flat.reshape(len(HARMONIC_OF_TERM), self.strips, -1)

    def batches(self, enrolled: Sequence[Enrolled]) -> Iterator[list[tuple[Enrolled, Array]]]:
        """Some people at a time: for each group, its first pass and the waves of them all."""
        group_of = attrgetter("person", "group")
        for _, batch in groupby(sorted(enrolled, key=group_of), lambda each: each.person // BATCH):
            groups = (list(group) for _, group in groupby(batch, group_of))
            yield [
                (group[0], np.array([self.waves(each.description) for each in group]))
                for group in groups
            ]


BODY = Part("body", shapes.aligned, augmentation.dressed, strips=4)
# Below any coat or bag, and centred on the legs. Its strips are the rear half and the front half.
SHINS = Part("shins", shapes.shins, augmentation.shod, strips=2)
PARTS = BODY, SHINS
