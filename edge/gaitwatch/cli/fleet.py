"""`gaitwatch fleet`."""

import json
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.opening import open_gallery
from gaitwatch.config import load_config
from gaitwatch.diagnostics.fleet import survey


def fleet(
    folder: common.MaybeGalleryFolder = None,
    broker: common.BrokerAddress = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each box as a line of JSON.")
    ] = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """List every box: those that the gallery knows, and any other on the broker."""
    settings = load_config(config, common.with_options(overrides, gallery=folder, broker=broker))
    gallery = open_gallery(settings.gallery, None) if settings.gallery else None
    boxes, restored = survey(gallery, settings.mqtt)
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


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {state}" for name, state in value.items())
    if isinstance(value, list):
        return ", ".join(value)
    return "" if value is None else str(value)
