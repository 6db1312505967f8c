"""Synthetic walkers with the flesh of Anny's bodies."""

import math

import numpy as np

from gaitwatch.synthetic import Walk
from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.synthetic.figure import Figure, Pose
from gaitwatch.synthetic.skeleton import as_xyz
from gaitwatch.types import Array
from gaitwatch_lab.bodies import MIN_WEIGHT, VISIBLE, random_phenotype, rest_pose, skin_weights

# Each segment: prefixes of its bones' names; its two ends on Anny, and on the walker; its slices.
LIMBS = [
    (("upperleg",), ("upperleg01", "lowerleg01"), ("hip", "knee"), 5),
    (("lowerleg",), ("lowerleg01", "foot"), ("knee", "ankle"), 6),
    (("foot", "toe"), ("foot", "toe2-1"), ("ankle", "ball"), 2),
    (("upperarm",), ("upperarm01", "lowerarm01"), ("shoulder", "elbow"), 3),
    (("lowerarm", "wrist", "finger", "metacarpal"), ("lowerarm01", "wrist"), ("elbow", "wrist"), 4),
]
TRUNK = [
    (
        ("root", "pelvis", "spine", "clavicle", "shoulder"),
        ("root", "neck01"),
        ("pelvis", "neck"),
        10,
    ),
    (("neck", "head", "eye"), ("neck01", "head"), ("neck", "head"), 7),
]
SEGMENTS = [
    (bones, suffix, [end + suffix for end in rest], [side + end for end in posed], slices)
    for rows, suffix, side in ((LIMBS, ".L", "left_"), (LIMBS, ".R", "right_"), (TRUNK, "", ""))
    for bones, rest, posed, slices in rows
]
ADULT = 0.55, 0.95  # on Anny's scale of age
AROUND = np.array(
    [(math.cos(angle), math.sin(angle)) for angle in np.linspace(0, math.tau, 20, endpoint=False)]
)
OUTWARDS = np.random.default_rng(0).normal(size=(64, 3))


def _frames(ends: Array, left: Array) -> Array:
    """For each segment, as columns: along it, to its left, and the third axis."""
    along = ends[:, 1] - ends[:, 0]
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    side = left - along * (along @ left)[:, None]
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    return np.stack([along, side, np.cross(along, side)], -1)


class Flesh:
    """One person's surface, as the outermost points of slices that are each nearly convex."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        phenotype = random_phenotype(random)
        phenotype |= {"age": random.uniform(*ADULT), "gender": random.uniform()}
        points, heads = rest_pose(phenotype, random, (*VISIBLE, "foot-scale"))
        weights = np.column_stack([skin_weights(bones, side) for bones, side, *_ in SEGMENTS])
        ends = np.array([[heads[end] for end in segment[2]] for segment in SEGMENTS])
        frames = _frames(ends, np.array([0, 0, 1.0]))
        local = np.einsum("svi,sij->svj", points - ends[:, :1], frames)
        chosen = []
        for number, (*_, slices) in enumerate(SEGMENTS):
            own = np.flatnonzero(weights[:, number] > MIN_WEIGHT)
            along = local[number, own, 0]
            places = (along - along.min()) / np.ptp(along) * slices
            for start in range(slices):
                inside = own[(places > start - 0.3) & (places < start + 1.3)]
                centred = local[number, inside] - local[number, inside].mean(0)
                chosen.append(inside[(centred / centred.std(0) @ OUTWARDS.T).argmax(0)])
        self.local = local[:, np.ravel(chosen)]
        self.weights = weights[np.ravel(chosen)]
        self.lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)


class FleshedFigure(Figure):
    """For silhouettes only: it has one colour."""

    def __init__(self, flesh: Flesh, walk: Walk, camera: Pinhole) -> None:
        super().__init__(walk, camera)
        self._flesh = flesh

    def pose(self, time_s: float, with_shadow: bool = False) -> Pose:
        skeleton = self.skeleton(time_s)
        flesh = self._flesh
        height = self.walk.walker.height_m
        xyz = dict(zip(skeleton, as_xyz(skeleton), strict=True))
        ends = np.array([[xyz[end] for end in segment[3]] for segment in SEGMENTS])
        heading = float(self.walk.heading(np.array(time_s)))
        frames = _frames(ends, np.array([-math.sin(heading), 0, math.cos(heading)])) * height
        stretch = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / (flesh.lengths * height)
        frames[:-1, :, 0] *= stretch[:-1, None]  # the head keeps its own size
        moved = flesh.local @ frames.swapaxes(1, 2) + ends[:, :1]
        skinned = np.einsum("svi,vs->vi", moved, flesh.weights)
        slices = self._camera.project(skinned).reshape(-1, len(OUTWARDS), 2)
        outlines = np.take_along_axis(slices, (slices @ AROUND.T).argmax(1)[..., None], 1)
        return Pose(xyz["pelvis"][2], outlines, np.full((len(outlines), 3), 128))
