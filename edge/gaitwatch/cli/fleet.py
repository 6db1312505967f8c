"""`gaitwatch fleet`."""

import json
import signal
import threading
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.opening import open_gallery
from gaitwatch.config import load_config
from gaitwatch.diagnostics.fleet import survey
from gaitwatch.diagnostics.fleet_watch import watch_fleet
from gaitwatch.service.notify import Notifier
from gaitwatch.types import GaitwatchError

TROUBLES = {
    "offline": "is offline",
    "unhealthy": "is not healthy",
    "unconfirmed_removal": "has not confirmed a removal",
}


def fleet(
    folder: common.MaybeGalleryFolder = None,
    broker: common.BrokerAddress = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each box as a line of JSON.")
    ] = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Exit with 1 if a box is offline or unhealthy, or a removal is unconfirmed.",
        ),
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and notify people by the host's rules.")
    ] = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """List every box: those that the gallery knows, and any other on the broker."""
    if watch and (check or as_json):
        raise GaitwatchError("--watch prints no list, so it takes neither --check nor --json")
    settings = load_config(config, common.with_options(overrides, gallery=folder, broker=broker))
    gallery = open_gallery(settings.gallery, None) if settings.gallery else None
    if watch:
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        watch_fleet(gallery, settings, stop, lambda: Notifier().send("READY=1"))
        return
    boxes, restored, conditions = survey(gallery, settings.mqtt)
    if as_json:
        for box in boxes:
            print(json.dumps(box))
    elif boxes:
        rows = [[_cell(value) for value in box.values()] for box in boxes]
        common.show_table([column.replace("_", " ") for column in boxes[0]], rows)
    else:
        print("No box is known.")
    for person in restored:
        common.complain(
            f"a box reports that {person} was removed, and a backup has brought them back; "
            "remove them"
        )
    troubles = [f"{each.box} {TROUBLES[kind]}" for each in conditions for kind in each.troubles]
    if check and (troubles or restored):
        for trouble in troubles:
            common.complain(trouble)
        raise typer.Exit(1)


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {state}" for name, state in value.items())
    if isinstance(value, list):
        return ", ".join(value)
    return "" if value is None else str(value)
