"""One camera's thread."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from gaitwatch.capture import Camera, CaptureError, ClipReader, StalledError, address
from gaitwatch.capture.errors import named
from gaitwatch.events import Event, Fault
from gaitwatch.foreground.tampering import TamperDetector
from gaitwatch.gait.passes import Pass
from gaitwatch.inference.estimator import Estimator
from gaitwatch.pipeline import LONGEST_PASS_S, Controls
from gaitwatch.recognition.decision import thresholds_for
from gaitwatch.recognition.index import Index
from gaitwatch.service.analysis import Analyser, LocalAnalyser, Setup, Summary
from gaitwatch.service.health import describe_bug, log
from gaitwatch.service.load import LONGEST_GAP_S, Throttle
from gaitwatch.service.remote import RemoteAnalyser, WorkerError
from gaitwatch.service.reporter import Reporter, SharedParts
from gaitwatch.service.settings import MAX_FPS, CameraSettings, ServiceSettings
from gaitwatch.service.status import CameraState, CameraStatus
from gaitwatch.system.backoff import Backoff
from gaitwatch.tracking.scheduler import Usage
from gaitwatch.types import Box, Frame

REOPEN = Backoff(first_s=1.0, longest_s=15.0)
HUNG_S = 10  # for a worker process's frame; sooner than the watchdog would end the whole daemon
CLIP_HUNG_S = 120  # a clip can wait for a busy machine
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
    people: Sequence[tuple[Box, str | None]]


class CameraWorker(threading.Thread):
    """Reads a camera's frames, runs the pipeline, and reopens the camera when it fails.

    With no `estimator`, the pipeline runs in a worker process, which loads its own.
    """

    def __init__(
        self,
        name: str,
        settings: CameraSettings,
        service: ServiceSettings,
        estimator: Estimator | None,
        shared: SharedParts,
        password: str | None = None,  # if it has been read already
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.settings = settings
        if not settings.is_live and not Path(settings.source).exists():  # likely a mistyped camera
            raise named(settings.source, "no such file or folder; a camera is written like usb:0")
        self.password = password or (settings.password.read() if settings.password else None)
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
        self._counts: Counter[str] = Counter()
        self._outcomes: Counter[str] = Counter()
        self._arrivals: deque[float] = deque(maxlen=RATE_OVER_S * MAX_FPS)
        self._model_rate = self._empty_s = self._time_s = 0.0
        self._hopeless = 0
        self._outage: set[Fault] = set()  # its faults so far

    def successor(self) -> "CameraWorker":
        """One like it that has yet to start, and knows nothing of what this one has seen."""
        return CameraWorker(
            self.name, self.settings, self._service, self._estimator, self._shared, self.password
        )

    def pause(self) -> None:
        """Before it starts: it will open neither the camera nor a worker process."""
        self.state = "paused"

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
        if self.state == "paused":
            log.info("%s: paused", self.subject)
            self._ending.wait()
            return
        with closing(self._new_analyser()) as analyser:
            if self._camera:
                with self._camera:
                    self._watch(analyser, self._camera)
            else:
                self._play(analyser)

    def _new_analyser(self) -> Analyser:
        setup = Setup(
            self._service,
            places=self.settings,
            box=self._service.mqtt.box,
            camera=self.name,
            source=address.public(self.settings.source),
            candidates=self._shared.candidates,
        )
        if self._estimator:
            return LocalAnalyser(setup, self._estimator)
        return RemoteAnalyser(setup, HUNG_S if self._camera else CLIP_HUNG_S)

    def _play(self, analyser: Analyser) -> None:
        try:
            with ClipReader(self.settings.fps) as reader:
                self._follow(analyser, reader.frames(self.settings.source))
        except Exception as error:  # noqa: BLE001  (the daemon raises it)
            self.error = error
            self.state = "lost"

    def _watch(self, analyser: Analyser, camera: Camera) -> None:
        retries = 0
        while not self._ending.is_set():
            try:
                self._follow(analyser, camera.frames())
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
        cause = str(error) if isinstance(error, CaptureError | WorkerError) else describe_bug(error)
        self._shared.health.set(self.subject, cause)

    def _follow(self, analyser: Analyser, frames: Iterator[Frame]) -> None:
        reporter = Reporter(self.name, self.settings, self._shared)
        try:
            analyser.begin(reporter.external_evidence)  # before the camera opens, so no frame waits
            self._take(analyser, reporter, frames)
        except BaseException:
            with suppress(WorkerError):  # the first failure is the one to tell of
                self._finish(analyser, reporter)
            raise
        self._finish(analyser, reporter)

    def _take(self, analyser: Analyser, reporter: Reporter, frames: Iterator[Frame]) -> None:
        first_s = None
        usage = Usage()
        try:
            for frame in frames:
                if self._ending.is_set():
                    return
                self.busy_since_s = time.monotonic()
                if first_s is None:
                    first_s = frame.time_s
                if frame.time_s - first_s >= STEADY_S:
                    self._outage.clear()
                usage = self._process(analyser, reporter, frame, usage)
                self.busy_since_s = None
        finally:
            self.preview = self.busy_since_s = None

    def _finish(self, analyser: Analyser, reporter: Reporter) -> None:
        try:
            summary = analyser.finish(self._controls())
        except Exception:  # each failure takes one pass with it, so this ends
            self._finish(analyser, reporter)
            raise
        self._report(reporter, summary, math.inf)

    def _controls(self) -> Controls:
        keep_bodies = bool(self._taps) or self._shared.reviewing.wants_bodies
        return Controls(self._index(), self._model_rate, keep_bodies=keep_bodies)

    def _index(self) -> Index:
        """A worker that is slow to stop may outlive its method, and its cycles fit no other."""
        index = self._shared.index()
        return index if index.method == self._method else Index(self._method, available=False)

    def _process(
        self, analyser: Analyser, reporter: Reporter, frame: Frame, previous: Usage
    ) -> Usage:
        elapsed_s = min(frame.time_s - self._time_s, LONGEST_GAP_S)
        self._time_s = frame.time_s
        self._model_rate = self._service.model.max_rate
        if camera := self._camera:
            self._model_rate = self._throttled_rate(camera, previous, elapsed_s)
            reporter.align(time.monotonic() - camera.lag_s - frame.time_s, elapsed_s)
        wants_pictures = self._shared.reviewing.wants_pictures
        summary = analyser.step(frame, self._controls(), wants_pictures=wants_pictures)
        settled_s = frame.time_s if summary.earliest_s is None else summary.earliest_s
        self._report(reporter, summary, settled_s)
        self._counts.update(frames=1, runs=summary.result.usage.runs)
        self._arrivals.append(time.monotonic())
        self.preview = Preview(frame, summary.people)
        if not summary.people:
            self._empty_s = frame.time_s
        if camera:
            camera.hold_exposure(0 < frame.time_s - self._empty_s < LONGEST_HOLD_S)
        self.tampering.observe(frame, occupied=bool(summary.people))
        self._assess()
        return summary.result.usage

    def _throttled_rate(self, camera: Camera, usage: Usage, elapsed_s: float) -> float:
        is_occupied = bool(self.preview and self.preview.people)
        share = self._shared.budget.share(
            self.name,
            time.monotonic(),
            wants=usage.is_short or is_occupied,
            walking=usage.walkers > 0,
            least_rate=usage.least_rate,
        )
        share = min(share, self._service.model.max_rate)
        lost_frames = camera.dropped > self._counts["dropped"]
        self._counts["dropped"] = camera.dropped
        return self._throttle.rate(share, usage, elapsed_s, camera.lag_s, lost_frames=lost_frames)

    def _report(self, reporter: Reporter, summary: Summary, settled_s: float) -> None:
        index = self._index()
        now_s = time.monotonic() if self._camera else self._time_s
        reporter.report(summary.result, index, settled_s, now_s)
        for ended in summary.result.ended:
            self._count(ended.event)
            picture = summary.pictures.get(ended.walk.id)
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
