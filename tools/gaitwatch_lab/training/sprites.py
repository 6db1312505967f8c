"""Synthetic walkers in loose, varied clothes, as maps of parts that can be painted many ways."""

from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from gaitwatch.synthetic import Walk, Walker
from gaitwatch.synthetic.camera import Mount, Pinhole
from gaitwatch.synthetic.figure import Figure
from gaitwatch.synthetic.skeleton import as_xyz
from gaitwatch.types import JOINTS, Array
from gaitwatch_lab.training.examples import FIRST_WALKER
from gaitwatch_lab.training.poses import Posed

SHAPE, HEIGHT, POSES = (256, 192), 220, 4
SHIRT, TROUSERS, SHOES, SKIN, HAIR, COAT, LOAD, TRIM = range(1, 9)
SHADES = 4  # a pixel's label is its material times this, plus how near the part is
# The figure is given these colours, so that the channels that are lit in a part tell its material.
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
    """One pose of one walker, with a label for each pixel."""

    labels: Array
    joints: Array  # columns and rows


def _fill(labels: Array, points: Array, label: int) -> None:
    hull = cv2.convexHull(np.rint(16 * points - 8).astype(np.int32))
    cv2.fillConvexPoly(labels, hull, (label,), cv2.LINE_8, 4)


def _wrap(labels: Array, label: int, *balls: tuple[Array, float]) -> None:
    """Cloth stretched over balls, whose radii are shares of height."""
    rims = [centre + HEIGHT * radius * _RIM for centre, radius in balls]
    _fill(labels, np.concatenate(rims), label)


def _trousers(labels: Array, at: dict[str, Array], random: np.random.Generator) -> None:
    thigh, knee, cuff = random.uniform((0.043, 0.029, 0.02), (0.064, 0.047, 0.044))
    shoe = random.uniform(0.018, 0.027)
    length = random.uniform(0.8, 1.1) if random.random() < 0.85 else random.uniform(-0.1, 0.5)
    for shade, side in enumerate(("left", "right")):
        hip, bend, ankle = (at[f"{side}_{part}"] for part in ("hip", "knee", "ankle"))
        label = SHADES * TROUSERS + 1 + shade
        hem = bend + length * (ankle - bend)
        across = (ankle - bend)[::-1] * (1, -1) / np.linalg.norm(ankle - bend) * HEIGHT * cuff
        foot = (at[f"{side}_heel"], shoe), (ankle, shoe), (at[f"{side}_toe"], 0.7 * shoe)
        _wrap(labels, SHADES * SHOES + 1, *foot)
        _wrap(labels, label, (hip + 0.1 * (bend - hip), thigh), (bend, knee))
        shin = np.concatenate([bend + HEIGHT * knee * _RIM, [hem + across, hem - across]])
        _fill(labels, shin, label)


def _coat(labels: Array, at: dict[str, Array], random: np.random.Generator) -> None:
    length = random.uniform(0, 0.4) if random.random() < 0.7 else random.uniform(0.4, 1.3)
    girth = random.uniform(0.058, 0.105)
    is_skirt = length > 0.4 and random.random() < 0.3
    label = SHADES * COAT + 1
    hips = np.array([at["left_hip"], at["right_hip"]])
    knees = np.array([at["left_knee"], at["right_knee"]])
    flare = HEIGHT * random.uniform(0.7 * girth, 1.25 * girth, (2, 1, 1))
    outwards = np.array([[[1, 0]], [[-1, 0]]])
    hems = hips + length * (knees - hips) + flare * outwards + random.normal(0, 2, (2, 2, 2))
    top = at["belly"] if is_skirt else at["chest"]
    _fill(labels, np.concatenate([top + HEIGHT * girth * _RIM, *hems]), label)
    if is_skirt:
        return
    collar = at["neck"] + random.normal(0, 3, 2), random.uniform(0.5, 0.8) * girth
    _wrap(labels, label, (at["chest"], girth), collar)
    for shade, side in enumerate(("left", "right")):
        shoulder, elbow, wrist = (at[f"{side}_{part}"] for part in ("shoulder", "elbow", "wrist"))
        _wrap(labels, label + shade, (shoulder, girth / 2), (elbow, girth / 2.2))
        _wrap(labels, label + shade, (elbow, girth / 2.2), (wrist, girth / 3.2))


def _extras(labels: Array, at: dict[str, Array], random: np.random.Generator) -> None:
    def near(joint: str, across: float, down: float) -> Array:
        return np.asarray(at[joint] + HEIGHT * random.uniform(-1, 1, 2) * (across, down))

    if random.random() < 0.2:  # a backpack, or a bag on the hip or in the hand
        middle = near(random.choice(["chest", "chest", "pelvis", "left_hand"]), 0.15, 0.04)
        bag = [(middle + random.normal(0, (4, 12)), random.uniform(0.03, 0.07)) for _ in range(3)]
        _wrap(labels, SHADES * LOAD + 1, *bag)
    if random.random() < 0.2:  # a hat, a hood or a knot of hair
        hat = [(near("head", 0.04, 0.03), random.uniform(0.03, 0.058)) for _ in range(2)]
        _wrap(labels, SHADES * HAIR + 2, *hat)
    for _ in range(random.integers(5)):  # stripes, prints, soles and cuffs
        middle = near(random.choice(list(at)), 0.03, 0.03)
        ends = [(middle + random.normal(0, 14, 2), random.uniform(0.004, 0.022)) for _ in range(2)]
        patch = np.zeros_like(labels)
        _wrap(patch, 1, *ends)
        labels[(patch > 0) & (labels > 0)] = SHADES * random.choice([TRIM, TRIM, LOAD, SKIN]) + 1


def _wrinkled(labels: Array, random: np.random.Generator) -> Array:
    """So that the model follows the outline that it sees, and not one that it has learnt."""
    field: Array = _GRID
    for rows, depth in (8, 3.2), (16, 1.6), (32, 0.7):
        shifts = random.normal(0, depth * random.random(), (rows, rows * 3 // 4, 2))
        smooth = cv2.resize(shifts.astype(np.float32), SHAPE[::-1], interpolation=cv2.INTER_CUBIC)
        field = field + smooth
    return cv2.remap(labels, field, None, cv2.INTER_NEAREST)


def _walk(number: int, random: np.random.Generator) -> Walk:
    usual = Walker.random(FIRST_WALKER + number)
    changes: dict[str, Any] = {}
    for name, mark in _MARKS.items():
        changes[name] = tuple(200 * lit for lit in mark)
    for name in ("chest", "belly", "arm", "shoe"):
        changes[name] = getattr(usual, name) * random.uniform(0.85, 1.3)
    walker = replace(
        usual,
        **changes,
        stride=usual.stride * random.uniform(0.7, 1.15),
        arm_swing=usual.arm_swing * random.uniform(0.1, 1.5),
        elbow_bend=usual.elbow_bend + random.exponential(12),
        lean=usual.lean + random.normal(0, 2),
        head=usual.head * random.uniform(0.92, 1.1),
    )
    is_side_on = random.random() < 0.55
    angle = random.normal(0, 0.35) if is_side_on else random.uniform(-np.pi / 2, np.pi / 2)
    path = [(way * np.cos(angle), 7 + way * np.sin(angle)) for way in (-1.5, 1.5)]
    return Walk(walker, path, gait="run" if random.random() < 0.15 else "walk", seed=number)


def of_walker(number: int) -> list[Sprite]:
    """A few poses of that walker, each in other clothes."""
    random = np.random.default_rng(number)
    walk = _walk(number, random)
    tilt = random.uniform(0, 18 if random.random() < 0.7 else 38)
    camera = Pinhole(640, 360, Mount(1 + 7 * np.tan(np.radians(tilt)), tilt))
    luck = random.random()
    figure = Figure(walk, camera)
    if luck < 0.11:
        figure = Posed(walk, camera, random, is_seated=luck < 0.04)
    marks = list(_MARKS.values())
    sprites = []
    for time_s in random.uniform(0, walk.end_s, POSES):
        pose, skeleton = figure.pose(time_s), figure.skeleton(time_s)
        corners = pose.outlines.reshape(-1, 2)
        zoom = min(HEIGHT / np.ptp(corners[:, 1]), 0.9 * SHAPE[1] / np.ptp(corners[:, 0]))
        shift = np.array(SHAPE[::-1]) / 2 - zoom * (corners.min(0) + corners.max(0)) / 2
        at = dict(zip(skeleton, camera.project(as_xyz(skeleton)) * zoom + shift, strict=True))
        labels = np.zeros(SHAPE, np.uint8)
        for outline, colour in zip(pose.outlines * zoom + shift, pose.colours, strict=True):
            shade = np.clip((colour.max() - 150) // 20, 0, SHADES - 1)
            _fill(labels, outline, int(SHADES * (1 + marks.index(tuple(colour > 0))) + shade))
        for dress, chance in ((_trousers, 0.85), (_coat, 0.5), (_extras, 1)):
            if random.random() < chance:
                dress(labels, at, random)
        joints = np.array([at.get(name, at["head"]) for name in JOINTS])
        sprites.append(Sprite(_wrinkled(labels, random), joints))
    return sprites
