"""People who push, carry or ride, so that the small model's joints can tell them from walkers."""

import cmath
import math

import numpy as np

from gaitwatch.synthetic import Walk
from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.synthetic.figure import Figure
from gaitwatch.synthetic.skeleton import Point

# Each limb's root, its bones' length in heights, and the points on each bone as shares of the way along it.
ARM = "shoulder", 0.153, {"sleeve": 0.6, "elbow": 1}, {"wrist": 0.92, "hand": 1.3}
LEG = "hip", 0.24, {"thigh": 0.4, "knee": 1}, {"calf": 0.3, "ankle": 1}
Limb = tuple[str, float, dict[str, float], dict[str, float]]


class Posed(Figure):
    def __init__(
        self, walk: Walk, camera: Pinhole, random: np.random.Generator, *, is_seated: bool
    ) -> None:
        super().__init__(walk, camera)
        self._angles: list[
            tuple[Limb, str, list[float]]
        ] = []  # of both bones, forwards from hanging down
        arms = random.uniform((-10, 55), (65, 125))
        for side in ("left", "right"):
            self._angles.append((ARM, side, (arms + random.normal(0, 6, 2)).tolist()))
            if is_seated:
                self._angles.append((LEG, side, random.uniform((25, -40), (95, 15)).tolist()))

    def skeleton(self, time_s: float) -> dict[str, Point]:
        found = super().skeleton(time_s)
        forward, height = (
            cmath.rect(1, float(self.walk.heading(np.array(time_s)))),
            self.walk.walker.height_m,
        )
        for (root, length, *bones), side, angles in self._angles:
            (floor, up), ankle = found[f"{side}_{root}"], found[f"{side}_ankle"]
            for points, degrees in zip(bones, angles, strict=True):
                bone = cmath.rect(length * height, math.radians(degrees - 90))
                found |= {
                    f"{side}_{name}": (floor + at * bone.real * forward, up + at * bone.imag)
                    for name, at in points.items()
                }
                floor, up = floor + bone.real * forward, up + bone.imag
            for name in (f"{side}_{part}" for part in ("heel", "ball", "toe") if root == "hip"):
                found[name] = found[name][0] + floor - ankle[0], found[name][1] + up - ankle[1]
        return found
