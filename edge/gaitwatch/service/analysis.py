"""The daemon's work on one camera's frames, the same in its own process as in a worker process."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple, Protocol

from gaitwatch.enrolment.portraits import Portraits
from gaitwatch.gait.passes import Pass
from gaitwatch.geometry.places import Places
from gaitwatch.inference.estimator import Estimator
from gaitwatch.pipeline import Controls, FrameResult, Pipeline, PipelineSettings
from gaitwatch.recognition.fusion import Report
from gaitwatch.signatures import STRIPS
from gaitwatch.types import Array, Box, Frame


class Setup(NamedTuple):
    """What is the same for all of a camera's frames."""

    settings: PipelineSettings
    places: Places
    box: str
    camera: str
    source: str
    candidates: int


class Enquiry(NamedTuple):
    """A pass, as far as is needed to find what other recognisers have said of it."""

    start_s: float
    end_s: float
    had_company: bool
    has_ended: bool


Enquire = Callable[[Enquiry], Sequence[Report]]


class Summary(NamedTuple):
    """What the daemon needs of a frame. It is small, but for the frame in which a pass ends."""

    result: FrameResult = FrameResult()  # without its tracks and foreground
    people: Sequence[tuple[Box, str | None]] = ()
    earliest_s: float | None = None  # the start of the oldest pass that is still open
    pictures: Mapping[str, Array] = {}  # of the passes that have ended


class Analyser(Protocol):
    """Takes one run of frames after another: `begin`, a `step` for each frame, and `finish`."""

    def begin(self, enquire: Enquire) -> None:
        """Get ready for a camera's first frame, which may take seconds."""

    def step(self, frame: Frame, controls: Controls, *, wants_pictures: bool) -> Summary:
        """Take the next frame."""

    def finish(self, controls: Controls) -> Summary:
        """End the open passes. If it raises, call again for the rest."""

    def close(self) -> None:
        """Let go of everything."""


class LocalAnalyser:
    """Runs the pipeline on the caller's thread, and BlazePose's confirmations beside it."""

    def __init__(self, setup: Setup, estimator: Estimator) -> None:
        self._setup = setup
        self._estimator = estimator
        self._executor = ThreadPoolExecutor(1)
        self._portraits = Portraits()
        self._pipeline: Pipeline | None = None

    def begin(self, enquire: Enquire) -> None:
        def reports(walk: Pass, has_ended: bool) -> Sequence[Report]:
            return enquire(Enquiry(walk.start_s, walk.end_s, walk.had_company, has_ended))

        setup = self._setup
        if setup.settings.method == STRIPS:
            STRIPS.population.prepare()
        self._pipeline = Pipeline(
            setup.settings,
            self._estimator,
            box=setup.box,
            camera=setup.camera,
            source=setup.source,
            places=setup.places,
            candidates=setup.candidates,
            reports=reports,
            executor=self._executor,
        )

    def step(self, frame: Frame, controls: Controls, *, wants_pictures: bool) -> Summary:
        assert self._pipeline
        result = self._pipeline.step(frame, controls)
        if wants_pictures:
            self._portraits.add(frame, result)
        return self._summary(result)

    def finish(self, controls: Controls) -> Summary:
        result = self._pipeline.finish(controls) if self._pipeline else FrameResult()
        self._pipeline = None
        return self._summary(result)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def _summary(self, result: FrameResult) -> Summary:
        return Summary(
            replace(result, tracks=(), foreground=None),
            [(each.track.box, each.person) for each in result.tracks],
            min((each.start_s for each in result.tracks), default=None),
            self._portraits.take_ended(result),
        )
