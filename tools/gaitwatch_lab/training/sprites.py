"""Synthetic people as maps of materials, which can be painted in many ways."""

from dataclasses import replace
from typing import Any, NamedTuple, get_args

import cv2
import numpy as np

from gaitwatch.synthetic import Walk, Walker
from gaitwatch.synthetic import figure as cartoon
from gaitwatch.synthetic.camera import Mount, Pinhole
from gaitwatch.synthetic.skeleton import as_xyz
from gaitwatch.types import JOINTS, Array
from gaitwatch_lab.modelling import wardrobe
from gaitwatch_lab.modelling.builds import Build
from gaitwatch_lab.modelling.motion import pitched
from gaitwatch_lab.modelling.params import Fashion
from gaitwatch_lab.modelling.posing import posed
from gaitwatch_lab.modelling.sites import Viewpoint
from gaitwatch_lab.modelling.walkers import Generator
from gaitwatch_lab.training import postures
from gaitwatch_lab.training.examples import FIRST_WALKER

SHAPE, HEIGHT, WIDEST = (256, 192), 220, 174
SHIRT, TROUSERS, SHOES, SKIN, HAIR, COAT, LOAD, TRIM = range(1, 9)  # as `wardrobe.Material`
SHADES = 4  # a pixel's label is its material times this, plus how near the part is
POSES = 3  # of each person, each in other clothes
CARTOON_EVERY = 12  # people; the demo's are far from real ones
TOPPLED = 0.04  # the share who are falling, or lie
SHUTTER = 0.012, 0.045  # from the middle of a long exposure to its end, in strides
FASHION = Fashion(coat=0.14, skirt=0.08, skirt_hem=(0.12, 0.48))
_MATERIALS = {name: number for number, name in enumerate(get_args(wardrobe.Material), 1)}
# A cartoon is given these colours, so that the channels that are lit in a part tell its material.
_MARKS = {
    "shirt": (1, 0, 0),
    "trousers": (0, 1, 0),
    "shoes": (0, 0, 1),
    "skin": (1, 1, 0),
    "hair": (1, 1, 1),
}
_TURN = np.linspace(0, 2 * np.pi, 14)
_RIM = np.array([np.cos(_TURN), np.sin(_TURN)]).T
_GRID = np.indices(SHAPE, np.float32)[::-1].transpose(1, 2, 0)


class Sprite(NamedTuple):
    """One pose of one person, with a label for each pixel."""

    labels: Array  # in that pose, and then a moment before and after it
    joints: Array  # columns and rows


def _fill(labels: Array, points: Array, label: int) -> None:
    hull = cv2.convexHull(np.rint(16 * points - 8).astype(np.int32))
    cv2.fillConvexPoly(labels, hull, (label,), cv2.LINE_8, 4)


def _trimmed(labels: Array, joints: Array, random: np.random.Generator) -> None:
    """Adds stripes, prints, soles and cuffs."""
    for _ in range(random.integers(5)):
        ends = random.choice(joints) + random.normal(0, 14, (2, 1, 2))
        patch = np.zeros(SHAPE, np.uint8)
        _fill(patch, np.concatenate(ends + random.uniform(1, 5) * _RIM), 1)
        labels[(patch > 0) & (labels > 0)] = SHADES * random.choice([TRIM, TRIM, LOAD, SKIN]) + 1


def _wrinkled(labels: Array, random: np.random.Generator) -> Array:
    """So that the model follows the outline that it sees, and not one that it has learnt."""
    field: Array = _GRID
    for rows, depth in (8, 2.6), (16, 1.5), (32, 0.7):
        shifts = random.normal(0, depth * random.random(), (rows, rows * 3 // 4, 2))
        smooth = cv2.resize(shifts.astype(np.float32), SHAPE[::-1], interpolation=cv2.INTER_CUBIC)
        field = field + smooth
    return np.array([cv2.remap(each, field, None, cv2.INTER_NEAREST) for each in labels])


def _fitted(points: Array) -> tuple[float, Array]:
    """The zoom and the shift that put these points in the middle of a sprite."""
    zoom = min(HEIGHT / np.ptp(points[:, 1]), WIDEST / np.ptp(points[:, 0]))
    return zoom, np.array(SHAPE[::-1]) / 2 - zoom * (points.min(0) + points.max(0)) / 2


def _with_joints(figure: wardrobe.Figure, build: Build) -> wardrobe.Figure:
    """With a last point for each of JOINTS."""
    head, sole = build.rings["head"], build.rings["foot"][-1]
    places = {
        "shoulder": (wardrobe.UPPER_ARM, np.zeros(3)),
        "elbow": (wardrobe.FOREARM, np.zeros(3)),
        "wrist": (wardrobe.FOREARM, build.rings["forearm"][wardrobe.SLEEVE_RINGS - 1].mean(0)),
        "hip": (wardrobe.THIGH, np.zeros(3)),
        "knee": (wardrobe.SHIN, np.zeros(3)),
        "ankle": (wardrobe.FOOT, np.zeros(3)),
        "heel": (wardrobe.FOOT, sole[len(sole) // 2]),
        "toe": (wardrobe.FOOT, sole[0]),
    }
    bones, points = [wardrobe.HEAD], [head[wardrobe.CRANIUM_RINGS, 0]]
    for name in JOINTS[1:]:
        side, part = name.split("_")
        bone, point = places[part]
        bones.append(bone if side == "left" else bone + wardrobe.RIGHT)
        points.append(point if side == "left" else point * wardrobe.MIRROR)
    return replace(
        figure, points=np.vstack([figure.points, points]), bones=np.append(figure.bones, bones)
    )


def _toppled(points: Array, random: np.random.Generator) -> Array:
    """Forwards or backwards, to any angle, and often to the floor."""
    angle = random.choice([-1, 1]) * min(random.uniform(0.4, 2.4), np.pi / 2)
    return pitched(points, angle)


def _realistic(generator: Generator, number: int, random: np.random.Generator) -> Sprite:
    person = generator.person(FIRST_WALKER + number)
    figure = _with_joints(generator.outfit(person, int(random.integers(2**40))), person.build)
    manners = generator.realism, generator.manners
    gait = person.gait.in_one_pass(generator.motion, figure, random, *manners)
    choices = list(postures.SHARES)
    choices[random.choice(len(choices), p=list(postures.SHARES.values()))](gait.stride, random)
    phases = random.uniform() + random.uniform(*SHUTTER) * np.array([0, -1, 1])
    points = posed(person.build, figure, gait, phases)
    if random.random() < TOPPLED:
        points = _toppled(points, random)
    points -= points[0, :, 0].mean(), points[0, :, 1].min(), 0
    viewpoint = Viewpoint.random(random, generator.siting)
    side = random.choice([-1, 1])
    pixels = viewpoint.project(points, side)
    zoom, shift = _fitted(pixels[0])
    pixels = pixels * zoom + shift

    towards = np.array([np.cos(viewpoint.azimuth), 0, side * np.sin(viewpoint.azimuth)])
    nearness = np.array([points[0, piece].mean(0) @ towards for piece in figure.pieces])
    shades = np.clip(np.rint(1.5 + 14 * nearness), 0, SHADES - 1)
    materials = np.array([_MATERIALS[each] for each in figure.materials])
    nearness[materials == COAT] += 0.1  # it hides the legs in it
    if random.random() < 0.6:
        materials[materials == COAT] = SHIRT
    labels = np.zeros((len(phases), *SHAPE), np.uint8)
    for piece in nearness.argsort():
        for picture, seen in zip(labels, pixels, strict=True):
            _fill(
                picture, seen[figure.pieces[piece]], int(SHADES * materials[piece] + shades[piece])
            )
    return Sprite(labels, pixels[0, -len(JOINTS) :])


def _cartoon(number: int, random: np.random.Generator) -> Sprite:
    colours: dict[str, Any] = {name: tuple(200 * np.array(mark)) for name, mark in _MARKS.items()}
    walker = replace(Walker.random(FIRST_WALKER + number), **colours)
    angle = random.normal(0, 0.8)
    path = [(way * np.cos(angle), 7 + way * np.sin(angle)) for way in (-1.5, 1.5)]
    walk = Walk(walker, path, gait="run" if random.random() < 0.15 else "walk", seed=number)
    tilt = random.uniform(0, 18 if random.random() < 0.7 else 45)
    camera = Pinhole(640, 360, Mount(1 + 7 * np.tan(np.radians(tilt)), tilt))
    figure = cartoon.Figure(walk, camera)
    time_s = random.uniform(0, walk.end_s)
    pose, skeleton = figure.pose(time_s), figure.skeleton(time_s)
    zoom, shift = _fitted(pose.outlines.reshape(-1, 2))
    at = dict(zip(skeleton, camera.project(as_xyz(skeleton)) * zoom + shift, strict=True))
    marks = list(_MARKS.values())
    labels = np.zeros(SHAPE, np.uint8)
    for outline, colour in zip(pose.outlines * zoom + shift, pose.colours, strict=True):
        shade = np.clip((colour.max() - 150) // 20, 0, SHADES - 1)
        _fill(labels, outline, int(SHADES * (1 + marks.index(tuple(colour > 0))) + shade))
    return Sprite(np.array([labels] * 3), np.array([at.get(name, at["head"]) for name in JOINTS]))


def of_person(generator: Generator, number: int) -> list[Sprite]:
    """A few poses of that person. The generator's fashion should be FASHION."""
    random = np.random.default_rng(number)
    sprites = []
    for _ in range(POSES):
        if number % CARTOON_EVERY:
            labels, joints = _realistic(generator, number, random)
        else:
            labels, joints = _cartoon(number, random)
        _trimmed(labels, joints, random)
        sprites.append(Sprite(_wrinkled(labels, random), joints))
    return sprites
