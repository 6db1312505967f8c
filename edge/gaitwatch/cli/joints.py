"""`gaitwatch joints`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.diagnostics.joints import joints_table
from gaitwatch.gait.measures import SHORTEST_M, TALLEST_M
from gaitwatch.types import GaitwatchError


def joints(
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv table, or a .bvh animation.")],
    clips: Annotated[
        list[str] | None, typer.Argument(metavar="[CLIP]...", help=common.CLIP_HELP)
    ] = None,
    cameras: Annotated[
        list[str] | None,
        typer.Option("--camera", metavar="NAME", help="For each of two views of one walk."),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Animate the average cycle.")] = False,
    walk: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Animate the Nth walk, not the longest.")
    ] = None,
    height: Annotated[
        float | None, typer.Option(metavar="METRES", help="The walker's, for one view.")
    ] = None,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Animate an enrolled person's average cycle.")
    ] = None,
    folder: common.MaybeGalleryFolder = None,
    fps: common.Fps = 25,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Save joints, angles and heel strikes as CSV, or a walk as a BVH animation.

    They are in the picture's plane from one clip, or in space from two that start together.
    """
    # The segmenter cannot tell left from right.
    settings = load_config(config, [*(overrides or []), "model.small=never"])
    clips, names = clips or [], cameras or []
    suffix = out.suffix.lower()
    common.require_new(out, suffix if suffix in (".csv", ".bvh") else ".csv or .bvh")
    is_enrolled = person is not None
    if suffix == ".csv" and (loop or walk or height is not None or is_enrolled):
        raise GaitwatchError("--loop, --walk, --height and --person need --out FILE.bvh")
    if is_enrolled and (clips or names):
        raise GaitwatchError("give clips or --person, not both")
    if folder and not is_enrolled:
        raise GaitwatchError("--gallery needs --person")
    is_one_view = not names and (len(clips) == 1 or (loop and clips))
    are_two_views = len(clips) == len(names) == 2 and set(names) <= settings.floors.keys()
    if not (is_enrolled or is_one_view or are_two_views):
        raise GaitwatchError(
            "give one clip; or two, each with a --camera whose floor is marked in the config file"
        )
    if height is not None and are_two_views:
        raise GaitwatchError("two views measure the height, so leave out --height")
    if height is not None and not SHORTEST_M <= height <= TALLEST_M:
        raise GaitwatchError(f"--height is in metres, from {SHORTEST_M} to {TALLEST_M}")

    floors = [settings.floors[name] for name in names]
    if suffix == ".csv":
        common.save_new(out, joints_table(settings, clips, floors, fps).encode(), suffix)
        return
    # A table needs neither of these.
    from gaitwatch.cli.opening import gallery_to_read
    from gaitwatch.diagnostics import animating

    if person is None:
        found = animating.walks_in_clips(settings, clips, floors, fps)
    else:
        found = animating.walks_in_gallery(gallery_to_read(folder, config), person)
    text, summary = animating.animate(found, walk, height, loop=loop or is_enrolled)
    print(summary)
    common.save_new(out, text.encode(), suffix)
