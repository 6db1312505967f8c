"""A pinhole camera above the origin. World points are (x right, y up, z away), in metres."""

import math
from dataclasses import dataclass

import numpy as np

from gaitwatch.types import Array

FOCAL_LENGTH = 1.072  # in image widths: 50 degrees across


@dataclass(frozen=True)
class Mount:
    """How a camera is hung, and its lens."""

    height_m: float = 1.6
    tilt: float = 0  # degrees down
    focal_length: float = FOCAL_LENGTH
    z_m: float = 0  # how far it is from the origin, so that people can walk under it


@dataclass(frozen=True)
class Pinhole:
    """A camera with a picture of so many pixels."""

    width: int
    height: int
    mount: Mount = Mount()

    @property
    def focal_px(self) -> float:
        return self.mount.focal_length * self.width

    @property
    def axis_px(self) -> float:
        """The row that it points at."""
        if self.mount.tilt:
            return self.height / 2
        return self.height / 2 - self.width / 8  # raised, to keep near feet in view

    @property
    def cos_sin(self) -> tuple[float, float]:
        """The cosine and sine of the tilt."""
        return math.cos(math.radians(self.mount.tilt)), math.sin(math.radians(self.mount.tilt))

    def scale(self, points: Array) -> Array:
        """Pixels to a metre, at each of (..., 3) world points."""
        cos, sin = self.cos_sin
        ahead = points[..., 2] - self.mount.z_m
        depth = ahead * cos + (self.mount.height_m - points[..., 1]) * sin
        return np.asarray(self.focal_px / depth)

    def project(self, points: Array) -> Array:
        """(..., 3) world points to (..., 2) columns and rows."""
        cos, sin = self.cos_sin
        scale = self.scale(points)
        ahead = points[..., 2] - self.mount.z_m
        below = (self.mount.height_m - points[..., 1]) * cos - ahead * sin
        return np.stack([self.width / 2 + points[..., 0] * scale, self.axis_px + below * scale], -1)
