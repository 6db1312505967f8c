"""One camera's thread: it reads frames, runs the pipeline, and reopens the camera when it fails."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from gaitwatch.capture import Camera, CaptureError, ClipReader, StalledError, address
from gaitwatch.capture.errors import named
from gaitwatch.events import Event, Fault
from gaitwatch.gait.passes import Pass
from gaitwatch.gallery.hearsay import Report
from gaitwatch.gallery.index import Index
from gaitwatch.gallery.matching import thresholds_for
from gaitwatch.pipeline import LONGEST_PASS_S, Pipeline
from gaitwatch.service.dispatch import Dispatcher
from gaitwatch.service.health import Health, describe_bug, log
from gaitwatch.service.load import SharedBudget, Throttle
from gaitwatch.service.scenes import Held, Scenes
from gaitwatch.service.settings import CameraSettings, ServiceSettings
from gaitwatch.service.status import CameraState, CameraStatus
from gaitwatch.types import Box, Frame
from gaitwatch.views import fused
from gaitwatch.vision.condition import ViewCondition
from gaitwatch.vision.model import Estimator

REOPEN_S = 1.0, 15.0  # the first wait, and the longest
STEADY_S = 10  # of frames, after which an outage is over
LONGEST_HOLD_S = 30  # of the exposure: daylight changes while someone sits in view
RATE_OVER_S = 5
HOPELESS_PASSES = 20
VIEW_FAULTS = {
    "dark": "the picture is too dark to see anyone",
    "covered": "the picture is blank; is the lens covered?",
    "moved": "the view has changed; aim the camera again, or reload gaitwatch to accept the new view",
}


@dataclass
class Site:
    """What the cameras of one box share."""

    index: Callable[[], Index]
    budget: SharedBudget
    health: Health
    events: Dispatcher
    candidates: int = 0
    scenes: Scenes = field(default_factory=Scenes)


class Glimpse(NamedTuple):
    frame: Frame
    people: list[tuple[Box, str | None]]


class CameraWorker(threading.Thread):
    def __init__(
        self, name: str, settings: CameraSettings, recognition: ServiceSettings, estimator: Estimator, site: Site
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.settings = settings
        if not settings.is_live and not Path(settings.source).exists():  # likely a mistyped camera
            raise named(settings.source, "no such file or folder; a camera is written like usb:0")
        self.password = settings.password.read() if settings.password else None
        self.condition = ViewCondition()
        self.state: CameraState = "starting"
        self.glimpse: Glimpse | None = None
        self.taps: list[SimpleQueue[Pass]] = []  # each gets every pass that ends, with its bodies
        self.error: Exception | None = None  # what ended a clip early
        self.busy_since_s: float | None = None  # waiting for a frame has time limits of its own
        self._recognition, self._estimator, self._site = recognition, estimator, site
        self._method = recognition.method
        self._camera = (
            Camera(settings.source, settings.mode, settings.username, self.password) if settings.is_live else None
        )
        self._subject = f"camera {name}"
        self._ending = threading.Event()
        self._throttle = Throttle()
        self._counts: Counter[str] = Counter()
        self._outcomes: Counter[str] = Counter()
        self._arrivals: deque[float] = deque(maxlen=RATE_OVER_S * 240)
        self._model_rate = self._empty_s = self._time_s = 0.0
        self._offset_s = 0.0  # from a frame's time to the monotonic clock; clips keep their own
        self._hopeless = 0
        self._outage: set[Fault] = set()  # its faults so far

    def interrupt(self) -> None:
        self._ending.set()
        if self._camera:
            self._camera.interrupt()

    def status(self) -> CameraStatus:
        recent = [at_s for at_s in self._arrivals.copy() if time.monotonic() - at_s < RATE_OVER_S]
        own = self._recognition
        thresholds, basis = thresholds_for(own.matching, self._site.index(), own.mqtt.box, self.name)
        return CameraStatus(
            state=self.state,
            picture=self.condition.doubt,
            source=address.public(self.settings.source),
            fps=(len(recent) - 1) / (recent[-1] - recent[0]) if len(recent) > 1 else 0,
            match_score=thresholds.match_score,
            threshold=basis,
            model_rate=self._model_rate,
            frames=self._counts["frames"],
            frames_dropped=self._camera.dropped if self._camera else 0,
            model_runs=self._counts["runs"],
            model_runs_dropped=round(self._throttle.runs_dropped),
            passes=dict(self._outcomes),
        )

    def run(self) -> None:
        if self._camera:
            with self._camera:
                self._watch(self._camera)
        else:
            try:
                with ClipReader(self.settings.fps) as reader:
                    self._follow(reader.frames(self.settings.source))
            except Exception as error:  # noqa: BLE001  (the daemon raises it)
                self.error, self.state = error, "lost"

    def _watch(self, camera: Camera) -> None:
        wait_s = REOPEN_S[0]
        while not self._ending.is_set():
            try:
                self._follow(camera.frames())
            except Exception as error:  # noqa: BLE001  (one bad frame must not end a year's watch)
                fault: Fault = "stalled" if isinstance(error, StalledError) else "lost"
                wait_s = wait_s if self._outage else REOPEN_S[0]
                self._site.events.fault(self.name, fault, self._outage)
                self._outage.add(fault)
                self.state = fault
                self._site.health.set(
                    self._subject, str(error) if isinstance(error, CaptureError) else describe_bug(error)
                )
            self._ending.wait(wait_s)
            wait_s = min(1.5 * wait_s, REOPEN_S[1])

    def _follow(self, frames: Iterator[Frame]) -> None:
        site, source = self._site, address.public(self.settings.source)
        pipeline = Pipeline(
            self._recognition,
            self._estimator,
            self._index(),
            camera=self.name,
            source=source,
            box=self._recognition.mqtt.box,
            places=self.settings,
            candidates=site.candidates,
            hearsay=self._hearsay,
        )
        first_s, self._offset_s = None, math.inf if self._camera else 0
        try:
            for frame in frames:
                if self._ending.is_set():
                    return
                self.busy_since_s = time.monotonic()
                first_s = frame.time_s if first_s is None else first_s
                if frame.time_s - first_s >= STEADY_S:
                    self._outage.clear()
                self._process(pipeline, frame)
                self.busy_since_s = None
        finally:
            self.glimpse, pipeline.index = None, self._index()
            self.busy_since_s = None
            self._finish(pipeline)

    def _finish(self, pipeline: Pipeline) -> None:
        try:
            events = pipeline.finish()
        except Exception:  # each failure takes one pass with it, so this ends
            self._finish(pipeline)
            raise
        self._report(pipeline, events, math.inf)

    def _index(self) -> Index:
        """A worker that is slow to stop may outlive a change of method, and its cycles fit no other."""
        index = self._site.index()
        return index if index.method == self._method else Index(self._method, available=False)

    def _process(self, pipeline: Pipeline, frame: Frame) -> None:
        budget, runs = pipeline.lookout.budget, pipeline.lookout.budget.runs
        elapsed_s, self._time_s = min(frame.time_s - self._time_s, 1), frame.time_s
        pipeline.index, pipeline.keep_passes = self._index(), bool(self.taps)
        if camera := self._camera:
            wants, walking = budget.is_short or bool(pipeline.tracks), budget.walkers > 0
            share = self._site.budget.share(self.name, time.monotonic(), wants=wants, walking=walking)
            lost_frames, self._counts["dropped"] = camera.dropped > self._counts["dropped"], camera.dropped
            self._throttle.limit(budget, share, elapsed_s, camera.lag_s, lost_frames=lost_frames)
            # The quickest frame shows the true delay. Clocks drift, so that is slowly forgotten.
            self._offset_s = min(self._offset_s + 1e-3 * elapsed_s, time.monotonic() - camera.lag_s - frame.time_s)
        events = pipeline.process(frame)
        self._report(
            pipeline, events, min((each.walk.start_s for each in pipeline.open.values()), default=frame.time_s)
        )
        self._counts.update(frames=1, runs=budget.runs - runs)
        self._arrivals.append(time.monotonic())
        self._model_rate = budget.rate
        latest = ((track.box, pipeline.open[track.id].latest) for track in pipeline.tracks)
        self.glimpse = Glimpse(frame, [(box, event.person if event else None) for box, event in latest])
        self._empty_s = self._empty_s if pipeline.tracks else frame.time_s
        if camera:
            camera.hold_exposure = 0 < frame.time_s - self._empty_s < LONGEST_HOLD_S
        self.condition.observe(frame, occupied=bool(pipeline.tracks))
        self._assess()

    def _hearsay(self, walk: Pass, has_ended: bool) -> list[Report]:
        span, people = (walk.start_s + self._offset_s, walk.end_s + self._offset_s), self._site.index().records
        return self._site.events.informants.about(self.name, span, people, alone=not walk.had_company, ended=has_ended)

    def _publish(self, pipeline: Pipeline, events: list[Event], settled_s: float) -> None:
        site, index, now_s = self._site, self._index(), time.monotonic() if self._camera else self._time_s
        if self.settings.scene:
            held = [Held(each, self._offset_s, now_s) for each in pipeline.ended]
            walks = site.scenes.update(self.name, held, settled_s + self._offset_s, now_s if self._camera else None)
            events = [each for each in events if each.type != "pass"]
            for views in walks:
                ended, offsets_s = [each.ended for each in views], [each.offset_s for each in views]
                events.append(fused(ended, offsets_s, index, site.candidates) if len(views) > 1 else ended[0].event)
        site.events.mishaps(pipeline.falls, index.records, now_s)
        site.events.sightings(pipeline.news, events, index.records, now_s)

    def _report(self, pipeline: Pipeline, events: list[Event], settled_s: float) -> None:
        """No pass that is yet to end began before `settled_s`."""
        self._publish(pipeline, events, settled_s)
        for event in (each for each in events if each.type == "pass"):
            self._outcomes[event.outcome] += 1
            if event.outcome != "unusable" or event.reason in ("uncertain", "gallery_unavailable"):
                self._hopeless = 0
            elif event.end_s - event.start_s < 0.9 * LONGEST_PASS_S:  # not someone who sits there
                self._hopeless += 1
            if event.person and self.condition.fault == "moved" and not self.settings.is_marked:
                self.condition.accept_view()  # it evidently works
        while pipeline.kept:
            walk = pipeline.kept.pop(0)
            for tap in self.taps.copy():
                tap.put(walk)

    def _assess(self) -> None:
        fault = self.condition.fault
        if self.state == "starting":
            log.info("%s: watching %s", self._subject, address.public(self.settings.source))
        if fault and self.state != fault:
            self._site.events.fault(self.name, fault)
        self.state = fault or "ok"
        problem = VIEW_FAULTS[fault] if fault else None
        if not problem and self._throttle.is_starved:
            problem = "the box is too busy to follow a walker; use fewer cameras, or a smaller or slower picture"
        if not problem and self._hopeless >= HOPELESS_PASSES:
            problem = f"the last {HOPELESS_PASSES} passes were all unusable; `gaitwatch doctor` says why"
        self._site.health.set(self._subject, problem)
