"""Find enrolled passes, and whole people, that would be taken for someone else."""

from collections import defaultdict
from typing import NamedTuple

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import Manifest, PassRecord
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import final_verdict


class Doubt(NamedTuple):
    """A stored pass of `person` that would be named as `other`."""

    person: str
    stored: PassRecord
    other: str
    score: float


def confusions(
    gallery: Gallery, manifest: Manifest, index: Index, settings: MatchingSettings
) -> tuple[list[Doubt], list[tuple[str, str]]]:
    """Passes that look like another person, and pairs who are too alike. Call while reading.

    Each pass is judged as if its owner were not enrolled, or it would always match itself.
    """
    found: dict[tuple[str, str], list[Doubt]] = defaultdict(list)
    for person, record in sorted(manifest.people.items()):
        others = index.without([person])
        for stored in record.passes:
            cycles = cycles_of(gallery.bodies(stored.sha256, person))
            verdict = final_verdict(others, cycles, settings)
            if other := verdict.decision.person:
                found[person, other].append(Doubt(person, stored, other, verdict.ranking[0].score))

    def share(person: str, other: str) -> float:
        return len(found.get((person, other), ())) / max(1, len(manifest.people[person].passes))

    pairs = [
        (one, other)
        for one, other in found
        if one < other and min(share(one, other), share(other, one)) > 0.5
    ]
    # One pass of Bo's under Ana's name makes all Bo's look like Ana. Blame the smaller share.
    doubts = [
        doubt
        for (one, other), some in found.items()
        if (min(one, other), max(one, other)) not in pairs
        and not 0 < share(other, one) < share(one, other)
        for doubt in some
    ]
    return doubts, pairs
