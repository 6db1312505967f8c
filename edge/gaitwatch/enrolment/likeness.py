"""Find enrolled passes, and whole people, that would be taken for someone else."""

from collections import defaultdict
from typing import NamedTuple

from gaitwatch.events import Candidate
from gaitwatch.gallery.records import Manifest, PassRecord
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.decision import MatchingSettings, decide
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import are_at_odds
from gaitwatch.recognition.stored import Stored, described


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
            if best := _taken_for(Stored(gallery, person, stored), others, settings):
                found[person, best.person].append(Doubt(person, stored, best.person, best.score))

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


def _taken_for(stored: Stored, index: Index, settings: MatchingSettings) -> Candidate | None:
    """Whom its enrolled segments would name, if they agree."""
    decisions, named = [], []
    for segment, description in described(stored, index.method).segments:
        ranking = index.rank(description)
        decisions.append(decide(settings, index, segment, ranking))
        if decisions[-1].person:
            named.append(ranking[0])
    return None if are_at_odds(decisions) else max(named, key=lambda each: each.score, default=None)
