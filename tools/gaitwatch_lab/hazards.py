"""False alarms and missed falls, in drawn scenes through the real models."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from gaitwatch.inference.estimator import Estimator
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.signatures import STRIPS
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.synthetic.camera import Mount, Pinhole
from gaitwatch.synthetic.falling import toppling
from gaitwatch.types import Frame
from gaitwatch_lab.spoiling import WEATHER

SIZE, FPS = (384, 216), 12.5
WALKERS_A_SCENE = 4  # under an overhead camera
EDGE_M = 2.8  # from the middle of a level camera's picture, at 6 m


def overhead(seed: int) -> Iterator[Frame]:
    """A few people walk down the picture, under a wide lens 45° to 90° from above. Some stop."""
    random = np.random.default_rng(seed)
    height_m, tilt, focal_length = random.uniform((3, 45, 0.45), (4.5, 90, 0.7)).tolist()
    mount = Mount(height_m, tilt, focal_length, z_m=3.5)
    last_m = 3.2 - (mount.tilt - 45) / 27  # just out of the picture
    walks = []
    for number in range(WALKERS_A_SCENE):
        far, middle, near = random.normal(0, 0.6) + random.normal(0, 0.25, 3)
        path = [(far, last_m + 6), (middle, last_m + random.uniform(1.3, 3)), (near, last_m)]
        pauses = {1: 2.5} if random.random() < 0.3 else {}
        walker = Walker.random(WALKERS_A_SCENE * seed + number)
        walks.append(Walk(walker, path, 0.5 + number * random.uniform(2, 3), pauses=pauses))
    return Scene(walks, SIZE, FPS, seed, mount=mount).frames()


def at_the_edge(seed: int) -> Iterator[Frame]:
    """Someone falls so that a third to two thirds of them is out of the picture."""
    random = np.random.default_rng(seed)
    walker = Walker.random(seed)
    feet_m = EDGE_M - random.uniform(1 / 3, 2 / 3) * walker.height_m
    walk = Walk(walker, [(-0.5, 6), (9, 6)], 0.5)
    start_s = walk.start_s + (feet_m + 0.5) / walk.speed_m_s
    figure = toppling(start_s, random.uniform(0.6, 1))
    for frame in Scene([walk], SIZE, FPS, seed, duration_s=start_s + 3.5, figure=figure).frames():
        yield Frame(cv2.flip(frame.image, 1), frame.time_s) if seed % 2 else frame


def against_a_rack(seed: int) -> Iterator[Frame]:
    """Someone falls against a thing as tall as they are, which then rocks."""
    walk = Walk(Walker.random(seed), [(-2.5, 6), (9, 6)], 0.5)
    start_s = walk.start_s + 2 / walk.speed_m_s
    scene = Scene([walk], SIZE, FPS, seed, duration_s=start_s + 4, figure=toppling(start_s))
    for frame in scene.frames():
        since_s = max(0, frame.time_s - start_s - 0.6)
        _draw_rack(frame, scene.camera, 0.25 * math.sin(7 * since_s) * math.exp(-since_s / 5))
        yield frame


def _draw_rack(frame: Frame, camera: Pinhole, lean_m: float) -> None:
    corners = [(0.9, 0, 6), (1.15, 0, 6), (1.15 + lean_m, 1.8, 6), (0.9 + lean_m, 1.8, 6)]
    cv2.fillPoly(frame.image, [camera.project(np.array(corners)).astype(np.int32)], (50, 70, 110))


def events_in(frames: Iterable[Frame], model: Estimator) -> Counter[str]:
    """How many there are of each type."""
    settings = PipelineSettings()
    controls = Controls(Index(STRIPS), settings.model.max_rate)
    return Counter(each.type for each in Pipeline(settings, model).watch(frames, controls).events)


def falls(model: Estimator, passes: int, fallers: int) -> dict[str, float]:
    """False ones in passes under an overhead camera, and those found of each hard kind."""
    seen = sum((events_in(overhead(n), model) for n in range(passes // WALKERS_A_SCENE)), Counter())
    found = {
        scene.__name__: sum(events_in(scene(n), model)["fall"] == 1 for n in range(fallers))
        for scene in (at_the_edge, against_a_rack)
    }
    return {
        "overhead": passes,
        "tracked": seen["pass"],
        "false": seen["fall"],
        "of": fallers,
        **found,
    }


def empty_scenes(model: Estimator, minutes: float) -> dict[str, float]:
    """The passes reported in each kind of weather, which share the time."""
    duration_s = 60 * minutes / len(WEATHER)
    found: dict[str, float] = {}
    for seed, (name, weather) in enumerate(WEATHER.items()):
        frames = Scene([], SIZE, FPS, seed, duration_s=duration_s).frames()
        found[name] = events_in(weather(frames), model)["pass"]
    return found
