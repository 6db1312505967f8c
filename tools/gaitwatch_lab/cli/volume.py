"""`gaitwatch-lab volume`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.common import Overrides
from gaitwatch.config import load_config
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.cli.shared import default_model, show
from gaitwatch_lab.volume.clips import legs_in_clips, thighs_table
from gaitwatch_lab.volume.picture import volume_picture
from gaitwatch_lab.volume.trial import errors_by_heading

app = typer.Typer()


@app.command()
def volume(
    clips: Annotated[list[str] | None, typer.Argument(metavar="[CLIP]...")] = None,
    names: Annotated[
        list[str] | None, typer.Option("--camera", metavar="NAME", help="For each clip.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="The picture is OUT.png.")
    ] = None,
    ring: Annotated[int, typer.Option("--views", min=3, help="In the trial.")] = 3,
    people: Annotated[int, typer.Option(min=1, help="For each heading of the trial.")] = 3,
    video: Annotated[bool, typer.Option("--video", help="The trial uses the real model.")] = False,
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    config: common.ConfigFile = None,
    overrides: Overrides = None,
) -> None:
    """Thigh angles from three clips or more that start together. With none, a synthetic trial."""
    if not (clips or names or out):
        for figures in errors_by_heading(ring, people, default_model() if video else None):
            show(figures)
        return
    if not out:
        raise GaitwatchError("give --out, the name of a new .csv file")
    common.require_new(out, ".csv")
    common.require_new(out.with_suffix(".png"), ".png")
    settings = load_config(config, overrides or [])
    passes = legs_in_clips(clips or [], names or [], settings, fps, silhouettes)
    common.save_new(out, thighs_table(passes).encode(), ".csv")
    common.save_new(out.with_suffix(".png"), volume_picture(passes), ".png")
