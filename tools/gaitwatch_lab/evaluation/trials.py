"""Run one method over a protocol, with the box's own index and decision."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial, reduce

from gaitwatch.gait.segments import segments_of
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.recognition.index import Index, Roll
from gaitwatch.recognition.probe import Probe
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
    is_misnamed: bool  # at any look
    is_unknown: bool

    @property
    def rank(self) -> int | None:
        return list(self.scores).index(self.person) + 1 if self.person in self.scores else None


@dataclass
class Results:
    closed: list[Trial] = field(default_factory=list)  # each probe against its own gallery
    across: list[Trial] = field(default_factory=list)  # and against the others
    halves: list[Trial] = field(
        default_factory=list
    )  # half of the people enrolled, and then the other half
    costs: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))


def run(settings: PipelineSettings, protocol: Protocol, tracks: Tracks) -> Results:
    runner = _Runner(settings, tracks.load())
    results = runner.results
    for gallery in sorted({protocol.gallery_of(each) for each in protocol.enrolled}):
        passes = [each for each in protocol.enrolled if protocol.gallery_of(each) == gallery]
        people = sorted({each.person for each in passes})
        for number, chosen in enumerate(
            filter(None, [people, *[people[::2], people[1::2]] * (len(people) > 1)])
        ):
            index = runner.index(
                [each for each in passes if each.person in chosen], timed=not number
            )
            for place, probe in enumerate(protocol.probes):
                is_own = protocol.gallery_of(probe) == gallery
                if is_own or not number:
                    trials = (
                        results.halves if number else results.closed if is_own else results.across
                    )
                    trials.append(
                        runner.trial(index, place, probe, gallery, chosen, every_look=bool(number))
                    )
    return results


class _Runner:
    def __init__(self, settings: PipelineSettings, tracks: dict[Labelled, list[Tracked]]) -> None:
        self.results = Results()
        self._method, self._thresholds, self._tracks = settings.method, settings.matching, tracks
        self._described: dict[Tracked, list[Arrays]] = {}

    def index(self, passes: list[Labelled], *, timed: bool) -> Index:
        roll = Roll()
        for each in sorted(passes, key=lambda each: each.person):
            for track in enrollable(each, self._tracks[each]):
                for manner, segment in segments_of(track.cycles).items():
                    own = [n for n, cycle in enumerate(track.cycles) if cycle.manner == manner]
                    total = reduce(
                        self._method.combine, (self._descriptions(track)[n] for n in own)
                    )
                    roll.add(
                        each.person,
                        segment.gait,
                        segment.view,
                        total,
                        partial(list, [track.cycles[n] for n in own]),
                    )
        started_s = time.process_time()
        fitted = self._method.fit(roll.enrolled) if roll.enrolled else {}
        if timed and roll.people:
            self.results.costs["fit_s"].append(time.process_time() - started_s)
            self.results.costs["kb_a_person"].append(
                sum(a.nbytes for a in fitted.values()) / 1e3 / len(roll.people)
            )
        return Index(self._method, people=roll.people, fitted=fitted, numbered=tuple(roll.people))

    def trial(
        self,
        index: Index,
        place: int,
        probe: Labelled,
        gallery: str,
        people: list[str],
        *,
        every_look: bool,
    ) -> Trial:
        """Someone who was to be enrolled counts as enrolled, even if none of their passes was usable."""
        finals, names = [], set()
        for track in self._tracks[probe]:
            evidence = Probe()
            for cycle, description in zip(track.cycles, self._descriptions(track), strict=True):
                evidence.add(index, cycle, description)
                if every_look and cycle.steps == 2 and cycle is not track.cycles[-1]:
                    names.add(
                        evidence.verdict(index, self._thresholds, track.fault).decision.person
                    )
            started_s = time.process_time()
            finals.append(evidence.verdict(index, self._thresholds, track.fault, len(people)))
            if track.cycles and not every_look:
                self.results.costs["match_ms"].append(1e3 * (time.process_time() - started_s))
        ranking = next((each.ranking for each in finals if each.ranking), [])
        named = {each.decision.person for each in finals} - {None}
        return Trial(
            probe=place,
            person=probe.person,
            gallery=gallery,
            is_enrolled=probe.person in people,
            scores={each.person: each.score for each in ranking},
            name=next(iter(named)) if len(named) == 1 else None,
            is_misnamed=bool((names | named) - {None, probe.person}),
            is_unknown=any(each.decision.outcome == "unknown" for each in finals),
        )

    def _descriptions(self, track: Tracked) -> list[Arrays]:
        if track not in self._described:
            started_s = time.process_time()
            self._described[track] = list(map(self._method.describe, track.cycles))
            if track.cycles:
                self.results.costs["describe_ms"].append(
                    1e3 * (time.process_time() - started_s) / len(track.cycles)
                )
        return self._described[track]
