"""The segmenter's examples: a painted walker in a generated scene."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.inference.segmenter import CROP, HEIGHT
from gaitwatch.types import Array
from gaitwatch_lab.training import scenery, sprites
from gaitwatch_lab.training.scenery import COLUMNS, ROWS, SIZE, colour, moved, noise, texture
from gaitwatch_lab.training.sprites import SHADES, Sprite

NOBODY = 0.1  # the share of examples
NOWHERE = -1000.0  # the joints in those


class Example(NamedTuple):
    """An input, with its true mask and joints."""

    pair: Array  # the crop and its background, as six channels
    mask: Array
    joints: Array


def _palette(behind: Array, random: np.random.Generator) -> Array:
    """A colour and an opacity for each label. Some clothes match what is behind them."""
    colours = np.empty((sprites.TRIM + 1, 3))
    for material in range(len(colours)):
        is_dark = random.random() < 0.5
        colours[material] = colour(random, 5, 70) if is_dark else colour(random, 40, 245)
    colours[sprites.SKIN] = random.uniform(40, 235) * np.array([0.65, 0.78, 1])
    colours[sprites.HAIR] = random.uniform(3, 13) ** 2 * np.array([0.75, 0.87, 1])
    for material, height in (
        (sprites.SHIRT, 0.35),
        (sprites.COAT, 0.35),
        (sprites.TROUSERS, 0.7),
        (sprites.SHOES, 0.9),
    ):
        if random.random() < 0.12:
            colours[material] = behind[int(height * ROWS), COLUMNS // 2] * random.uniform(0.6, 1.2)
    shaded = colours[:, None] * (1 + random.uniform(0, 0.16) * (np.arange(SHADES) - 1.5))[:, None]
    palette = np.zeros((256, 1, 4), np.uint8)
    palette[: shaded.size // 3, 0] = np.insert(shaded.reshape(-1, 3).clip(0, 255), 3, 255, axis=1)
    palette[:SHADES] = 0
    return palette


def _painted(
    sprite: Sprite, behind: Array, zoom: float, shift: Array, random: np.random.Generator
) -> Example:
    """Its `pair` is the figure alone, on black."""
    zoom *= HEIGHT / sprites.HEIGHT
    roll = random.normal(0, 0.035)
    width = random.choice([-1, 1]) * random.uniform(0.9, 1.1)
    turn = zoom * np.array([[width, roll], [-roll * width, 1]])
    matrix = np.column_stack([turn, np.array(SIZE) / 2 + shift - turn @ sprites.SHAPE[::-1] / 2])
    labels = cv2.warpAffine(
        sprite.labels, 2 * matrix, (2 * COLUMNS, 2 * ROWS), flags=cv2.INTER_NEAREST
    )
    painted = cv2.LUT(cv2.merge([labels] * 4), _palette(behind, random))
    drawn = cv2.resize(painted, SIZE, interpolation=cv2.INTER_AREA)
    if random.random() < 0.3:  # the feet move fastest
        knees = int(random.integers(80, 105))
        drawn[knees:] = cv2.blur(drawn[knees:], (3, 1))
    mask = drawn[..., 3] / np.float32(255)
    slope = cv2.Sobel(cv2.blur(mask, (7, 7)), -1, 1, 0, ksize=1)[..., None]
    folds = (
        texture(random, 0.3)
        + random.uniform(0, 0.2) * noise(random, 4)
        + random.normal(0, 1) * slope
    )
    light = 1 + random.uniform(0.6, 1.3) * folds
    if random.random() < 0.35:  # in the sun, one side is in the body's own shadow
        lit = moved(mask, [[1, 0, random.normal(0, 7)], [0, 1, random.uniform(-8, 0)]])
        lit = lit + 0.3 * noise(random, 9)[..., 0]
        gains = random.uniform((0.3, 1), (0.8, 1.5))  # in the shade, and in the sun
        light *= np.interp(lit, (0.3, 0.7), gains).astype(np.float32)[..., None]
    figure = cv2.cvtColor(drawn, cv2.COLOR_BGRA2BGR) * light.clip(0.15, 2)
    return Example(figure, mask, sprite.joints @ turn.T + matrix[:, 2])


def _over(image: Array, figure: Array, mask: Array) -> Array:
    return np.asarray(image * cv2.merge([1 - mask] * 3) + figure)


def _intruder(random: np.random.Generator) -> tuple[Array, Array]:
    drawn = np.zeros((*CROP, 4), np.uint8)
    scenery.clutter(drawn, random, int(random.integers(1, 6)), opaque=True)
    return drawn[..., :3] * (1 + texture(random, 0.3)), drawn[..., 3] / np.float32(255)


def _remembered(
    empty: Array, seen: Array, mask: Array, other: Example | None, random: np.random.Generator
) -> Array:
    """The background as the tracker has it, which is often wrong in places."""
    luck = random.random()
    if luck < 0.03:  # they have not moved since the first frame
        return seen
    if luck < 0.12:  # someone was painted out
        beside = moved(mask, [[1, 0, random.normal(0, 18)], [0, 1, 0]])
        hole = cv2.blur(cv2.dilate(beside, np.ones((7, 7))), (5, 5))
        smear = cv2.blur(empty, (25, 9)) * (1 + texture(random, 0.3))
        return _over(empty, smear * hole[..., None], hole)
    if luck < 0.2:
        return np.where(noise(random, 50)[..., :1] > 0.7, scenery.scene(random)[0], empty)
    if luck < 0.26 and other:
        return _over(empty, other.pair, other.mask)
    if luck < 0.5:  # the camera has shaken
        shake = [[1, 0, random.normal(0, 1)], [0, 1, random.normal(0, 1)]]
        return moved(empty, shake, cv2.BORDER_REPLICATE)
    return empty


def example(wardrobe: Sequence[Sprite], random: np.random.Generator) -> Example:
    """One of these sprites, or no one, in a new scene."""

    def figure(zoom: float, shift: Array) -> Example:
        return _painted(wardrobe[int(random.integers(len(wardrobe)))], empty, zoom, shift, random)

    empty, skirting = scenery.scene(random)
    aim = 1 if random.random() < 0.8 else 2.2  # a blob is a worse guide than a track
    own = figure(min(1.12, random.normal(1, 0.045 * aim)), random.normal(0, (4 * aim, 2 * aim)))
    beside = np.array([random.choice([-1, 1]) * random.uniform(32, 60), random.normal(0, 10)])
    other = figure(random.uniform(0.6, 1.15), beside) if random.random() < 0.25 else None
    image = empty * scenery.shadows(own.mask, own.joints[:, 1].max() + 2, skirting, random)
    if other and random.random() < 0.5:
        image = _over(image, other.pair, other.mask)
    is_nobody = random.random() < NOBODY
    if (is_nobody or random.random() < 0.04) and random.random() < 0.7:
        image = _over(image, *_intruder(random))
    if is_nobody:
        own = Example(own.pair, 0 * own.mask, np.full_like(own.joints, NOWHERE))
    else:
        image = _over(image, own.pair, own.mask)
    if random.random() < 0.06:  # a thin post in front, through which the mask goes on
        left = random.integers(20, COLUMNS - 20)
        post = slice(left, left + random.integers(1, 8))
        image[:, post] = empty[:, post] = colour(random, 10, 240)
    both = _filmed(image, _remembered(empty, image, own.mask, other, random), random)
    mask = np.rint(255 * own.mask).astype(np.uint8)
    if random.random() < 0.15:  # the frame ends, and its last column is repeated
        edge = random.integers(4, COLUMNS // 2)
        way = 1 if random.random() < 0.5 else -1
        both[:, ::way][:, :edge] = both[:, ::way][:, edge : edge + 1]
        mask[:, ::way][:, :edge] = 0
    return Example(both, mask, own.joints)


def _filmed(image: Array, behind: Array, random: np.random.Generator) -> Array:
    """A crop and its background as six channels, through one cheap camera."""
    exposure = np.float32(random.normal(1, 0.035))
    behind = behind * (exposure + random.exponential(0.025) * noise(random, 120))
    if random.random() < 0.25:
        if random.random() < 0.6:  # washed out
            gain, floor = random.uniform(0.6, 1.3), random.uniform(30, 130)
        else:  # dim
            gain, floor = random.uniform(0.3, 0.7), 10
        image = gain * image + floor
        behind = gain * behind + floor
    shrink = min(1, random.uniform(0.45, 1.25))
    sharpening = random.uniform(-0.8, 1.3)
    seen = scenery.filmed(image, shrink, random.exponential(2), sharpening, random)
    seen = scenery.compressed(seen, random)
    coarser = shrink * min(1, random.uniform(0.25, 1.4))
    behind = scenery.filmed(behind, coarser, 1, sharpening, random)
    pair = [cv2.resize(each, SIZE) for each in (seen, cv2.blur(behind, (3, 3)))]
    if random.random() < 0.45:
        greys = (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in pair)
        pair = [cv2.cvtColor(each, cv2.COLOR_GRAY2BGR) for each in greys]
    return np.dstack(pair)
