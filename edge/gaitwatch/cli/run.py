"""`gaitwatch run`, and `gaitwatch status`, which asks it how it is."""

import json
import signal
import sys
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.inference.loading import ready_model
from gaitwatch.service.control import status_of
from gaitwatch.service.daemon import Daemon
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.status import CameraStatus, ReportsStatus, Status
from gaitwatch.system.text import counted, printable
from gaitwatch.types import GaitwatchError


def run(
    config: common.ConfigFile = None,
    source: common.SourceOption = None,
    folder: common.MaybeGalleryFolder = None,
    broker: common.BrokerAddress = None,
    candidates: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="List the N likeliest people in each event."),
    ] = None,
    overrides: common.Overrides = None,
) -> None:
    """Watch the cameras, and publish who walks past. With no broker, events go to stdout."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    options = common.with_options(overrides, gallery=folder, broker=broker)
    if candidates is not None:
        options.append(f"candidates={candidates}")

    def load() -> ServiceSettings:
        settings = load_config(config, options, source)
        if not settings.cameras:
            raise GaitwatchError(
                "say what to watch, with --source or a [cameras.NAME] table in the config file"
            )
        return settings

    daemon = Daemon(load, common.print_json)
    ready_model(daemon.settings.model)
    had_terminal = sys.stderr.isatty()

    def hang_up(*_: object) -> None:
        if had_terminal and not sys.stderr.isatty():  # the signal means that it has closed
            daemon.stop()
        else:
            daemon.reload()

    signal.signal(signal.SIGHUP, hang_up)
    run_until_stopped(daemon)


def run_until_stopped(daemon: Daemon) -> None:
    """Runs a daemon until Ctrl-C or SIGTERM, and says if events are lost."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: daemon.stop())
    if lost := daemon.run():
        events = counted(lost, "event")
        common.complain(f"{events} had not reached the broker or the disk, and cannot be kept")
        raise typer.Exit(1)


def status(
    config: common.ConfigFile = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole status as JSON.")
    ] = False,
    overrides: common.Overrides = None,
) -> None:
    """Ask the running daemon how it is.

    Exits with 0 if it is healthy, 1 if not, and 2 if it is not running.
    """
    try:
        state = load_config(config, overrides).state
    except GaitwatchError as error:  # the daemon may be running on its old settings
        common.complain(error)
        state = load_config(None, overrides).state
    found = status_of(state)
    if as_json:
        print(json.dumps(found.model_dump(), ensure_ascii=False))
    else:
        _print_status(found)
    raise typer.Exit(0 if found.healthy else 1)


def _print_status(found: Status) -> None:
    print(f"{found.box}: {'healthy' if found.healthy else 'not healthy'}; release {found.release}")
    print(f"model: on {found.provider}; gallery: {counted(found.people, 'person')}")
    for name, camera in found.cameras.items():
        _print_camera(name, camera)
    if not found.armed:
        print("alerts: disarmed, so none is raised about people")
    if found.review_waiting:
        print(f"review: {found.review_waiting} waiting")
    if found.outbox:
        print(f"outbox: {found.outbox.waiting} waiting")
        if found.outbox.damaged:
            print(f"outbox: {counted(found.outbox.damaged, 'event')} lost to damage")
    for name in found.unmatched_rules:
        print(
            f"alert {name}: it names a person or group that is not enrolled; "
            "`gaitwatch doctor` says which"
        )
    for source, reports in found.fusion.items():
        _print_reports(source, reports)
    for subject, problem in found.problems.items():
        print(f"problem with {subject}: {problem}")


def _print_camera(name: str, camera: CameraStatus) -> None:
    if camera.state == "paused":
        print(f"camera {name}: paused, and closed until it is switched back")
        return
    dropped = f"{camera.frames_dropped} frames dropped"
    print(f"camera {name}: {camera.state}, {camera.fps:.0f} fps, {dropped}")
    if camera.threshold == "outdated":
        print(
            f"camera {name}: its calibration is outdated, so the default applies; "
            "run `gaitwatch calibrate`"
        )


def _print_reports(source: str, reports: ReportsStatus) -> None:
    line = f"fusion {source}: {reports.heard} heard, {reports.used} used, {reports.ignored} ignored"
    if reports.ignored:
        reasons = (f"{count} {reason}" for reason, count in reports.ignored_because.items())
        line += f" ({', '.join(reasons)})"
    if reports.unmapped_cameras:
        line += f"; cameras not mapped: {', '.join(reports.unmapped_cameras)}"
    print(printable(line))
