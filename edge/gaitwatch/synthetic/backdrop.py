"""The empty scene: a paved yard before a block wall."""

import cv2
import numpy as np

from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.types import Array

_BLOCK_WIDTH_M, _BLOCK_HEIGHT_M = 0.9, 0.35
_SLAB_M = 0.8
_COLOURS = np.array([[178, 192, 202], [152, 156, 158]])  # of the wall and the floor
_TINT = 8  # levels either way, from seed to seed
_GRIME, _GRIME_HEIGHT_M = 0.25, 0.3  # at the foot of the wall
_STAINS = (6, 0.03), (40, 0.015), (240, 0.015)  # cells across, and their deviation


def backdrop(camera: Pinhole, wall_m: float, rng: np.random.Generator) -> Array:
    """The camera's picture with no one in it, with the wall that far away."""
    focal_px = camera.focal_px
    eye_m = camera.mount.height_m
    cos, sin = camera.cos_sin
    down = (np.arange(camera.height, dtype=np.float32)[:, None] + 0.5 - camera.axis_px) / focal_px
    right = (np.arange(camera.width, dtype=np.float32) + 0.5 - camera.width / 2) / focal_px
    # How far each pixel's ray falls and goes across, for each metre ahead.
    ahead = np.maximum(cos - down * sin, 0.05)
    below = (down * cos + sin) / ahead
    across = right / ahead
    skirting = np.count_nonzero(below * wall_m < eye_m)  # the first row of floor

    x = across[:skirting] * wall_m
    up = eye_m - below[:skirting] * wall_m
    wall_pixel_m = wall_m / focal_px
    pixel = wall_pixel_m / _BLOCK_WIDTH_M, wall_pixel_m / _BLOCK_HEIGHT_M
    wall = _slabs(x / _BLOCK_WIDTH_M, up / _BLOCK_HEIGHT_M, *pixel, rng)
    wall *= 1 - _GRIME * np.exp(-up / _GRIME_HEIGHT_M)

    z = eye_m / below[skirting:]
    x = across[skirting:] * z
    pixel_m = z / focal_px
    floor = _slabs(x / _SLAB_M, z / _SLAB_M, pixel_m / _SLAB_M, pixel_m * z / eye_m / _SLAB_M, rng)

    wall_colour, floor_colour = _COLOURS + rng.uniform(-_TINT, _TINT, _COLOURS.shape)
    image = np.concatenate([wall[..., None] * wall_colour, floor[..., None] * floor_colour])
    for cells, deviation in _STAINS:
        stains = rng.normal(1, deviation, (cells // 2, cells))
        smooth = cv2.resize(stains, (camera.width, camera.height), interpolation=cv2.INTER_CUBIC)
        image *= smooth[..., None]
    return cv2.convertScaleAbs(image)


def _slabs(
    u: Array, v: Array, pixel_u: Array | float, pixel_v: Array | float, rng: np.random.Generator
) -> Array:
    """The brightness of staggered unit slabs. Seams are a pixel wide, so they do not alias."""
    row = np.floor(v).astype(int)
    u = u + row / 2
    seams = np.minimum(np.abs(u - np.round(u)) / pixel_u, np.abs(v - np.round(v)) / pixel_v)
    tones = rng.normal(1, 0.02, (16, 16))[row % 16, np.floor(u).astype(int) % 16]  # one a slab
    return np.asarray(tones * (0.86 + 0.14 * np.minimum(seams, 1)))  # seams are darker
