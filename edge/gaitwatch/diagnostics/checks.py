"""The checks of `gaitwatch doctor`."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from gaitwatch.diagnostics.placement import Finding, judge
from gaitwatch.gallery.records import PersonRecord, usual_model
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.blazepose import BlazePose
from gaitwatch.inference.loading import ready_model
from gaitwatch.inference.model_cache import MANIFEST
from gaitwatch.service import onsite
from gaitwatch.service.control import walks_at
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.state import LOW_DISK_BYTES
from gaitwatch.service.status import Status, temperature_c
from gaitwatch.service.worker import VIEW_FAULTS
from gaitwatch.system import clock
from gaitwatch.system.text import counted
from gaitwatch.tracking.params import MIN_GAIT_RATE
from gaitwatch.types import GaitwatchError

ROOMY_DISK_BYTES = 200 << 20
HOT_C = 80  # a Pi slows itself down from here
GOOD_FPS = 10
MIN_FPS = 0.9 * GOOD_FPS  # a measured rate wavers
RUNS_A_WARM_UP = 2
JETSON_MARK = Path("/etc/nv_tegra_release")
CONTROLLERS = Path("/sys/fs/cgroup/cgroup.controllers")
ASK_IF_SYNCHRONISED = "timedatectl", "show", "--property", "NTPSynchronized", "--value"
Findings = Iterator[Finding]


def check_box(
    settings: ServiceSettings,
    daemon: Status | None,
    camera: str | None,
    walk_s: float,
    say: Callable[[str], None],
) -> Findings:
    """Checks each part in turn. At each camera, it asks for a walker and waits up to `walk_s`."""
    problems = daemon.problems if daemon else {}
    checks = {
        "model": _model(settings, daemon),
        "broker": _broker(settings, daemon),
        "gallery": _gallery(settings, daemon),
        "clock": _clock(),
        "disk": _machine(settings, problems),
        "camera": _cameras(settings, camera, walk_s, say),
    }
    for subject, findings in checks.items():
        try:
            yield from findings
        except (GaitwatchError, OSError) as error:
            yield Finding("fault", subject, str(error).removeprefix(f"{subject} "))


def blazepose_leads(settings: ServiceSettings) -> bool:
    """Whether BlazePose follows walkers, as it does for people who were enrolled with it."""
    if settings.model.small != "auto":
        return settings.model.small != "always"
    with suppress(GaitwatchError, OSError):  # the gallery's own check tells of these
        return usual_model([Gallery(each).read() for each in settings.galleries()]) == MANIFEST.id
    return False


def _model(settings: ServiceSettings, daemon: Status | None) -> Findings:
    ready_model(settings.model)
    model = BlazePose(settings.model.cache, settings.model.provider)
    model.warm_up()
    started_s = time.monotonic()
    model.warm_up()
    rate = RUNS_A_WARM_UP / (time.monotonic() - started_s)
    text = f"about {rate:.0f} runs of BlazePose a second are possible"
    if rate < MIN_GAIT_RATE and blazepose_leads(settings):
        remedy = f"steps are missed under {MIN_GAIT_RATE}, so check cooling and other load"
        yield Finding("warning", "model", f"{text}; {remedy}")
    else:
        yield Finding("ok", "model", text)
    provider = daemon.provider if daemon else model.provider
    if provider == "cpu" and settings.model.provider != "cpu" and JETSON_MARK.exists():
        remedy = "run the installer with --gpu-wheel to use its GPU"
        yield Finding("warning", "provider", f"cpu, on a Jetson; {remedy}")
    else:
        yield Finding("ok", "provider", provider)


def _broker(settings: ServiceSettings, daemon: Status | None) -> Findings:
    if not settings.mqtt.broker:
        text = "none is set, so events go to stdout only; set mqtt.broker"
        yield Finding("warning", "broker", text)
    elif daemon and daemon.outbox:  # it may have secrets that this command is not given
        problem = daemon.problems.get("broker") or daemon.problems.get("outbox")
        yield Finding("fault" if problem else "ok", "broker", problem or "the daemon is connected")
    else:
        with closing(Broker(settings.mqtt).connect()) as session:
            session.deliver_surely(f"gaitwatch/{settings.mqtt.box}/sync", "{}")
            session.subscribe(settings.fusion_topics)
        yield Finding("ok", "broker", "it takes this box's login and messages")
    if not daemon:
        return
    for source, reports in daemon.fusion.items():
        if names := ", ".join(reports.unmapped_cameras):
            text = f"reports from {names} are ignored; map them in `cameras`"
            yield Finding("warning", f"fusion {source}", text)


def _gallery(settings: ServiceSettings, daemon: Status | None) -> Findings:
    people: dict[str, PersonRecord] = {}
    for gallery in map(Gallery, settings.galleries()):
        with gallery.reading() as manifest:
            gallery.verify(manifest)
        people |= {person: record for person, record in manifest.people.items() if record.passes}
    if people:
        yield Finding("ok", "gallery", counted(len(people), "person"))
    else:
        text = "no one is enrolled; try `gaitwatch enrol --live --person NAME`"
        yield Finding("warning", "gallery", text)
    for name, rule in settings.alerts.items():
        if missing := rule.lacks(people):
            text = f"no one in the gallery is, or belongs to, {', '.join(missing)}"
            yield Finding("warning", f"alert {name}", text)
    if settings.sync and not daemon:
        yield Finding("warning", "sync", "it is checked only while the daemon runs")
    elif daemon and daemon.sync:
        problem = daemon.problems.get("sync") or daemon.problems.get("freshness")
        text = problem or f"the host signed at {daemon.sync.verified}"
        yield Finding("fault" if problem else "ok", "sync", text)


def _clock() -> Findings:
    remedy = "connect the box to a time server, and run `timedatectl set-ntp true`"
    if not clock.is_set():
        yield Finding("fault", "clock", f"it is not set; {remedy}")
    elif _is_unsynchronised():
        text = f"it says {clock.timestamp()}, but is not synchronised; {remedy}"
        yield Finding("warning", "clock", text)
    else:
        yield Finding("ok", "clock", clock.timestamp())


def _is_unsynchronised() -> bool:
    if not shutil.which(ASK_IF_SYNCHRONISED[0]):
        return False
    return subprocess.run(ASK_IF_SYNCHRONISED, capture_output=True).stdout.strip() == b"no"


def _machine(settings: ServiceSettings, problems: dict[str, str]) -> Findings:
    yield _disk(settings.state, problems.get("disk"))
    heat_c = temperature_c()
    if heat_c is not None and heat_c >= HOT_C:
        remedy = "give the board a heat sink, a fan or shade"
        yield Finding("warning", "temperature", f"{heat_c:.0f} °C; {remedy}")
    if CONTROLLERS.exists() and "memory" not in CONTROLLERS.read_text().split():
        remedy = "add cgroup_enable=memory to the line in /boot/firmware/cmdline.txt, and reboot"
        yield Finding("warning", "memory", f"the kernel cannot enforce the service's cap; {remedy}")
    if problem := problems.get("config"):
        yield Finding("fault", "config", problem)


def _disk(state: Path, problem: str | None) -> Finding:
    folder = next(each for each in (state, *state.absolute().parents) if each.exists())
    free = shutil.disk_usage(folder).free
    if problem:
        return Finding("fault", "disk", f"{problem}; make room")
    if not os.access(folder, os.W_OK):
        text = f"{folder} cannot be written to; change its owner, or set `state`"
        return Finding("fault", "disk", text)
    if free < ROOMY_DISK_BYTES:
        text = f"only {free >> 20} MiB free; make room"
        return Finding("fault" if free < LOW_DISK_BYTES else "warning", "disk", text)
    return Finding("ok", "disk", f"{free >> 20:,} MiB free")


def _cameras(
    settings: ServiceSettings, only: str | None, walk_s: float, say: Callable[[str], None]
) -> Findings:
    with onsite.running(settings) as state:
        status = onsite.settled_status(state)
        names = [onsite.chosen_camera(status, only)] if only else list(status.cameras)
        for name in names:
            finding = _camera(status, name)
            yield finding
            if walk_s and finding.severity != "fault" and status.cameras[name].state != "paused":
                how = f"as people usually will, and out of view, within {walk_s:g} s"
                say(f"Now walk past {name} {how}.")
                yield from _placement(state, name, walk_s)


def _camera(status: Status, name: str) -> Finding:
    camera = status.cameras[name]
    subject = f"camera {name}"
    if camera.state == "paused":
        return Finding("warning", subject, "it is paused; switch it back in Home Assistant")
    problem = VIEW_FAULTS.get(camera.picture or "") or status.problems.get(subject)
    if camera.state != "ok" or camera.picture:
        return Finding("fault", subject, problem or "it gives no frames")
    if not problem and camera.fps < MIN_FPS:
        problem = f"raise its frame rate to {GOOD_FPS} or more"
    if problem:
        return Finding("warning", subject, f"{camera.fps:.0f} fps; {problem}")
    return Finding("ok", subject, f"{camera.fps:.0f} fps")


def _placement(state: Path, camera: str, walk_s: float) -> Findings:
    with closing(walks_at(state, camera, walk_s, bodies=False)) as walks:
        walk = next(walks, None)
    if walk:
        yield from judge(walk)
    else:
        text = "no one was seen; check the aim and the zones on the status page"
        yield Finding("warning", "placement", text)
