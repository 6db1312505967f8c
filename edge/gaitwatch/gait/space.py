"""Joints and their angles: in the picture, or in space from two cameras that share a marked floor."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.geometry.floor import Ground
from gaitwatch.types import JOINTS, Array

SIDES = "left", "right"
ANGLES = tuple(f"{side}_{joint}" for joint in ("hip", "knee") for side in SIDES)
MAX_GAP_S = 0.25
MAX_ERROR = 0.04  # between a joint and where its point in space is seen, in heights of the figure
MIN_RAYS_APART = 0.25  # radians; with less, depth is a guess
MIN_LOOKS = 10
_HIPS, _KNEES, _ANKLES = (
    [JOINTS.index(f"{side}_{part}") for side in SIDES] for part in ("hip", "knee", "ankle")
)
_LOWER = [
    n for n, name in enumerate(JOINTS) if name.endswith(("hip", "knee", "ankle", "heel", "toe"))
]
_UPPER = [n for n in range(1, len(JOINTS)) if n not in _LOWER]

Pose = tuple[float, Array]  # a time, and the model's joints


class Seen(NamedTuple):
    looks: Sequence[Pose]
    ground: Ground
    offset_s: float = 0  # from its own clock to the shared one


def angles(points: Array, forwards: Array, up: Array) -> Array:
    """In degrees, for each look and each of ANGLES: the thigh ahead of upright, and the bend of the knee."""
    thighs, shins = points[:, _KNEES] - points[:, _HIPS], points[:, _ANKLES] - points[:, _KNEES]
    hips, lower = (np.degrees(np.arctan2(limb @ forwards, -limb @ up)) for limb in (thighs, shins))
    return np.hstack([hips, hips - lower])


def angles_in_space(points: Array) -> Array:
    """In the plane of the walk, which is the same from any view."""
    hips = points[:, _HIPS].mean(1)
    way = (hips[len(hips) // 2 :].mean(0) - hips[: len(hips) // 2 + 1].mean(0)) * (1, 1, 0)
    return angles(points, way / (np.linalg.norm(way) + 1e-9), np.array([0, 0, 1]))


def _swapped(joints: Array, chosen: list[int]) -> Array:
    swapped = joints.copy()
    swapped[chosen] = joints[np.reshape(chosen, (-1, 2))[:, ::-1].ravel()]
    return swapped


def _at(seen: Seen, time_s: float) -> Array | None:
    times = np.array([look[0] for look in seen.looks]) + seen.offset_s
    after = int(np.clip(np.searchsorted(times, time_s), 1, len(times) - 1))
    if not times[0] <= time_s <= times[-1] or not 0 < times[after] - times[after - 1] <= MAX_GAP_S:
        return None
    earlier, later = (seen.looks[n][1][:, :2] for n in (after - 1, after))
    for half in (_LOWER, _UPPER):
        later = min(later, _swapped(later, half), key=lambda each: abs(each - earlier).sum())
    return np.asarray(
        earlier
        + (later - earlier) * (time_s - times[after - 1]) / (times[after] - times[after - 1])
    )


def _meeting(views: Sequence[Seen], pixels: Sequence[Array]) -> tuple[Array, Array]:
    projections = [each.ground.projection for each in views]
    found = cv2.triangulatePoints(*projections, *(each.T.astype(float) for each in pixels))
    errors = np.zeros(len(JOINTS))
    for projection, own in zip(projections, pixels, strict=True):
        again = projection @ found
        errors += np.linalg.norm((again[:2] / again[2]).T - own, axis=1) / np.ptp(own[:, 1]) / 2
    return (found[:3] / found[3]).T, errors


def triangulated(one: Seen, other: Seen) -> tuple[Array, Array]:
    """The times of the first's looks that both saw, and the joints in metres. Left and right are the first's."""
    times, points = [], []
    for time_s, joints in one.looks if other.looks else ():
        if (theirs := _at(other, time_s + one.offset_s)) is None:
            continue
        options = [theirs, _swapped(theirs, _LOWER)]
        options += [_swapped(each, _UPPER) for each in options]
        found, errors = min(
            (_meeting((one, other), (joints[:, :2], each)) for each in options),
            key=lambda m: m[1].sum(),
        )
        first, second = (found.mean(0) - each.ground.eye for each in (one, other))
        apart = (
            np.linalg.norm(np.cross(first, second)) / np.linalg.norm(first) / np.linalg.norm(second)
        )
        if errors[_LOWER].mean() < MAX_ERROR and apart > MIN_RAYS_APART:
            times.append(time_s)
            points.append(found)
    return np.array(times), np.reshape(points, (-1, len(JOINTS), 3))


def ranges_of_motion(points: Array) -> dict[str, float]:
    """Of both legs together, so that it does not matter which is which."""
    if len(points) < MIN_LOOKS:
        return {}
    both = angles_in_space(points)
    hip, knee = (
        float(np.ptp(np.quantile(each, [0.03, 0.97]))) for each in (both[:, :2], both[:, 2:])
    )
    return {"hip_range": round(hip, 1), "knee_range": round(knee, 1)}
