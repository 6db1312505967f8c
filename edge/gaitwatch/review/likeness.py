"""How alike single passes are: to group them, and to keep a varied set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaitwatch.enrolment.vetting import Take
from gaitwatch.gallery.records import MAX_PASSES, PassRecord
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.comparison import packed
from gaitwatch.signatures.method import MATCH_SCORE, Arrays
from gaitwatch.signatures.population import BLOCK_SIZES, Signature
from gaitwatch.types import Array

ONE_WALKER = MATCH_SCORE + 0.5  # a queue holds many passes, and so many chances of a mistake
TRIED = 3  # of the groups that are nearest to a pass


class Sketch(NamedTuple):
    """A pass without its observations, so that a long queue fits in memory."""

    signature: Signature
    alone: Arrays  # a gallery of nothing but this pass
    direction: Array

    @classmethod
    def of(cls, take: Take) -> "Sketch":
        signature = STRIPS.population.signature(take.description)
        alone = packed([signature], [0])
        return cls(signature, alone, alone["levels"][0].astype(np.float32))


def are_one_walker(one: Sketch, other: Sketch) -> bool:
    """Whether each would be named from the other alone."""
    pairs = (one.alone, other.signature), (other.alone, one.signature)
    hidden = np.zeros(1, bool)
    scores = (STRIPS.compare(alone, probe, hidden) for alone, probe in pairs)
    return all(score >= ONE_WALKER for (score,) in scores)


def grouped(passes: Sequence[Sketch]) -> list[list[int]]:
    """Their numbers. Each is like the first of its group, so no chain can join two people."""
    groups: list[list[int]] = []
    for number, own in enumerate(passes):
        likeness = [passes[group[0]].direction @ own.direction for group in groups]
        nearest = (groups[n] for n in np.argsort(np.negative(likeness), kind="stable")[:TRIED])
        alike = (each for each in nearest if are_one_walker(passes[each[0]], own))
        if group := next(alike, None):
            group.append(number)
        else:
            groups.append([number])
    return groups


def keep_varied(gallery: Gallery, person: str, prefix: str, most: int, adding: int) -> None:
    """Makes room among the passes whose source has this prefix. No other pass is ever removed."""
    record = gallery.read().people.get(person)
    if not record:
        return
    added = [each for each in record.passes if (each.source or "").startswith(prefix)]
    excess = max(len(added) - most, len(record.passes) - MAX_PASSES) + adding
    if excess <= 0:
        return
    with gallery.changing() as manifest:
        passes = manifest.people[person].passes
        directions = {each.sha256: _direction(gallery, person, each) for each in passes}

        def redundancy(stored: PassRecord) -> float:
            others = (directions[each.sha256] for each in passes if each != stored)
            return max((float(each @ directions[stored.sha256]) for each in others), default=0)

        for _ in range(excess):
            if spare := max((e for e in passes if e in added), key=redundancy, default=None):
                passes.remove(spare)


def _direction(gallery: Gallery, person: str, stored: PassRecord) -> Array:
    take = Take(NewPass(gallery.bodies(stored.sha256, person), stored.camera, stored.frame_size))
    return Sketch.of(take).direction if take.segments else np.zeros(BLOCK_SIZES.sum())
