"""One camera's thread."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from gaitwatch.capture import Camera, CaptureError, ClipReader, StalledError, address
from gaitwatch.capture.errors import named
from gaitwatch.enrolment.portraits import Portraits
from gaitwatch.events import Event, Fault
from gaitwatch.foreground.tampering import TamperDetector
from gaitwatch.gait.passes import Pass
from gaitwatch.inference.estimator import Estimator
from gaitwatch.pipeline import LONGEST_PASS_S, Controls, FrameResult, Pipeline
from gaitwatch.recognition.decision import thresholds_for
from gaitwatch.recognition.index import Index
from gaitwatch.service.health import describe_bug, log
from gaitwatch.service.load import LONGEST_GAP_S, Throttle
from gaitwatch.service.reporter import Reporter, SharedParts
from gaitwatch.service.settings import MAX_FPS, CameraSettings, ServiceSettings
from gaitwatch.service.status import CameraState, CameraStatus
from gaitwatch.system.backoff import Backoff
from gaitwatch.types import Box, Frame

REOPEN = Backoff(first_s=1.0, longest_s=15.0)
STEADY_S = 10  # of frames, after which an outage is over
LONGEST_HOLD_S = 30  # of the exposure: daylight changes while someone sits in view
RATE_OVER_S = 5
HOPELESS_PASSES = 20
SITTING_S = 0.9 * LONGEST_PASS_S  # a pass this long is of someone who stays there
TOO_BUSY = (
    "the box is too busy to follow a walker; use fewer cameras, or a smaller or slower picture"
)
HOPELESS = f"the last {HOPELESS_PASSES} passes were all unusable; `gaitwatch doctor` says why"
VIEW_FAULTS = {
    "dark": "the picture is too dark to see anyone",
    "covered": "the picture is blank; is the lens covered?",
    "moved": (
        "the view has changed; aim the camera again, or reload gaitwatch to accept the new view"
    ),
}


class Preview(NamedTuple):
    """The latest frame and who is where in it, for the status page."""

    frame: Frame
    people: list[tuple[Box, str | None]]


class CameraWorker(threading.Thread):
    """Reads a camera's frames, runs the pipeline, and reopens the camera when it fails."""

    def __init__(
        self,
        name: str,
        settings: CameraSettings,
        service: ServiceSettings,
        estimator: Estimator,
        shared: SharedParts,
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.settings = settings
        if not settings.is_live and not Path(settings.source).exists():  # likely a mistyped camera
            raise named(settings.source, "no such file or folder; a camera is written like usb:0")
        self.password = settings.password.read() if settings.password else None
        self.subject = f"camera {name}"  # of its problems
        self.tampering = TamperDetector()
        self.state: CameraState = "starting"
        self.preview: Preview | None = None
        self.error: Exception | None = None  # what ended a clip early
        self.busy_since_s: float | None = None  # waiting for a frame has time limits of its own
        self._service = service
        self._estimator = estimator
        self._shared = shared
        self._method = service.method
        self._camera: Camera | None = None
        if settings.is_live:
            self._camera = Camera(settings.source, settings.mode, settings.username, self.password)
        self._taps: list[SimpleQueue[Pass]] = []
        self._ending = threading.Event()
        self._throttle = Throttle()
        self._portraits = Portraits()
        self._counts: Counter[str] = Counter()
        self._outcomes: Counter[str] = Counter()
        self._arrivals: deque[float] = deque(maxlen=RATE_OVER_S * MAX_FPS)
        self._model_rate = self._empty_s = self._time_s = 0.0
        self._hopeless = 0
        self._outage: set[Fault] = set()  # its faults so far

    def interrupt(self) -> None:
        """Ask it to stop, without waiting."""
        self._ending.set()
        if self._camera:
            self._camera.interrupt()

    @contextmanager
    def tap(self) -> Iterator[SimpleQueue[Pass]]:
        """A queue that gets every pass that ends meanwhile, with its bodies."""
        tap = SimpleQueue[Pass]()
        self._taps.append(tap)
        try:
            yield tap
        finally:
            self._taps.remove(tap)

    def status(self) -> CameraStatus:
        """Its part of the box's status."""
        recent = [at_s for at_s in self._arrivals.copy() if time.monotonic() - at_s < RATE_OVER_S]
        thresholds, basis = thresholds_for(
            self._service.matching, self._shared.index(), self._service.mqtt.box, self.name
        )
        return CameraStatus(
            state=self.state,
            picture=self.tampering.doubt,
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
                self.error = error
                self.state = "lost"

    def _watch(self, camera: Camera) -> None:
        retries = 0
        while not self._ending.is_set():
            try:
                self._follow(camera.frames())
            except Exception as error:  # noqa: BLE001  (one bad frame must not end a year's watch)
                if not self._outage:
                    retries = 0
                self._report_outage(error)
            self._ending.wait(REOPEN.wait_s(retries))
            retries += 1

    def _report_outage(self, error: Exception) -> None:
        fault: Fault = "stalled" if isinstance(error, StalledError) else "lost"
        self._shared.events.fault(self.name, fault, self._outage)
        self._outage.add(fault)
        self.state = fault
        cause = str(error) if isinstance(error, CaptureError) else describe_bug(error)
        self._shared.health.set(self.subject, cause)

    def _follow(self, frames: Iterator[Frame]) -> None:
        reporter = Reporter(self.name, self.settings, self._shared)
        pipeline = Pipeline(
            self._service,
            self._estimator,
            box=self._service.mqtt.box,
            camera=self.name,
            source=address.public(self.settings.source),
            places=self.settings,
            candidates=self._shared.candidates,
            reports=reporter.external_evidence,
        )
        first_s = None
        result = FrameResult()
        try:
            for frame in frames:
                if self._ending.is_set():
                    return
                self.busy_since_s = time.monotonic()
                if first_s is None:
                    first_s = frame.time_s
                if frame.time_s - first_s >= STEADY_S:
                    self._outage.clear()
                result = self._process(pipeline, reporter, frame, result)
                self.busy_since_s = None
        finally:
            self.preview = self.busy_since_s = None
            self._finish(pipeline, reporter)

    def _finish(self, pipeline: Pipeline, reporter: Reporter) -> None:
        try:
            result = pipeline.finish(self._controls())
        except Exception:  # each failure takes one pass with it, so this ends
            self._finish(pipeline, reporter)
            raise
        self._report(reporter, result, math.inf)

    def _controls(self) -> Controls:
        keep_bodies = bool(self._taps) or self._shared.reviewing.wants_bodies
        return Controls(self._index(), self._model_rate, keep_bodies=keep_bodies)

    def _index(self) -> Index:
        """A worker that is slow to stop may outlive its method, and its cycles fit no other."""
        index = self._shared.index()
        return index if index.method == self._method else Index(self._method, available=False)

    def _process(
        self, pipeline: Pipeline, reporter: Reporter, frame: Frame, previous: FrameResult
    ) -> FrameResult:
        elapsed_s = min(frame.time_s - self._time_s, LONGEST_GAP_S)
        self._time_s = frame.time_s
        self._model_rate = self._service.model.max_rate
        if camera := self._camera:
            self._model_rate = self._throttled_rate(camera, previous, elapsed_s)
            reporter.align(time.monotonic() - camera.lag_s - frame.time_s, elapsed_s)
        result = pipeline.step(frame, self._controls())
        if self._shared.reviewing.wants_pictures:
            self._portraits.add(frame, result)
        settled_s = min((each.start_s for each in result.tracks), default=frame.time_s)
        self._report(reporter, result, settled_s)
        self._counts.update(frames=1, runs=result.usage.runs)
        self._arrivals.append(time.monotonic())
        self.preview = Preview(frame, [(each.track.box, each.person) for each in result.tracks])
        if not result.tracks:
            self._empty_s = frame.time_s
        if camera:
            camera.hold_exposure(0 < frame.time_s - self._empty_s < LONGEST_HOLD_S)
        self.tampering.observe(frame, occupied=bool(result.tracks))
        self._assess()
        return result

    def _throttled_rate(self, camera: Camera, previous: FrameResult, elapsed_s: float) -> float:
        usage = previous.usage
        wants = usage.is_short or bool(previous.tracks)
        share = self._shared.budget.share(
            self.name, time.monotonic(), wants=wants, walking=usage.walkers > 0
        )
        lost_frames = camera.dropped > self._counts["dropped"]
        self._counts["dropped"] = camera.dropped
        return self._throttle.rate(share, usage, elapsed_s, camera.lag_s, lost_frames=lost_frames)

    def _report(self, reporter: Reporter, result: FrameResult, settled_s: float) -> None:
        index = self._index()
        now_s = time.monotonic() if self._camera else self._time_s
        reporter.report(result, index, settled_s, now_s)
        pictures = self._portraits.take_ended(result)
        for ended in result.ended:
            self._count(ended.event)
            picture = pictures.get(ended.walk.id)
            self._shared.reviewing.take(ended, picture, is_live=self.settings.is_live)
            for tap in self._taps.copy():
                tap.put(ended.walk)

    def _count(self, event: Event) -> None:
        self._outcomes[event.outcome] += 1
        if event.outcome != "unusable" or event.reason in ("uncertain", "gallery_unavailable"):
            self._hopeless = 0
        elif event.end_s - event.start_s < SITTING_S:
            self._hopeless += 1
        if event.person and self.tampering.fault == "moved" and not self.settings.is_marked:
            self.tampering.accept_view()  # it evidently works

    def _assess(self) -> None:
        fault = self.tampering.fault
        if self.state == "starting":
            log.info("%s: watching %s", self.subject, address.public(self.settings.source))
        if fault and self.state != fault:
            self._shared.events.fault(self.name, fault)
        self.state = fault or "ok"
        problem = None
        if fault:
            problem = VIEW_FAULTS[fault]
        elif self._throttle.is_starved:
            problem = TOO_BUSY
        elif self._hopeless >= HOPELESS_PASSES:
            problem = HOPELESS
        self._shared.health.set(self.subject, problem)
