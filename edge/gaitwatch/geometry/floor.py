"""From points that the user has marked on the floor, to a camera that measures in metres."""

import math
from functools import lru_cache
from itertools import combinations
from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator, Field

from gaitwatch.types import Array

FOCAL_LENGTHS = np.geomspace(0.25, 6, 160)  # in picture widths
USUAL_FOCAL_LENGTH = 0.9
PRIOR_WEIGHT = 1e-3  # of the usual focal length, which is only to break ties
TRUNK_M = 1.25  # above the floor
NEAR_FOOT_M = 0.09  # a body's lowest pixel is its nearer foot's, so the body is this much further
MIN_SPAN_M = 0.5
MAX_SPAN_M = 200
MIN_TURN = 1e-3  # three points with less lie on a line


def _is_a_floor(marks: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    pixels, places = np.hsplit(np.array(marks), 2)
    if not ((pixels >= 0) & (pixels <= 1)).all():
        raise ValueError(
            "each point is [x, y, X, Y]: x and y in shares of the picture, from 0 to 1, then metres"
        )
    if not MIN_SPAN_M <= np.ptp(places, axis=0).max() <= MAX_SPAN_M:
        raise ValueError(
            f"the points must span from {MIN_SPAN_M} to {MAX_SPAN_M} metres; X and Y are in metres"
        )
    triangles = map(list, combinations(range(4), 3))
    turns = np.array([(_turn(pixels[three]), _turn(places[three])) for three in triangles])
    if (abs(turns) < MIN_TURN).any():
        raise ValueError("no three of the first four points may lie on a line")
    if len(set(np.sign(turns.prod(1)))) > 1:
        raise ValueError(
            "the points lie in another order in the picture than on the floor; two may be swapped"
        )
    return marks


def _turn(corners: Array) -> float:
    """Twice a triangle's signed area, over the square of its extent."""
    extent = np.ptp(corners, axis=0).max()
    return float(np.linalg.det(corners[1:] - corners[0]) / (extent**2 + 1e-12))


Floor = Annotated[
    tuple[Annotated[tuple[float, ...], Field(min_length=4, max_length=4)], ...],
    Field(min_length=4, max_length=20),
    AfterValidator(_is_a_floor),
]


class Ground:
    """A pinhole camera, calibrated from the floor's homography. The third axis is up.

    Its pixels are square, and its principal point is the middle of the picture.
    """

    def __init__(self, floor: Floor, size: tuple[int, int]) -> None:
        marks = np.array(floor)
        places = marks[:, 2:]
        to_picture = cv2.findHomography(places, marks[:, :2] * size)[0]
        to_picture *= np.sign(to_picture[2] @ [*places.mean(0), 1])  # the marks are in front
        lenses = [_intrinsics(focal * size[0], size) for focal in FOCAL_LENGTHS]
        lens = min(lenses, key=lambda each: _misfit(each, to_picture))
        along, across, origin = (np.linalg.inv(lens) @ to_picture).T
        up = np.cross(along, across)
        up *= -np.sign(up @ origin) / math.sqrt(np.linalg.norm(up))  # the camera is above the floor
        self.projection = np.column_stack([to_picture[:, :2], lens @ up, to_picture[:, 2]])
        self.eye = -np.linalg.solve(self.projection[:, :3], self.projection[:, 3])

    def places(self, feet: Array) -> Array:
        """Where people stand, from each one's axis and lowest row. Above the horizon, NaN."""
        # The axis is the trunk's, which a tilted camera does not see straight above the feet.
        columns, rows = (self.projection[n] - feet[:, [n]] * self.projection[2] for n in (0, 1))
        levels = np.column_stack([columns[:, 3] + TRUNK_M * columns[:, 2], rows[:, 3]])
        equations = np.stack([columns[:, :2], rows[:, :2]], 1)
        near = np.linalg.solve(equations, -levels[..., None])[..., 0]
        near[near @ self.projection[2, :2] + self.projection[2, 3] <= 0] = np.nan
        away = near - self.eye[:2]
        return np.asarray(near + NEAR_FOOT_M * away / np.linalg.norm(away, axis=1, keepdims=True))

    def heights(self, places: Array, tops: Array) -> Array:
        """The heights in metres of the points above `places` that are seen in the rows `tops`."""
        homogeneous = np.column_stack([places, np.ones(len(places))]).T
        _, row, depth = self.projection[:, [0, 1, 3]] @ homogeneous
        _, row_per_m, depth_per_m = self.projection[:, 2]
        return np.asarray((tops * depth - row) / (row_per_m - tops * depth_per_m))


def _intrinsics(focal_px: float, size: tuple[int, int]) -> Array:
    return np.array([[focal_px, 0, size[0] / 2], [0, focal_px, size[1] / 2], [0, 0, 1]])


def _misfit(lens: Array, to_picture: Array) -> float:
    """With the right lens, the floor's axes are square and equally long."""
    wide, narrow = np.linalg.svd(np.linalg.solve(lens, to_picture[:, :2]), compute_uv=False)
    focal = lens[0, 0] / (2 * lens[0, 2])
    return math.log(wide / narrow) + PRIOR_WEIGHT * abs(math.log(focal / USUAL_FOCAL_LENGTH))


ground_of = lru_cache(16)(Ground)
