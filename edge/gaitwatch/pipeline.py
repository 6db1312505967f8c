"""Frames in, events out.

Every command uses this, and it never looks ahead, so a file gives what a camera would.
"""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import model_validator

from gaitwatch.events import Event, Fall
from gaitwatch.foreground.background import BackgroundSettings
from gaitwatch.gait.falls import FallWatch
from gaitwatch.gait.styles import Tree
from gaitwatch.geometry.places import Places
from gaitwatch.inference.estimator import Estimator, ModelSettings
from gaitwatch.inference.model_cache import MANIFEST
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.open_pass import Context, EndedPass, OpenPass, PassView, Reports
from gaitwatch.recognition.stature import Mounting
from gaitwatch.signatures import method_named
from gaitwatch.signatures.method import Method
from gaitwatch.system.settings import KeyFault, Settings, UserPath
from gaitwatch.system.stopwatch import UNTIMED, Timer
from gaitwatch.tracking.demands import Policy
from gaitwatch.tracking.params import TrackerParams
from gaitwatch.tracking.scheduler import Usage
from gaitwatch.tracking.tracker import Tracker, Tracking
from gaitwatch.types import Foreground, Frame, GaitwatchError, Track

LONGEST_PASS_S = 60
ENROLLING_RATE = 32  # runs a second: both models on each of 25 frames


class PipelineSettings(Settings):
    """The settings that decide what a frame gives."""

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


@dataclass(frozen=True)
class Controls:
    """All that may change between frames."""

    index: Index
    runs_per_s: float
    keep_bodies: bool = False  # in the passes that begin now, for enrolment
    decides_early: bool = True  # which spares BlazePose, and hides how high a pass could score
    blends: bool = False  # both models' masks, which is steadier and dearer

    @classmethod
    def for_enrolment(cls, settings: PipelineSettings, model: str | None = None) -> "Controls":
        """A clip can wait, so it gets more care. `model` is the one that the gallery has used."""
        rate = max(settings.model.max_rate, ENROLLING_RATE)
        return cls(Index(settings.method, model=model), rate, keep_bodies=True, blends=True)


@dataclass(frozen=True)
class FrameResult:
    """All that a frame produced."""

    tracks: tuple[PassView, ...] = ()
    events: tuple[Event | Fall, ...] = ()
    ended: tuple[EndedPass, ...] = ()
    sightings: tuple[Event, ...] = ()  # for alert rules, and not published
    usage: Usage = Usage()
    foreground: Foreground | None = None


class Watched(NamedTuple):
    """All that a whole source produced."""

    events: list[Event | Fall]
    ended: list[EndedPass]


class Pipeline:
    """For one source. It is plain synchronous code: threads, clocks and sockets stay outside it."""

    def __init__(
        self,
        settings: PipelineSettings,
        estimator: Estimator,
        *,
        box: str = "",
        camera: str = "",
        source: str = "",
        places: Places = Places(),
        candidates: int = 0,
        reports: Reports = lambda *_: (),
        mounting: Mounting | None = None,
        params: TrackerParams = TrackerParams(),
        timer: Timer = UNTIMED,
        executor: Executor | None = None,
    ) -> None:
        """With an `executor`, frames do not wait while BlazePose confirms a newcomer."""
        source = os.fsencode(source).decode(errors="replace")
        self._context = Context(
            box,
            camera,
            source,
            places,
            settings.matching,
            settings.tree,
            candidates,
            reports,
            timer,
            mounting or Mounting(),
        )
        self._segmenter_use = settings.model.small
        self._tracker = Tracker(
            settings.background,
            estimator,
            places,
            uses_segmenter=self._segmenter_use != "never",
            params=params,
            timer=timer,
            executor=executor,
        )
        self._open: dict[int, OpenPass] = {}  # by track
        self._ended: list[EndedPass] = []  # which a fault later in the same frame must not lose
        self._decided: frozenset[int] = frozenset()
        self._fall_watch = FallWatch()
        self._falling: dict[int, Fall | None] = {}  # by track, which may be lost before it is sure

    def step(self, frame: Frame, controls: Controls) -> FrameResult:
        """Takes the next frame."""
        now_s, index = frame.time_s, controls.index
        policy = self._policy(controls)
        with self._context.timer("tracker"):
            tracking = self._tracker.update(frame, policy)
        if not (tracking.tracks or self._open or self._ended or self._fall_watch.suspects):
            return FrameResult(usage=tracking.usage, foreground=tracking.foreground)
        falls = self._falls(tracking, now_s, index)  # before the pass of one who is lost ends
        present = {track.id for track in tracking.tracks}
        for number, current in list(self._open.items()):
            if number not in present or now_s - current.walk.start_s >= LONGEST_PASS_S:
                self._end(number, controls)

        is_starved = tracking.usage.is_starved(controls.runs_per_s)
        cycles, sightings, views = [], [], []
        for track in tracking.tracks:
            if track.id not in self._open:
                self._open[track.id] = OpenPass(
                    frame, self._context, keep_bodies=controls.keep_bodies
                )
            current = self._open[track.id]
            current.note_others(self._names_beside(track, tracking))
            event = current.update(
                track, frame, index, segmenter_leads=policy.segmenter_leads, is_starved=is_starved
            )
            cycles.append(event)
            sightings.append(current.sighting(index))
            views.append(current.view(track))
        self._decided = frozenset(n for n, each in self._open.items() if each.is_decided(now_s))
        self._note_company()

        ended = self._take_ended()
        return FrameResult(
            tracks=tuple(views),
            events=(*(each.event for each in ended), *filter(None, cycles), *falls),
            ended=ended,
            sightings=tuple(filter(None, sightings)),
            usage=tracking.usage,
            foreground=tracking.foreground,
        )

    def finish(self, controls: Controls) -> FrameResult:
        """Ends the open passes, as the source has ended. If it raises, call again for the rest."""
        for number in list(self._open):
            self._end(number, controls)
        ended = self._take_ended()
        return FrameResult(events=tuple(each.event for each in ended), ended=ended)

    def watch(self, frames: Iterable[Frame], controls: Controls) -> Watched:
        """A whole source."""
        watched = Watched([], [])

        def keep(result: FrameResult) -> None:
            watched.events.extend(result.events)
            watched.ended.extend(result.ended)

        for frame in frames:
            keep(self.step(frame, controls))
        keep(self.finish(controls))
        return watched

    def _policy(self, controls: Controls) -> Policy:
        places = self._context.places
        needs_sides = bool(places.scene and places.floor)  # to be triangulated
        decides_early = controls.decides_early and not (controls.keep_bodies or needs_sides)
        return Policy(
            runs_per_s=controls.runs_per_s,
            decided=self._decided if decides_early else frozenset(),
            segmenter_leads=self._segmenter_leads(controls.index),
            needs_sides=needs_sides,
            blends=controls.blends,
        )

    def _segmenter_leads(self, index: Index) -> bool:
        if self._segmenter_use == "auto":  # people match best by the model that enrolled them
            return index.model != MANIFEST.id
        return self._segmenter_use == "always"

    def _end(self, number: int, controls: Controls) -> None:
        current, index = self._open.pop(number), controls.index
        try:
            ended = current.end(index, segmenter_leads=self._segmenter_leads(index))
        except Exception:
            if current.is_reported:
                self._ended.append(current.end_undecided(index))
            raise
        if not ended:
            return
        self._ended.append(ended)
        if ended.event.person:
            for other in self._open.values():
                other.note_taken(ended.event.person)

    def _take_ended(self) -> tuple[EndedPass, ...]:
        ended = tuple(self._ended)
        self._ended.clear()
        return ended

    def _names_beside(self, track: Track, tracking: Tracking) -> dict[str, float]:
        """Only of those seen at once, since a lost track may be this same person."""
        others = [each.id for each in tracking.tracks if each.seen and each.id != track.id]
        names = (self._open[each].named for each in others if track.seen and each in self._open)
        return dict(sorted(filter(None, names), key=lambda named: named[1]))

    def _note_company(self) -> None:
        people = [current.walk for current in self._open.values() if current.walk.is_person]
        if len(people) > 1:
            for walk in people:
                walk.note_company()

    def _falls(self, tracking: Tracking, now_s: float, index: Index) -> list[Fall]:
        falls = []
        for number, start_s in self._fall_watch.update(now_s, tracking.tracks, tracking.foreground):
            if fall := self._falling.get(number):
                falls.append(fall.begun_at(start_s))
        earlier, self._falling = self._falling, {}
        for number in self._fall_watch.suspects:
            fall = self._open[number].fall(index) if number in self._open else None
            self._falling[number] = fall or earlier.get(number)
        return falls
