"""`gaitwatch doctor --speed`."""

import time

from gaitwatch.cli import common
from gaitwatch.diagnostics import timing
from gaitwatch.inference.loading import open_estimator
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.tracking.params import MIN_GAIT_RATE

USUAL_SIZE = 640, 360
USUAL_FPS = 25


def report_speed(settings: ServiceSettings, camera: str | None) -> bool:
    """Times this box at a camera's size and rate, and says whether it is quick enough."""
    first = settings.cameras.get(camera or "") or next(iter(settings.cameras.values()), None)
    size = USUAL_SIZE
    if first and first.width and first.height:
        size = first.width, first.height
    fps = first.fps if first else USUAL_FPS
    started_s = time.monotonic()
    model = open_estimator(settings.model)
    print(
        f"The models load in {time.monotonic() - started_s:.1f} s. "
        f"Timing drawn scenes at {size[0]}×{size[1]}.",
        flush=True,
    )
    timings = timing.measure(settings, model, size, fps, max(1, len(settings.cameras)))
    _show(timings)
    return timings.max_rate >= MIN_GAIT_RATE


def _show(timings: timing.Timings) -> None:
    rows = []
    for name, run in timings.runs.items():
        costs = [f"{ms:.2f}" for ms in (*run.ms.values(), run.total_ms)]
        rows.append([name, *costs, f"{max(run.delays):.1f}" if run.delays else ""])
    columns = ["ms a frame", *timing.STAGES, "all", "frames from heel strike to event"]
    common.show_table(columns, rows)
    print(f"Peak memory, without a decoder: {timings.peak_mb:.0f} MB.")
    print(
        f"A run of BlazePose takes {timings.blazepose_ms:.1f} ms. "
        f"Under [model], set max_rate = {timings.max_rate}"
    )
    if timings.max_rate < MIN_GAIT_RATE:
        print(
            f"Under {MIN_GAIT_RATE}, steps are missed: "
            "use a smaller or slower picture, fewer cameras, or a faster box."
        )
