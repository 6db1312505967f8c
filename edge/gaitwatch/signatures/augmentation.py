"""Draw other clothes and small faults on masks, so that a metric can learn to ignore them."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from gaitwatch.signatures.params import DEFAULTS, MetricParams, Range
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
_FADE_PER_ROW = 0.65


def dressed(
    masks: Array, random: np.random.Generator, params: MetricParams = DEFAULTS.metric
) -> Iterator[Array]:
    """Aligned masks, augmented in one way at a time."""
    body = params.body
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


def shod(masks: Array, random: np.random.Generator, params: MetricParams) -> Iterator[Array]:
    """Masks of shins, which lie on their side, augmented in one way at a time."""
    shins = params.shins
    draw = random.uniform
    signed = partial(_either_way, random)
    upright = np.ascontiguousarray(masks.swapaxes(1, 2))
    rows, columns = _grid(upright)
    below = rows - len(rows)
    ahead = columns - columns.shape[1] / 2

    def down_to(hem: float, changed: Array) -> Array:
        above_hem = _edge(_FADE_PER_ROW * (hem * len(rows) - rows))
        return np.asarray(upright + (changed - upright) * above_hem)

    zoom = signed(shins.zoom)
    changes = [
        down_to(draw(*shins.coat_hem), _grown(_draped(upright), shins.coat_px)),
        down_to(draw(*shins.trouser_hem), _grown(upright, signed(shins.trousers_px))),
        _grown(upright, signed(shins.outline_px)),
        _moved(upright, down=signed(shins.drop_px)),
        _moved(upright, forwards=signed(shins.shift_px)),
        _moved(upright, forwards=signed(shins.tilt) * (below + len(rows) / 2)),
        _moved(upright, forwards=signed(shins.stride) * ahead),
        _moved(upright, forwards=zoom * ahead, down=zoom * below),
    ]
    return (np.ascontiguousarray(each.swapaxes(1, 2), np.float32) for each in changes)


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
