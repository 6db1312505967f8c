"""Frames in, events out. Every command uses this, and it never looks ahead, so a file gives what a camera would."""

import math
import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import model_validator

from gaitwatch.events import Event, Fall, Measures
from gaitwatch.gait.falls import FallWatch
from gaitwatch.gait.measures import measures_of
from gaitwatch.gait.passes import Pass
from gaitwatch.gait.styles import Tree, type_of
from gaitwatch.gallery.evidence import Evidence, Verdict
from gaitwatch.gallery.hearsay import Report, Weighed, weighed
from gaitwatch.gallery.index import Index
from gaitwatch.gallery.matching import UNCERTAIN, Decision, MatchingSettings, thresholds_for
from gaitwatch.settings import KeyFault, Settings, UserPath
from gaitwatch.signatures import method_named
from gaitwatch.signatures.method import Method
from gaitwatch.types import Cycle, Frame, GaitType, GaitwatchError, Track
from gaitwatch.vision.background import BackgroundSettings
from gaitwatch.vision.floor import Ground, ground_of
from gaitwatch.vision.model import Estimator, ModelSettings
from gaitwatch.vision.places import Places, Route
from gaitwatch.vision.small import SMALL_MODEL_ID
from gaitwatch.vision.tracking import Tracker

LONGEST_PASS_S = 60
DECIDED_FOR_CYCLES = 1.4
CLOSE_CALL = 1.5  # under `unknown_score`; a resident in other clothes may score as low
ENROLLING_RATE = 32  # runs a second: both models on each of 25 frames


class PipelineSettings(Settings):
    signature: str = "strips"
    cnn_weights: UserPath | None = None
    gait_types: UserPath | None = None
    background: BackgroundSettings = BackgroundSettings()
    model: ModelSettings = ModelSettings()
    matching: MatchingSettings = MatchingSettings()

    @model_validator(mode="after")
    def _can_be_loaded(self) -> "PipelineSettings":
        for key, loaded in (("signature", "method"), ("gait_types", "tree")):
            try:
                getattr(self, loaded)
            except (ValueError, GaitwatchError) as error:
                raise KeyFault(str(error), key) from None
        return self

    @property
    def method(self) -> Method:
        return method_named(self.signature, self.cnn_weights)

    @property
    def tree(self) -> Tree | None:
        return Tree.read(self.gait_types) if self.gait_types else None


@dataclass
class OpenPass:
    walk: Pass
    route: Route
    evidence: Evidence = field(default_factory=Evidence)
    latest: Event | None = None
    decided_until_s: float = -math.inf  # it lapses unless they keep walking
    has_enough: bool = False  # evidence
    told: object = None  # the route as it was in the latest news


class Ended(NamedTuple):
    """A pass, with what is needed to join it to another view of the same walk."""

    event: Event
    walk: Pass
    verdict: Verdict  # of the gait alone
    reports: Sequence[Report]
    thresholds: MatchingSettings
    ground: Ground | None


class Pipeline:
    """For one source. `index` and `keep_passes` may be changed between frames.

    With `every_look` or `keep_passes`, no pass is decided early, which would hide how high it could score.
    `hearsay` gives what others have reported on a pass, and is told whether it has ended.
    """

    def __init__(
        self,
        settings: PipelineSettings,
        estimator: Estimator,
        index: Index,
        *,
        camera: str,
        source: str,
        box: str = "",
        places: Places | None = None,
        candidates: int = 0,
        keep_passes: bool = False,
        every_look: bool = False,
        hearsay: Callable[[Pass, bool], Sequence[Report]] = lambda *_: (),
    ) -> None:
        self.index = index
        self.keep_passes = keep_passes
        self._places = places or Places()
        self.tracker = Tracker(settings.background, estimator, settings.model, self._places)
        self.lookout = self.tracker.lookout
        self.lookout.needs_sides = bool(self._places.scene and self._places.floor)  # to be triangulated
        self._every_look, self._follows_gallery = every_look or self.lookout.needs_sides, settings.model.small == "auto"
        self.tracks: list[Track] = []
        self.open: dict[int, OpenPass] = {}  # by track
        self.kept: list[Pass] = []  # ended passes with their bodies; only for enrolment
        # These three are of the latest frame alone. News is who has appeared, entered a zone or crossed the line,
        # since alerts cannot wait for a cycle.
        self.news: list[Event] = []
        self.falls: list[Fall] = []
        self.ended: list[Ended] = []
        self._matching, self._box, self._tree, self._hearsay = settings.matching, box, settings.tree, hearsay
        self._camera, self._source = camera, os.fsencode(source).decode(errors="replace")
        self._candidates = candidates
        self._unreported: list[Ended] = []  # which a fault later in the same frame must not lose
        self._fall_watch = FallWatch()
        self._dropping: dict[int, dict[str, Any] | None] = {}  # by track, which may be lost before the fall is sure

    @classmethod
    def for_enrolment(cls, settings: PipelineSettings, estimator: Estimator, model: str | None = None) -> "Pipeline":
        """A clip can wait, so it gets more care than a camera. `model` is the one that the gallery has used so far."""
        pipeline = cls(settings, estimator, Index(settings.method, model=model), camera="", source="", keep_passes=True)
        pipeline.lookout.blends = True
        pipeline.lookout.budget.rate = max(pipeline.lookout.budget.rate, ENROLLING_RATE)
        return pipeline

    def process(self, frame: Frame) -> list[Event]:
        if self._follows_gallery:  # each model draws people in its own way, so they match best by the same one
            self.lookout.leads = self.index.model == SMALL_MODEL_ID
        self.tracks = self.tracker.update(frame)
        present = {track.id for track in self.tracks}
        over = [
            track
            for track, current in self.open.items()
            if track not in present or frame.time_s - current.walk.start_s >= LONGEST_PASS_S
        ]
        self._end(over)
        events: list[Event] = []
        size = frame.image.shape[1], frame.image.shape[0]
        for track in self.tracks:
            if track.id not in self.open:
                self.open[track.id] = OpenPass(
                    Pass(frame.time_s, size, keep_bodies=self.keep_passes), Route(self._places)
                )
            current = self.open[track.id]
            if track.seen:
                current.route.visit(track.box, frame.view)
            if cycle := current.walk.observe(track, frame.time_s, is_starved=self.lookout.budget.is_starved):
                self._weigh(current, cycle)
                if cycle.steps == 2:
                    events += [self._cycle_event(current, cycle)] * current.route.is_watched
            if track.overlapped:  # the tracks may swap, so the gait must speak again
                current.decided_until_s, current.has_enough = -math.inf, False
            self._tell(current)
        self.lookout.decided = {track for track, each in self.open.items() if frame.time_s < each.decided_until_s}
        if len(people := [current.walk for current in self.open.values() if current.walk.is_person]) > 1:
            for walk in people:
                walk.had_company = True
        self._watch_for_falls(frame.time_s)
        return self._hand_over() + events

    def watch(self, frames: Iterable[Frame]) -> tuple[list[Event], list[Ended]]:
        """A whole source: every event, and every pass."""
        events, ended = [], []
        for frame in frames:
            events += self.process(frame)
            ended += self.ended
        return events + self.finish(), ended + self.ended

    def finish(self) -> list[Event]:
        """The source has ended, and so have the passes in it. If it raises, call it again for the rest."""
        self._end(list(self.open))
        return self._hand_over()

    def _hand_over(self) -> list[Event]:
        self.ended, self._unreported = self._unreported, []
        if self.keep_passes:
            self.kept += [each.walk for each in self.ended]
        return [each.event for each in self.ended]

    def _end(self, tracks: list[int]) -> None:
        self.news, self.falls = [], []
        for current in map(self.open.pop, tracks):
            try:
                self._conclude(current)
            except Exception:  # someone did pass, whatever went wrong in judging them
                undecided = Verdict(UNCERTAIN, [], None)
                event = self._event("pass", current, Weighed(undecided), measured=False)
                if current.walk.is_person and current.route.is_watched:
                    self._unreported.append(Ended(event, current.walk, undecided, (), self._matching, None))
                raise

    def _conclude(self, current: OpenPass) -> None:
        if cycle := current.walk.finish():
            self._weigh(current, cycle)
        if current.walk.is_person and current.route.is_watched:
            found, verdict, reports, thresholds = self._judged(current, has_ended=True)
            event, ground = self._event("pass", current, found), self._ground(current)
            self._unreported.append(Ended(event, current.walk, verdict, reports, thresholds, ground))

    def _weigh(self, current: OpenPass, cycle: Cycle) -> None:
        """The small model's masks must not water down enough evidence from the borrowed one."""
        if self.lookout.leads or not current.has_enough or all(body.origin != "foreground" for body in cycle.bodies):
            current.evidence.add(self.index, cycle)

    def _cycle_event(self, current: OpenPass, cycle: Cycle) -> Event:
        found, verdict, _, thresholds = self._judged(current, has_ended=False)
        before = current.latest.score if current.latest else None
        current.has_enough = current.evidence.is_enough(verdict, thresholds, cycle.manner, before)
        is_close = any(each.score >= thresholds.unknown_score - CLOSE_CALL for each in verdict.ranking)
        is_decided = (current.has_enough or not is_close) and not (self.keep_passes or self._every_look)
        current.decided_until_s = cycle.strikes_s[-1] + is_decided * DECIDED_FOR_CYCLES * 2 * cycle.step_s
        current.latest = self._event("cycle", current, found)
        return current.latest

    def _named(self, current: OpenPass) -> str | None:
        """By the last cycle. A new look would be one more chance of a wrong name."""
        return current.latest.person if current.latest and current.latest.person in self.index.people else None

    def _tell(self, current: OpenPass) -> None:
        route = current.route
        if current.told != (route.zones, route.crossed) and current.walk.is_person and route.is_watched:
            current.told = route.zones, route.crossed
            decision = Decision("match", person=named) if (named := self._named(current)) else UNCERTAIN
            self.news.append(self._event("cycle", current, Weighed(Verdict(decision, [], None))))

    def _watch_for_falls(self, time_s: float) -> None:
        for track, start_s in self._fall_watch.update(
            time_s, self.tracks, self.tracker.foreground, self.tracker.shrink
        ):
            if who := self._dropping.get(track):
                self.falls.append(
                    Fall(id=str(uuid.uuid4()), camera=self._camera, source=self._source, start_s=start_s, **who)
                )
        self._dropping = {track: self._who(track) or self._dropping.get(track) for track in self._fall_watch.suspects}

    def _who(self, track: int) -> dict[str, Any] | None:
        if (current := self.open.get(track)) and current.walk.is_person and current.route.is_watched:
            return {"pass_id": current.walk.id, "person": self._named(current), "zones": current.route.zones}
        return None

    def _ground(self, current: OpenPass) -> Ground | None:
        return ground_of(self._places.floor, current.walk.frame_size) if self._places.floor else None

    def _judged(
        self, current: OpenPass, *, has_ended: bool
    ) -> tuple[Weighed, Verdict, Sequence[Report], MatchingSettings]:
        thresholds, _ = thresholds_for(self._matching, self.index, self._box, self._camera)
        reports = self._hearsay(current.walk, has_ended)
        ranked = len(self.index.people) if reports or (has_ended and self._places.scene) else self._candidates
        verdict = current.evidence.verdict(self.index, thresholds, current.walk.fault, ranked)
        if not has_ended and verdict.decision.outcome == "unknown":
            verdict = verdict._replace(decision=UNCERTAIN)
        return weighed(verdict, reports, self.index, thresholds), verdict, reports, thresholds

    def _gait(self, current: OpenPass, *, whole: bool) -> tuple[GaitType | None, Measures | None]:
        walk = current.walk
        if not (trace := walk.trace if whole else walk.latest) or walk.gait == "other":
            return walk.gait, None
        measures = measures_of(trace, self._ground(current))
        return type_of(trace, measures, self._tree), measures if whole else None

    def _event(
        self, kind: Literal["cycle", "pass"], current: OpenPass, found: Weighed, *, measured: bool = True
    ) -> Event:
        walk = current.walk
        gait, measures = self._gait(current, whole=kind == "pass") if measured else (None, None)
        return Event(
            type=kind,
            id=walk.id,
            camera=self._camera,
            source=self._source,
            start_s=walk.start_s,
            end_s=walk.end_s,
            cycles=walk.cycles,
            gait=gait,
            measures=measures,
            zones=current.route.zones,
            direction=current.route.crossed[-1] if current.route.crossed else None,
            crossed=current.route.crossed,
            **found.fields(self._candidates),
            gallery_version=self.index.version,
        )
