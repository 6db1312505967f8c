"""One camera's thread: it reads frames, runs the pipeline, and reopens the camera when it fails."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from gaitwatch.capture import Camera, CaptureError, ClipReader, StalledError, address
from gaitwatch.capture.errors import named
from gaitwatch.events import Event, Fall, Fault
from gaitwatch.foreground.tampering import TamperDetector
from gaitwatch.gait.passes import Pass
from gaitwatch.inference.estimator import Estimator
from gaitwatch.pipeline import LONGEST_PASS_S, Controls, FrameResult, Pipeline
from gaitwatch.recognition.decision import thresholds_for
from gaitwatch.recognition.fusion import Report
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.multiview import fused
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.service.dispatch import Dispatcher
from gaitwatch.service.health import Health, describe_bug, log
from gaitwatch.service.load import SharedBudget, Throttle
from gaitwatch.service.scenes import Held, Scenes
from gaitwatch.service.settings import CameraSettings, ServiceSettings
from gaitwatch.service.status import CameraState, CameraStatus
from gaitwatch.types import Box, Frame

REOPEN_S = 1.0, 15.0  # the first wait, and the longest
STEADY_S = 10  # of frames, after which an outage is over
LONGEST_HOLD_S = 30  # of the exposure: daylight changes while someone sits in view
RATE_OVER_S = 5
MAX_CLOCK_DRIFT = 1e-3  # between a camera and the box
HOPELESS_PASSES = 20
VIEW_FAULTS = {
    "dark": "the picture is too dark to see anyone",
    "covered": "the picture is blank; is the lens covered?",
    "moved": "the view has changed; aim the camera again, or reload gaitwatch to accept the new view",
}


@dataclass
class SharedParts:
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
        self,
        name: str,
        settings: CameraSettings,
        recognition: ServiceSettings,
        estimator: Estimator,
        site: SharedParts,
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.settings = settings
        if not settings.is_live and not Path(settings.source).exists():  # likely a mistyped camera
            raise named(settings.source, "no such file or folder; a camera is written like usb:0")
        self.password = settings.password.read() if settings.password else None
        self.condition = TamperDetector()
        self.state: CameraState = "starting"
        self.glimpse: Glimpse | None = None
        self.taps: list[SimpleQueue[Pass]] = []  # each gets every pass that ends, with its bodies
        self.error: Exception | None = None  # what ended a clip early
        self.busy_since_s: float | None = None  # waiting for a frame has time limits of its own
        self._recognition, self._estimator, self._site = recognition, estimator, site
        self._method = recognition.method
        self._camera = (
            Camera(settings.source, settings.mode, settings.username, self.password)
            if settings.is_live
            else None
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
        thresholds, basis = thresholds_for(
            own.matching, self._site.index(), own.mqtt.box, self.name
        )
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
                    self._subject,
                    str(error) if isinstance(error, CaptureError) else describe_bug(error),
                )
            self._ending.wait(wait_s)
            wait_s = min(1.5 * wait_s, REOPEN_S[1])

    def _follow(self, frames: Iterator[Frame]) -> None:
        pipeline = Pipeline(
            self._recognition,
            self._estimator,
            box=self._recognition.mqtt.box,
            camera=self.name,
            source=address.public(self.settings.source),
            places=self.settings,
            candidates=self._site.candidates,
            reports=self._reports,
        )
        first_s, result = None, FrameResult()
        self._offset_s = math.inf if self._camera else 0
        try:
            for frame in frames:
                if self._ending.is_set():
                    return
                self.busy_since_s = time.monotonic()
                if first_s is None:
                    first_s = frame.time_s
                if frame.time_s - first_s >= STEADY_S:
                    self._outage.clear()
                result = self._process(pipeline, frame, result)
                self.busy_since_s = None
        finally:
            self.glimpse = self.busy_since_s = None
            self._finish(pipeline)

    def _finish(self, pipeline: Pipeline) -> None:
        try:
            result = pipeline.finish(self._controls())
        except Exception:  # each failure takes one pass with it, so this ends
            self._finish(pipeline)
            raise
        self._report(result, math.inf)

    def _controls(self) -> Controls:
        return Controls(self._index(), self._model_rate, keep_bodies=bool(self.taps))

    def _index(self) -> Index:
        """A worker that is slow to stop may outlive a change of method, and its cycles fit no other."""
        index = self._site.index()
        return index if index.method == self._method else Index(self._method, available=False)

    def _process(self, pipeline: Pipeline, frame: Frame, previous: FrameResult) -> FrameResult:
        elapsed_s = min(frame.time_s - self._time_s, 1)
        self._time_s = frame.time_s
        self._model_rate = self._recognition.model.max_rate
        if camera := self._camera:
            self._model_rate = self._throttled_rate(camera, previous, elapsed_s)
            # The quickest frame shows the true delay. Clocks drift, so that is slowly forgotten.
            offset_s = time.monotonic() - camera.lag_s - frame.time_s
            self._offset_s = min(self._offset_s + MAX_CLOCK_DRIFT * elapsed_s, offset_s)
        result = pipeline.step(frame, self._controls())
        self._report(result, min((each.start_s for each in result.tracks), default=frame.time_s))
        self._counts.update(frames=1, runs=result.usage.runs)
        self._arrivals.append(time.monotonic())
        self.glimpse = Glimpse(frame, [(each.track.box, each.person) for each in result.tracks])
        if not result.tracks:
            self._empty_s = frame.time_s
        if camera:
            camera.hold_exposure = 0 < frame.time_s - self._empty_s < LONGEST_HOLD_S
        self.condition.observe(frame, occupied=bool(result.tracks))
        self._assess()
        return result

    def _throttled_rate(self, camera: Camera, previous: FrameResult, elapsed_s: float) -> float:
        usage = previous.usage
        wants = usage.is_short or bool(previous.tracks)
        share = self._site.budget.share(
            self.name, time.monotonic(), wants=wants, walking=usage.walkers > 0
        )
        lost_frames = camera.dropped > self._counts["dropped"]
        self._counts["dropped"] = camera.dropped
        return self._throttle.rate(share, usage, elapsed_s, camera.lag_s, lost_frames=lost_frames)

    def _reports(self, walk: Pass, has_ended: bool) -> list[Report]:
        span = walk.start_s + self._offset_s, walk.end_s + self._offset_s
        return self._site.events.informants.about(
            self.name, span, self._site.index().records, alone=not walk.had_company, ended=has_ended
        )

    def _report(self, result: FrameResult, settled_s: float) -> None:
        """No pass that is yet to end began before `settled_s`."""
        index = self._index()
        now_s = time.monotonic() if self._camera else self._time_s
        falls = [each for each in result.events if isinstance(each, Fall)]
        events = [each for each in result.events if isinstance(each, Event)]
        if self.settings.scene:
            events = [each for each in events if each.type == "cycle"]
            events += self._joined(result.ended, index, settled_s, now_s)
        self._site.events.incidents(falls, index.records, now_s)
        self._site.events.sightings(result.sightings, events, index.records, now_s)
        for ended in result.ended:
            self._count(ended.event)
            for tap in self.taps.copy():
                tap.put(ended.walk)

    def _joined(
        self, ended: Sequence[EndedPass], index: Index, settled_s: float, now_s: float
    ) -> Iterator[Event]:
        """The passes that every camera of the scene has finished with."""
        held = [Held(each, self._offset_s, now_s) for each in ended]
        live_s = now_s if self._camera else None
        for views in self._site.scenes.update(self.name, held, settled_s + self._offset_s, live_s):
            passes = [each.ended for each in views]
            if len(passes) == 1:
                yield passes[0].event
            else:
                yield fused(passes, [each.offset_s for each in views], index, self._site.candidates)

    def _count(self, event: Event) -> None:
        self._outcomes[event.outcome] += 1
        if event.outcome != "unusable" or event.reason in ("uncertain", "gallery_unavailable"):
            self._hopeless = 0
        elif event.end_s - event.start_s < 0.9 * LONGEST_PASS_S:  # not someone who sits there
            self._hopeless += 1
        if event.person and self.condition.fault == "moved" and not self.settings.is_marked:
            self.condition.accept_view()  # it evidently works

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
            problem = (
                f"the last {HOPELESS_PASSES} passes were all unusable; `gaitwatch doctor` says why"
            )
        self._site.health.set(self._subject, problem)
