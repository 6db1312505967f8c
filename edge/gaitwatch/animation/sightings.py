"""The joints of a walk as lines of sight, from one side-on view or from two of a marked floor.

The axes are BVH's: x to the walker's left, y up, and z ahead. Lengths are in body heights.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gaitwatch.gait import space
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.measures import upright_heights
from gaitwatch.gait.trace import COLUMNS, Trace, extend
from gaitwatch.geometry.floor import USUAL_FOCAL_LENGTH, Floor, Ground, ground_of
from gaitwatch.types import JOINTS, PAIRS, Array, Body, Gait

MIN_STEPS = 2
MAX_SLANT_DEGREES = 20  # from straight across the picture; it shortens a step by 6 %
MAX_PITCH_DEGREES = 30  # of the view down on the walker
PATH_SMOOTHING_S = 0.4
# In body heights.
LOWEST_EYE = 0.6  # of an unmarked camera above the floor, whose picture may have been cropped
NEAR_FOOT = 0.05  # from the middle of the body to the outside of a shoe
UPRIGHT_QUANTILE = 0.9  # of the heights that a walker shows

# The model's two guesses at each part of the body. The nose stands for both of its own.
PARTS = "nose", *(name.removeprefix("left_") for name in JOINTS[1::2])
_GUESSES = np.array([0, *range(len(JOINTS))]).reshape(-1, 2)


class View(NamedTuple):
    """What one camera saw of one pass."""

    bodies: Sequence[Body]
    frame_size: tuple[int, int]


@dataclass(frozen=True)
class Sightings:
    """One unbroken walk. Each array has a row for each observation, in the order of time."""

    times_s: Array
    phases: Array  # roughly, in strides from a strike of either heel
    places: Array  # on a smooth path along the floor
    headings: Array  # of that path, in radians about y
    # For each of PARTS and each of its two guesses, on axes that go along the path with the walker:
    points: Array  # one point of the line of sight
    rays: Array  # its direction
    confidences: Array
    gait: Gait
    height_m: float | None  # only two views show it, and show depth

    @property
    def steps(self) -> float:
        return 2 * float(np.ptp(self.phases))


def smoothed(times: Array, values: Array, width: float, at: Array) -> Array:
    """Local linear regression with a Gaussian kernel, which does not flatten the ends."""
    gaps = (times - at[:, None]) / width
    kernel = np.exp(-(gaps**2) / 2) + 1e-12
    first, second = ((kernel * gaps**power).sum(1, keepdims=True) for power in (1, 2))
    weights = kernel * (second - first * gaps)
    return np.asarray(weights / weights.sum(1, keepdims=True) @ values)


def turns(axis: int, angles: Array) -> Array:
    """The matrices of rotations about x, y or z, by angles in radians."""
    one, other = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.tile(np.eye(3), (*angles.shape, 1, 1))
    matrices[..., one, one] = matrices[..., other, other] = np.cos(angles)
    matrices[..., other, one] = np.sin(angles)
    matrices[..., one, other] = -np.sin(angles)
    return matrices


def unit(vectors: Array) -> Array:
    """Scaled to a length of 1."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))


def stretches_of(view: View) -> list[Trace]:
    """The unbroken walks or runs that are long enough. A turn, a stop or a gap ends one."""
    traces: dict[str, list[Trace]] = {}
    for cycle in cycles_of(view.bodies):
        if cycle.gait != "other":
            extend(traces.setdefault(cycle.manner, []), Trace.of(cycle))
    found = [each for alike in traces.values() for each in alike if each.steps >= MIN_STEPS]
    return sorted(found, key=lambda each: each["time_s"][0])


def from_the_side(view: View) -> Iterator[Sightings]:
    """The walks that cross the picture, each laid along z from the origin."""
    for trace in stretches_of(view):
        times_s, joints = _joints(view, trace["time_s"])
        if trace.facing != "side" or len(times_s) < space.MIN_POSES:
            continue
        trace, pixels = _levelled(trace, joints[..., :2], view.frame_size)
        if _is_side_on(trace):
            yield _in_a_plane(trace, times_s, pixels, joints[..., 2])


def _levelled(trace: Trace, pixels: Array, size: tuple[int, int]) -> tuple[Trace, Array]:
    """As a level camera with a usual lens would see them: from its axis, in focal lengths.

    To one that looks down, a walker leans outwards at each side of the picture.
    """

    def centred(points: Array) -> Array:
        return np.asarray((points - np.divide(size, 2)) / (USUAL_FOCAL_LENGTH * size[0]))

    def levelled(points: Array) -> Array:
        rays = np.insert(centred(points), 2, 1, axis=-1) @ turns(0, np.array(tilt))
        return np.asarray(rays[..., :2] / rays[..., 2:])

    tops, feet = (centred(pixels)[:, PAIRS[part]].mean(1) for part in ("shoulder", "ankle"))
    leans = (tops - feet)[:, 0] / (feet - tops)[:, 1].mean()
    keystone = np.polyfit(tops[:, 0], leans, 1)[0]
    tilt = math.atan2(keystone, 1 + keystone * tops[:, 1].mean())
    crowns, soles = (
        levelled(np.column_stack([trace["x"], trace[end]])) for end in ("top", "bottom")
    )
    rows = trace.rows.copy()
    for column, values in ("x", crowns[:, 0]), ("top", crowns[:, 1]), ("bottom", soles[:, 1]):
        rows[:, COLUMNS.index(column)] = values
    return replace(trace, rows=rows), levelled(pixels)


def _is_side_on(trace: Trace) -> bool:
    """For a levelled trace. Someone who goes at a slant grows or shrinks."""
    distances = 1 / (trace["bottom"] - trace["top"])
    across = np.polyfit(trace["time_s"], trace["x"] * distances, 1)[0]
    away = np.polyfit(trace["time_s"], distances, 1)[0]
    slant = math.degrees(math.atan2(abs(away), abs(across)))
    pitch = math.degrees(math.atan(np.median(trace["top"] + trace["bottom"]) / 2))
    return slant <= MAX_SLANT_DEGREES and abs(pitch) <= MAX_PITCH_DEGREES


def _in_a_plane(trace: Trace, times_s: Array, pixels: Array, confidences: Array) -> Sightings:
    """From a levelled trace and joints. The eye's place only corrects for a limb being nearer."""
    distances = 1 / np.interp(times_s, trace["time_s"], upright_heights(trace))
    soles = np.polyval(np.polyfit(trace["time_s"], trace["bottom"], 1), times_s)
    eye = max(float(np.median(soles * distances)), LOWEST_EYE)
    floors = soles - NEAR_FOOT * eye / distances**2
    way = -1 if trace.leftwards else 1
    ahead = way * pixels[..., 0] * distances[:, None]
    up = (floors[:, None] - pixels[..., 1]) * distances[:, None]
    points = np.stack([np.zeros_like(up), up, ahead], -1)
    # Someone who goes rightwards shows their right side.
    eyes = np.outer(distances, [-way, 0, 0]) + np.array([0, eye, 0])
    hips = points[:, PAIRS["hip"]].mean(1) * (0, 0, 1)
    places = smoothed(times_s, hips, PATH_SMOOTHING_S, times_s)
    return Sightings(
        times_s=times_s,
        phases=_phases(trace, times_s),
        places=places - places[0],
        headings=np.zeros(len(times_s)),
        points=(points - places[:, None])[:, _GUESSES],
        rays=unit(points - eyes[:, None])[:, _GUESSES],
        confidences=confidences[:, _GUESSES],
        gait=trace.gait,
        height_m=None,
    )


def from_two_views(views: Sequence[View], floors: Sequence[Floor]) -> Iterator[Sightings]:
    """The walks that both saw at once, where they were on the floor."""
    grounds = [ground_of(floor, view.frame_size) for view, floor in zip(views, floors, strict=True)]
    seen = (
        space.Seen([(b.time_s, b.joints) for b in view.bodies if b.joints is not None], ground)
        for view, ground in zip(views, grounds, strict=True)
    )
    shared_s, joints = space.triangulated(*seen)
    hips = joints[:, PAIRS["hip"]].mean(1) * (1, 1, 0)
    # The view that shows more of the steps gives the beat.
    crossings = ([each for each in stretches_of(view) if each.facing == "side"] for view in views)
    for trace in max(crossings, key=lambda traces: sum(each.steps for each in traces)):
        during = (shared_s >= trace["time_s"][0]) & (shared_s <= trace["time_s"][-1])
        if during.sum() < space.MIN_POSES:
            continue
        walk = _in_space(views, grounds, trace, shared_s[during], hips[during])
        if walk.steps >= MIN_STEPS:
            yield walk


def _in_space(
    views: Sequence[View], grounds: Sequence[Ground], trace: Trace, shared_s: Array, hips: Array
) -> Sightings:
    """`hips` are the places beneath them at `shared_s`, in metres on the floor's axes."""
    lines, heights_m = [], []
    for view, ground in zip(views, grounds, strict=True):
        times_s, joints = _joints(view, shared_s)
        pixels = np.dstack([joints[..., :2], np.ones(joints.shape[:2])])
        rays = unit(pixels @ np.linalg.inv(ground.projection[:, :3]).T)
        lines.append((times_s, np.broadcast_to(ground.eye, rays.shape), rays, joints[..., 2]))
        tops = np.interp(times_s, *np.transpose([(b.time_s, b.box.top) for b in view.bodies]))
        beneath = smoothed(shared_s, hips[:, :2], PATH_SMOOTHING_S, times_s)
        heights_m.append(np.quantile(ground.heights(beneath, tops), UPRIGHT_QUANTILE))
    height_m = float(np.mean(heights_m))
    order = np.argsort(np.concatenate([line[0] for line in lines]), kind="stable")
    times_s, eyes, rays, confidences = (np.concatenate(x)[order] for x in zip(*lines, strict=True))

    # A floor may be marked either way round, and a walk must not come out mirrored.
    handedness = np.sign(np.linalg.det(grounds[0].projection[:, :3]))
    to_bvh = np.array([[1, 0, 0], [0, 0, -handedness], [0, 1, 0]])
    before, places, after = (
        smoothed(shared_s, hips @ to_bvh / height_m, PATH_SMOOTHING_S, times_s + shift_s)
        for shift_s in (-PATH_SMOOTHING_S / 2, 0, PATH_SMOOTHING_S / 2)
    )
    headings = np.unwrap(np.arctan2((after - before)[:, 0], (after - before)[:, 2]))
    to_walker = turns(1, headings)
    return Sightings(
        times_s=times_s,
        phases=_phases(trace, times_s),
        places=places,
        headings=headings,
        points=((eyes @ to_bvh / height_m - places[:, None]) @ to_walker)[:, _GUESSES],
        rays=(rays @ to_bvh @ to_walker)[:, _GUESSES],
        confidences=confidences[:, _GUESSES],
        gait=trace.gait,
        height_m=height_m,
    )


def _joints(view: View, span_s: Array) -> tuple[Array, Array]:
    """The times and the joints of the bodies that have them, from the first time to the last."""
    bodies = [
        b for b in view.bodies if b.joints is not None and span_s[0] <= b.time_s <= span_s[-1]
    ]
    return np.array([b.time_s for b in bodies]), np.array([b.joints for b in bodies], float)


def _phases(trace: Trace, times_s: Array) -> Array:
    """Without the jumps where one cycle's beat meets the next one's."""
    return smoothed(trace["time_s"], trace["phase"] / 2, trace.step_s, times_s)
