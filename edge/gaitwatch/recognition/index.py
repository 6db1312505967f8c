"""Galleries made ready for matching."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from gaitwatch.events import Candidate
from gaitwatch.gallery.consent import barred
from gaitwatch.gallery.records import (
    CLIP_CAMERA,
    Calibration,
    Calibrations,
    PassRecord,
    PersonRecord,
    usual_model,
)
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.assistants import assisted
from gaitwatch.recognition.params import RecognitionParams
from gaitwatch.recognition.stature import Geometry, Measured, shape_of
from gaitwatch.recognition.stored import Stored, described, recogniser
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.method import Arrays, Enrolled, Local, Method
from gaitwatch.signatures.strips import score_alone
from gaitwatch.types import Array, Gait, View

PEOPLE_FOR_A_STOPGAP = 4
RANKED = 5  # people whom a decision weighs


@dataclass(frozen=True)
class Index:
    """Everyone who is enrolled, in the form that a method scores against."""

    method: Method
    version: int | None = None
    available: bool = True
    # The gaits and views in which each person is enrolled.
    people: dict[str, set[tuple[Gait, View]]] = field(default_factory=dict)
    records: dict[str, PersonRecord] = field(default_factory=dict)
    fitted: Arrays = field(default_factory=dict)
    numbered: tuple[str, ...] = ()  # as in `fitted`, which may hold some who have been removed
    calibrations: Sequence[Calibrations] = ()  # of each gallery
    geometries: dict[tuple[str, float], Geometry] = field(
        default_factory=dict
    )  # by camera and shape
    model: str | None = None  # that most were enrolled with
    is_complete: bool = True  # false while someone who is enrolled is still being added
    # For each person, a gallery of one: whoever the owner says was wrongly taken for them.
    mistakes: Mapping[str, Arrays] = field(default_factory=dict)
    params: RecognitionParams = RecognitionParams()

    @classmethod
    def load(
        cls, galleries: Sequence[Gallery], method: Method, *, everyone: bool = False
    ) -> "Index":
        """Reads and fits the galleries. Their writers wait until it is done.

        With `everyone`, it has those who may not be named too, for checking enrolments.
        """
        with ExitStack() as stack:
            for gallery in galleries:
                stack.enter_context(gallery.reading())
            return Snapshot(galleries, method, everyone=everyone).index()

    def without(self, gone: Collection[str]) -> "Index":
        """Hides those people at once, where loading again may take minutes."""
        people = {person: views for person, views in self.people.items() if person not in gone}
        records = {person: each for person, each in self.records.items() if person not in gone}
        return replace(self, people=people, records=records)

    def pending(self, present: Mapping[str, PersonRecord]) -> "Index":
        """What serves until an index of these people is built."""
        is_complete = _digests(present) <= _digests(self.records)
        return replace(self.without(self.records.keys() - present.keys()), is_complete=is_complete)

    def calibrations_of(self, camera: str) -> list[Calibration]:
        """Those for this recogniser, the last gallery's first."""
        found = (each.get(recogniser(self.method), {}).get(camera) for each in self.calibrations)
        return [each for each in found if each][::-1]

    @cached_property
    def _hidden(self) -> Array:
        return np.array([person not in self.people for person in self.numbered])

    @cached_property
    def _shown(self) -> int:
        return len(self.numbered) - int(self._hidden.sum())

    def is_mistake(self, best: Candidate, description: Arrays) -> bool:
        """Whether a walk is more like one that was wrongly taken for them than like their own."""
        if not self.mistakes or self.method != STRIPS:
            return False
        ids = best.person, *self.records[best.person].former_ids
        marked = filter(None, map(self.mistakes.get, ids))
        return any(score_alone(each, description) > best.score for each in marked)

    def rank(
        self, description: Arrays, count: int = RANKED, local: Local = Local()
    ) -> list[Candidate]:
        """The likeliest people, best first."""
        count = min(max(count, RANKED), self._shown)
        if not count:
            return []
        scores = self.method.score(self.fitted, description, self._hidden, local)
        best = np.argpartition(-scores, count - 1)[:count].tolist()
        best.sort(key=lambda n: (-scores[n], n))
        return [Candidate(person=self.numbered[n], score=float(scores[n])) for n in best]


def _digests(records: Mapping[str, PersonRecord]) -> set[str]:
    return {stored.sha256 for record in records.values() for stored in record.passes}


class Roll:
    """Numbers enrolled segments for a method. Give them person by person."""

    def __init__(self) -> None:
        self.enrolled: list[Enrolled] = []
        self.people: dict[str, set[tuple[Gait, View]]] = {}
        self._groups: dict[tuple[str, Gait, View], int] = {}
        self._measured: dict[tuple[str, float], list[Measured]] = defaultdict(list)

    def add(self, person: str, gait: Gait, view: View, description: Arrays) -> None:
        self.people.setdefault(person, set()).add((gait, view))
        group = self._groups.setdefault((person, gait, view), len(self._groups))
        self.enrolled.append(Enrolled(len(self.people) - 1, group, description))

    def measure(self, stored: PassRecord, heights: Array) -> None:
        """Adds the heights in a pass whose segments have just been added."""
        if len(heights) and stored.camera != CLIP_CAMERA:
            measured = Measured(len(self.people) - 1, heights)
            self._measured[stored.camera, shape_of(stored.frame_size)].append(measured)

    def geometries(self) -> dict[tuple[str, float], Geometry]:
        """Of each named camera."""
        scale = STRIPS.population.scale.stature
        return {camera: Geometry.fit(passes, scale) for camera, passes in self._measured.items()}


class OvertakenError(Exception):
    """No one waits for the snapshot any more."""


class Snapshot:
    """Galleries as they are now, described and ready to fit.

    It holds no lock, so a removal never waits for a fit. The same id in several galleries is one
    person. The last gallery gives their details, and the version.
    """

    def __init__(
        self,
        galleries: Sequence[Gallery],
        method: Method,
        absent: Collection[str] = (),
        is_wanted: Callable[[], bool] = lambda: True,
        *,
        everyone: bool = False,
    ) -> None:
        """Passes whose digests are in `absent` are left out. It gives up once it is not wanted."""
        self._method = method
        self._is_wanted = is_wanted
        manifests = [gallery.read() for gallery in galleries]
        left_out = {} if everyone else barred(manifests)
        self._is_whole = not (absent or left_out)
        manifests = [manifest.without(left_out) for manifest in manifests]
        self._held = list(zip(galleries, manifests, strict=True))
        roll = self._roll(absent)
        self._enrolled = roll.enrolled
        self._unfitted = Index(
            method,
            version=manifests[-1].version if manifests else None,
            people=roll.people,
            records={name: record for each in manifests for name, record in each.people.items()},
            numbered=tuple(roll.people),
            calibrations=[each.calibrations for each in manifests],
            geometries=roll.geometries(),
            model=usual_model(manifests),
        )

    def stopgap(self, earlier: Index) -> Index | None:
        """A quick index on an earlier one's scale, if enough people taught it to suit others."""
        if earlier.method == STRIPS:  # whose whole fit is as quick
            return None
        if min(len(earlier.numbered), len(self._unfitted.numbered)) < PEOPLE_FOR_A_STOPGAP:
            return None
        return replace(self._unfitted, fitted=earlier.method.fit(self._enrolled, earlier.fitted))

    def index(self) -> Index:
        """The full index."""
        if not self._enrolled:
            return self._unfitted
        fit = partial(self._method.fit, self._enrolled)
        (gallery, manifest), *others = (each for each in self._held if each[1].digests())
        if others or not self._is_whole:  # cached, it would outlive an erasure in the other gallery
            return replace(self._unfitted, fitted=fit())
        name = f"{manifest.fingerprint()}-fit-{recogniser(self._method)}"
        return replace(self._unfitted, fitted=gallery.cached(name, fit))

    def _roll(self, absent: Collection[str]) -> Roll:
        by_digest = {
            each.sha256: Stored(gallery, person, each)
            for gallery, manifest in self._held
            for person, record in manifest.people.items()
            for each in record.passes
            if each.sha256 not in absent
        }
        # Sorted, so that the order of enrolment makes no difference.
        passes = sorted(by_digest.values(), key=lambda each: (each.person, each.record.sha256))
        roll = Roll()
        with assisted(passes, self._method):
            for stored in passes:
                if not self._is_wanted():
                    raise OvertakenError
                segments, heights = described(stored, self._method)
                for segment, description in segments:
                    roll.add(stored.person, segment.gait, segment.view, description)
                if segments:
                    roll.measure(stored.record, heights)
        return roll
