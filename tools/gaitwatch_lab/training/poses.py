"""People who push, carry or ride, so that the segmenter's joints can tell them from walkers."""

import cmath
import math

import numpy as np

from gaitwatch.synthetic import Walk
from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.synthetic.figure import Figure
from gaitwatch.synthetic.skeleton import Point

# Each limb's root, its bones' length in heights, and the points along each bone as shares of it.
ARM = "shoulder", 0.153, {"sleeve": 0.6, "elbow": 1}, {"wrist": 0.92, "hand": 1.3}
LEG = "hip", 0.24, {"thigh": 0.4, "knee": 1}, {"calf": 0.3, "ankle": 1}
Limb = tuple[str, float, dict[str, float], dict[str, float]]


class Posed(Figure):
    """A figure whose arms, and perhaps legs, are held still at random angles."""

    def __init__(
        self, walk: Walk, camera: Pinhole, random: np.random.Generator, *, is_seated: bool
    ) -> None:
        super().__init__(walk, camera)
        # Of both bones, in degrees forwards from hanging down.
        self._angles: list[tuple[Limb, str, list[float]]] = []
        arms = random.uniform((-10, 55), (65, 125))
        for side in ("left", "right"):
            self._angles.append((ARM, side, (arms + random.normal(0, 6, 2)).tolist()))
            if is_seated:
                self._angles.append((LEG, side, random.uniform((25, -40), (95, 15)).tolist()))

    def skeleton(self, time_s: float) -> dict[str, Point]:
        found = super().skeleton(time_s)
        forward = cmath.rect(1, float(self.walk.heading(np.array(time_s))))
        height = self.walk.walker.height_m
        for (root, length, *bones), side, angles in self._angles:
            floor, up = found[f"{side}_{root}"]
            ankle = found[f"{side}_ankle"]
            for points, degrees in zip(bones, angles, strict=True):
                bone = cmath.rect(length * height, math.radians(degrees - 90))
                found |= {
                    f"{side}_{name}": (floor + at * bone.real * forward, up + at * bone.imag)
                    for name, at in points.items()
                }
                floor, up = floor + bone.real * forward, up + bone.imag
            if root == "hip":  # the foot goes with the ankle
                for name in (f"{side}_heel", f"{side}_ball", f"{side}_toe"):
                    found[name] = found[name][0] + floor - ankle[0], found[name][1] + up - ankle[1]
        return found
