"""`gaitwatch doctor --speed`."""

import time

from gaitwatch.cli import common
from gaitwatch.diagnostics import timing
from gaitwatch.diagnostics.checks import blazepose_leads
from gaitwatch.inference.blazepose import BlazePose
from gaitwatch.inference.loading import ready_model
from gaitwatch.service.load import cores, uses_processes
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system.text import counted

USUAL_SIZE = 640, 360
USUAL_FPS = 25


def report_speed(settings: ServiceSettings, camera: str | None) -> bool:
    """Times this box at a camera's size and rate, and says whether it is quick enough."""
    first = settings.cameras.get(camera or "") or next(iter(settings.cameras.values()), None)
    size = USUAL_SIZE
    if first and first.width and first.height:
        size = first.width, first.height
    ready_model(settings.model)
    started_s = time.monotonic()
    model = BlazePose(settings.model.cache, settings.model.provider)
    print(
        f"The models load in {time.monotonic() - started_s:.1f} s. "
        f"Timing drawn scenes at {size[0]}×{size[1]}.",
        flush=True,
    )
    timings = timing.measure(_as_the_gallery_needs(settings), model, size)
    _show(timings)
    rates = [each.fps for each in settings.cameras.values()] or [USUAL_FPS]
    used = min(cores(), len(rates)) if uses_processes(len(rates), model.provider) else 1
    dearest = max(timings.runs["walker"], timings.runs["stranger"], key=lambda run: run.total_ms)
    load = timing.load_of(dearest, rates, used)
    print(
        f"{counted(len(rates), 'camera')} with a walker in view: "
        f"{load.usual:.0%} of {counted(used, 'core')}."
    )
    print(_verdict(load))
    return load.keeps_up


def _as_the_gallery_needs(settings: ServiceSettings) -> ServiceSettings:
    """The drawn gallery is the segmenter's, and would hide the cost of one that is not."""
    if settings.model.small != "auto" or not blazepose_leads(settings):
        return settings
    model = settings.model.model_copy(update={"small": "decided"})
    return settings.model_copy(update={"model": model})


def _verdict(load: timing.Load) -> str:
    if load.usual <= timing.CORE_SHARE:
        return "This box keeps up."
    if load.keeps_up:
        return "This box keeps up, by observing walkers less often when it is busy."
    return (
        "This box does not keep up, so steps are missed: "
        "use a smaller or slower picture, fewer cameras, or a faster box."
    )


def _show(timings: timing.Timings) -> None:
    rows = []
    for name, run in timings.runs.items():
        costs = [f"{ms:.2f}" for ms in (*run.ms.values(), run.total_ms)]
        rows.append([name, *costs, f"{max(run.delays):.1f}" if run.delays else ""])
    columns = ["ms a frame", *timing.STAGES, "all", "frames from heel strike to event"]
    common.show_table(columns, rows)
    print(f"Peak memory, without a decoder: {timings.peak_mb:.0f} MB.")
