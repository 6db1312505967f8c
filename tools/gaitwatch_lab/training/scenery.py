"""Generated scenes the size of a crop, their shadows, and what a cheap camera does to them."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from gaitwatch.inference.segmenter import CROP
from gaitwatch.types import Array

ROWS, COLUMNS = CROP
SIZE = COLUMNS, ROWS
THIN = 8  # pixels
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


def animal(image: Array, random: np.random.Generator) -> None:
    """Draws a body on four legs, with a head and a tail, in a picture that has an opacity."""
    size = random.uniform(25, 70)
    paint = [*colour(random, 5, 220).tolist(), 255]
    way = np.array([random.choice([-1, 1]) * random.uniform(0.2, 1), 1])
    middle = random.normal((COLUMNS / 2, ROWS / 2), 8)
    limbs: list[Any] = [((-0.5, 0), (0.5, 0), 0.45), ((0.5, 0), (0.8, -0.4), 0.25)]
    limbs += [((0.8, -0.45), (1.1, -0.35), 0.2), ((-0.6, 0), (-1, random.normal(0, 0.3)), 0.07)]
    limbs += [((x, 0), (x + random.normal(0, 0.2), 0.8), 0.1) for x in (-0.5, -0.4, 0.4, 0.5)]
    for *ends, width in limbs:
        start, end = (middle + size * way * np.array(ends)).astype(int).tolist()
        cv2.line(image, start, end, paint, max(1, int(size * width)), cv2.LINE_AA)


def umbrella(image: Array, nose: Array, random: np.random.Generator) -> None:
    """Draws one over that head."""
    x, y = random.normal(nose - (0, 10), (5, 3)).astype(int).tolist()
    axes = random.integers((22, 9), (40, 20)).tolist()
    paint = colour(random, 10, 200).tolist()
    cv2.ellipse(image, (x, y), axes, random.normal(0, 10), 180, 360, paint, -1)
    cv2.line(image, (x, y), (x + int(random.normal(0, 5)), y + 35), paint)


def obstacle(image: Array, empty: Array, seen: Array, random: np.random.Generator) -> None:
    """Puts a post or a low wall in front. A mask goes on behind one that is thin."""
    left, width = random.integers(5, COLUMNS - 15), random.choice([2, 4, 7, 14, 22, 30])
    where = slice(None), slice(left, left + width)
    if random.random() < 0.2:
        where = slice(random.integers(80, 112), None), slice(None)
    if seen[where].shape[1] > THIN:
        seen[where] = False
    paint = colour(random, 10, 240) * (1 + texture(random, 0.2))
    image[where] = empty[where] = paint[where]


def snowed(image: Array, random: np.random.Generator) -> Array:
    """Or rained on."""
    flakes = np.zeros(CROP, np.float32)
    slant, longest, width = random.normal(0, 0.3), random.uniform(3, 30), random.integers(1, 3)
    for x, y, length in random.uniform(0, (*SIZE, longest), (random.integers(3, 30), 3)):
        ends = (int(x), int(y)), (int(x + slant * length), int(y + length))
        cv2.line(flakes, *ends, (random.uniform(0.3, 1),), int(width))
    return np.asarray(image + (255 - image) * cv2.blur(flakes, (3, 3))[..., None])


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
    """Through JPEG, at some quality. A starved video codec also smooths its blocks."""
    is_starved = random.random() < 0.12
    quality = int(random.integers(5, 25) if is_starved else random.integers(50, 98))
    _, packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    decoded = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return cv2.GaussianBlur(decoded, (3, 3), 0) if is_starved else decoded
