"""Synthetic walkers of every gait type, and what the pipeline makes of them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from gaitwatch.gallery.store import Gallery, NewPass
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
CORNERS = (-1.5, 5), (1.5, 5), (1.5, 8), (-1.5, 8)


def walk_of_type(kind: GaitType, person: int) -> Walk:
    cadence, stride, changes = TYPES[kind]
    usual = Walker.random(person)
    walker = replace(
        usual, cadence=usual.cadence * cadence, stride=usual.stride * stride, **changes
    )
    if kind in ("jog", "run", "sprint"):
        return Walk(walker, [(-5, 8), (5, 8)][:: (-1) ** person], 0.3, "run", person)
    reach = 1.3 if stride < 0.8 else 3.4
    return Walk(walker, [(-reach, 6), (reach, 6)][:: (-1) ** person], 0.3, seed=person)


def floor_of(scene: Scene, corners: Iterable[tuple[float, float]] = CORNERS) -> Floor:
    """As a user would mark it."""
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
    """Without an estimator, the frames are masks. Without an index, the passes keep their bodies."""
    settings = PipelineSettings()
    pipeline = Pipeline(
        settings, estimator or GivenMasks(), camera=camera, places=Places(scene="lab", **places)
    )
    controls = Controls(index or Index(STRIPS), settings.model.max_rate, keep_bodies=index is None)
    _, ended = pipeline.watch(frames, controls)
    return sorted(ended, key=lambda each: (-each.walk.cycles, each.walk.start_s - each.walk.end_s))


def enrol(gallery: Gallery, person: object, passes: Iterable[list[EndedPass]]) -> None:
    """The longest pass of each clip, if it can be used."""
    walks = [ended[0].walk for ended in passes if ended and not ended[0].walk.fault]
    gallery.add(str(person), [NewPass(walk.bodies, "lab", walk.frame_size) for walk in walks])


def enrol_walkers(
    gallery: Gallery, people: Iterable[int], stage: Callable[[Walk], Scene], model: Estimator | None
) -> None:
    """From a side-on pass each way."""
    for person in people:
        scenes = (
            stage(crossing(Walker.random(person), take == 1, seed=3 * person + take))
            for take in (0, 1)
        )
        enrol(
            gallery,
            person,
            [watched(each.frames() if model else each.silhouettes(), model) for each in scenes],
        )


def gallery_of(
    people: Iterable[int], stage: Callable[[Walk], Scene], model: Estimator | None
) -> Index:
    with TemporaryDirectory() as folder:
        enrol_walkers(gallery := Gallery(Path(folder)), people, stage, model)
        return Index.load([gallery], STRIPS)
