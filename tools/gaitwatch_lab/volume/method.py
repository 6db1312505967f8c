"""Carves a walker from calibrated silhouettes, and finds the thighs in the volume.

After Sharman, Nixon and Carter, as Nixon and Carter report it in "Automatic Gait Recognition for
Human ID at a Distance" (2004), section 4: reconstruct the moving subject from several views, and
pick out the thighs with a model of walking.

1. Carve: a point is in the volume if every camera sees it within the walker.
2. Follow the volume's hips. Their motion gives the walker's own forwards and left.
3. Hang legs from the hips in every pose, and keep those that lie deepest in the volume.
4. Few views leave phantom legs, which lie as deep as real ones. But each ray that grazes the volume
   must touch a real leg, so choose the pairs that do, and that move smoothly.
5. Refine those poses, the walker's build and the cameras' small errors, by least squares.

It departs from the report in three ways. The volume is a visual hull with a depth at each point,
where theirs has a fidelity that varies with a view's direction and distance. The model is of whole
legs, and asks for smooth motion and not a thigh's periodic one, so the walker may turn or limp.
And the report has nothing like steps 4 and 5.

Places are in metres on the marked floor's axes, with z up.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse
from scipy.optimize import least_squares
from scipy.spatial.distance import cdist

from gaitwatch.geometry.floor import Ground
from gaitwatch.types import Array, Body

VOXEL_M = 0.04
REACH_M = 0.7  # of the voxels, either side of the walker
CEILING_M = 2.4
SLACK_M = 0.02  # outside a silhouette, for errors in the masks and the marks
MIN_HEIGHT_M = 0.8
MAX_LIFT_M = 0.25  # of the lower foot; with more, the legs are hidden
MAX_GAP_S = 0.5  # within a pass
MIN_PASS_S = 0.7
MIN_MOMENTS = 5
HEADING_SPAN_S = 0.5  # either side of a moment, so that a stride's sway cancels
MIN_SPEED_M_S = 0.25  # any slower, and the motion gives no heading

# Lengths from here on are shares of the walker's height.
HIP_BAND = 0.48, 0.6
HANDS = 0.43  # they hang no lower, so beneath this the volume is all legs
BONES = np.array([0.46, 0.46, 0.17])  # the thigh, shin and foot, as shares of the hip's height
FOOT_DEGREES = 70  # from the shin
FOOT_RADIUS = 0.018
USUAL_SPLAY_DEGREES = -2  # feet fall nearer to each other than the hips are
# A build: the hip's place ahead of the volume's middle, out from it and above the floor; and the
# radii at the hip, the knee and the ankle.
USUAL_BUILD = np.array([0, 0.05, 0.52, 0.052, 0.036, 0.024])
BUILD_SPREAD = np.array([0.02, 0.01, 0.02, 0.01, 0.01, 0.01])
# A pose: each thigh's angle, each knee's flexion and each leg's splay in degrees, left first; and
# the hips' shift forwards, leftwards and upwards.
POSE_SPREAD = np.array([60, 60, 60, 60, 3, 3, 0.005, 0.005, 0.01])
# A warp is a camera's error: its lean, and its shift. Each is forwards, leftwards and upwards.
WARP_SPREAD = np.array([[0.005, 0.005], [0.005, 0.005], [0.01, 0.005]])
THIGH_DEGREES = np.arange(-40, 66, 5)
KNEE_DEGREES = np.arange(0, 111, 10)
SPOTS = 0.3, 0.6, 0.9, 1.3, 1.6, 1.9  # where a leg's depth is taken; the knee is 1, the ankle 2
LEGS_KEPT = 48  # of each side
PAIRS_KEPT = 150
NEAR = 0.012  # a ray that misses by much more grazes something else, such as a hand or a shadow
USUAL_JOLT = 0.25  # a second: the change in a joint's velocity that costs as much as a stray ray
MAX_COAST_S = 0.1  # for which a joint keeps its velocity
ROUNDS = 2  # of steps 3 to 5; the second knows the build and the warps
MAX_STEPS = 6  # of the least squares
USUAL_WEIGHT = 0.5  # of a departure of one spread from the usual, against a stray ray

_EDGE_LEVEL = 127.5
_RIGHT_LEG = [1, 3]  # its angles in a pose
_ROW_STEP = 2  # pixels of a silhouette, between the rays at its rim
_CONE_STEP = 4  # and between those through it


class View:
    """One camera's silhouette of the walker."""

    def __init__(self, body: Body, ground: Ground) -> None:
        left, top = np.divide(body.corner, body.scale) + 0.5  # to the middles of pixels
        crop = np.array([[1 / body.scale, 0, -left], [0, 1 / body.scale, -top], [0, 0, 1]])
        projection = crop @ ground.projection
        self.body = body
        self.ground = ground
        self.projection = projection / np.linalg.norm(projection[2, :3])  # so distances are metres

    def depths(self, points: Array) -> Array:
        """How far inside the silhouette's cone each of (rows, columns, 3) points is."""
        inside = np.pad(self.body.silhouette > _EDGE_LEVEL, 1).astype(np.uint8)
        within = cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_5)
        without = cv2.distanceTransform(1 - inside, cv2.DIST_L2, cv2.DIST_MASK_5)
        signed_px = np.where(inside, within - 0.5, 0.5 - without)
        seen: Array = cv2.transform(points.astype(np.float32), self.projection)
        away_m = np.maximum(seen[..., 2], VOXEL_M)
        x, y = (seen[..., n] / away_m + 1 for n in (0, 1))  # past the padding
        depths_px = cv2.remap(signed_px, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        focal_px = np.linalg.norm(np.cross(self.projection[0, :3], self.projection[2, :3]))
        return np.asarray(depths_px * away_m / float(focal_px))

    def cone(self, around: Array) -> Array:
        """Points along rays through the silhouette, near that place: (rays, points, 3)."""
        rows, columns = np.nonzero(self.body.silhouette[::_CONE_STEP, ::_CONE_STEP] > _EDGE_LEVEL)
        pixels = np.column_stack([_CONE_STEP * columns, _CONE_STEP * rows, np.ones(len(rows))])
        ways = pixels @ np.linalg.inv(self.projection[:, :3]).T
        away_m = self.projection[2] @ [*around, 1] + np.arange(-2 * REACH_M, 2 * REACH_M, VOXEL_M)
        return np.asarray(self.ground.eye + ways[:, None] * away_m[:, None])

    def rays(self, pixels: Array) -> Array:
        """The ray through each pixel, as two planes at right angles that meet in it: (n, 2, 4)."""
        first, second = (self.projection[n] - pixels[:, [n]] * self.projection[2] for n in (0, 1))
        first /= np.linalg.norm(first[:, :3], axis=1, keepdims=True)
        second -= first * (first * second)[:, :3].sum(1, keepdims=True)
        second /= np.linalg.norm(second[:, :3], axis=1, keepdims=True)
        return np.stack([first, second], 1)

    def middle(self) -> Array:
        """The ray through the silhouette's centroid."""
        moments = cv2.moments(self.body.silhouette)
        return self.rays(np.array([[moments["m10"], moments["m01"]]]) / moments["m00"])

    def rim(self, below: Array) -> Array:
        """The rays that graze the walker, lower in the picture than that point."""
        _, row, away_m = self.projection @ [*below, 1]
        first = max(0, round(row / away_m))
        levels = self.body.silhouette[first::_ROW_STEP] - _EDGE_LEVEL
        rows, columns = np.nonzero(levels[:, :-1] * levels[:, 1:] < 0)
        before, after = levels[rows, columns], levels[rows, columns + 1]
        edges = columns + before / (before - after)
        return self.rays(np.column_stack([edges, first + _ROW_STEP * rows]))


class Volume:
    """The walker at one moment: all that every view sees within them."""

    def __init__(self, time_s: float, views: Sequence[View]) -> None:
        self.time_s = time_s
        self.views = views

    def depths(self, points: Array) -> Array:
        """The radius of the largest ball that fits at each point. Outside, it is below zero."""
        return np.asarray(np.min([view.depths(points) for view in self.views], axis=0))

    @cached_property
    def middle(self) -> Array:
        """The place nearest to the rays through the silhouettes' centroids."""
        planes = np.vstack([view.middle()[0] for view in self.views])
        return np.asarray(np.linalg.lstsq(planes[:, :3], -planes[:, 3], rcond=None)[0])

    def agreement(self) -> float:
        """The least share of a silhouette that the volume fills. With true views, it is 1."""
        cones = (view.cone(self.middle) for view in self.views)
        return min(float(np.mean(self.depths(each).max(1) > -SLACK_M)) for each in cones)

    def voxels(self) -> tuple[Array, Array]:
        """The middles of the voxels that are left after carving, and their depths."""
        x, y, _ = self.middle
        across = np.arange(-REACH_M, REACH_M, VOXEL_M)
        up = np.arange(VOXEL_M / 2, CEILING_M, VOXEL_M)
        grid = np.stack(np.meshgrid(x + across, y + across, up), -1).reshape(-1, len(up), 3)
        depths = self.depths(grid)
        return grid[depths > -SLACK_M], depths[depths > -SLACK_M]

    @cached_property
    def crown(self) -> Array | None:
        """Above the middle of the hips, as high as the head. None if no one stands in it."""
        points, depths = self.voxels()
        height_m = points[:, 2].max(initial=0)
        low_m, high_m = np.multiply(HIP_BAND, height_m)
        is_hips = (points[:, 2] > low_m) & (points[:, 2] < high_m) & (depths > 0)
        if height_m < MIN_HEIGHT_M or not is_hips.any() or points[:, 2].min() > MAX_LIFT_M:
            return None
        # Deep voxels are the trunk's, and shallow ones may be a hand's.
        x, y, _ = np.average(points[is_hips], axis=0, weights=depths[is_hips] ** 2)
        return np.array([x, y, height_m])


class Legs(NamedTuple):
    """The legs through one pass. Each field has a row for each moment."""

    volumes: list[Volume]
    axes: Array  # the walker's forwards, leftwards and upwards
    joints: Array  # the left's and the right's hip, knee, ankle and toe
    thighs: Array  # the left's and the right's degrees ahead of straight down
    misfits_m: Array  # the median by which the grazing rays miss the legs

    @property
    def times_s(self) -> Array:
        return np.array([volume.time_s for volume in self.volumes])

    @property
    def headings(self) -> Array:
        """In degrees, from the floor's X towards its Y."""
        return np.asarray(np.degrees(np.arctan2(self.axes[:, 0, 1], self.axes[:, 0, 0])) % 360)


class _Fit(NamedTuple):
    """All that is fitted to one pass."""

    poses: Array  # of each moment
    build: Array
    warps: Array  # of each camera


class _Rim(NamedTuple):
    """The rays that graze the legs at one moment, in the walker's own frame."""

    rays: Array
    cameras: Array  # the number of each one's

    def warped(self, warps: Array) -> Array:
        """The rays, with their cameras' errors taken out."""
        rays = self.rays.copy()
        rays[..., 2:] += rays[..., :3] @ warps[self.cameras]
        return rays


def find_legs(volumes: Sequence[Volume]) -> Iterator[Legs]:
    """The legs in each pass, which lasts while someone is in the volume and on the move."""
    solid = [volume for volume in volumes if volume.crown is not None]
    for stay in _unbroken(solid):
        velocities = dict(zip(stay, _velocities(stay), strict=True))
        moving = [each for each in stay if np.hypot(*velocities[each]) > MIN_SPEED_M_S]
        for walk in _unbroken(moving):
            yield _legs_in(walk, np.array([velocities[each] for each in walk]))


def _unbroken(volumes: list[Volume]) -> Iterator[list[Volume]]:
    gaps = np.flatnonzero(np.diff([each.time_s for each in volumes]) > MAX_GAP_S) + 1
    for start, end in pairwise([0, *gaps, len(volumes)]):
        run = volumes[start:end]
        if len(run) >= MIN_MOMENTS and run[-1].time_s - run[0].time_s >= MIN_PASS_S:
            yield run


def _velocities(volumes: list[Volume]) -> Iterator[Array]:
    times_s = np.array([each.time_s for each in volumes])
    places = np.array([each.crown for each in volumes])[:, :2]
    for time_s in times_s:
        near = abs(times_s - time_s) <= HEADING_SPAN_S
        yield np.polyfit(times_s[near] - time_s, places[near], 1)[0]


def _legs_in(volumes: list[Volume], velocities: Array) -> Legs:
    crowns = np.array([each.crown for each in volumes])
    height_m = float(np.median(crowns[:, 2]))
    origins = crowns * (1, 1, 0)
    axes = _own_axes(velocities, volumes[0].views[0].ground)
    # From the walker's own frame, in heights, to the floor's.
    placings = np.concatenate([height_m * axes, origins[:, None]], 1)
    cameras = list(dict.fromkeys(view.ground for each in volumes for view in each.views))
    rims = [_rim(*each, cameras) for each in zip(volumes, placings, strict=True)]
    times_s = np.array([each.time_s for each in volumes])
    fit = _Fit(np.zeros(0), USUAL_BUILD, np.zeros((len(cameras), *WARP_SPREAD.shape)))
    for _ in range(ROUNDS):
        options = [_pairs(*each, fit) for each in zip(volumes, placings, rims, strict=True)]
        fit = _refined(fit._replace(poses=_smoothest(options, times_s)), rims)
    misfits_m = height_m * np.array([np.median(abs(each)) for each in _misses(fit, rims)])
    joints = _joints(fit.poses, fit.build) @ placings[:, None, :3] + origins[:, None, None]
    return Legs(volumes, axes, joints, fit.poses[:, :2], misfits_m)


def _own_axes(velocities: Array, ground: Ground) -> Array:
    forwards = np.pad(velocities, ((0, 0), (0, 1))) / np.hypot(*velocities.T)[:, None]
    upwards = np.broadcast_to([0, 0, 1], forwards.shape)
    # The floor's Y may have been marked to either side of its X.
    handedness = np.sign(np.linalg.det(ground.projection[:, :3]))
    return np.stack([forwards, handedness * np.cross(upwards, forwards), upwards], 1)


def _rim(volume: Volume, placing: Array, cameras: list[Ground]) -> _Rim:
    hands = placing[3] + HANDS * placing[2]
    each_view = [view.rim(below=hands) for view in volume.views]
    rays = np.vstack(each_view)
    own = rays[..., :3] @ placing.T
    own[..., 3] += rays[..., 3]
    numbers = [cameras.index(view.ground) for view in volume.views]
    return _Rim(own / placing[2, 2], np.repeat(numbers, [len(each) for each in each_view]))


def _joints(poses: Array, build: Array) -> Array:
    """For (..., 9) poses, (..., 2, 4, 3): each leg's hip, knee, ankle and toe."""
    thighs, knees, splays = (np.radians(poses[..., n : n + 2]) for n in (0, 2, 4))
    outwards = (splays + np.radians(USUAL_SPLAY_DEGREES)) * [1, -1]
    hips = poses[..., None, 6:] + build[:3] * [[1, 1, 1], [1, -1, 1]]
    pitches = thighs, thighs - knees, thighs - knees + np.radians(FOOT_DEGREES)
    bones = [
        length * np.stack([np.sin(pitch), outwards, -np.cos(pitch)], -1)
        for length, pitch in zip(BONES * build[2], pitches, strict=True)
    ]
    return np.cumsum(np.stack([hips, *bones], -2), axis=-2)


def _gaps(legs: Array, build: Array, rays: Array) -> Array:
    """By how much each ray misses each of (n, 4, 3) legs, whose bones are tapered capsules."""
    radii = np.array([*build[3:], FOOT_RADIUS])[:, None]
    # Looking along a ray, it is the origin and the joints are points (x, y).
    x, y = (legs @ rays[:, n, :3].T + rays[:, n, 3] for n in (0, 1))
    dx, dy = np.diff(x, axis=1), np.diff(y, axis=1)
    x, y = x[:, :-1], y[:, :-1]
    along = np.clip(-(x * dx + y * dy) / (dx**2 + dy**2 + 1e-12), 0, 1)
    distances = np.sqrt((x + along * dx) ** 2 + (y + along * dy) ** 2)
    return np.asarray((distances - radii[:-1] - along * np.diff(radii, axis=0)).min(1))


def _softened(gaps: Array) -> Array:
    """A residual that is at most 1, however far the ray misses."""
    return np.asarray(gaps / np.sqrt(gaps**2 + NEAR**2))


def _pairs(volume: Volume, placing: Array, rim: _Rim, fit: _Fit) -> tuple[Array, Array]:
    """The likeliest poses at one moment, and their costs."""
    thighs, knees = (each.ravel() for each in np.meshgrid(THIGH_DEGREES, KNEE_DEGREES))
    poses = np.zeros((len(thighs), len(POSE_SPREAD)))
    poses[:, :4] = np.column_stack([thighs, thighs, knees, knees])
    legs = _joints(poses, fit.build)
    # How far each leg sticks out of the volume.
    weights = np.column_stack([np.interp(SPOTS, range(3), joint) for joint in np.eye(3)])
    spots = (weights @ legs[:, :, :3]) @ placing[:3] + placing[3]
    depths = volume.depths(spots.reshape(len(legs), -1, 3)).reshape(spots.shape[:3]) / placing[2, 2]
    outside = (np.maximum(weights @ fit.build[3:] - depths, 0) ** 2).sum(2)
    lefts, rights = np.argsort(outside, axis=0)[:LEGS_KEPT].T
    # How many rays graze neither leg of each pair.
    left, right = (
        _softened(_gaps(legs[kept, side], fit.build, rim.warped(fit.warps))).astype(np.float32)
        for side, kept in enumerate((lefts, rights))
    )
    costs = (np.minimum(left[:, None], right) ** 2).sum(2)
    costs += (outside[lefts, 0, None] + outside[rights, 1]) / NEAR**2
    best = np.unravel_index(np.argsort(costs, axis=None)[:PAIRS_KEPT], costs.shape)
    pairs = poses[lefts[best[0]]]
    pairs[:, _RIGHT_LEG] = poses[rights[best[1]]][:, _RIGHT_LEG]
    return pairs, costs[best]


def _smoothest(options: list[tuple[Array, Array]], times_s: Array) -> Array:
    """One pose for each moment, by Viterbi's algorithm.

    Each route keeps its own momentum, or legs that pass each other would as soon bounce back.
    """
    joints = [_joints(poses, USUAL_BUILD).reshape(len(poses), -1) for poses, _ in options]
    totals = options[0][1]
    velocities = np.zeros_like(joints[0])
    choices = []
    for n, gap_s in enumerate(np.diff(times_s), 1):
        expected = joints[n - 1] + velocities * min(gap_s, MAX_COAST_S)
        routes = totals + cdist(joints[n], expected, "sqeuclidean") / (USUAL_JOLT * gap_s) ** 2
        choices.append(routes.argmin(1))
        velocities = (joints[n] - joints[n - 1][choices[-1]]) / gap_s
        totals = routes.min(1) + options[n][1]
    path = [totals.argmin()]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    return np.array([poses[n] for (poses, _), n in zip(options, reversed(path), strict=True)])


def _misses(fit: _Fit, rims: list[_Rim]) -> Iterator[Array]:
    """At each moment, by how much each ray misses the nearer leg."""
    for legs, rim in zip(_joints(fit.poses, fit.build), rims, strict=True):
        yield _gaps(legs, fit.build, rim.warped(fit.warps)).min(0)


def _refined(start: _Fit, rims: list[_Rim]) -> _Fit:
    """The fit near that one with which the rays best graze the legs."""
    usual = _Fit(np.zeros_like(start.poses), USUAL_BUILD, np.zeros_like(start.warps))
    spreads = POSE_SPREAD, BUILD_SPREAD, WARP_SPREAD
    ends = np.cumsum([each.size for each in start])

    def unpacked(deviations: Array) -> _Fit:
        parts = zip(usual, np.split(deviations, ends[:-1]), spreads, strict=True)
        return _Fit(*(mean + part.reshape(mean.shape) * spread for mean, part, spread in parts))

    def residuals(deviations: Array) -> Array:
        misses = np.concatenate(list(_misses(unpacked(deviations), rims)))
        return np.concatenate([_softened(misses), USUAL_WEIGHT * deviations])

    parts = zip(start, usual, spreads, strict=True)
    first = np.concatenate([((part - mean) / spread).ravel() for part, mean, spread in parts])
    depends = sparse.vstack([_dependence(rims, len(start.warps)), sparse.eye(len(first))])
    best = least_squares(residuals, first, jac_sparsity=depends, x_scale="jac", max_nfev=MAX_STEPS)
    return unpacked(best.x)


def _dependence(rims: list[_Rim], cameras: int) -> sparse.spmatrix:
    """Each ray depends on its own moment's pose, the build, and its own camera's warp."""
    numbers = np.concatenate([rim.cameras for rim in rims])
    on_poses = sparse.block_diag([np.ones((len(rim.rays), len(POSE_SPREAD))) for rim in rims])
    on_build = np.ones((len(numbers), len(USUAL_BUILD)))
    on_warps = np.eye(cameras).repeat(WARP_SPREAD.size, 1)[numbers]
    return sparse.hstack([on_poses, on_build, on_warps])
