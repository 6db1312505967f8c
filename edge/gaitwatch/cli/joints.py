"""`gaitwatch joints`."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from gaitwatch.capture import ClipReader
from gaitwatch.cli import common
from gaitwatch.config import Config, load_config
from gaitwatch.gait import space
from gaitwatch.gait.passes import Pass
from gaitwatch.geometry.floor import Floor, ground_of
from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline
from gaitwatch.recognition.index import Index
from gaitwatch.types import JOINTS, Array, GaitwatchError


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
    """Save joints, angles and heel strikes: in pixels from one clip, or in metres from two that start together."""
    settings = load_config(
        config, [*(overrides or []), "model.small=never"]
    )  # it cannot tell left from right
    common.require_new(out, ".csv")
    floors = [
        settings.cameras[name].floor if name in settings.cameras else None for name in cameras or ()
    ]
    if len(clips) > 2 or len(floors) != 2 * (len(clips) - 1) or not all(floors):
        raise GaitwatchError(
            "give one clip; or two, each with a --camera whose floor is marked in the config file"
        )
    model = open_estimator(settings.model)
    views = [_passes(settings, model, clip, fps) for clip in clips]
    if floors:
        axes, found = ("x_m", "y_m", "z_m"), _in_space(views, list(filter(None, floors)))
    else:
        axes, found = ("x", "y", "confidence"), _in_the_picture(views[0])
    sheet, count = csv.writer(text := io.StringIO()), 0
    columns = (f"{joint}_{axis}" for joint in JOINTS for axis in axes)
    sheet.writerow(
        ["pass", "time_s", "heel_strike_s", *(f"{name}_degrees" for name in space.ANGLES), *columns]
    )
    for count, (walk, times, points, angles) in enumerate(found, 1):
        strikes = {
            int(abs(times - strike_s).argmin()): f"{strike_s:.3f}" for strike_s in walk.strikes_s
        }
        for n, numbers in enumerate(np.column_stack([angles, points.reshape(len(points), -1)])):
            sheet.writerow(
                [count, f"{times[n]:.3f}", strikes.get(n, ""), *(f"{each:.3f}" for each in numbers)]
            )
    if not count:
        raise GaitwatchError(
            "no one was seen whole" + ", alone and in both views at once" * bool(floors)
        )
    common.save_new(out, text.getvalue().encode(), ".csv")


def _passes(settings: Config, model: Estimator, clip: str, fps: float) -> list[Pass]:
    with ClipReader(fps) as reader:
        controls = Controls(Index(settings.method), settings.model.max_rate)
        _, ended = Pipeline(settings, model).watch(reader.frames(clip), controls)
    return [each.walk for each in ended if len(each.walk.joints) > 1]


def _in_the_picture(passes: list[Pass]) -> Iterator[tuple[Pass, Array, Array, Array]]:
    for walk in passes:
        times, points = (np.array(each) for each in zip(*walk.joints, strict=True))
        across = points[..., 0].mean(1)
        ways = np.sign(
            np.interp(times + 0.3, times, across) - np.interp(times - 0.3, times, across)
        )
        yield (
            walk,
            times,
            points,
            space.angles(points[..., :2], np.array([1, 0]), np.array([0, -1])) * ways[:, None],
        )


def _in_space(
    views: list[list[Pass]], floors: list[Floor]
) -> Iterator[tuple[Pass, Array, Array, Array]]:
    for pair in (
        (one, other)
        for one in views[0]
        for other in views[1]
        if not (one.had_company or other.had_company)
    ):
        seen = (
            space.Seen(w.joints, ground_of(floor, w.frame_size))
            for w, floor in zip(pair, floors, strict=True)
        )
        times, points = space.triangulated(*seen)
        if len(times) >= space.MIN_LOOKS:
            yield pair[0], times, points, space.angles_in_space(points)
