"""Who is on record as erased. Someone who is merely absent, as when a drive is, is not."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from gaitwatch.gallery.records import PersonRecord, Removal, Terms
from gaitwatch.system.clock import seconds_of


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
    """Holds every id but those that are erased and have not been enrolled again.

    `is_everyone` is false if others may be enrolled too, in a gallery that was not read.
    Those whom a host's `terms` bar are absent, and still enrolled.
    """

    def __init__(
        self,
        people: Mapping[str, PersonRecord],
        erasures: Erasures,
        *,
        is_everyone: bool = True,
        terms: Terms | None = None,
    ) -> None:
        self._terms = terms
        self._is_everyone = is_everyone
        self._names = {person: each.display_name for person, each in people.items()}
        self._heirs = {old: person for person, each in people.items() for old in each.former_ids}
        self._erased_s: dict[str, float] = {}
        self._people = {each.key: each for each in people.values()}
        self._erasures = erasures
        ids = [*people, *(former for each in people.values() for former in each.former_ids)]
        self._answers = dict.fromkeys(ids, True)

    def __contains__(self, person: object) -> bool:
        if not isinstance(person, str):
            return False
        if person not in self._answers:
            is_removed = any(each.is_of(person) for each in self._erasures.removals)
            key = self._terms.key_of(person) if self._terms else None
            if key and key not in self._erasures.keys:  # that removal was of an earlier enrolment
                is_removed = False
            self._answers[person] = not (is_removed or self._erasures.everyone)
        return self._answers[person]

    def erased_s(self, person: str) -> float:
        """The time up to which this id is erased. Whoever takes it later inherits nothing."""
        if self._is_everyone and person not in self:
            return math.inf
        if person not in self._erased_s:
            times_s = [seconds_of(one.time) for one in self._erasures.removals if one.is_of(person)]
            # One that a wrong clock dated ahead must not silence their successor.
            past_s = (each for each in times_s if each <= time.time())
            self._erased_s[person] = max(past_s, default=-math.inf)
        return self._erased_s[person]

    def heir(self, person: str) -> str:
        """The id that they have now, which is another's after a merge."""
        return person if person in self._names else self._heirs.get(person, person)

    def display_name(self, person: str) -> str | None:
        """None if they are not enrolled."""
        return self._names.get(person)

    def has_history(self, key: str) -> bool:
        """Whether a history of how this person walks may be kept."""
        if key in self._people:
            return self._people[key].gait_notices
        return not (key in self._erasures.keys or self._erasures.everyone)
