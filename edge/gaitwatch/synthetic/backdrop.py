"""The empty scene: a paved yard before a block wall."""

import cv2
import numpy as np

from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.types import Array


def backdrop(camera: Pinhole, wall_m: float, rng: np.random.Generator) -> Array:
    down = (
        np.arange(camera.height, dtype=np.float32)[:, None] + 0.5 - camera.axis_px
    ) / camera.focal_px
    across = (np.arange(camera.width, dtype=np.float32) + 0.5 - camera.width / 2) / camera.focal_px
    (cos, sin), eye_m = camera.cos_sin, camera.mount.height_m
    ahead = np.maximum(
        cos - down * sin, 0.05
    )  # of each row's ray; `below` is its fall for each metre of that
    below, across = (down * cos + sin) / ahead, across / ahead
    skirting = int(np.count_nonzero(below * wall_m < eye_m))
    up, z = eye_m - below[:skirting] * wall_m, eye_m / below[skirting:]
    pixel_m, wall_pixel_m = z / camera.focal_px, wall_m / camera.focal_px

    wall = _slabs(
        across[:skirting] * wall_m / 0.9, up / 0.35, wall_pixel_m / 0.9, wall_pixel_m / 0.35, rng
    )
    wall *= 1 - 0.25 * np.exp(-up / 0.3)  # grime and shade at its foot
    floor = _slabs(
        across[skirting:] * z / 0.8, z / 0.8, pixel_m / 0.8, pixel_m * z / eye_m / 0.8, rng
    )
    wall_colour, floor_colour = np.array([[178, 192, 202], [152, 156, 158]]) + rng.uniform(
        -8, 8, (2, 3)
    )
    image = np.concatenate([wall[..., None] * wall_colour, floor[..., None] * floor_colour])
    for cells, strength in ((6, 0.03), (40, 0.015), (240, 0.015)):  # stains, from broad to fine
        stains = rng.normal(1, strength, (cells // 2, cells))
        image *= cv2.resize(stains, (camera.width, camera.height), interpolation=cv2.INTER_CUBIC)[
            ..., None
        ]
    return cv2.convertScaleAbs(image)


def _slabs(
    u: Array, v: Array, pixel_u: Array | float, pixel_v: Array | float, rng: np.random.Generator
) -> Array:
    """The brightness of staggered unit slabs. A seam is drawn a pixel wide at any distance, so it does not alias."""
    row = np.floor(v).astype(int)
    u = u + row / 2
    seams = np.minimum(np.abs(u - np.round(u)) / pixel_u, np.abs(v - np.round(v)) / pixel_v)
    tones = rng.normal(1, 0.02, (16, 16))[row % 16, np.floor(u).astype(int) % 16]
    return np.asarray(tones * (0.86 + 0.14 * np.minimum(seams, 1)))
