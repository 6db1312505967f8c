"""Processor time a frame on drawn scenes, for `doctor --speed` and the lab's benchmark."""

import resource
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from gaitwatch.enrolment.drawn import enrol_walkers, scratch_gallery
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.estimator import Estimator
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.system.stopwatch import Stopwatch
from gaitwatch.tracking.params import MIN_GAIT_RATE, DemandParams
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
CORE_SHARE = 0.8  # the rest is for decoding, the broker, the index and bad moments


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


class Load(NamedTuple):
    """The share of the processor time that cameras can use which they need, with a walker each."""

    usual: float
    least: float  # with the models cut back as far as steps can still be seen

    @property
    def keeps_up(self) -> bool:
        return self.least <= CORE_SHARE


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
            if walks and any(event is each.latest for event in result.events):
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


def load_of(walker: Run, rates: Sequence[float], cores: int) -> Load:
    """Of cameras at these frame `rates`, on the cores that they can use. Each keeps to one core."""
    models_ms = FPS * walker.ms["models"]  # a second, whatever the frame rate
    other_ms = walker.total_ms - walker.ms["models"]

    def share(models_kept: float) -> float:
        each = [(models_kept * models_ms + fps * other_ms) / 1000 for fps in rates]
        return max(*each, sum(each) / cores)

    return Load(share(1), share(MIN_GAIT_RATE / DemandParams().segmenter_rate))


def measure(settings: PipelineSettings, model: Estimator, size: tuple[int, int]) -> Timings:
    """Times short scenes of that size."""
    with scratch_gallery() as gallery:
        index = enrolled(gallery, 1, settings, model)
    runs = {}
    for name in ("empty", "walker", "stranger", "crowd"):
        scene = scene_of(name, size, passes=1)
        runs[name] = run(scene.frames(), scene.walks, settings, model, index)
    return Timings(runs, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)
