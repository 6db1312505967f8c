"""Flesh on a skeleton: each part of the body is a tapered capsule, the hull of two ellipsoids."""

import math
from typing import NamedTuple

import numpy as np

from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.synthetic.skeleton import SOLE, Point, as_xyz, joints
from gaitwatch.synthetic.walk import Walk
from gaitwatch.synthetic.walker import Colour, Walker
from gaitwatch.types import Array

_DIRECTIONS = np.exp(1j * np.linspace(0, math.tau, 24, endpoint=False))
_COS, _SIN = _DIRECTIONS.real, _DIRECTIONS.imag
_SHADOW_CAST = np.array([0.16, -1, 0.4])  # how a point moves to its shadow, per metre of its height


class _End(NamedTuple):
    """An ellipsoid. Both triples are forwards, leftwards and upwards, as shares of height."""

    joint: str
    radii: tuple[float, float, float]
    offset: tuple[float, float, float] = (0, 0, 0)


class _Part(NamedTuple):
    start: _End
    end: _End
    colour: Colour
    anchor: _End  # parts are painted from the farthest anchor to the nearest, and in order where they share one
    bias_m: float  # paints it as if it were this much nearer


class Pose(NamedTuple):
    z: float
    outlines: Array  # (parts, corners, 2) convex polygons in pixels, farthest first
    colours: Array  # (parts, 3)
    shadow: Array | None = None  # polygons likewise


class Figure:
    def __init__(self, walk: Walk, camera: Pinhole) -> None:
        self.walk, self._camera = walk, camera
        walker, names = walk.walker, list(joints(walk, walk.start_s))
        parts = [*_limbs(walker, "left"), *_limbs(walker, "right"), *_torso(walker), *_head(walker)]
        ends = [(part.start, part.end, part.anchor) for part in parts]
        self._joints = np.array([[names.index(end.joint) for end in row] for row in ends])
        self._radii = walker.height_m * np.array([[end.radii for end in row[:2]] for row in ends])
        self._offsets = walker.height_m * np.array([[end.offset for end in row] for row in ends])
        self._colours = np.array([part.colour for part in parts])
        self._biases = np.array([part.bias_m for part in parts])

    def skeleton(self, time_s: float) -> dict[str, Point]:
        return joints(self.walk, time_s)

    def pose(self, time_s: float, with_shadow: bool = False) -> Pose:
        skeleton = as_xyz(self.skeleton(time_s))
        heading = float(self.walk.heading(np.array(time_s)))
        cos, sin = math.cos(heading), math.sin(heading)
        points = skeleton[self._joints] + self._offsets @ np.array(
            [[cos, 0, sin], [-sin, 0, cos], [0, 1, 0]]
        )
        x, _, z = skeleton[0]
        view = heading - math.atan2(z, x)
        half_widths = np.hypot(
            self._radii[..., 0] * math.sin(view), self._radii[..., 1] * math.cos(view)
        )

        depths = np.hypot(points[:, 2, 0], points[:, 2, 2]) - math.hypot(x, z)
        order = np.argsort(self._biases - depths, kind="stable")
        colours = np.minimum(self._colours * np.clip(1 - 0.9 * depths, 0.78, 1.15)[:, None], 255)
        ends = points[:, :2]
        level, tilted = self._camera.cos_sin
        half_depths = np.hypot(
            self._radii[..., 0] * math.cos(view), self._radii[..., 1] * math.sin(view)
        )
        half_heights = np.hypot(self._radii[..., 2] * level, half_depths * tilted)
        body = Pose(z, self._hulls(ends, half_widths, half_heights)[order], colours[order])
        if not with_shadow:
            return body
        steepness = min(self._camera.mount.height_m / z, 0.7)
        on_floor = ends + ends[..., 1:2] * _SHADOW_CAST
        return body._replace(
            shadow=self._hulls(on_floor, 1.4 * half_widths, 2.2 * half_widths * steepness)
        )

    def _hulls(self, ends: Array, half_widths: Array, half_heights: Array) -> Array:
        """In each direction, the outermost point of whichever of a part's two ellipses reaches farther."""
        centres, scale = self._camera.project(ends), self._camera.scale(ends)
        x, y = centres[..., :1], centres[..., 1:]
        wide, tall = (
            (half_widths * scale)[..., None] ** 2 * _COS,
            (half_heights * scale)[..., None] ** 2 * _SIN,
        )
        radius = np.sqrt(wide * _COS + tall * _SIN)
        reach = x * _COS + y * _SIN + radius
        rim = np.stack([x + wide / radius, y + tall / radius], axis=-1)
        return np.where((reach[:, 0] > reach[:, 1])[..., None], rim[:, 0], rim[:, 1])


def _limbs(walker: Walker, side: str) -> list[_Part]:
    def ball(joint: str, radius: float) -> _End:
        return _End(f"{side}_{joint}", (radius, radius, radius))

    hip, knee = (
        ball("hip", 0.052 * walker.thigh),
        ball("knee", 0.017 * (walker.thigh + walker.calf)),
    )
    calf, ankle = ball("calf", 0.034 * walker.calf), ball("ankle", 0.021 * walker.calf**0.5)
    heel, instep, pad, toe = (
        ball("heel", SOLE),
        ball("ankle", 0.02),
        ball("ball", SOLE),
        ball("toe", 0.014),
    )
    shoulder, sleeve = ball("shoulder", 0.031 * walker.arm), ball("sleeve", 0.028 * walker.arm)
    elbow, wrist = ball("elbow", 0.024 * walker.arm), ball("wrist", 0.016 * walker.arm**0.5)
    arm_colour = walker.shirt if walker.long_sleeves else walker.skin
    leg = [(a, b, walker.shoes) for a, b in ((heel, toe), (instep, pad), (instep, heel))]
    leg += [(a, b, walker.trousers) for a, b in ((ankle, calf), (calf, knee), (knee, hip))]
    arm = [
        (wrist, ball("hand", 0.018), walker.skin),
        (wrist, elbow, arm_colour),
        (elbow, sleeve, arm_colour),
    ]
    arm += [(sleeve, shoulder, walker.shirt)]
    return [_Part(*part, ball("thigh", 0), -0.08) for part in leg] + [
        _Part(*part, elbow, 0.1) for part in arm
    ]


def _torso(walker: Walker) -> list[_Part]:
    seat = _End("pelvis", (0.064 * walker.hips, 0.097 * walker.hips, 0.06), (-0.008, 0, 0))
    hem = _End("pelvis", (0.064 * walker.hips, 0.097 * walker.hips, 0.014), (-0.003, 0, 0.022))
    paunch = 0.04 * (walker.belly - 1)  # a belly grows forwards
    belly = _End(
        "belly", (0.06 * walker.belly, 0.087 * walker.belly**0.6, 0.06), (0.004 + paunch, 0, 0)
    )
    chest = _End("chest", (0.067 * walker.chest, 0.094 * walker.chest**0.6, 0.065), (0.004, 0, 0))
    yoke = _End(
        "neck", (0.042 * walker.chest, 0.104 * walker.shoulders, 0.042), (-0.005, 0, -0.032)
    )
    throat, nape = (
        _End("neck", (0.031, 0.033, 0.03)),
        _End("head", (0.028, 0.028, 0.03), (-0.008, 0, -0.02)),
    )
    parts = [(seat, seat, walker.trousers), (throat, nape, _dimmed(walker.skin, 0.85))]
    parts += [(a, b, walker.shirt) for a, b in ((hem, belly), (belly, chest), (chest, yoke))]
    return [_Part(*part, belly, 0.12) for part in parts]


def _head(walker: Walker) -> list[_Part]:
    def blob(
        radii: tuple[float, float, float], ahead: float, left: float, up: float, grown: float = 1
    ) -> _End:
        """Sized in heads."""
        depth, width, height = (walker.head * grown * radius for radius in radii)
        return _End(
            "head",
            (depth, width, height),
            (walker.head * ahead, walker.head * left, walker.head * up),
        )

    def spot(end: _End, colour: Colour, bias_m: float = 0.3) -> _Part:
        return _Part(end, end, colour, end, bias_m)

    skull = blob((0.43, 0.36, 0.39), -0.04, 0, 0.11, walker.hair_volume)
    locks = blob(
        (0.24, 0.3, 0.2), -0.16 - walker.hair_length, 0, -0.06 - walker.hair_length / walker.head
    )
    brow, jaw = blob((0.3, 0.31, 0.3), 0.12, 0, 0.04), blob((0.2, 0.2, 0.18), 0.19, 0, -0.32)
    parts = [
        # Sorted with the torso, so that it hangs over the neck only when seen from behind.
        _Part(skull, locks, walker.hair, _End("belly", (0, 0, 0), (-0.03, 0, 0)), 0.1),
        spot(skull, walker.hair),
        _Part(brow, jaw, walker.skin, brow, 0.305),
        spot(blob((0.37, 0.29, 0.15), 0.03, 0, 0.33, walker.hair_volume), walker.hair, 0.4),
        spot(blob((0.07, 0.06, 0.09), 0.41, 0, -0.09), _dimmed(walker.skin, 0.9)),
    ]
    for sign in (1, -1):
        parts += [
            spot(blob((0.045, 0.055, 0.03), 0.31, sign * 0.14, 0.03), (30, 25, 25)),  # eye
            spot(
                blob((0.05, 0.07, 0.015), 0.33, sign * 0.05, -0.28),
                _dimmed(walker.skin, 0.6),
                0.303,
            ),  # mouth
            spot(
                blob((0.07, 0.04, 0.11), -0.06, sign * 0.34, -0.04), _dimmed(walker.skin, 0.85)
            ),  # ear
        ]
    return parts


def _dimmed(colour: Colour, share: float) -> Colour:
    return int(colour[0] * share), int(colour[1] * share), int(colour[2] * share)
