"""Who is on record as erased. Someone who is merely absent, as when a drive is, is not."""

from collections.abc import Mapping
from dataclasses import dataclass

from gaitwatch.gallery.records import PersonRecord, Removal


@dataclass(frozen=True)
class Erasures:
    """Recorded removals: by id for events, and by key for whatever else is kept of a person."""

    removals: tuple[Removal, ...] = ()
    keys: frozenset[str] = frozenset()
    everyone: bool = False  # the box is revoked

    @classmethod
    def of(cls, people: Mapping[str, PersonRecord]) -> "Erasures":
        """The erasure of these people, dated now."""
        removals = [Removal.of(person, each, each.key) for person, each in people.items()]
        return cls(tuple(removals), frozenset(each.key for each in removals))

    def __or__(self, other: "Erasures") -> "Erasures":
        removals = {each.key: each for each in (*self.removals, *other.removals)}
        everyone = self.everyone or other.everyone
        return Erasures(tuple(removals.values()), self.keys | other.keys, everyone)


class Kept:
    """Holds every id but those that are erased and have not been enrolled again."""

    def __init__(self, people: Mapping[str, PersonRecord], erasures: Erasures) -> None:
        self._people = {each.key: each for each in people.values()}
        self._erasures = erasures
        ids = [*people, *(former for each in people.values() for former in each.former_ids)]
        self._answers = dict.fromkeys(ids, True)

    def __contains__(self, person: object) -> bool:
        if not isinstance(person, str):
            return False
        if person not in self._answers:
            is_removed = any(each.is_of(person) for each in self._erasures.removals)
            self._answers[person] = not (is_removed or self._erasures.everyone)
        return self._answers[person]

    def has_history(self, key: str) -> bool:
        """Whether a history of how this person walks may be kept."""
        if key in self._people:
            return self._people[key].gait_notices
        return not (key in self._erasures.keys or self._erasures.everyone)
