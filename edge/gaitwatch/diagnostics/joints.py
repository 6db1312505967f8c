"""A table of joints, their angles and heel strikes, from one clip or from two views of a walk."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from gaitwatch.capture import ClipReader
from gaitwatch.gait import space
from gaitwatch.gait.passes import Pass
from gaitwatch.geometry.floor import Floor, ground_of
from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.types import JOINTS, Array, GaitwatchError

HEADING_SPAN_S = 0.3  # either side of a moment, to tell which way the walker goes


class _Motion(NamedTuple):
    """The joints and angles of one pass, at each of the times."""

    walk: Pass
    times: Array
    points: Array
    angles: Array


def joints_table(
    settings: PipelineSettings, clips: Sequence[str], floors: Sequence[Floor], fps: float
) -> str:
    """As CSV: in pixels from one clip, or in metres from two whose floors are given."""
    model = open_estimator(settings.model)
    controls = Controls(Index(settings.method), settings.model.max_rate)
    views = [passes_in(settings, model, clip, fps, controls) for clip in clips]
    if floors:
        axes = "x_m", "y_m", "z_m"
        motions = list(_in_space(views, floors))
    else:
        axes = "x", "y", "confidence"
        motions = [_in_the_picture(walk) for walk in views[0]]
    if not motions:
        how = "whole, alone and in both views at once" if floors else "whole"
        raise GaitwatchError(f"no one was seen {how}")
    text = io.StringIO()
    sheet = csv.writer(text)
    angles = [f"{name}_degrees" for name in space.ANGLES]
    places = [f"{joint}_{axis}" for joint in JOINTS for axis in axes]
    sheet.writerow(["pass", "time_s", "heel_strike_s", *angles, *places])
    for number, motion in enumerate(motions, 1):
        sheet.writerows([number, *row] for row in _rows(motion))
    return text.getvalue()


def _rows(motion: _Motion) -> Iterator[list[str]]:
    walk, times, points, angles = motion
    strikes = {int(abs(times - time_s).argmin()): f"{time_s:.3f}" for time_s in walk.strikes_s}
    for n, numbers in enumerate(np.column_stack([angles, points.reshape(len(points), -1)])):
        yield [f"{times[n]:.3f}", strikes.get(n, ""), *(f"{each:.3f}" for each in numbers)]


def passes_in(
    settings: PipelineSettings, model: Estimator, clip: str, fps: float, controls: Controls
) -> list[Pass]:
    """Those of a clip that have joints."""
    with ClipReader(fps) as reader:
        ended = Pipeline(settings, model).watch(reader.frames(clip), controls).ended
    return [each.walk for each in ended if len(each.walk.joints) > 1]


def _in_the_picture(walk: Pass) -> _Motion:
    times, points = map(np.array, zip(*walk.joints, strict=True))
    across = points[..., 0].mean(1)
    later = np.interp(times + HEADING_SPAN_S, times, across)
    earlier = np.interp(times - HEADING_SPAN_S, times, across)
    angles = space.angles(points[..., :2], forwards=np.array([1, 0]), up=np.array([0, -1]))
    return _Motion(walk, times, points, angles * np.sign(later - earlier)[:, None])


def _in_space(views: list[list[Pass]], floors: Sequence[Floor]) -> Iterator[_Motion]:
    for pair in product(*views):
        if any(walk.had_company for walk in pair):
            continue
        one, other = (
            space.Seen(walk.joints, ground_of(floor, walk.frame_size))
            for walk, floor in zip(pair, floors, strict=True)
        )
        times, points = space.triangulated(one, other)
        if len(times) >= space.MIN_POSES:
            yield _Motion(pair[0], times, points, space.angles_in_space(points))
