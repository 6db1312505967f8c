"""`gaitwatch doctor`."""

from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.speed import report_speed
from gaitwatch.config import load_config
from gaitwatch.diagnostics.checks import check_box
from gaitwatch.service.followed_settings import with_hosts
from gaitwatch.service.onsite import daemon_status
from gaitwatch.system.text import printable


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
        bool, typer.Option("--speed", help="Time this box instead, and say if it keeps up.")
    ] = False,
    overrides: common.Overrides = None,
) -> None:
    """Check this box, and watch someone walk past each camera.

    Exits with 1 if anything must be mended.
    """
    overrides = common.with_options(overrides, gallery=folder, broker=broker)
    settings = with_hosts(load_config(config, overrides, source))
    daemon = daemon_status(settings)
    if time_it:
        if daemon:
            common.complain("gaitwatch is running, and may slow this; stop it for truer figures")
        raise typer.Exit(0 if report_speed(settings, camera) else 1)
    status = 0
    for finding in check_box(settings, daemon, camera, walk, common.say):
        common.say(printable(f"{finding.severity:8}{finding.subject}: {finding.text}"))
        if finding.severity == "fault":
            status = 1
    raise typer.Exit(status)
