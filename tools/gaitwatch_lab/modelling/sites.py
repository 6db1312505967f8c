"""A camera, a path before it, and the errors that its masks have."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from gaitwatch.types import SILHOUETTE_SHAPE, Array, Body
from gaitwatch_lab.modelling.params import Siting

ROWS, COLUMNS = SILHOUETTE_SHAPE
MARGIN = 5
SHIFT = 4  # bits of a pixel, for OpenCV's polygons
FINE = 1.5  # pixels drawn for each one kept
WARP_GRID, WOBBLE_GRID, SPECKLE_GRID = (4, 6), (8, 12), (22, 32)
SOLES = 0.1  # the share of the rows in which feet fade into the ground
MIN_DEPTH = 0.3
_GRID = np.indices(SILHOUETTE_SHAPE, np.float32)[::-1].transpose(1, 2, 0)
_NEAR_GROUND = np.clip(1 - (ROWS - MARGIN - _GRID[..., 1]) / (SOLES * ROWS), 0, 1)


@dataclass(frozen=True)
class Viewpoint:
    """Where the camera is, from the middle of the walk."""

    azimuth: float  # 0 in front of them, and a right angle at their side
    pitch: float  # above them
    distance: float
    off_axis: float  # how far to one side of the picture they are
    roll: float
    barrel: float  # 0 for a straight lens, and 1 for a fish-eye

    @classmethod
    def random(cls, random: np.random.Generator, siting: Siting) -> "Viewpoint":
        """Half are side-on or nearly so, as the docs advise."""
        azimuth = random.uniform(0, np.pi)
        if random.uniform() < siting.side_on_share:
            azimuth = random.normal(np.pi / 2, siting.side_on_spread)
        is_level = random.uniform() < siting.level_share
        pitch = random.uniform(*(siting.level_pitch if is_level else siting.high_pitch))
        distance = random.uniform(*siting.distance)
        off_axis = random.uniform(-1, 1) * siting.off_axis * siting.distance[0] / distance
        roll = random.normal(0, siting.roll_spread)
        return cls(azimuth, pitch, distance, off_axis, roll, random.uniform())

    def nearby(self, random: np.random.Generator, siting: Siting, share: float) -> "Viewpoint":
        """Another path or camera, at this share of the usual difference between two places."""
        return replace(
            self,
            azimuth=self.azimuth + random.normal(0, share * siting.other_view_spread),
            pitch=abs(self.pitch + random.normal(0, share * siting.other_pitch_spread)),
            off_axis=self.off_axis + random.normal(0, share * siting.other_view_spread),
        )

    def project(self, points: Array, side: int) -> Array:
        """To a picture of focal length 1, in which they walk rightwards. `side` is 1 or -1."""
        level = np.array([np.cos(self.azimuth), 0, side * np.sin(self.azimuth)])
        towards = np.cos(self.pitch) * level + (0, np.sin(self.pitch), 0)
        eye = self.distance * towards + (0, 0.5, 0)
        bearing = self.azimuth + self.off_axis
        level = np.array([np.cos(bearing), 0, side * np.sin(bearing)])
        ahead = -np.cos(self.pitch) * level - (0, np.sin(self.pitch), 0)
        down = np.sin(self.pitch) * level - (0, np.cos(self.pitch), 0)
        right = np.array([np.sin(bearing), 0, -side * np.cos(bearing)])
        cosine, sine = np.cos(self.roll), np.sin(self.roll)
        axes = np.array([cosine * right + sine * down, cosine * down - sine * right, ahead])
        seen = (points - eye) @ axes.T
        flat = seen[..., :2] / np.maximum(seen[..., 2:], MIN_DEPTH)
        radius = np.hypot(flat[..., :1], flat[..., 1:]) + 1e-9
        return np.asarray(flat * (1 + self.barrel * (np.arctan(radius) / radius - 1)))


@dataclass(frozen=True)
class MaskErrors:
    """What a segmenter, or background subtraction, gets wrong at one place."""

    height_px: float
    blur_px: float
    level: float  # at which the blurred mask is cut
    softness: float
    warp: Array
    wobble_px: float
    speckle: float
    shadow: Array  # where it falls, for each body height above the ground
    shadow_height: float  # of the part whose shadow is taken for the body
    lost_feet: float

    @classmethod
    def random(cls, random: np.random.Generator, siting: Siting) -> "MaskErrors":
        """From nearly perfect to poor."""
        has_shadow = random.uniform() < siting.shadow_share
        loses_feet = random.uniform() < siting.lost_feet_share
        return cls(
            height_px=random.uniform(*siting.height_px),
            blur_px=random.uniform(*siting.blur_px),
            level=float(np.clip(random.normal(0.5, siting.bias), 0.25, 0.75)),
            softness=random.uniform(0.15, 0.9),
            warp=_noise(random, WARP_GRID, 2) * random.uniform(*siting.warp_px),
            wobble_px=random.uniform(*siting.wobble_px),
            speckle=random.uniform(*siting.speckle),
            shadow=random.normal(0, 1, 3) * (1, 0, 1) - (0, 1, 0),
            shadow_height=random.uniform(*siting.shadow_length) if has_shadow else 0,
            lost_feet=random.uniform(*siting.lost_feet) if loses_feet else 0,
        )

    def spoil(self, mask: Array, random: np.random.Generator) -> Array:
        """A true mask, from 0 to 1, as it would be found."""
        sources = _GRID + self.warp + self.wobble_px * _noise(random, WOBBLE_GRID, 2)
        mask = cv2.remap(mask, sources.astype(np.float32), None, cv2.INTER_LINEAR)
        mask = cv2.GaussianBlur(mask, (0, 0), self.blur_px)
        doubt = 4 * mask * (1 - mask)
        mask += self.speckle * doubt * _noise(random, SPECKLE_GRID, 1)
        mask *= 1 - self.lost_feet * _NEAR_GROUND
        ramp = 2 * self.softness * min(self.level, 1 - self.level)
        return np.asarray(255 * np.clip((mask - self.level) / ramp + 0.5, 0, 1), np.uint8)


def drawn(
    time_s: float,
    points: Array,
    pieces: list[Array],
    errors: MaskErrors,
    random: np.random.Generator,
) -> Body:
    """One observation of pieces whose points are in the picture, in pixels."""
    low, high = points.min(0), points.max(0)
    scale = float(((high - low) / (COLUMNS - 2 * MARGIN, ROWS - 2 * MARGIN)).max())
    corner = (low + high - scale * np.array([COLUMNS, ROWS])) / 2
    fixed = ((points - corner) * (FINE / scale) * 2**SHIFT).astype(np.int32) - 2**SHIFT // 2
    fine = np.zeros((round(ROWS * FINE), round(COLUMNS * FINE)), np.uint8)
    for piece in pieces:
        cv2.fillConvexPoly(fine, cv2.convexHull(fixed.take(piece, 0)), 255, cv2.LINE_8, SHIFT)
    mask = cv2.resize(fine, (COLUMNS, ROWS)) / np.float32(255)
    return Body(time_s, errors.spoil(mask, random), tuple(corner.tolist()), scale, None, "given")


def _noise(random: np.random.Generator, grid: tuple[int, int], channels: int) -> Array:
    """Smooth, with a deviation of about 1."""
    coarse = random.standard_normal((*grid[::-1], channels), np.float32)
    return cv2.resize(coarse, (COLUMNS, ROWS))
