"""Joints and their angles: in the picture, or triangulated from two views of a marked floor."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.gait.params import TriangulationParams
from gaitwatch.geometry.floor import Ground
from gaitwatch.types import JOINTS, Array

PARAMS = TriangulationParams()
SIDES = "left", "right"
ANGLES = tuple(f"{side}_{joint}" for joint in ("hip", "knee") for side in SIDES)
MIN_POSES = 10  # fewer say nothing of a walk
_HIPS, _KNEES, _ANKLES = (
    [JOINTS.index(f"{side}_{part}") for side in SIDES] for part in ("hip", "knee", "ankle")
)
_LOWER = list(range(_HIPS[0], len(JOINTS)))
_UPPER = list(range(1, _HIPS[0]))  # without the nose, which has no twin

Pose = tuple[float, Array]  # a time, and the model's joints


class Seen(NamedTuple):
    """The poses of one pass at one camera."""

    poses: Sequence[Pose]
    ground: Ground
    offset_s: float = 0  # from its own clock to the shared one


def angles(points: Array, forwards: Array, up: Array) -> Array:
    """Hip and knee flexion in degrees, for each pose and each of ANGLES."""
    thighs = points[:, _KNEES] - points[:, _HIPS]
    shins = points[:, _ANKLES] - points[:, _KNEES]
    hips, lower = (np.degrees(np.arctan2(limb @ forwards, -limb @ up)) for limb in (thighs, shins))
    return np.hstack([hips, hips - lower])


def angles_in_space(points: Array) -> Array:
    """The angles in the sagittal plane, which is the same from any view."""
    hips = points[:, _HIPS].mean(1)
    way = (hips[len(hips) // 2 :].mean(0) - hips[: len(hips) // 2 + 1].mean(0)) * (1, 1, 0)
    return angles(points, way / (np.linalg.norm(way) + 1e-9), np.array([0, 0, 1]))


def _swapped(joints: Array, chosen: list[int]) -> Array:
    """With left and right exchanged, as the model often has them."""
    swapped = joints.copy()
    swapped[chosen] = joints[np.reshape(chosen, (-1, 2))[:, ::-1].ravel()]
    return swapped


def _interpolated(seen: Seen, time_s: float, max_gap_s: float) -> Array | None:
    times = np.array([pose[0] for pose in seen.poses]) + seen.offset_s
    if not len(times) or not times[0] <= time_s <= times[-1]:
        return None
    after = int(np.clip(np.searchsorted(times, time_s), 1, len(times) - 1))
    gap_s = times[after] - times[after - 1]
    if not 0 < gap_s <= max_gap_s:
        return None
    earlier, later = (seen.poses[n][1][:, :2] for n in (after - 1, after))
    for half in (_LOWER, _UPPER):
        later = min(later, _swapped(later, half), key=lambda each: abs(each - earlier).sum())
    return np.asarray(earlier + (later - earlier) * (time_s - times[after - 1]) / gap_s)


def _triangulate(views: Sequence[Seen], pixels: Sequence[Array]) -> tuple[Array, Array]:
    """By the direct linear transform. Also each joint's reprojection error, in body heights."""
    projections = [each.ground.projection for each in views]
    found = cv2.triangulatePoints(*projections, *(each.T.astype(float) for each in pixels))
    errors = np.zeros(len(JOINTS))
    for projection, own in zip(projections, pixels, strict=True):
        again = projection @ found
        errors += np.linalg.norm((again[:2] / again[2]).T - own, axis=1) / np.ptp(own[:, 1]) / 2
    return (found[:3] / found[3]).T, errors


def triangulated(one: Seen, other: Seen) -> tuple[Array, Array]:
    """The times of the first's poses that both saw, and the joints in metres.

    Left and right are the first's.
    """
    times, points = [], []
    for time_s, joints in one.poses:
        theirs = _interpolated(other, time_s + one.offset_s, PARAMS.max_gap_s)
        if theirs is None:
            continue
        options = [theirs, _swapped(theirs, _LOWER)]
        options += [_swapped(each, _UPPER) for each in options]
        fits = [_triangulate((one, other), (joints[:, :2], each)) for each in options]
        found, errors = min(fits, key=lambda fit: fit[1].sum())
        first, second = (found.mean(0) - each.ground.eye for each in (one, other))
        area = np.linalg.norm(np.cross(first, second))
        parallax = area / np.linalg.norm(first) / np.linalg.norm(second)
        if errors[_LOWER].mean() < PARAMS.max_reprojection_error and parallax > PARAMS.min_parallax:
            times.append(time_s)
            points.append(found)
    return np.array(times), np.reshape(points, (-1, len(JOINTS), 3))


def ranges_of_motion(points: Array) -> dict[str, float]:
    """The hips' and knees' ranges in degrees. The legs are pooled, so a swap does not matter."""
    if len(points) < MIN_POSES:
        return {}
    hip, knee = (
        float(np.ptp(np.quantile(pair, PARAMS.range_quantiles)))
        for pair in np.hsplit(angles_in_space(points), 2)
    )
    return {"hip_range": round(hip, 1), "knee_range": round(knee, 1)}
