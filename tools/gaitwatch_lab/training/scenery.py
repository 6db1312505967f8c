"""Generated scenes the size of a crop, their shadows, and what a cheap camera does to them."""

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
    """Each texture is a window on one of these: fresh noise costs more than all the drawing."""
    random = np.random.default_rng(grain)
    cells = _SHEET // grain
    noise = random.normal(size=(cells, cells, 1)) + 0.35 * random.normal(size=(cells, cells, 3))
    return cv2.resize(noise.astype(np.float32), (_SHEET, _SHEET), interpolation=cv2.INTER_CUBIC)


def noise(random: np.random.Generator, grain: int) -> Array:
    """Coloured noise, in blobs about `grain` pixels wide."""
    top, left = random.integers(_SHEET - ROWS, size=2)
    return _sheet(grain)[top : top + ROWS, left : left + COLUMNS]


def texture(random: np.random.Generator, strength: float) -> Array:
    """A mix of two grains of noise."""
    one, other = random.choice(_GRAINS, 2)
    weights = strength * random.random(2) ** 2
    return cv2.addWeighted(noise(random, one), weights[0], noise(random, other), weights[1], 0)


def colour(random: np.random.Generator, darkest: float, brightest: float) -> Array:
    """A grey in that range, with a tint."""
    grey = random.uniform(darkest, brightest)
    tint = random.normal(0, random.uniform(0, 35), 3)
    return np.asarray(np.clip(grey + tint, 3, 255))


def clutter(image: Array, random: np.random.Generator, count: int, *, opaque: bool = False) -> None:
    """Draws bars, slabs and lumps, which in a crop pass for doors, furniture, animals and cars."""
    for _ in range(count):
        middle = random.uniform(0, SIZE)
        size = random.choice([1.5, 4, 10, 30, 70, 300], 2) * random.uniform(0.6, 1.4, 2)
        degrees = random.uniform(0, 180) if random.random() < 0.3 else random.normal(0, 2)
        shape = tuple(middle), tuple(size), degrees
        paint = colour(random, 5, 250).tolist()
        if opaque:
            paint.append(255)
        if random.random() < 0.3:
            cv2.ellipse(image, shape, paint, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(shape).astype(np.int32), paint, cv2.LINE_AA)


def scene(random: np.random.Generator) -> tuple[Array, int]:
    """A picture, and the row at which its wall meets the floor."""
    skirting = int(random.integers(70, ROWS - 12) if random.random() < 0.6 else random.integers(60))
    image = np.empty((ROWS, COLUMNS, 3), np.uint8)
    wall = 0, ROWS, (40, 235)
    floor = skirting, ROWS, (30, 200)
    board = skirting - int(random.integers(7)), skirting, (20, 250)
    for top, bottom, greys in (wall, floor, board):
        if bottom > top:
            paint = colour(random, *greys).tolist()
            cv2.rectangle(image, (0, top), (COLUMNS, bottom - 1), paint, -1)
    clutter(image, random, random.choice([0, 0, 2, 5, 14]))
    fine = texture(random, random.uniform(0.04, 0.25))
    broad = random.uniform(0, 0.15) * noise(random, 120)
    return np.clip(image * (1 + fine + broad), 0, 255), skirting


def moved(
    image: Array, matrix: Array | list[list[float]], border: int = cv2.BORDER_CONSTANT
) -> Array:
    """A crop under an affine map."""
    return cv2.warpAffine(image, np.array(matrix, float), SIZE, borderMode=border)


def shadows(mask: Array, feet: float, skirting: int, random: np.random.Generator) -> Array:
    """The share of light that each pixel keeps, beside a figure whose feet are at that row."""
    light = np.ones(CROP, np.float32)

    def cast(shape: Array, softness: float, depth: float) -> None:
        reach = 1 + 2 * int(softness)
        light[:] *= 1 - depth * cv2.blur(cv2.blur(shape, (reach, reach)), (reach, reach))

    # Along the floor: hard and deep in the sun, and soft under lamps.
    for _ in range(random.choice([0, 1, 1, 2])):
        slant = random.normal(0, 1.1)
        length = random.choice([-1, 1]) * random.uniform(0.05, 0.4)
        level = feet - random.uniform(0, 3)
        tilt = random.normal(0, 0.02)
        shape = moved(mask, [[1, slant, -slant * level], [tilt, length, level * (1 - length)]])
        softness = random.exponential(1.5)
        deepest = 0.8 if random.random() < 0.4 else 0.45
        cast(shape, softness, random.uniform(0.1, deepest))
    if random.random() < 0.6:  # where the feet keep the light from the floor
        above = feet - np.arange(ROWS, dtype=np.float32)
        low = mask * np.clip(1 - above / random.uniform(4, 14), 0, 1)[:, None]
        shape = moved(low, [[1, 0, random.normal(0, 3)], [0, 1, random.uniform(0, 3)]])
        cast(shape, random.uniform(1, 6), random.uniform(0.3, 1))
    for _ in range(random.choice([0, 1, 2]) if skirting > 60 else 0):  # on a wall behind
        zoom = random.uniform(0.75, 1.2)
        across = random.normal(0, 14) + (1 - zoom) * COLUMNS / 2
        down = (1 - zoom) * feet + random.normal(0, 7)
        shape = moved(mask, [[zoom, 0, across], [0, zoom, down]])
        cast(shape, random.gamma(2, 2.2), random.uniform(0.1, 0.6))
    return light[..., None]


def filmed(
    image: Array, shrink: float, grain: float, sharpening: float, random: np.random.Generator
) -> Array:
    """From floats to bytes, at `shrink` times the size."""
    noisy = cv2.scaleAdd(noise(random, 1), grain, image)
    size = round(COLUMNS * shrink), round(ROWS * shrink)
    interpolation = cv2.INTER_AREA if shrink < 0.6 else cv2.INTER_LINEAR
    small = cv2.resize(noisy, size, interpolation=interpolation)
    blurred = cv2.blur(small, (3, 3))
    return cv2.addWeighted(small, 1 + sharpening, blurred, -sharpening, 0, dtype=cv2.CV_8U)


def compressed(image: Array, random: np.random.Generator) -> Array:
    """Through JPEG, at some quality."""
    quality = int(random.integers(50, 98))
    _, packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
