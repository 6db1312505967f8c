"""Processor time a frame on drawn scenes, for `doctor --speed` and the lab's benchmark."""

import resource
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaitwatch.enrolment.drawn import enrol_walkers, scratch_gallery
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.estimator import Estimator, ModelSettings
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.system.stopwatch import Stopwatch
from gaitwatch.types import Frame

FPS = 25
WALKER, STRANGER = 1, 50  # the drawn people's numbers
CROWD = 6  # people in view at once
ENROLLING_SIZE, ENROLLING_FPS = (480, 270), 15
# These fix the scenes, so that figures from different runs can be compared.
FIRST_START_S = 0.3
EMPTY_PASS_S = 10
OVERLAP_S = 0.6  # of one crossing and the next
CROWD_GAP_S = 1.05
FAR_M = 10  # from the camera, of those who pace or crowd
PACING_REACH_M = 4
FIRST_SEED = 7
STAGES = "tracking", "models", "matching", "cycles"
CORE_SHARE = 0.8  # the rest is for the broker, the index and bad moments


def scene_of(name: str, size: tuple[int, int], passes: int = 3) -> Scene:
    """The scene `empty`, `walker` (who is enrolled), `stranger`, `pacing` or `crowd`."""
    if name == "empty":
        return Scene([], size, FPS, duration_s=EMPTY_PASS_S * passes)
    walks = []
    if name == "pacing":
        path = [(PACING_REACH_M * (-1) ** n, FAR_M) for n in range(passes + 2)]
        walks.append(Walk(Walker.random(WALKER), path, FIRST_START_S))
    elif name == "crowd":  # in file and in step
        usual = Walker()
        for n in range(CROWD * (1 + passes // 3)):
            walker = replace(
                Walker.random(n),
                cadence=usual.cadence,
                stride=usual.stride,
                height_m=usual.height_m,
            )
            walks.append(crossing(walker, z=FAR_M, start_s=FIRST_START_S + CROWD_GAP_S * n))
    else:
        walker = Walker.random(WALKER if name == "walker" else STRANGER)
        start_s = FIRST_START_S
        for n in range(passes):
            walks.append(crossing(walker, start_s=start_s, seed=FIRST_SEED + n))
            start_s = walks[-1].end_s - OVERLAP_S
    return Scene(walks, size, FPS)


def enrolled(gallery: Gallery, people: int, settings: PipelineSettings, model: Estimator) -> Index:
    """Adds that many people to the gallery, and indexes it. The first is the scenes' walker."""

    def watch(person: int, take: int) -> list[EndedPass]:
        walk = crossing(Walker.random(person), take == 1, seed=take)
        frames = Scene([walk], ENROLLING_SIZE, ENROLLING_FPS).frames()
        return Pipeline(settings, model).watch(frames, Controls.for_enrolment(settings)).ended

    enrol_walkers(gallery, range(WALKER, WALKER + people), watch)
    return Index.load([gallery], settings.method)


class Run(NamedTuple):
    """What one scene cost, and what it gave."""

    ms: dict[str, float]  # a frame, for each of STAGES
    blazepose_ms: float  # a run
    events: list[Event]
    delays: list[float]  # from each cycle's last heel strike to its event, in frames

    @property
    def total_ms(self) -> float:
        return sum(self.ms.values())


class Timings(NamedTuple):
    """What a box can do."""

    runs: dict[str, Run]  # by scene
    peak_mb: float  # without a decoder
    blazepose_ms: float  # a run
    max_rate: int  # the BlazePose runs a second that it can afford


def run(
    frames: Iterable[Frame],
    walks: Iterable[Walk],
    settings: PipelineSettings,
    model: Estimator,
    index: Index,
    deliver: Callable[[Event | Fall], None] = lambda _: None,
) -> Run:
    """Times the pipeline on frames that show these walks.

    Frames are taken to arrive on time, so one that is slow to process or deliver delays the next.
    """
    stopwatch = Stopwatch()
    pipeline = Pipeline(settings, model, camera="drawn", timer=stopwatch)
    controls = Controls(index, settings.model.max_rate)
    events: list[Event | Fall] = []
    delays = []
    done_s = 0.0
    for frame in frames:
        started_s = time.monotonic()
        with stopwatch("all"):
            result = pipeline.step(frame, controls)
        for event in result.events:
            deliver(event)
        done_s = max(done_s, frame.time_s) + time.monotonic() - started_s
        for each in result.tracks:
            if any(event is each.latest for event in result.events):
                true_s = _true_strike_s(walks, each.start_s, each.strikes_s[-1])
                delays.append(FPS * (done_s - true_s))
        events += result.events
    ms = stopwatch.ms
    models = ms["blazepose"] + ms["segmenter"]
    cycles = ms["all"] - ms["tracker"] - ms["matching"]
    spent = zip(STAGES, (ms["tracker"] - models, models, ms["matching"], cycles), strict=True)
    a_frame = {stage: total / stopwatch.calls["all"] for stage, total in spent}
    a_run = ms["blazepose"] / max(1, stopwatch.calls["blazepose"])
    events += pipeline.finish(controls).events
    return Run(a_frame, a_run, [each for each in events if isinstance(each, Event)], delays)


def _true_strike_s(walks: Iterable[Walk], seen_s: float, strike_s: float) -> float:
    own = max((each for each in walks if each.start_s <= seen_s), key=lambda each: each.start_s)
    return min(own.heel_strikes_s, key=lambda true_s: abs(true_s - strike_s))


def best_rate(busy: Run, idle: Run, fps: float, cameras: int) -> int:
    """The BlazePose runs a second that fit in one core, with a walker at one of the cameras."""
    other_ms = fps * (busy.total_ms - busy.ms["models"] + (cameras - 1) * idle.total_ms)
    rate = (1000 * CORE_SHARE - other_ms) / busy.blazepose_ms
    return int(np.clip(rate, 1, ModelSettings().max_rate))


def measure(
    settings: PipelineSettings, model: Estimator, size: tuple[int, int], fps: float, cameras: int
) -> Timings:
    """Times short scenes of that size, and works out the budget for that many cameras."""
    with scratch_gallery() as gallery:
        index = enrolled(gallery, 1, settings, model)

    def timed(name: str, settings: PipelineSettings) -> Run:
        scene = scene_of(name, size, passes=1)
        return run(scene.frames(), scene.walks, settings, model, index)

    runs = {name: timed(name, settings) for name in ("empty", "walker", "stranger", "crowd")}
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    # The budget is for the dearest case: someone whom only BlazePose can follow.
    blazepose_only = settings.model.model_copy(update={"small": "never"})
    dearest = timed("stranger", settings.model_copy(update={"model": blazepose_only}))
    rate = best_rate(dearest, runs["empty"], fps, cameras)
    return Timings(runs, peak_mb, dearest.blazepose_ms, rate)
