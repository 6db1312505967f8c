"""Run one method over a protocol, with the box's own index and decision."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial, reduce

from gaitwatch.gait.segments import segments_of
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.recognition.index import Index, Roll
from gaitwatch.recognition.probe import Probe, Verdict
from gaitwatch.signatures.method import Arrays
from gaitwatch_lab.evaluation.passes import Labelled
from gaitwatch_lab.evaluation.protocol import Protocol
from gaitwatch_lab.evaluation.tracks import Tracked, Tracks, enrollable


@dataclass(frozen=True)
class Trial:
    """One probe against one gallery."""

    probe: int  # its place in the protocol
    person: str
    gallery: str
    is_enrolled: bool
    scores: dict[str, float]  # likeliest first; none without a signature
    name: str | None  # in the end
    is_misnamed: bool  # after any cycle
    is_unknown: bool

    @property
    def rank(self) -> int | None:
        """Where the right person stands, from 1."""
        return list(self.scores).index(self.person) + 1 if self.person in self.scores else None


@dataclass
class Results:
    """All the trials of one method, and what they cost."""

    closed: list[Trial] = field(default_factory=list)  # each probe against its own gallery
    across: list[Trial] = field(default_factory=list)  # and against the others
    halves: list[Trial] = field(default_factory=list)  # and against each half of its own
    costs: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))


def run(settings: PipelineSettings, protocol: Protocol, tracks: Tracks) -> Results:
    """Tries every probe against every gallery, with the method that `settings` names."""
    runner = _Runner(settings, protocol, tracks.load())
    for gallery in sorted({protocol.gallery_of(each) for each in protocol.enrolled}):
        runner.try_gallery(gallery)
    return runner.results


@dataclass(frozen=True)
class _Fitted:
    """A gallery, or half of one, ready to be probed."""

    name: str
    people: list[str]  # who were to be enrolled, even if none of their passes was usable
    index: Index
    is_half: bool


class _Runner:
    def __init__(
        self, settings: PipelineSettings, protocol: Protocol, tracks: dict[Labelled, list[Tracked]]
    ) -> None:
        self.results = Results()
        self._method = settings.method
        self._thresholds = settings.matching
        self._protocol = protocol
        self._tracks = tracks
        self._described: dict[Tracked, list[Arrays]] = {}

    def try_gallery(self, name: str) -> None:
        protocol, results = self._protocol, self.results
        passes = [each for each in protocol.enrolled if protocol.gallery_of(each) == name]
        people = sorted({each.person for each in passes})
        whole = self._fit(name, passes, people, is_half=False)
        own = []
        for place, probe in enumerate(protocol.probes):
            if protocol.gallery_of(probe) == name:
                own.append(place)
                results.closed.append(self._trial(whole, place))
            else:
                results.across.append(self._trial(whole, place))
        if len(people) > 1:
            for some in (people[::2], people[1::2]):
                half = self._fit(name, passes, some, is_half=True)
                results.halves += [self._trial(half, place) for place in own]

    def _fit(
        self, name: str, passes: list[Labelled], people: list[str], *, is_half: bool
    ) -> _Fitted:
        roll = Roll()
        for each in sorted(passes, key=lambda each: each.person):
            if each.person in people:
                for track in enrollable(each, self._tracks[each]):
                    self._enrol(roll, each.person, track)
        started_s = time.process_time()
        fitted = self._method.fit(roll.enrolled) if roll.enrolled else {}
        if roll.people and not is_half:
            self.results.costs["fit_s"].append(time.process_time() - started_s)
            size_kb = sum(array.nbytes for array in fitted.values()) / 1e3
            self.results.costs["kb_a_person"].append(size_kb / len(roll.people))
        index = Index(self._method, people=roll.people, fitted=fitted, numbered=tuple(roll.people))
        return _Fitted(name, people, index, is_half)

    def _enrol(self, roll: Roll, person: str, track: Tracked) -> None:
        for manner, segment in segments_of(track.cycles).items():
            own = [n for n, cycle in enumerate(track.cycles) if cycle.manner == manner]
            total = reduce(self._method.combine, (self._descriptions(track)[n] for n in own))
            roll.add(person, segment.gait, segment.view, total)

    def _trial(self, gallery: _Fitted, place: int) -> Trial:
        labelled = self._protocol.probes[place]
        by_track = [self._verdicts(gallery, track) for track in self._tracks[labelled]]
        finals = [verdicts[-1] for verdicts in by_track]
        ranking = next((each.ranking for each in finals if each.ranking), [])
        named = {each.decision.person for each in finals} - {None}
        ever_named = {each.decision.person for verdicts in by_track for each in verdicts}
        return Trial(
            probe=place,
            person=labelled.person,
            gallery=gallery.name,
            is_enrolled=labelled.person in gallery.people,
            scores={each.person: each.score for each in ranking},
            name=named.pop() if len(named) == 1 else None,
            is_misnamed=bool(ever_named - {None, labelled.person}),
            is_unknown=any(each.decision.outcome == "unknown" for each in finals),
        )

    def _verdicts(self, gallery: _Fitted, track: Tracked) -> list[Verdict]:
        """The last is the whole pass's. Against a half, each whole cycle before has one too."""
        probe = Probe()
        verdict = partial(probe.verdict, gallery.index, self._thresholds, track.fault)
        verdicts = []
        for cycle, description in zip(track.cycles, self._descriptions(track), strict=True):
            probe.add(gallery.index, cycle, description)
            if gallery.is_half and cycle.steps == 2 and cycle is not track.cycles[-1]:
                verdicts.append(verdict(is_final=False))
        started_s = time.process_time()
        verdicts.append(verdict(len(gallery.people)))
        if track.cycles and not gallery.is_half:
            self.results.costs["match_ms"].append(1e3 * (time.process_time() - started_s))
        return verdicts

    def _descriptions(self, track: Tracked) -> list[Arrays]:
        if track not in self._described:
            started_s = time.process_time()
            self._described[track] = list(map(self._method.describe, track.cycles))
            spent_ms = 1e3 * (time.process_time() - started_s)
            if track.cycles:
                self.results.costs["describe_ms"].append(spent_ms / len(track.cycles))
        return self._described[track]
