"""A walker's body as a camera sees it: convex outlines in the order to paint them."""

import math
from typing import NamedTuple

import numpy as np

from gaitwatch.synthetic.anatomy import parts_of
from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.synthetic.skeleton import Point, as_xyz, joints
from gaitwatch.synthetic.walk import Walk
from gaitwatch.types import Array

_DIRECTIONS = np.exp(1j * np.linspace(0, math.tau, 24, endpoint=False))
_COS, _SIN = _DIRECTIONS.real, _DIRECTIONS.imag
_SHADOW_CAST = np.array([0.16, -1, 0.4])  # how a point moves to its shadow, per metre of its height
_MAX_SHADOW_STEEPNESS = 0.7  # of the view down on it
_SHADOW_WIDTH, _SHADOW_DEPTH = 1.4, 2.2  # times its part's width
_DIMMING_PER_M = 0.9  # of parts that are farther than the pelvis
_LIGHT_LIMITS = 0.78, 1.15


class Pose(NamedTuple):
    """What to draw of someone, or of a post, at one moment."""

    z: float  # metres away
    outlines: Array  # (parts, corners, 2) convex polygons in pixels, farthest first
    colours: Array  # (parts, 3)
    shadow: Array | None = None  # polygons likewise


class Figure:
    """The body of one walk. A subclass may change its skeleton, or how that is fleshed."""

    def __init__(self, walk: Walk, camera: Pinhole) -> None:
        self.walk = walk
        self._camera = camera
        walker = walk.walker
        names = list(joints(walk, walk.start_s))
        parts = parts_of(walker)
        ends = [(part.start, part.end, part.anchor) for part in parts]
        self._joints = np.array([[names.index(end.joint) for end in row] for row in ends])
        self._radii = walker.height_m * np.array([[end.radii for end in row[:2]] for row in ends])
        self._offsets = walker.height_m * np.array([[end.offset for end in row] for row in ends])
        self._colours = np.array([part.colour for part in parts])
        self._biases = np.array([part.bias_m for part in parts])

    def skeleton(self, time_s: float) -> dict[str, Point]:
        """The joints at this time."""
        return joints(self.walk, time_s)

    def pose(self, time_s: float, with_shadow: bool = False) -> Pose:
        """The outlines at this time."""
        skeleton = as_xyz(self.skeleton(time_s))
        heading = float(self.walk.heading(np.array(time_s)))
        cos, sin = math.cos(heading), math.sin(heading)
        to_world = np.array([[cos, 0, sin], [-sin, 0, cos], [0, 1, 0]])
        points = skeleton[self._joints] + self._offsets @ to_world
        x, _, z = skeleton[0]
        view = heading - math.atan2(z, x)
        forwards, leftwards, upwards = self._radii.transpose(2, 0, 1)
        half_widths = np.hypot(forwards * math.sin(view), leftwards * math.cos(view))
        half_depths = np.hypot(forwards * math.cos(view), leftwards * math.sin(view))
        level, tilted = self._camera.cos_sin
        half_heights = np.hypot(upwards * level, half_depths * tilted)

        depths = np.hypot(points[:, 2, 0], points[:, 2, 2]) - math.hypot(x, z)  # of the anchors
        order = np.argsort(self._biases - depths, kind="stable")
        light = np.clip(1 - _DIMMING_PER_M * depths, *_LIGHT_LIMITS)
        colours = np.minimum(self._colours * light[:, None], 255)
        ends = points[:, :2]
        body = Pose(z, self._hulls(ends, half_widths, half_heights)[order], colours[order])
        if not with_shadow:
            return body
        steepness = min(self._camera.mount.height_m / z, _MAX_SHADOW_STEEPNESS)
        on_floor = ends + ends[..., 1:2] * _SHADOW_CAST
        radii = _SHADOW_WIDTH * half_widths, _SHADOW_DEPTH * half_widths * steepness
        return body._replace(shadow=self._hulls(on_floor, *radii))

    def _hulls(self, ends: Array, half_widths: Array, half_heights: Array) -> Array:
        """In each direction, the outermost point of a part's two ellipses."""
        centres = self._camera.project(ends)
        scale = self._camera.scale(ends)
        x, y = centres[..., :1], centres[..., 1:]
        wide = (half_widths * scale)[..., None] ** 2 * _COS
        tall = (half_heights * scale)[..., None] ** 2 * _SIN
        radius = np.sqrt(wide * _COS + tall * _SIN)
        reach = x * _COS + y * _SIN + radius
        rim = np.stack([x + wide / radius, y + tall / radius], axis=-1)
        return np.where((reach[:, 0] > reach[:, 1])[..., None], rim[:, 0], rim[:, 1])
