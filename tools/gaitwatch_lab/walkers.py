"""Synthetic walkers of every gait type, and what the pipeline makes of them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from gaitwatch.enrolment.drawn import Watch
from gaitwatch.geometry.floor import Floor
from gaitwatch.geometry.places import Places
from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.given_masks import GivenMasks
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.signatures import STRIPS
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.types import Frame, GaitType

# Each type as factors on a walker's own cadence and stride, and other changes.
TYPES: dict[GaitType, tuple[float, float, dict[str, Any]]] = {
    "stroll": (0.72, 0.78, {}),
    "walk": (1, 1, {}),
    "hurry": (1.27, 1.13, {}),
    "jog": (0.95, 0.68, {}),
    "run": (1.08, 1.15, {}),
    "sprint": (1.3, 1.5, {}),
    "shuffle": (0.92, 0.46, {"roll": 0.15, "foot_lift": 0.2, "arm_swing": 4}),
    "totter": (0.78, 0.62, {"lurch": 0.04, "unsteadiness": 0.04}),
    "tiptoe": (0.8, 0.58, {"tiptoe": True}),
}
# Places on the floor, in metres across and from the camera.
CORNERS = (-1.5, 5), (1.5, 5), (1.5, 8), (-1.5, 8)
PATH = (-3.4, 6), (3.4, 6)
SHORT_PATH = (-1.3, 6), (1.3, 6)
RUNNING_PATH = (-5, 8), (5, 8)
SHORT_STRIDE = 0.8  # a factor under which the short path holds enough steps
START_S = 0.3
FPS = 15


def walk_of_type(kind: GaitType, person: int) -> Walk:
    """That person crossing the view with that type of gait."""
    cadence, stride, changes = TYPES[kind]
    usual = Walker.random(person)
    walker = replace(
        usual, cadence=usual.cadence * cadence, stride=usual.stride * stride, **changes
    )
    gait: Literal["walk", "run"] = "walk"
    path = SHORT_PATH if stride < SHORT_STRIDE else PATH
    if kind in ("jog", "run", "sprint"):
        gait = "run"
        path = RUNNING_PATH
    return Walk(walker, path[::-1] if person % 2 else path, START_S, gait, person)


def floor_of(scene: Scene, corners: Iterable[tuple[float, float]] = CORNERS) -> Floor:
    """The scene's floor, as a user would mark it."""
    places = np.array(list(corners), float)
    shares = scene.camera.project(np.insert(places, 1, 0, axis=1)) / scene.size
    return tuple(map(tuple, np.hstack([shares, places]).round(3).tolist()))


def watched(
    frames: Iterable[Frame],
    estimator: Estimator | None = None,
    index: Index | None = None,
    camera: str = "lab",
    **places: Any,
) -> list[EndedPass]:
    """The passes in these frames, the longest first.

    Without an estimator, the frames are masks. Without an index, the passes keep their bodies.
    """
    settings = PipelineSettings()
    pipeline = Pipeline(
        settings, estimator or GivenMasks(), camera=camera, places=Places(scene="lab", **places)
    )
    controls = Controls(index or Index(STRIPS), settings.model.max_rate, keep_bodies=index is None)
    _, ended = pipeline.watch(frames, controls)
    return sorted(ended, key=lambda each: (-each.walk.cycles, each.walk.start_s - each.walk.end_s))


def watched_walk(
    walk: Walk, size: tuple[int, int], model: Estimator | None = None, index: Index | None = None
) -> list[EndedPass]:
    """The passes seen in one walk: through the model, or else on its true silhouettes."""
    scene = Scene([walk], size, FPS)
    return watched(scene.frames() if model else scene.silhouettes(), model, index)


def side_on(size: tuple[int, int], model: Estimator | None = None) -> Watch:
    """What to enrol walkers from: the longest pass in a crossing each way."""

    def watch(person: int, take: int) -> list[EndedPass]:
        walk = crossing(Walker.random(person), take == 1, seed=3 * person + take)
        return watched_walk(walk, size, model)[:1]

    return watch


def on_another_day(
    walker: Walker, spreads: dict[str, float], random: np.random.Generator
) -> Walker:
    """The walker with these traits changed a little. `spreads` are deviations of the logarithm."""
    changes = {
        name: getattr(walker, name) * math.exp(random.normal(0, spread))
        for name, spread in spreads.items()
    }
    return replace(walker, **changes)
