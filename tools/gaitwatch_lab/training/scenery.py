"""Generated scenes the size of a crop, the shadows that fall in them, and what a cheap camera does to them."""

from functools import cache

import cv2
import numpy as np

from gaitwatch.inference.segmenter import CROP
from gaitwatch.types import Array

ROWS, COLUMNS = CROP
SIZE = COLUMNS, ROWS
_GRAINS, _SHEET = (1, 2, 4, 9, 20, 50, 120), 768  # pixels


@cache
def _sheet(grain: int) -> Array:
    """Fresh noise would cost more than all the drawing, so each texture is a window on one of these."""
    random, cells = np.random.default_rng(grain), _SHEET // grain
    noise = random.normal(size=(cells, cells, 1)) + 0.35 * random.normal(size=(cells, cells, 3))
    return cv2.resize(noise.astype(np.float32), (_SHEET, _SHEET), interpolation=cv2.INTER_CUBIC)


def noise(random: np.random.Generator, grain: int) -> Array:
    top, left = random.integers(_SHEET - ROWS, size=2)
    return _sheet(grain)[top : top + ROWS, left : left + COLUMNS]


def texture(random: np.random.Generator, strength: float) -> Array:
    one, other = random.choice(_GRAINS, 2)
    weights = strength * random.random(2) ** 2
    return cv2.addWeighted(noise(random, one), weights[0], noise(random, other), weights[1], 0)


def colour(random: np.random.Generator, darkest: float, brightest: float) -> Array:
    return np.asarray(
        np.clip(
            random.uniform(darkest, brightest) + random.normal(0, random.uniform(0, 35), 3), 3, 255
        )
    )


def clutter(image: Array, random: np.random.Generator, count: int, *, opaque: bool = False) -> None:
    """Bars, slabs and lumps: doors, rails, furniture, animals and cars, as far as a crop can tell."""
    for _ in range(count):
        middle, size = (
            random.uniform(0, SIZE),
            random.choice([1.5, 4, 10, 30, 70, 300], 2) * random.uniform(0.6, 1.4, 2),
        )
        shape = (
            tuple(middle),
            tuple(size),
            random.uniform(0, 180) if random.random() < 0.3 else random.normal(0, 2),
        )
        paint = [*colour(random, 5, 250).tolist(), *[255] * opaque]
        if random.random() < 0.3:
            cv2.ellipse(image, shape, paint, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(shape).astype(np.int32), paint, cv2.LINE_AA)


def scene(random: np.random.Generator) -> tuple[Array, int]:
    """A picture, and the row at which its wall meets the floor."""
    skirting = (
        int(random.integers(70, ROWS - 12)) if random.random() < 0.6 else int(random.integers(60))
    )
    image = np.empty((ROWS, COLUMNS, 3), np.uint8)
    for top, bottom, paint in (
        (0, ROWS, (40, 235)),
        (skirting, ROWS, (30, 200)),
        (skirting - random.integers(7), skirting, (20, 250)),
    ):
        if bottom > top:
            cv2.rectangle(
                image, (0, int(top)), (COLUMNS, bottom - 1), colour(random, *paint).tolist(), -1
            )
    clutter(image, random, random.choice([0, 0, 2, 5, 14]))
    lit = image * (
        1
        + texture(random, random.uniform(0.04, 0.25))
        + random.uniform(0, 0.15) * noise(random, 120)
    )
    return np.clip(lit, 0, 255), skirting


def moved(
    image: Array, matrix: Array | list[list[float]], border: int = cv2.BORDER_CONSTANT
) -> Array:
    return cv2.warpAffine(image, np.array(matrix, float), SIZE, borderMode=border)


def shadows(mask: Array, feet: float, skirting: int, random: np.random.Generator) -> Array:
    """The share of light that each pixel keeps, beside a figure whose feet are at that row."""
    light = np.ones(CROP, np.float32)

    def cast(shape: Array, softness: float, depth: float) -> None:
        reach = 1 + 2 * int(softness)
        light[:] *= 1 - depth * cv2.blur(cv2.blur(shape, (reach, reach)), (reach, reach))

    for _ in range(
        random.choice([0, 1, 1, 2])
    ):  # along the floor: hard and deep in the sun, and soft under lamps
        slant, length, level = (
            random.normal(0, 1.1),
            random.choice([-1, 1]) * random.uniform(0.05, 0.4),
            feet - random.uniform(0, 3),
        )
        shape = moved(
            mask,
            [[1, slant, -slant * level], [random.normal(0, 0.02), length, level * (1 - length)]],
        )
        cast(
            shape,
            random.exponential(1.5),
            random.uniform(0.1, 0.8 if random.random() < 0.4 else 0.45),
        )
    if random.random() < 0.6:  # where the feet keep the light from the floor
        low = (
            mask
            * np.clip(1 - (feet - np.arange(ROWS, dtype=np.float32)) / random.uniform(4, 14), 0, 1)[
                :, None
            ]
        )
        cast(
            moved(low, [[1, 0, random.normal(0, 3)], [0, 1, random.uniform(0, 3)]]),
            random.uniform(1, 6),
            random.uniform(0.3, 1),
        )
    for _ in range(random.choice([0, 1, 2]) if skirting > 60 else 0):  # on a wall behind
        zoom, across = random.uniform(0.75, 1.2), random.normal(0, 14)
        shape = moved(
            mask,
            [
                [zoom, 0, across + (1 - zoom) * COLUMNS / 2],
                [0, zoom, (1 - zoom) * feet + random.normal(0, 7)],
            ],
        )
        cast(shape, random.gamma(2, 2.2), random.uniform(0.1, 0.6))
    return light[..., None]


def filmed(
    image: Array, shrink: float, grain: float, sharpening: float, random: np.random.Generator
) -> Array:
    """From floats to bytes, at `shrink` times the size."""
    noisy = cv2.scaleAdd(noise(random, 1), grain, image)
    small = cv2.resize(
        noisy,
        (round(COLUMNS * shrink), round(ROWS * shrink)),
        interpolation=cv2.INTER_AREA if shrink < 0.6 else cv2.INTER_LINEAR,
    )
    return cv2.addWeighted(
        small, 1 + sharpening, cv2.blur(small, (3, 3)), -sharpening, 0, dtype=cv2.CV_8U
    )


def compressed(image: Array, random: np.random.Generator) -> Array:
    packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 98))])[
        1
    ]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
