"""Processor time a frame on drawn scenes, for `gaitwatch doctor --speed` and the lab's benchmark."""

import resource
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from gaitwatch.cli import common
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.inference.estimator import Estimator, ModelSettings
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.system.stopwatch import Stopwatch
from gaitwatch.tracking.params import MIN_GAIT_RATE
from gaitwatch.types import Frame

FPS, CROWD = 25, 6
STAGES = "tracking", "models", "matching", "cycles"
CORE_SHARE = 0.8  # the rest is for the broker, the index and bad moments


def scene_of(name: str, size: tuple[int, int], passes: int = 3) -> Scene:
    """`empty`; an enrolled `walker` or a `stranger`, who cross again and again; `pacing` in view; a `crowd`."""
    if name == "empty":
        return Scene([], size, FPS, duration_s=10 * passes)
    if name == "pacing":
        return Scene(
            [Walk(Walker.random(1), [(4 * (-1) ** n, 10) for n in range(passes + 2)], 0.3)],
            size,
            FPS,
        )
    if name == "crowd":  # in file and in step, with all six in view at once for a while
        usual = Walker()
        pace: dict[str, Any] = {
            "cadence": usual.cadence,
            "stride": usual.stride,
            "height_m": usual.height_m,
        }
        walks = [
            crossing(replace(Walker.random(n), **pace), z=10, start_s=0.3 + 1.05 * n)
            for n in range(CROWD * (1 + passes // 3))
        ]
        return Scene(walks, size, FPS)
    walks = []
    for n in range(passes):
        start_s = walks[-1].end_s - 0.6 if walks else 0.3
        walks.append(
            crossing(Walker.random(1 if name == "walker" else 50), start_s=start_s, seed=7 + n)
        )
    return Scene(walks, size, FPS)


def enrolled(gallery: Gallery, people: int, settings: PipelineSettings, model: Estimator) -> Index:
    """The scenes' walker is the first of them."""
    for person, take in np.ndindex(people, 2):
        scene = Scene([crossing(Walker.random(person + 1), take == 1, seed=take)], (480, 270), 15)
        _, ended = Pipeline(settings, model).watch(scene.frames(), Controls.for_enrolment(settings))
        walks = [each.walk for each in ended if not each.walk.fault]
        gallery.add(
            str(person + 1), [NewPass(each.bodies, "drawn", each.frame_size) for each in walks]
        )
    return Index.load([gallery], settings.method)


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
    deliver: Callable[[Event | Fall], None] = lambda _: None,
) -> Run:
    """Frames are taken to arrive on time, so one that is slow to process, or to deliver, delays those behind it."""
    stopwatch = Stopwatch()
    pipeline = Pipeline(settings, model, camera="drawn", timer=stopwatch)
    controls = Controls(index, settings.model.max_rate)
    events: list[Event | Fall] = []
    delays, done_s = [], 0.0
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
    ms, calls = stopwatch.ms, stopwatch.calls
    models = ms["blazepose"] + ms["segmenter"]
    cycles = ms["all"] - ms["tracker"] - ms["matching"]
    spent = zip(STAGES, (ms["tracker"] - models, models, ms["matching"], cycles), strict=True)
    a_frame = {stage: total / calls["all"] for stage, total in spent}
    a_run = ms["blazepose"] / max(1, calls["blazepose"])
    events += pipeline.finish(controls).events
    return Run(a_frame, a_run, [each for each in events if isinstance(each, Event)], delays)


def _true_strike_s(walks: Iterable[Walk], seen_s: float, strike_s: float) -> float:
    own = max((each for each in walks if each.start_s <= seen_s), key=lambda each: each.start_s)
    return min(own.heel_strikes_s, key=lambda true_s: abs(true_s - strike_s))


def best_rate(looking: Run, idle: Run, fps: float, cameras: int) -> int:
    """The model runs a second that fit in one core, beside a walker at one camera and nothing at the others."""
    other_ms = fps * (
        sum(looking.ms.values()) - looking.ms["models"] + (cameras - 1) * sum(idle.ms.values())
    )
    return int(
        np.clip((1000 * CORE_SHARE - other_ms) / looking.ms_a_look, 1, ModelSettings().max_rate)
    )


def report(settings: PipelineSettings, size: tuple[int, int], fps: float, cameras: int) -> bool:
    """Says whether the box is quick enough."""
    started_s, model = time.monotonic(), open_estimator(settings.model)
    print(
        f"The model loads in {time.monotonic() - started_s:.1f} s. Timing drawn scenes at {size[0]}×{size[1]}.",
        flush=True,
    )
    with TemporaryDirectory() as folder:
        index = enrolled(Gallery(Path(folder)), 1, settings, model)
    scenes = {
        name: scene_of(name, size, passes=1) for name in ("empty", "walker", "stranger", "crowd")
    }
    runs = {
        name: run(scene.frames(), scene.walks, settings, model, index)
        for name, scene in scenes.items()
    }
    rows = [
        [
            name,
            *(f"{ms:.2f}" for ms in (*own.ms.values(), sum(own.ms.values()))),
            f"{max(own.delays):.1f}" if own.delays else "",
        ]
        for name, own in runs.items()
    ]
    common.show_table(["ms a frame", *STAGES, "all", "frames from heel strike to event"], rows)
    print(
        f"Peak memory, without a decoder: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB."
    )
    # The budget is for the dearest case: someone whom only the borrowed model can follow.
    borrowing = settings.model_copy(
        update={"model": settings.model.model_copy(update={"small": "never"})}
    )
    dearest = run(scenes["stranger"].frames(), scenes["stranger"].walks, borrowing, model, index)
    rate = best_rate(dearest, runs["empty"], fps, cameras)
    print(
        f"A run of the model takes {dearest.ms_a_look:.1f} ms. Under [model], set max_rate = {rate}"
    )
    if rate < MIN_GAIT_RATE:
        print(
            f"Under {MIN_GAIT_RATE}, steps are missed: use a smaller or slower picture, fewer cameras, or a faster box."
        )
    return rate >= MIN_GAIT_RATE
