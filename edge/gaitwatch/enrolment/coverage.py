"""Who has too little enrolled, or too old, and whose consent is running out."""

import time
from typing import NamedTuple

from gaitwatch.enrolment.summaries import ADVISED_CYCLES, stored_passes
from gaitwatch.gallery.records import Manifest
from gaitwatch.gallery.store import Gallery
from gaitwatch.system import clock

WARN_DAYS = 30  # before someone expires
OLD_S = 365 * 86_400


class Coverage(NamedTuple):
    """What is enrolled of one person at one camera."""

    cycles: int
    is_old: bool

    @property
    def is_enough(self) -> bool:
        return self.cycles >= ADVISED_CYCLES and not self.is_old

    def __str__(self) -> str:
        words = [str(self.cycles)]
        if self.cycles < ADVISED_CYCLES:
            words.append("few")
        if self.is_old:
            words.append("old")
        return " ".join(words)


def coverage_of(gallery: Gallery, manifest: Manifest, person: str) -> dict[str, Coverage]:
    """What is enrolled of a person, by camera. Call while reading."""
    records = manifest.people[person].passes
    found: dict[str, Coverage] = {}
    for stored, segments in zip(records, stored_passes(gallery, manifest, person), strict=True):
        so_far = found.get(stored.camera, Coverage(0, is_old=True))
        cycles = sum(segment.cycles for segment in segments)
        is_old = time.time() - clock.seconds_of(stored.date) > OLD_S
        found[stored.camera] = Coverage(so_far.cycles + cycles, so_far.is_old and is_old)
    return found


def expiring(manifest: Manifest) -> list[str]:
    """The people who will soon be erased."""
    left = {person: record.days_left(time.time()) for person, record in manifest.people.items()}
    return sorted(person for person, days in left.items() if days is not None and days <= WARN_DAYS)
