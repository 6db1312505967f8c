"""Draw other clothes and small faults on masks, so that a metric can learn to ignore them."""

from collections.abc import Iterator

import cv2
import numpy as np

from gaitwatch.signatures.shapes import COLUMNS, HEIGHT, ROWS, TOP
from gaitwatch.types import Array

_ROW, _COLUMN = np.mgrid[:ROWS, :COLUMNS].astype(np.float32)
# In body heights, down from the crown and forwards from the trunk.
_DOWN, _FORWARDS = (_ROW + 0.5 - TOP) / HEIGHT, (_COLUMN + 0.5 - COLUMNS / 2) / HEIGHT


def dressed(masks: Array, random: np.random.Generator) -> Iterator[Array]:
    """Aligned masks, changed in one way at a time."""
    size = random.uniform

    def either_way(low: float, high: float) -> float:
        return float(random.choice([-1, 1]) * size(low, high))

    def between(top: float, bottom: float, changed: Array) -> Array:
        band = np.clip((_DOWN - top) * 40 + 0.5, 0, 1) * np.clip((bottom - _DOWN) * 40 + 0.5, 0, 1)
        return np.asarray(masks + (changed - masks) * band)

    yield between(size(0.12, 0.18), size(0.48, 0.6), _grown(masks, size(0.7, 2)))  # jacket
    yield between(size(0.12, 0.18), size(0.6, 0.78), _grown(_draped(masks), size(0.5, 1.8)))  # coat
    yield np.maximum(
        masks, _oval(-size(0.08, 0.12), size(0.28, 0.38), size(0.05, 0.08), size(0.1, 0.15))
    )  # backpack
    yield np.maximum(
        masks, _oval(size(-0.1, 0.1), size(0.48, 0.66), size(0.06, 0.1), size(0.05, 0.08))
    )  # handbag
    hat = between(-1, size(0.06, 0.18), _grown(masks, size(0.5, 1.5)))
    yield _moved(hat, down=size(0, 1.2) * (1 - _DOWN))
    yield between(0.5, size(0.9, 1), _grown(masks, either_way(0.4, 1)))  # trousers
    yield between(
        0.25, 0.56, np.minimum(masks, np.sort(masks, 0)[len(masks) * 3 // 10])
    )  # hands in pockets
    yield _grown(masks, either_way(0.3, 0.7))  # other light, or another lens
    yield _moved(masks, down=either_way(0.5, 1.5) * _DOWN)  # shoes lost in a shadow
    yield _moved(masks, forwards=either_way(0.03, 0.07) * HEIGHT * (_DOWN - 0.3))  # a tilted camera
    yield _moved(masks, forwards=either_way(0.4, 1))
    yield _moved(
        masks, forwards=either_way(0.04, 0.1) * HEIGHT * _FORWARDS
    )  # a slightly different angle
    yield _moved(
        masks, forwards=either_way(0.08, 0.18) * HEIGHT * _FORWARDS * np.clip(2 * _DOWN - 0.8, 0, 1)
    )  # stride


def shod(masks: Array, random: np.random.Generator) -> Iterator[Array]:
    """The same for shins, which lie on their side."""
    upright, size = np.ascontiguousarray(masks.swapaxes(1, 2)), random.uniform
    rows, columns = _grid(upright)
    below, ahead = rows - len(rows), columns - columns.shape[1] / 2

    def either_way(low: float, high: float) -> float:
        return float(random.choice([-1, 1]) * size(low, high))

    def down_to(share: float, changed: Array) -> Array:
        return np.asarray(
            upright + (changed - upright) * np.clip(0.65 * (share * len(rows) - rows) + 0.5, 0, 1)
        )

    zoom = either_way(0.02, 0.05)
    changes = [
        down_to(size(0.1, 0.5), _grown(_draped(upright), 0.9)),  # a long coat
        down_to(size(0.75, 1), _grown(upright, either_way(0.4, 0.9))),  # trousers
        _grown(upright, either_way(0.3, 0.65)),
        _moved(upright, down=either_way(0.5, 1.1)),
        _moved(upright, forwards=either_way(0.5, 1.4)),
        _moved(
            upright, forwards=either_way(0.03, 0.07) * (below + len(rows) / 2)
        ),  # a tilted camera
        _moved(upright, forwards=either_way(0.04, 0.14) * ahead),  # stride
        _moved(
            upright, forwards=zoom * ahead, down=zoom * below
        ),  # a hat, which changes the height
    ]
    return (np.ascontiguousarray(each.swapaxes(1, 2), np.float32) for each in changes)


def _grid(masks: Array) -> tuple[Array, ...]:
    return tuple(np.indices(masks.shape[1:], np.float32))


def _grown(masks: Array, pixels: float) -> Array:
    change = cv2.dilate if pixels > 0 else cv2.erode
    for left in np.arange(abs(pixels), 0, -1).tolist():
        masks = masks + (
            np.array([change(mask, np.ones((3, 3), np.uint8)) for mask in masks]) - masks
        ) * min(1, left)
    return masks


def _draped(masks: Array) -> Array:
    """Each row filled between its outermost pixels."""
    return np.asarray(
        np.minimum(
            np.maximum.accumulate(masks, 2), np.maximum.accumulate(masks[..., ::-1], 2)[..., ::-1]
        )
    )


def _oval(forwards: float, down: float, half_width: float, half_height: float) -> Array:
    inside = 1 - np.hypot((_FORWARDS - forwards) / half_width, (_DOWN - down) / half_height)
    return np.asarray(np.clip(inside * min(half_width, half_height) * HEIGHT + 0.5, 0, 1))


def _moved(masks: Array, forwards: Array | float = 0, down: Array | float = 0) -> Array:
    rows, columns = _grid(masks)
    columns, rows = (columns - forwards).astype(np.float32), (rows - down).astype(np.float32)
    return np.array(
        [
            cv2.remap(mask, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            for mask in masks
        ]
    )
