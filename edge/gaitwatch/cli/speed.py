"""Processor time a frame on drawn scenes, for `gaitwatch doctor --speed` and the lab's benchmark."""

import resource
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from gaitwatch.cli import common
from gaitwatch.events import Event
from gaitwatch.gallery.index import Index
from gaitwatch.gallery.store import Gallery, Observation
from gaitwatch.pipeline import Pipeline, PipelineSettings
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.types import Frame
from gaitwatch.vision.budget import MIN_GAIT_RATE
from gaitwatch.vision.model import Estimator, ModelSettings

FPS, CROWD = 25, 6
STAGES = "tracking", "models", "matching", "cycles"
CORE_SHARE = 0.8  # the rest is for the broker, the index and bad moments


def scene_of(name: str, size: tuple[int, int], passes: int = 3) -> Scene:
    """`empty`; an enrolled `walker` or a `stranger`, who cross again and again; `pacing` in view; a `crowd`."""
    if name == "empty":
        return Scene([], size, FPS, duration_s=10 * passes)
    if name == "pacing":
        return Scene([Walk(Walker.random(1), [(4 * (-1) ** n, 10) for n in range(passes + 2)], 0.3)], size, FPS)
    if name == "crowd":  # in file and in step, with all six in view at once for a while
        usual = Walker()
        pace: dict[str, Any] = {"cadence": usual.cadence, "stride": usual.stride, "height_m": usual.height_m}
        walks = [
            crossing(replace(Walker.random(n), **pace), z=10, start_s=0.3 + 1.05 * n)
            for n in range(CROWD * (1 + passes // 3))
        ]
        return Scene(walks, size, FPS)
    walks = []
    for n in range(passes):
        start_s = walks[-1].end_s - 0.6 if walks else 0.3
        walks.append(crossing(Walker.random(1 if name == "walker" else 50), start_s=start_s, seed=7 + n))
    return Scene(walks, size, FPS)


def enrolled(gallery: Gallery, people: int, settings: PipelineSettings, model: Estimator) -> Index:
    """The scenes' walker is the first of them."""
    for person, take in np.ndindex(people, 2):
        scene = Scene([crossing(Walker.random(person + 1), take == 1, seed=take)], (480, 270), 15)
        _, ended = Pipeline.for_enrolment(settings, model).watch(scene.frames())
        walks = [each.walk for each in ended if not each.walk.fault]
        gallery.add(str(person + 1), [Observation(each.bodies, "drawn", each.frame_size) for each in walks])
    return Index.load([gallery], settings.method)


@dataclass
class _Timed:
    """Stands in for an object, and adds the time of each call on it to a stage."""

    _inner: Any
    _stage: str
    _totals: Counter[str]

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._inner, name)
        return _timed(found, self._stage, self._totals) if callable(found) else found


def _timed(call: Callable[..., Any], stage: str, totals: Counter[str]) -> Callable[..., Any]:
    def timed(*arguments: Any, **options: Any) -> Any:
        started_ns = time.process_time_ns()
        result = call(*arguments, **options)
        totals.update({stage: time.process_time_ns() - started_ns, f"{stage} calls": 1})
        return result

    return timed


class Run(NamedTuple):
    ms: dict[str, float]  # a frame, for each of STAGES
    ms_a_look: float  # by the borrowed model
    events: list[Event]
    delays: list[float]  # from each cycle's last heel strike to its event, in frames


def run(
    frames: Iterable[Frame],
    walks: Iterable[Walk],
    settings: PipelineSettings,
    model: Estimator,
    index: Index,
    deliver: Callable[[Event], None] = lambda _: None,
) -> Run:
    """Frames are taken to arrive on time, so one that is slow to process, or to deliver, delays those behind it."""
    totals: Counter[str] = Counter()
    timed_model: Any = _Timed(model, "borrowed", totals)
    timed_method: Any = _Timed(index.method, "matching", totals)
    pipeline = Pipeline(settings, timed_model, replace(index, method=timed_method), camera="drawn", source="")
    tracker: Any = pipeline.tracker
    tracker.update = _timed(tracker.update, "vision", totals)
    tracker.lookout.small = tracker.lookout.small and _Timed(tracker.lookout.small, "small", totals)
    process, events, delays, done_s = _timed(pipeline.process, "all", totals), [], [], 0.0
    for frame in frames:
        started_s = time.monotonic()
        for event in (found := process(frame)):
            deliver(event)
        done_s = max(done_s, frame.time_s) + time.monotonic() - started_s
        for event in (each for each in found if each.type == "cycle"):
            current = next(each for each in pipeline.open.values() if each.walk.id == event.id)
            delays.append(FPS * (done_s - _true_strike_s(walks, current.walk.start_s, current.walk.strikes_s[-1])))
        events += found
    models = totals["borrowed"] + totals["small"]
    spent = totals["vision"] - models, models, totals["matching"], totals["all"] - totals["vision"] - totals["matching"]
    ms = {stage: ns / 1e6 / totals["all calls"] for stage, ns in zip(STAGES, spent, strict=True)}
    return Run(ms, totals["borrowed"] / 1e6 / max(1, totals["borrowed calls"]), events + pipeline.finish(), delays)


def _true_strike_s(walks: Iterable[Walk], seen_s: float, strike_s: float) -> float:
    own = max((each for each in walks if each.start_s <= seen_s), key=lambda each: each.start_s)
    return min(own.heel_strikes_s, key=lambda true_s: abs(true_s - strike_s))


def best_rate(looking: Run, idle: Run, fps: float, cameras: int) -> int:
    """The model runs a second that fit in one core, beside a walker at one camera and nothing at the others."""
    other_ms = fps * (sum(looking.ms.values()) - looking.ms["models"] + (cameras - 1) * sum(idle.ms.values()))
    return int(np.clip((1000 * CORE_SHARE - other_ms) / looking.ms_a_look, 1, ModelSettings().max_rate))


def report(settings: PipelineSettings, size: tuple[int, int], fps: float, cameras: int) -> bool:
    """Says whether the box is quick enough."""
    started_s, model = time.monotonic(), common.open_estimator(settings.model)
    print(
        f"The model loads in {time.monotonic() - started_s:.1f} s. Timing drawn scenes at {size[0]}×{size[1]}.",
        flush=True,
    )
    with TemporaryDirectory() as folder:
        index = enrolled(Gallery(Path(folder)), 1, settings, model)
    scenes = {name: scene_of(name, size, passes=1) for name in ("empty", "walker", "stranger", "crowd")}
    runs = {name: run(scene.frames(), scene.walks, settings, model, index) for name, scene in scenes.items()}
    rows = [
        [
            name,
            *(f"{ms:.2f}" for ms in (*own.ms.values(), sum(own.ms.values()))),
            f"{max(own.delays):.1f}" if own.delays else "",
        ]
        for name, own in runs.items()
    ]
    common.show_table(["ms a frame", *STAGES, "all", "frames from heel strike to event"], rows)
    print(f"Peak memory, without a decoder: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB.")
    # The budget is for the dearest case: someone whom only the borrowed model can follow.
    borrowing = settings.model_copy(update={"model": settings.model.model_copy(update={"small": "never"})})
    dearest = run(scenes["stranger"].frames(), scenes["stranger"].walks, borrowing, model, index)
    rate = best_rate(dearest, runs["empty"], fps, cameras)
    print(f"A run of the model takes {dearest.ms_a_look:.1f} ms. Under [model], set max_rate = {rate}")
    if rate < MIN_GAIT_RATE:
        print(
            f"Under {MIN_GAIT_RATE}, steps are missed: use a smaller or slower picture, fewer cameras, or a faster box."
        )
    return rate >= MIN_GAIT_RATE
