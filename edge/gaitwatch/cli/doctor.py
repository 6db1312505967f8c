"""`gaitwatch doctor`."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common, onsite
from gaitwatch.cli.speed import report_speed
from gaitwatch.config import Config, load_config
from gaitwatch.diagnostics.placement import Finding, judge
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.blazepose import BlazePose
from gaitwatch.inference.loading import ready_model
from gaitwatch.service.control import walks_at
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.state import LOW_DISK_BYTES
from gaitwatch.service.status import Status, temperature_c
from gaitwatch.service.worker import VIEW_FAULTS
from gaitwatch.system import clock
from gaitwatch.system.text import counted, printable
from gaitwatch.tracking.params import MIN_GAIT_RATE
from gaitwatch.types import GaitwatchError

ROOMY_DISK_BYTES = 200 << 20
HOT_C = 80  # a Pi slows itself down from here
GOOD_FPS = 10
JETSON_MARK = Path("/etc/nv_tegra_release")
CONTROLLERS = Path("/sys/fs/cgroup/cgroup.controllers")
Findings = Iterator[Finding]


def doctor(
    config: common.ConfigFile = None,
    source: common.SourceOption = None,
    folder: common.MaybeGalleryFolder = None,
    broker: common.BrokerAddress = None,
    camera: common.CameraName = None,
    walk: Annotated[
        float,
        typer.Option(
            min=0, max=600, metavar="SECONDS", help="How long to wait for a walker; 0 skips that."
        ),
    ] = 45,
    time_it: Annotated[
        bool, typer.Option("--speed", help="Time this box instead, and pick the model's budget.")
    ] = False,
    overrides: common.Overrides = None,
) -> None:
    """Check this box, and watch someone walk past each camera. Exits with 1 if anything must be mended."""
    settings = load_config(
        config, common.with_options(overrides, gallery=folder, broker=broker), source
    )
    daemon = onsite.daemon_status(settings)
    if time_it:
        if daemon:
            common.complain("gaitwatch is running, and may slow this; stop it for truer figures")
        raise typer.Exit(0 if report_speed(settings, camera) else 1)
    checks: dict[str, Callable[[], Findings]] = {
        "model": partial(_model, settings, daemon),
        "broker": partial(_broker, settings, daemon),
        "gallery": partial(_gallery, settings, daemon),
        "clock": _clock,
        "disk": partial(_machine, settings, daemon),
        "camera": partial(_cameras, settings, camera, walk),
    }
    faults = 0
    for subject, check in checks.items():
        for finding in _guarded(subject, check):
            faults += finding.verdict == "fault"
            print(
                printable(f"{finding.verdict:8}{finding.subject}: {finding.text}"),
                flush=True,
            )
    raise typer.Exit(int(faults > 0))


def _guarded(subject: str, check: Callable[[], Findings]) -> Findings:
    try:
        yield from check()
    except (GaitwatchError, OSError) as error:
        yield Finding("fault", subject, str(error).removeprefix(f"{subject} "))


def _model(settings: Config, daemon: Status | None) -> Findings:
    ready_model(settings.model)
    model = BlazePose(settings.model.cache, settings.model.provider)
    model.warm_up()
    started_s = time.monotonic()
    model.warm_up()
    rate = 2 / (time.monotonic() - started_s)
    slow = f"; steps are missed under {MIN_GAIT_RATE}, so check cooling and other load" * (
        rate < MIN_GAIT_RATE
    )
    yield Finding(
        "warning" if slow else "ok", "model", f"about {rate:.0f} runs a second are possible{slow}"
    )
    provider = daemon.provider if daemon else model.provider
    if provider == "cpu" != settings.model.provider and JETSON_MARK.exists():
        yield Finding(
            "warning",
            "provider",
            "cpu, on a Jetson; run the installer with --gpu-wheel to use its GPU",
        )
    else:
        yield Finding("ok", "provider", provider)


def _broker(settings: Config, daemon: Status | None) -> Findings:
    if not settings.mqtt.broker:
        yield Finding(
            "warning", "broker", "none is set, so events go to stdout only; set mqtt.broker"
        )
    elif daemon and daemon.outbox:  # it may have secrets that this command is not given
        problem = daemon.problems.get("broker") or daemon.problems.get("outbox")
        yield (
            Finding("fault", "broker", problem)
            if problem
            else Finding("ok", "broker", "the daemon is connected")
        )
    else:
        with closing(Broker(settings.mqtt).connect()) as session:
            session.deliver_surely(f"gaitwatch/{settings.mqtt.box}/sync", "{}")
            session.subscribe([informant.topic for informant in settings.fusion.values()])
        yield Finding("ok", "broker", "it takes this box's login and messages")
    for source, reports in daemon.fusion.items() if daemon else ():
        if reports.unmapped_cameras:
            names = ", ".join(reports.unmapped_cameras)
            yield Finding(
                "warning",
                f"fusion {source}",
                f"reports from {names} are ignored; map them in `cameras`",
            )


def _gallery(settings: Config, daemon: Status | None) -> Findings:
    people: dict[str, PersonRecord] = {}
    for gallery in map(Gallery, settings.galleries()):
        with gallery.reading() as manifest:
            gallery.verify(manifest)
        people |= {person: record for person, record in manifest.people.items() if record.passes}
    if people:
        yield Finding("ok", "gallery", counted(len(people), "person"))
    else:
        yield Finding(
            "warning", "gallery", "no one is enrolled; try `gaitwatch enrol --live --person NAME`"
        )
    for name, rule in settings.alerts.items():
        if missing := rule.lacks(people):
            yield Finding(
                "warning",
                f"alert {name}",
                f"no one in the gallery is, or belongs to, {', '.join(missing)}",
            )
    if settings.sync and not daemon:
        yield Finding("warning", "sync", "it is checked only while the daemon runs")
    elif daemon and daemon.sync:
        problem = daemon.problems.get("sync") or daemon.problems.get("freshness")
        yield Finding(
            "fault" if problem else "ok",
            "sync",
            problem or f"the host signed at {daemon.sync.verified}",
        )


def _clock() -> Findings:
    remedy = "connect the box to a time server, and run `timedatectl set-ntp true`"
    asking = ["timedatectl", "show", "--property", "NTPSynchronized", "--value"]
    if not clock.is_set():
        yield Finding("fault", "clock", f"it is not set; {remedy}")
    elif (
        shutil.which(asking[0])
        and subprocess.run(asking, capture_output=True).stdout.strip() == b"no"
    ):
        yield Finding(
            "warning", "clock", f"it says {clock.timestamp()}, but is not synchronised; {remedy}"
        )
    else:
        yield Finding("ok", "clock", clock.timestamp())


def _machine(settings: Config, daemon: Status | None) -> Findings:
    folder = next(
        each for each in (settings.state, *settings.state.absolute().parents) if each.exists()
    )
    free = shutil.disk_usage(folder).free
    if problem := daemon and daemon.problems.get("disk"):
        yield Finding("fault", "disk", f"{problem}; make room")
    elif not os.access(folder, os.W_OK):
        yield Finding(
            "fault", "disk", f"{folder} cannot be written to; change its owner, or set `state`"
        )
    elif free < ROOMY_DISK_BYTES:
        yield Finding(
            "fault" if free < LOW_DISK_BYTES else "warning",
            "disk",
            f"only {free >> 20} MiB free; make room",
        )
    else:
        yield Finding("ok", "disk", f"{free >> 20:,} MiB free")
    if (heat := temperature_c()) is not None and heat >= HOT_C:
        yield Finding(
            "warning", "temperature", f"{heat:.0f} °C; give the board a heat sink, a fan or shade"
        )
    if CONTROLLERS.exists() and "memory" not in CONTROLLERS.read_text().split():
        remedy = "add cgroup_enable=memory to the line in /boot/firmware/cmdline.txt, and reboot"
        yield Finding("warning", "memory", f"the kernel cannot enforce the service's cap; {remedy}")
    if problem := daemon and daemon.problems.get("config"):
        yield Finding("fault", "config", problem)


def _cameras(settings: Config, only: str | None, walk_s: float) -> Findings:
    with onsite.running(settings) as state:
        status = onsite.settled_status(state)
        for name in [onsite.chosen_camera(status, only)] if only else status.cameras:
            camera, subject = status.cameras[name], f"camera {name}"
            problem = VIEW_FAULTS.get(camera.picture or "") or status.problems.get(subject)
            if camera.state != "ok" or camera.picture:
                yield Finding("fault", subject, problem or "it gives no frames")
                continue
            problem = problem or f"raise its frame rate to {GOOD_FPS} or more" * (
                camera.fps < 0.9 * GOOD_FPS
            )
            yield Finding(
                "warning" if problem else "ok",
                subject,
                f"{camera.fps:.0f} fps" + f"; {problem}" * bool(problem),
            )
            if walk_s:
                yield from _placement(state, name, walk_s)


def _placement(state: Path, camera: str, walk_s: float) -> Findings:
    print(
        f"Now walk past {camera} as people usually will, and out of view, within {walk_s:g} s.",
        flush=True,
    )
    with closing(walks_at(state, camera, walk_s, bodies=False)) as walks:
        seen = list(islice(walks, 1))
    if seen:
        yield from judge(seen[0])
    else:
        yield Finding(
            "warning",
            "placement",
            "no one was seen; check the aim and the zones on the status page",
        )
