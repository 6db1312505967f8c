"""Draw other clothes and small faults on masks, so that a network can learn to ignore them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from gaitwatch.signatures.shapes import COLUMNS, HEIGHT, ROWS, TOP
from gaitwatch.types import Array

_ROW, _COLUMN = np.mgrid[:ROWS, :COLUMNS].astype(np.float32)
# Of each pixel, in body heights: down from the crown, and forwards from the trunk.
_DOWN = (_ROW + 0.5 - TOP) / HEIGHT
_FORWARDS = (_COLUMN + 0.5 - COLUMNS / 2) / HEIGHT
_SWING = np.clip(2 * _DOWN - 0.8, 0, 1)  # with the stride: none above the hips, all at the feet
_CHEST = 0.3  # about which a tilt turns the body
# A hem fades over a pixel and a half.
_FADE_PER_HEIGHT = 40

Range = tuple[float, float]  # to draw from, evenly


@dataclass(frozen=True)
class AugmentationParams:
    """Clothes and faults to draw on a body. Lengths are in body heights, down from the crown."""

    collar: Range = 0.12, 0.18
    jacket_hem: Range = 0.48, 0.6
    jacket_px: Range = 0.7, 2
    coat_hem: Range = 0.6, 0.78
    coat_px: Range = 0.5, 1.8
    # Ovals: forwards of the trunk, down, half the width, half the height.
    backpack: tuple[Range, ...] = (0.08, 0.12), (0.28, 0.38), (0.05, 0.08), (0.1, 0.15)  # behind
    handbag: tuple[Range, ...] = (-0.1, 0.1), (0.48, 0.66), (0.06, 0.1), (0.05, 0.08)
    hat_brim: Range = 0.06, 0.18
    hat_px: Range = 0.5, 1.5
    hat_squash_px: Range = 0, 1.2  # since the hat counts in the height
    waist: float = 0.5
    trouser_hem: Range = 0.9, 1
    arms: tuple[float, float] = 0.25, 0.56  # where they swing, unless hands are in pockets
    pocket_percentile: int = 30  # of each pixel over time, which leaves the arms out
    # These go either way.
    trousers_px: Range = 0.4, 1
    outline_px: Range = 0.3, 0.7  # other light, or another lens
    shadow_px: Range = 0.5, 1.5  # shoes lost in it
    tilt: Range = 0.03, 0.07  # of the camera, in radians
    shift_px: Range = 0.4, 1
    widening: Range = 0.04, 0.1  # a share, from a slightly different angle
    stride: Range = 0.08, 0.18  # likewise, at the feet


def augmented(masks: Array, random: np.random.Generator) -> Iterator[Array]:
    """Aligned masks, augmented in one way at a time."""
    body = AugmentationParams()
    draw = random.uniform
    signed = partial(_either_way, random)

    def between(top: float, bottom: float, changed: Array) -> Array:
        below_top = _edge((_DOWN - top) * _FADE_PER_HEIGHT)
        above_bottom = _edge((bottom - _DOWN) * _FADE_PER_HEIGHT)
        return np.asarray(masks + (changed - masks) * (below_top * above_bottom))

    jacket = draw(*body.collar), draw(*body.jacket_hem)
    yield between(*jacket, _grown(masks, draw(*body.jacket_px)))
    coat = draw(*body.collar), draw(*body.coat_hem)
    yield between(*coat, _grown(_draped(masks), draw(*body.coat_px)))
    behind, *backpack = (draw(*each) for each in body.backpack)
    yield np.maximum(masks, _oval(-behind, *backpack))
    yield np.maximum(masks, _oval(*(draw(*each) for each in body.handbag)))
    hat = between(-1, draw(*body.hat_brim), _grown(masks, draw(*body.hat_px)))
    yield _moved(hat, down=draw(*body.hat_squash_px) * (1 - _DOWN))
    yield between(body.waist, draw(*body.trouser_hem), _grown(masks, signed(body.trousers_px)))
    armless = np.sort(masks, 0)[len(masks) * body.pocket_percentile // 100]
    yield between(*body.arms, np.minimum(masks, armless))
    yield _grown(masks, signed(body.outline_px))
    yield _moved(masks, down=signed(body.shadow_px) * _DOWN)
    yield _moved(masks, forwards=signed(body.tilt) * HEIGHT * (_DOWN - _CHEST))
    yield _moved(masks, forwards=signed(body.shift_px))
    yield _moved(masks, forwards=signed(body.widening) * HEIGHT * _FORWARDS)
    yield _moved(masks, forwards=signed(body.stride) * HEIGHT * _FORWARDS * _SWING)


def _either_way(random: np.random.Generator, size: Range) -> float:
    return float(random.choice([-1, 1]) * random.uniform(*size))


def _grid(masks: Array) -> Array:
    return np.indices(masks.shape[1:], np.float32)


def _edge(inside: Array) -> Array:
    """How much of each pixel is covered, from how far it lies inside a shape."""
    return np.clip(inside + 0.5, 0, 1)


def _grown(masks: Array, pixels: float) -> Array:
    """Dilated, or eroded if `pixels` is negative. A fraction of a pixel is blended in."""
    change = cv2.dilate if pixels > 0 else cv2.erode
    for left in np.arange(abs(pixels), 0, -1).tolist():
        changed = np.array([change(mask, np.ones((3, 3), np.uint8)) for mask in masks])
        masks = masks + (changed - masks) * min(1, left)
    return masks


def _draped(masks: Array) -> Array:
    """Each row filled between its outermost pixels."""
    from_rear = np.maximum.accumulate(masks, 2)
    from_front = np.maximum.accumulate(masks[..., ::-1], 2)[..., ::-1]
    return np.asarray(np.minimum(from_rear, from_front))


def _oval(forwards: float, down: float, half_width: float, half_height: float) -> Array:
    inside = 1 - np.hypot((_FORWARDS - forwards) / half_width, (_DOWN - down) / half_height)
    return _edge(inside * min(half_width, half_height) * HEIGHT)


def _moved(masks: Array, forwards: Array | float = 0, down: Array | float = 0) -> Array:
    rows, columns = _grid(masks)
    sources = (columns - forwards).astype(np.float32), (rows - down).astype(np.float32)
    return np.array(
        [cv2.remap(mask, *sources, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for mask in masks]
    )
