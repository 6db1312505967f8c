"""A pass that is under way: what has been seen of it, and the events that it gives."""

import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gaitwatch.events import Event, Fall, Measures
from gaitwatch.gait.measures import is_reliable, measures_of
from gaitwatch.gait.passes import Pass
from gaitwatch.gait.styles import Tree, type_of
from gaitwatch.geometry.floor import Ground, ground_of
from gaitwatch.geometry.places import Places, Route
from gaitwatch.recognition.decision import (
    UNCERTAIN,
    Decision,
    MatchingSettings,
    camera_names,
    thresholds_for,
)
from gaitwatch.recognition.fixtures import Fixtures
from gaitwatch.recognition.fusion import Report, Weighed, weighed
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.locale import Locale
from gaitwatch.recognition.probe import Probe, Verdict
from gaitwatch.recognition.stature import Mounting
from gaitwatch.system.stopwatch import Timer
from gaitwatch.types import Cycle, Frame, GaitType, Track

# Gives what other recognisers have reported on a pass, and is told whether the pass has ended.
Reports = Callable[[Pass, bool], Sequence[Report]]


@dataclass(frozen=True)
class Context:
    """What is the same for every pass at one camera."""

    box: str
    camera: str
    source: str
    places: Places
    matching: MatchingSettings
    tree: Tree | None
    candidates: int
    reports: Reports
    timer: Timer
    mounting: Mounting
    fixtures: Fixtures = field(default_factory=Fixtures)


class EndedPass(NamedTuple):
    """A pass, with what is needed to join it to another view of the same walk."""

    event: Event
    walk: Pass
    verdict: Verdict  # of the gait alone
    reports: Sequence[Report]
    thresholds: MatchingSettings
    ground: Ground | None


class PassView(NamedTuple):
    """Someone in view, as they are in one frame."""

    track: Track
    pass_id: str
    start_s: float
    strikes_s: tuple[float, ...]
    latest: Event | None  # of their latest cycle

    @property
    def person(self) -> str | None:
        return self.latest.person if self.latest else None


class OpenPass:
    """Follows one track, from its first frame to its `pass` event."""

    def __init__(self, frame: Frame, context: Context, *, keep_bodies: bool) -> None:
        rows, columns = frame.image.shape[:2]
        self.walk = Pass(frame.time_s, (columns, rows), keep_bodies=keep_bodies)
        self._context = context
        self._route = Route(context.places)
        names = camera_names(context.box, context.camera)
        self._probe = Probe(Locale(names, self.walk.frame_size, context.mounting))
        self._latest: Event | None = None
        self._elsewhere: dict[str, float] = {}  # the scores of those named beside it
        self._has_enough = False  # evidence
        self._decided_until_s = -math.inf
        self._told: object = None  # the route as it was in the latest sighting

    @property
    def is_reported(self) -> bool:
        is_new = not self._context.fixtures.holds(self.walk)
        return self.walk.is_person and self._route.is_watched and is_new

    @property
    def named(self) -> tuple[str, float] | None:
        """Whom its latest cycle named, and with what score."""
        latest = self._latest
        if latest and latest.person and self.walk.is_person:
            return latest.person, latest.score or 0
        return None

    def note_others(self, named: Mapping[str, float]) -> None:
        """Takes the names of the others in view. No one is in two places at once."""
        self._elsewhere |= named

    def note_taken(self, person: str) -> None:
        """A pass that was named so beside this one has ended with that name."""
        if person in self._elsewhere:
            self._elsewhere[person] = math.inf

    def is_decided(self, now_s: float) -> bool:
        """Whether the cheaper model will do for now."""
        return now_s < self._decided_until_s

    def view(self, track: Track) -> PassView:
        walk = self.walk
        return PassView(track, walk.id, walk.start_s, tuple(walk.strikes_s), self._latest)

    def update(
        self, track: Track, frame: Frame, index: Index, *, segmenter_leads: bool, is_starved: bool
    ) -> Event | None:
        """Gives an event if this frame completes a cycle."""
        event = None
        if track.seen:
            self._route.visit(track.box, frame.view)
        cycle = self.walk.observe(track, frame.time_s, is_starved=is_starved)
        if cycle:
            self._add(cycle, index, segmenter_leads=segmenter_leads)
        if cycle and cycle.steps == 2:
            event = self._update_decision(cycle, index)
        if track.overlapped:  # the tracks may swap, so the gait must speak again
            self._decided_until_s = -math.inf
            self._has_enough = False
        return event if self.is_reported else None

    def sighting(self, index: Index) -> Event | None:
        """If they have appeared, entered a zone or crossed the line. Alerts need no cycle."""
        route = self._route.zones, self._route.crossed
        if route == self._told or not self.is_reported:
            return None
        self._told = route
        person = self._name(index)
        decision = Decision("match", person=person) if person else UNCERTAIN
        return self._event("cycle", index, Weighed(Verdict(decision, [], None)))

    def fall(self, index: Index) -> Fall | None:
        """The event, should they turn out to have fallen. Its times are yet to be set."""
        if not self.is_reported:
            return None
        return Fall(
            id=str(uuid.uuid4()),
            camera=self._context.camera,
            source=self._context.source,
            start_s=0,
            pass_id=self.walk.id,
            person=self._name(index),
            zones=self._route.zones,
        )

    def end(self, index: Index, *, segmenter_leads: bool) -> EndedPass | None:
        """Judges the whole pass. None if it was of no person, or outside the zones."""
        if cycle := self.walk.finish():
            self._add(cycle, index, segmenter_leads=segmenter_leads)
        if not self.is_reported:
            return None
        self._context.fixtures.note(self.walk)
        thresholds = self._thresholds(index)
        verdict, reports = self._judge(index, thresholds, has_ended=True)
        if not self.walk.fault:
            self._probe.check_mounting(index, thresholds)
        event = self._event("pass", index, weighed(verdict, reports, index, thresholds))
        gait, measures = self._gait(is_whole=True)
        details = {
            "gait": gait,
            "measures": measures,
            "match_score": round(thresholds.match_score, 2),
        }
        event = event.model_copy(update=details | {"against": self._probe.doubts(index, verdict)})
        return EndedPass(event, self.walk, verdict, reports, thresholds, self._ground())

    def end_undecided(self, index: Index) -> EndedPass:
        """Someone did pass, whatever went wrong in judging them."""
        verdict = Verdict(UNCERTAIN, [], None)
        event = self._event("pass", index, Weighed(verdict))
        return EndedPass(event, self.walk, verdict, (), self._context.matching, None)

    def _add(self, cycle: Cycle, index: Index, *, segmenter_leads: bool) -> None:
        """The segmenter's masks must not water down enough evidence from BlazePose."""
        is_segmented = any(body.origin == "foreground" for body in cycle.bodies)
        if segmenter_leads or not (self._has_enough and is_segmented):
            with self._context.timer("matching"):
                self._probe.add(index, cycle)

    def _update_decision(self, cycle: Cycle, index: Index) -> Event:
        thresholds = self._thresholds(index)
        verdict, reports = self._judge(index, thresholds, has_ended=False)
        if verdict.decision.outcome == "unknown":  # only a whole pass makes a stranger
            verdict = verdict._replace(decision=UNCERTAIN)
        params = index.params.stopping
        before = self._latest.score if self._latest else None
        self._has_enough = self._probe.is_enough(verdict, thresholds, cycle.manner, before, params)
        close_score = thresholds.unknown_score - params.close_call
        is_close = any(each.score >= close_score for each in verdict.ranking)
        self._decided_until_s = -math.inf
        if self._has_enough or not is_close:
            lasts_s = params.decided_for_cycles * 2 * cycle.step_s
            self._decided_until_s = cycle.strikes_s[-1] + lasts_s
        self._latest = self._event("cycle", index, weighed(verdict, reports, index, thresholds))
        return self._latest

    def _thresholds(self, index: Index) -> MatchingSettings:
        context = self._context
        return thresholds_for(context.matching, index, context.box, context.camera)[0]

    def _judge(
        self, index: Index, thresholds: MatchingSettings, *, has_ended: bool
    ) -> tuple[Verdict, Sequence[Report]]:
        context = self._context
        reports = context.reports(self.walk, has_ended)
        is_fused = bool(reports) or (has_ended and context.places.scene is not None)
        ranked = len(index.people) if is_fused else context.candidates
        with context.timer("matching"):
            fault = self.walk.fault
            verdict = self._probe.verdict(index, thresholds, fault, ranked, is_final=has_ended)
        if self._is_outdone(verdict, has_ended=has_ended):
            verdict = verdict._replace(decision=UNCERTAIN)
        if verdict.decision.outcome == "unknown" and self.walk.has_draped_legs:
            verdict = verdict._replace(decision=Decision("unusable", reason="legs_hidden"))
        return verdict, reports

    def _is_outdone(self, verdict: Verdict, *, has_ended: bool) -> bool:
        """By someone beside it with the same name, whose score is that of a cycle."""
        elsewhere = self._elsewhere.get(verdict.decision.person or "")
        if elsewhere is None:
            return False
        latest = self._latest.score if has_ended and self._latest else None
        return elsewhere > (latest or verdict.ranking[0].score)

    def _name(self, index: Index) -> str | None:
        """By the last cycle. A new verdict would be one more chance of a wrong name."""
        person = self._latest.person if self._latest else None
        return person if person in index.people else None

    def _ground(self) -> Ground | None:
        floor = self._context.places.floor
        return ground_of(floor, self.walk.frame_size) if floor else None

    def _gait(self, *, is_whole: bool) -> tuple[GaitType | None, Measures | None]:
        """Of the whole pass, or of its latest cycle."""
        trace = self.walk.trace if is_whole else self.walk.latest
        gait = self.walk.gait
        if not trace or gait in (None, "other"):
            return gait, None
        if not is_reliable(trace):
            return trace.gait, None
        measures = measures_of(trace, self._ground())
        return type_of(trace, measures, self._context.tree), measures

    def _event(self, kind: Literal["cycle", "pass"], index: Index, found: Weighed) -> Event:
        crossed = self._route.crossed
        return Event(
            type=kind,
            id=self.walk.id,
            camera=self._context.camera,
            source=self._context.source,
            start_s=self.walk.start_s,
            end_s=self.walk.end_s,
            cycles=self.walk.cycles,
            gait=self._gait(is_whole=False)[0] if kind == "cycle" else None,
            zones=self._route.zones,
            direction=crossed[-1] if crossed else None,
            crossed=crossed,
            gallery_version=index.version,
            **found.fields(self._context.candidates),
        )
