"""The segmenter's examples: a painted walker in a generated scene."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.inference.segmenter import CROP, HEIGHT, stacked
from gaitwatch.types import Array
from gaitwatch_lab.training import scenery, sprites
from gaitwatch_lab.training.scenery import COLUMNS, ROWS, SIZE, colour, moved, noise, texture
from gaitwatch_lab.training.sprites import SHADES, Sprite

NOBODY = 0.14  # the share of examples
NOWHERE = -1000.0  # the joints in those, and any that is out of the picture
LEAST_IN_VIEW = 0.3  # of a body, for it to count as a person


class Example(NamedTuple):
    """An input, with its true mask and joints."""

    pair: Array  # the crop and its background, `stacked`
    mask: Array
    joints: Array


class Painted(NamedTuple):
    """A figure on black."""

    image: Array
    cover: Array  # of each pixel, over the whole exposure
    mask: Array  # at the middle of it
    joints: Array

    def over(self, image: Array) -> Array:
        return _over(image, self.image, self.cover)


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
        if random.random() < 0.14:
            colours[material] = behind[int(height * ROWS), COLUMNS // 2] * random.uniform(0.6, 1.2)
    shaded = colours[:, None] * (1 + random.uniform(0, 0.16) * (np.arange(SHADES) - 1.5))[:, None]
    palette = np.zeros((256, 1, 4), np.uint8)
    palette[: shaded.size // 3, 0] = np.insert(shaded.reshape(-1, 3).clip(0, 255), 3, 255, axis=1)
    palette[:SHADES] = 0
    return palette


def _painted(
    sprite: Sprite, behind: Array, zoom: float, shift: Array, random: np.random.Generator
) -> Painted:
    zoom *= HEIGHT / sprites.HEIGHT
    roll = random.normal(0, 0.035 if random.random() < 0.8 else 0.15)
    width = random.choice([-1, 1]) * random.uniform(0.9, 1.1)
    turn = zoom * np.array([[width, roll], [-roll * width, 1]])
    matrix = np.column_stack([turn, np.array(SIZE) / 2 + shift - turn @ sprites.SHAPE[::-1] / 2])
    palette = _palette(behind, random)

    def picture(labels: Array) -> Array:
        fine = cv2.warpAffine(labels, 2 * matrix, (2 * COLUMNS, 2 * ROWS), flags=cv2.INTER_NEAREST)
        painted = cv2.LUT(cv2.merge([fine] * 4), palette)
        return cv2.resize(painted, SIZE, interpolation=cv2.INTER_AREA)

    drawn = picture(sprite.labels[0])
    sharp = drawn[..., 3] / np.float32(255)
    if random.random() < 0.18:  # a slow shutter
        ends = cv2.addWeighted(picture(sprite.labels[1]), 0.5, picture(sprite.labels[2]), 0.5, 0)
        drawn = cv2.blur(cv2.addWeighted(drawn, 1 / 3, ends, 2 / 3, 0), (random.choice([1, 3]), 1))
    elif random.random() < 0.3:  # the feet move fastest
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
    return Painted(figure, mask, sharp, sprite.joints @ turn.T + matrix[:, 2])


def _over(image: Array, figure: Array, mask: Array) -> Array:
    return np.asarray(image * cv2.merge([1 - mask] * 3) + figure)


def _intruder(random: np.random.Generator) -> tuple[Array, Array]:
    drawn = np.zeros((*CROP, 4), np.uint8)
    if random.random() < 0.35:
        scenery.animal(drawn, random)
    else:
        scenery.clutter(drawn, random, int(random.integers(1, 6)), opaque=True)
    return drawn[..., :3] * (1 + texture(random, 0.3)), drawn[..., 3] / np.float32(255)


def _remembered(
    empty: Array, seen: Array, mask: Array, other: Painted | None, random: np.random.Generator
) -> Array:
    """The background as the tracker has it, which is often wrong in places."""
    luck = random.random()
    if luck < 0.04:  # they have not moved since the first frame
        return seen
    if luck < 0.12:  # someone was painted out
        beside = moved(mask, [[1, 0, random.normal(0, 18)], [0, 1, 0]])
        hole = cv2.blur(cv2.dilate(beside, np.ones((7, 7))), (5, 5))
        smear = cv2.blur(empty, (25, 9)) * (1 + texture(random, 0.3))
        return _over(empty, smear * hole[..., None], hole)
    if luck < 0.2:
        return np.where(noise(random, 50)[..., :1] > 0.7, scenery.scene(random)[0], empty)
    if luck < 0.26 and other:
        return other.over(empty)
    if luck < 0.5:  # the camera has shaken
        across, down = random.normal(0, random.choice([0.7, 0.7, 2.5]), 2)
        shake = [[1, 0, across], [0, 1, down]]
        return moved(empty, shake, cv2.BORDER_REPLICATE)
    return empty


def _mirrored(image: Array, own: Painted, random: np.random.Generator) -> Array:
    """In a wet or polished floor."""
    feet = np.flatnonzero(own.mask.any(1)).max(initial=0) + random.uniform(-2, 3)
    flip = [[1, 0, 0], [0, -1, 2 * feet]]
    blur = random.choice([1, 1, 3, 5]), random.choice([1, 3, 7])
    strength = np.float32(random.uniform(0.15, 0.7))
    figure, cover = (cv2.blur(moved(each, flip), blur) for each in (own.image, own.cover))
    return _over(image, strength * figure, strength * cover)


def _aimed(random: np.random.Generator, *, has_extra: bool) -> tuple[float, Array]:
    """The zoom and the shift.

    A blob is a worse guide than a track. It may be only a part of someone, or hold something more.
    """
    luck = random.random()
    if luck < (0.55 if has_extra else 0.04):
        zoom = random.uniform(0.48, 0.95)
    elif luck > 0.91:
        zoom = random.uniform(1.1, 2.1)
    else:
        error = random.choice([1, 1, 1, 1, 2.2])
        return random.normal(1, 0.045 * error), random.normal(0, (4 * error, 2 * error))
    end = random.choice([-1, -1, -1, 1, random.uniform(-1, 1)])  # that it has right: -1 is the head
    return zoom, random.normal((0, end * (1 - zoom) * HEIGHT / 2), 3)


def _cut_off(both: Array, seen: Array, random: np.random.Generator) -> None:
    """The frame ends, and its last pixels are repeated."""
    turns = random.choice([1, 1, 1, 3, 3, 3, 0, 2])
    both, seen = np.rot90(both, turns), np.rot90(seen, turns)
    edge = random.integers(4, int(len(seen) * 0.56))
    both[:edge] = both[edge]
    seen[:edge] = False


def example(wardrobe: Sequence[Sprite], random: np.random.Generator) -> Example:
    """One of these sprites, or no one, in a new scene."""

    def figure(zoom: float, shift: Array) -> Painted:
        return _painted(wardrobe[int(random.integers(len(wardrobe)))], empty, zoom, shift, random)

    empty, skirting = scenery.scene(random)
    is_mirrored, has_umbrella = random.random(2) < (0.12, 0.05)
    own = figure(*_aimed(random, has_extra=is_mirrored or has_umbrella))
    beside = np.array([random.choice([-1, 1]) * random.uniform(32, 60), random.normal(0, 10)])
    other = figure(random.uniform(0.6, 1.15), beside) if random.random() < 0.22 else None
    image = empty * scenery.shadows(own.mask, own.joints[:, 1].max() + 2, skirting, random)
    if other and random.random() < 0.5:
        image = other.over(image)
    is_nobody = random.random() < NOBODY
    if (is_nobody or random.random() < 0.05) and random.random() < 0.7:
        image = _over(image, *_intruder(random))
    if is_mirrored:
        image = _mirrored(image, own, random)
    if has_umbrella:
        scenery.umbrella(image, own.joints[0], random)
    if not is_nobody:
        image = own.over(image)
    elif random.random() < 0.25:  # the ghost of someone who has gone
        empty = own.over(empty)
    seen = np.ones(CROP, bool)
    if random.random() < 0.1:
        scenery.obstacle(image, empty, seen, random)
    both = _filmed(image, _remembered(empty, image, own.mask, other, random), random)
    if random.random() < 0.17:
        _cut_off(both, seen, random)
    return _labelled(both, own, seen & (not is_nobody))


def _labelled(pair: Array, own: Painted, seen: Array) -> Example:
    mask = np.rint(255 * own.mask * seen).astype(np.uint8)
    if mask.sum() < LEAST_IN_VIEW * 255 * own.mask.sum():
        return Example(pair, 0 * mask, np.full_like(own.joints, NOWHERE))
    columns, rows = np.clip(own.joints, 0, (COLUMNS - 1, ROWS - 1)).astype(int).T
    return Example(pair, mask, np.where(seen[rows, columns, None], own.joints, NOWHERE))


def _filmed(image: Array, behind: Array, random: np.random.Generator) -> Array:
    """A crop and its background, through one cheap camera."""
    exposure = np.float32(random.normal(1, 0.035))
    behind = behind * (exposure + random.exponential(0.025) * noise(random, 120))
    grain = random.exponential(2)
    luck = random.random()
    if luck < 0.35:
        gain, floor = random.uniform(0.6, 1.3), random.uniform(30, 130)  # washed out
        if luck < 0.2:  # dim
            gain, floor = random.uniform(0.15, 0.7), random.uniform(0, 12)
            grain += random.uniform(0, 4)
        image = gain * image + floor
        behind = gain * behind + floor
    if random.random() < 0.08:
        image = scenery.snowed(image, random)
    shrink = min(1, random.uniform(0.45, 1.25))
    sharpening = random.uniform(-0.8, 1.3)
    seen = scenery.filmed(image, shrink, grain, sharpening, random)
    seen = scenery.compressed(seen, random)
    coarser = shrink * min(1, random.uniform(0.25, 1.4))
    behind = scenery.filmed(behind, coarser, 1 + grain * random.random(), sharpening, random)
    pair = [cv2.resize(each, SIZE) for each in (seen, cv2.blur(behind, (3, 3)))]
    if random.random() < 0.45:
        greys = (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in pair)
        pair = [cv2.cvtColor(each, cv2.COLOR_GRAY2BGR) for each in greys]
    return stacked(*pair)
