"""A pinhole camera above the origin. World points are (x right, y up, z away), in metres."""

import math
from dataclasses import dataclass

import numpy as np

from gaitwatch.types import Array

FOCAL_LENGTH = 1.072  # in image widths: 50 degrees across


@dataclass(frozen=True)
class Mount:
    height_m: float = 1.6
    tilt: float = 0  # degrees down
    focal_length: float = FOCAL_LENGTH


@dataclass(frozen=True)
class Pinhole:
    width: int
    height: int
    mount: Mount = Mount()

    @property
    def focal_px(self) -> float:
        return self.mount.focal_length * self.width

    @property
    def axis_px(self) -> float:
        """The row that it points at. A level one has that above the middle, to keep near feet in view."""
        return self.height / 2 - (0 if self.mount.tilt else self.width / 8)

    @property
    def cos_sin(self) -> tuple[float, float]:
        return math.cos(math.radians(self.mount.tilt)), math.sin(math.radians(self.mount.tilt))

    def scale(self, points: Array) -> Array:
        """Pixels to a metre, at each of (..., 3) world points."""
        cos, sin = self.cos_sin
        return np.asarray(
            self.focal_px / (points[..., 2] * cos + (self.mount.height_m - points[..., 1]) * sin)
        )

    def project(self, points: Array) -> Array:
        """(..., 3) world points to (..., 2) columns and rows."""
        (cos, sin), scale = self.cos_sin, self.scale(points)
        below = (self.mount.height_m - points[..., 1]) * cos - points[..., 2] * sin
        return np.stack(
            [self.width / 2 + points[..., 0] * scale, self.axis_px + below * scale], axis=-1
        )
