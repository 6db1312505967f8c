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
TRUNK_M = 1.25
NEAR_FOOT_M = (
    0.09  # a body's lowest pixel is its nearer foot's, so the body is this much further off
)


def _is_a_floor(marks: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    points = np.array(marks)
    if not ((points[:, :2] >= 0) & (points[:, :2] <= 1)).all():
        raise ValueError(
            "each point is [x, y, X, Y]: x and y in shares of the picture, from 0 to 1, then metres"
        )
    if not 0.5 <= np.ptp(points[:, 2:], axis=0).max() <= 200:
        raise ValueError("the points must span from 0.5 to 200 metres; X and Y are in metres")
    turns = np.array(
        [
            [_turn(points[list(three), n : n + 2]) for n in (0, 2)]
            for three in combinations(range(4), 3)
        ]
    )
    if (abs(turns) < 1e-3).any():
        raise ValueError("no three of the first four points may lie on a line")
    if len(set(np.sign(turns.prod(1)))) > 1:
        raise ValueError(
            "the points lie in another order in the picture than on the floor; two may be swapped"
        )
    return marks


def _turn(corners: Array) -> float:
    return float(
        np.linalg.det(corners[1:] - corners[0]) / (np.ptp(corners, axis=0).max() ** 2 + 1e-12)
    )


Floor = Annotated[
    tuple[Annotated[tuple[float, ...], Field(min_length=4, max_length=4)], ...],
    Field(min_length=4, max_length=20),
    AfterValidator(_is_a_floor),
]


class Ground:
    """A pinhole camera with square pixels, aimed through the middle of the picture. The third axis is up."""

    def __init__(self, floor: Floor, size: tuple[int, int]) -> None:
        marks = np.array(floor)
        pixels, places = marks[:, :2] * size, marks[:, 2:]
        to_picture = cv2.findHomography(places, pixels)[0]
        to_picture *= np.sign(
            to_picture[2] @ [*places.mean(0), 1]
        )  # the marks are in front of the camera
        lens = min(
            (_lens(each * size[0], size) for each in FOCAL_LENGTHS),
            key=lambda k: _misfit(k, to_picture),
        )
        along, across, origin = (np.linalg.inv(lens) @ to_picture).T
        up = np.cross(along, across)
        up *= -np.sign(up @ origin) / math.sqrt(np.linalg.norm(up))  # the camera is above the floor
        self.projection = np.column_stack([to_picture[:, :2], lens @ up, to_picture[:, 2]])
        self.eye = -np.linalg.solve(self.projection[:, :3], self.projection[:, 3])

    def places(self, feet: Array) -> Array:
        """Where people stand, from the column of each one's axis and their lowest row. Above the horizon, NaN."""
        # The axis is the trunk's, which a tilted camera does not see straight above the feet.
        columns, rows = (self.projection[n] - feet[:, [n]] * self.projection[2] for n in (0, 1))
        levels = np.column_stack([columns[:, 3] + TRUNK_M * columns[:, 2], rows[:, 3]])
        near = np.linalg.solve(np.stack([columns[:, :2], rows[:, :2]], 1), -levels[..., None])[
            ..., 0
        ]
        near[near @ self.projection[2, :2] + self.projection[2, 3] <= 0] = np.nan
        away = near - self.eye[:2]
        return np.asarray(near + NEAR_FOOT_M * away / np.linalg.norm(away, axis=1, keepdims=True))

    def heights(self, places: Array, tops: Array) -> Array:
        """Of the points above `places` that are seen in the rows `tops`."""
        _, row, depth = (
            self.projection[:, [0, 1, 3]] @ np.column_stack([places, np.ones(len(places))]).T
        )
        return np.asarray(
            (tops * depth - row) / (self.projection[1, 2] - tops * self.projection[2, 2])
        )


def _lens(focal_px: float, size: tuple[int, int]) -> Array:
    return np.array([[focal_px, 0, size[0] / 2], [0, focal_px, size[1] / 2], [0, 0, 1]])


def _misfit(lens: Array, to_picture: Array) -> float:
    """With the right lens, the floor's axes are square and equally long. Where any lens would do, a usual one wins."""
    wide, narrow = np.linalg.svd(np.linalg.solve(lens, to_picture[:, :2]), compute_uv=False)
    return math.log(wide / narrow) + 1e-3 * abs(
        math.log(lens[0, 0] / (2 * lens[0, 2]) / USUAL_FOCAL_LENGTH)
    )


ground_of = lru_cache(16)(Ground)
