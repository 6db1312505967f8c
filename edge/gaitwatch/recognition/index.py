"""Galleries made ready for matching."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from gaitwatch.events import Candidate
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import segments_of
from gaitwatch.gallery.records import Calibrations, PersonRecord, usual_model
from gaitwatch.gallery.store import Gallery, fingerprint
from gaitwatch.signatures.method import Arrays, Enrolled, Method, describe_all, under
from gaitwatch.types import SLANTS, Array, Cycle, Gait, View

CYCLES_VERSION = 3  # of what cycles_of and segments_of make of the same bodies
PEOPLE_FOR_A_STOPGAP = 4
RANKED = 5  # people that a decision looks at


@dataclass(frozen=True)
class Index:
    method: Method
    version: int | None = None
    available: bool = True
    # The gaits and views in which each person is enrolled.
    people: dict[str, set[tuple[Gait, View]]] = field(default_factory=dict)
    records: dict[str, PersonRecord] = field(default_factory=dict)
    fitted: Arrays = field(default_factory=dict)
    numbered: tuple[
        str, ...
    ] = ()  # as in `fitted`, which may hold some who are no longer among `people`
    calibrations: Sequence[Calibrations] = ()  # of each gallery
    model: str | None = None  # that most were enrolled with
    is_complete: bool = True  # false while someone who is enrolled is still being added

    @classmethod
    def load(cls, galleries: Sequence[Gallery], method: Method) -> "Index":
        """Writers wait until it is done."""
        with ExitStack() as stack:
            for gallery in galleries:
                stack.enter_context(gallery.reading())
            return Snapshot(galleries, method).index()

    def without(self, gone: Collection[str]) -> "Index":
        """At once, where loading again may take minutes."""
        people = {person: views for person, views in self.people.items() if person not in gone}
        return replace(
            self,
            people=people,
            records={p: each for p, each in self.records.items() if p not in gone},
        )

    def pending(self, present: Mapping[str, PersonRecord]) -> "Index":
        """What serves until an index of these people is built. Their new passes may be of any stranger."""
        held = {stored.sha256 for record in self.records.values() for stored in record.passes}
        is_complete = all(
            stored.sha256 in held for record in present.values() for stored in record.passes
        )
        return replace(self.without(self.records.keys() - present.keys()), is_complete=is_complete)

    @cached_property
    def enrolments(self) -> list[frozenset[tuple[Gait, View]]]:
        """Each different set of gaits and views that someone has."""
        return list(dict.fromkeys(map(frozenset, self.people.values())))

    @cached_property
    def lacks_slants(self) -> bool:
        """Most people are enrolled in no slanting view."""
        return 2 * sum(
            any(view in SLANTS for _, view in own) for own in self.people.values()
        ) < len(self.people)

    @cached_property
    def _hidden(self) -> Array:
        return np.array([person not in self.people for person in self.numbered])

    def rank(self, description: Arrays, count: int = RANKED) -> list[Candidate]:
        """The likeliest first."""
        if self._hidden.all():
            return []
        scores = self.method.score(self.fitted, description, self._hidden)
        best = np.argsort(-scores)[: min(max(count, RANKED), int((~self._hidden).sum()))]
        return [Candidate(person=self.numbered[n], score=scores[n]) for n in best]


class Roll:
    """Numbers enrolled segments for a method. Give them person by person."""

    def __init__(self) -> None:
        self.enrolled: list[Enrolled] = []
        self.people: dict[str, set[tuple[Gait, View]]] = {}
        self._groups: dict[tuple[str, Gait, View], int] = {}
        self._cohorts: dict[tuple[Gait, View], int] = {}

    def add(
        self,
        person: str,
        gait: Gait,
        view: View,
        description: Arrays,
        cycles: Callable[[], list[Cycle]],
    ) -> None:
        self.people.setdefault(person, set()).add((gait, view))
        group = self._groups.setdefault((person, gait, view), len(self._groups))
        cohort = self._cohorts.setdefault((gait, view), len(self._cohorts))
        self.enrolled.append(
            Enrolled(
                len(self.people) - 1, group, description, cycles, cohort, view in ("front", "back")
            )
        )


class OvertakenError(Exception):
    """A gallery has changed since the snapshot was taken, or no one waits for its index any more."""


class Snapshot:
    """Galleries as they are now, described and ready to fit. It holds no lock, so a removal never waits for a fit.

    The same id in several galleries is one person. The last gallery gives their details, and the version.
    """

    def __init__(
        self,
        galleries: Sequence[Gallery],
        method: Method,
        absent: Collection[str] = (),
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        """The passes whose digests are in `absent` are left out. It gives up once it is not wanted."""
        self._is_wanted = is_wanted
        self._is_whole = not absent
        self._stamps = [gallery.stamp() for gallery in galleries]
        self._held = held = [(gallery, gallery.read()) for gallery in galleries]
        roll = Roll()
        self._enrolled, people = roll.enrolled, roll.people
        self._gives_way = False
        passes = {
            digest: (person, gallery)
            for gallery, each in held
            for digest, person in each.digests().items()
        }
        # Sorted, so that the order of enrolment changes no score.
        for digest, (person, gallery) in sorted(
            passes.items(), key=lambda item: (item[1][0], item[0])
        ):
            if not is_wanted():
                raise OvertakenError
            if digest in absent:
                continue
            gallery.content(
                digest, person
            )  # damage must show even when all that is needed is cached
            for manner, gait, view, description in described(gallery, method, digest, person):
                roll.add(
                    person,
                    gait,
                    view,
                    description,
                    partial(self._cycles, gallery, digest, person, manner),
                )
        records = {
            person: record for _, manifest in held for person, record in manifest.people.items()
        }
        version, calibrations = (
            held[-1][1].version if held else None,
            [each.calibrations for _, each in held],
        )
        model = usual_model(each for _, each in held)
        self._unfitted = Index(
            method, version, True, people, records, {}, tuple(people), calibrations, model
        )

    def stopgap(self, earlier: Index) -> Index | None:
        """Quickly, on the metric of an earlier index, if that was learnt from enough people to suit others."""
        if min(len(earlier.numbered), len(self._unfitted.numbered)) < PEOPLE_FOR_A_STOPGAP:
            return None
        self._gives_way = True
        return replace(self._unfitted, fitted=earlier.method.fit(self._enrolled, earlier.fitted))

    def index(self) -> Index:
        """After a stopgap there is no hurry, so it raises OvertakenError if a gallery changes."""
        if not self._enrolled:
            return self._unfitted
        method, sources = (
            self._unfitted.method,
            [(gallery, each) for gallery, each in self._held if each.digests()],
        )
        # A fit over two is not cached, since erasing someone from one gallery would leave them in the other.
        if len(sources) > 1 or not self._is_whole:
            return replace(self._unfitted, fitted=method.fit(self._enrolled))
        ((gallery, manifest),) = sources
        name = f"{fingerprint(manifest)}-fit-{recogniser(method)}"
        return replace(
            self._unfitted, fitted=gallery.cached(name, partial(method.fit, self._enrolled))
        )

    def _cycles(self, gallery: Gallery, digest: str, person: str, manner: str) -> list[Cycle]:
        has_changed = self._gives_way and self._stamps != [each.stamp() for each, _ in self._held]
        if has_changed or not self._is_wanted():
            raise OvertakenError
        return [
            cycle for cycle in cycles_of(gallery.bodies(digest, person)) if cycle.manner == manner
        ]


def described(
    gallery: Gallery, method: Method, digest: str, person: str
) -> Iterator[tuple[str, Gait, View, Arrays]]:
    """The manner, gait, view and description of each segment of a stored pass."""
    derived = gallery.cached(
        f"{digest}-{recogniser(method)}", partial(_describe, gallery, method, digest, person)
    )
    for manner, gait, view in derived["segments"].tolist():
        yield manner, gait, view, under(manner, derived)


def recogniser(method: Method) -> str:
    return f"{method.version}-{CYCLES_VERSION}"


def _describe(gallery: Gallery, method: Method, digest: str, person: str) -> Arrays:
    cycles = cycles_of(gallery.bodies(digest, person))
    segments = segments_of(cycles)
    derived = {
        "segments": np.array([(manner, each.gait, each.view) for manner, each in segments.items()])
    }
    for manner in segments:
        total = describe_all(method, (cycle for cycle in cycles if cycle.manner == manner))
        derived |= {f"{manner}.{name}": array for name, array in total.items()}
    return derived
