"""Synthetic walkers in a ring of cameras, against their true thigh angles."""

import cmath
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from gaitwatch.capture import ClipReader
from gaitwatch.gait import space
from gaitwatch.geometry.floor import Floor
from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.given_masks import GivenMasks
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.synthetic.camera import Mount
from gaitwatch.synthetic.skeleton import as_xyz, joints
from gaitwatch.types import JOINTS, Array
from gaitwatch_lab.volume.clips import Footage, footage_of, legs_in
from gaitwatch_lab.walkers import FPS, START_S, floor_of

SIZE = 640, 360
MOUNT = Mount(height_m=2.4, tilt=16, focal_length=0.85)
RADIUS_M = 6  # of the ring, whose middle is the floor's origin
MARKS = -1.5 - 1.5j, 1.5 - 1.5j, 1.5 + 1.5j, -1.5 + 1.5j  # X + iY, in metres
HALF_PATH_M = 1.8
HEADINGS = range(0, 360, 30)  # among them, straight at each of three cameras or four, and away


def straight(heading: float) -> list[complex]:
    """A path through the middle, so many degrees from X towards Y."""
    end = cmath.rect(HALF_PATH_M, math.radians(heading))
    return [-end, end]


def staged(
    walker: Walker, path: Sequence[complex], bearing: float, seed: int, **options: Any
) -> tuple[Scene, Floor]:
    """A walk as the camera at that bearing from the middle sees it, and that camera's marks."""

    def before_camera(places: Sequence[complex]) -> list[tuple[float, float]]:
        turned = (1j * (RADIUS_M - each / cmath.rect(1, math.radians(bearing))) for each in places)
        return [(each.real, each.imag) for each in turned]

    walk = Walk(walker, before_camera(path), START_S, seed=seed, **options)
    scene = Scene([walk], SIZE, FPS, seed=seed + round(bearing), mount=MOUNT)
    seen = floor_of(scene, before_camera(MARKS))
    floor = tuple((*each[:2], mark.real, mark.imag) for each, mark in zip(seen, MARKS, strict=True))
    return scene, floor


def true_thighs(walk: Walk, times_s: Array) -> Array:
    """The left and the right thigh's angle at each time."""
    rows = []
    for time_s, heading in zip(times_s, walk.heading(times_s), strict=True):
        found = joints(walk, time_s)
        points = as_xyz({name: found.get(name, found["head"]) for name in JOINTS})
        forwards = np.array([math.cos(heading), 0, math.sin(heading)])
        rows.append(space.angles(points[None], forwards, up=np.array([0, 1, 0]))[0, :2])
    return np.array(rows)


def filmed(scene: Scene, floor: Floor, model: Estimator | None = None) -> Footage:
    """By the model from a compressed video, or without one from the true silhouettes."""
    settings = PipelineSettings()
    if not model:
        return footage_of("silhouettes", scene.silhouettes(), floor, settings, GivenMasks())
    with TemporaryDirectory() as folder, ClipReader() as reader:
        clip = Path(folder, "walk.mp4")
        scene.write(clip)
        return footage_of("video", reader.frames(str(clip)), floor, settings, model)


def errors(views: Sequence[tuple[Scene, Floor]], model: Estimator | None = None) -> Array:
    """Of the left and the right thigh's angle, at each moment that was measured."""
    passes = legs_in([filmed(*view, model) for view in views])
    walk = views[0][0].walks[0]
    return np.vstack([legs.thighs - true_thighs(walk, legs.times_s) for legs in passes])


def errors_by_heading(
    views: int, people: int, model: Estimator | None
) -> Iterator[dict[str, float]]:
    """The errors in degrees for each heading, and then for all. Each walk is another person's."""
    bearings = np.linspace(0, 360, views, endpoint=False)
    walks: list[tuple[Array, float]] = []
    of_headings = {}
    for number, heading in enumerate(HEADINGS):
        for seed in range(number * people, (number + 1) * people):
            walker = Walker.random(seed)
            ring = [staged(walker, straight(heading), bearing, seed) for bearing in bearings]
            walk = ring[0][0].walks[0]
            walks.append((errors(ring, model), (walk.end_s - walk.start_s) * FPS))
        figures = _figures(walks[-people:])
        of_headings[heading] = figures["rms"]
        yield {"heading": heading, **figures}
    worst = max(of_headings, key=of_headings.__getitem__)
    yield {**_figures(walks), "worst_heading": worst, "worst_heading_rms": of_headings[worst]}


def _figures(walks: Sequence[tuple[Array, float]]) -> dict[str, float]:
    """From each walk's errors, and its length in frames."""
    each_walk, frames = zip(*walks, strict=True)
    pooled = np.vstack(each_walk)
    return {
        "walks": len(walks),
        "measured": len(pooled) / sum(frames),
        "rms": rms(pooled),
        "worst_walk_rms": max(map(rms, each_walk)),
    }


def rms(values: Array) -> float:
    """The root mean square."""
    return float(np.sqrt(np.mean(values**2)))
