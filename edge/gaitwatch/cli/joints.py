"""`gaitwatch joints`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.diagnostics.joints import joints_table
from gaitwatch.types import GaitwatchError


def joints(
    clips: Annotated[
        list[str], typer.Argument(metavar="CLIP [CLIP]", help="Two are views of one walk.")
    ],
    out: Annotated[Path, typer.Option(metavar="OUT.csv")],
    cameras: Annotated[
        list[str] | None, typer.Option("--camera", metavar="NAME", help="For each of two.")
    ] = None,
    fps: common.Fps = 25,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Save joints, angles and heel strikes.

    They are in pixels from one clip, or in metres from two that start together.
    """
    # The segmenter cannot tell left from right.
    settings = load_config(config, [*(overrides or []), "model.small=never"])
    common.require_new(out, ".csv")
    names = cameras or []
    marked = settings.floors
    if (len(clips), len(names)) not in ((1, 0), (2, 2)) or not set(names) <= marked.keys():
        raise GaitwatchError(
            "give one clip; or two, each with a --camera whose floor is marked in the config file"
        )
    table = joints_table(settings, clips, [marked[name] for name in names], fps)
    common.save_new(out, table.encode(), ".csv")
