"""Where in the foreground a person might be."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.types import Array, Box

MIN_HEIGHT = 12  # pixels of the small frame
MIN_PIECE_AREA = 8
MAX_PIECES = 60  # the largest; rain must not make the work grow without bound
MIN_FILL, MIN_SHARE = 0.25, 0.45


class Blob(NamedTuple):
    box: Box
    area: int
    is_figure: bool  # not scattered like rain, nor a slice of something long like a dog or a car


def find_blobs(
    foreground: Array, is_ghost: Callable[[tuple[slice, slice], Array], bool]
) -> list[Blob]:
    """Upright boxes, with the pieces of a broken figure merged and any shadow beside it left out."""
    if not cv2.countNonZero(foreground):
        return []
    x, y, width, height = cv2.boundingRect(foreground)
    used, labels = Box(x, y, x + width, y + height).region(), np.zeros(foreground.shape, np.int32)
    _, labels[used], stats, _ = cv2.connectedComponentsWithStats(foreground[used])
    stats[:, :2] += (x, y)
    areas = stats[1:, cv2.CC_STAT_AREA]
    pieces = []
    for label in (
        np.argsort(-areas, kind="stable")[: min(MAX_PIECES, (areas >= MIN_PIECE_AREA).sum())] + 1
    ):
        left, top, width, height, _ = stats[label].tolist()
        box = Box(left, top, left + width, top + height)
        region = box.padded(2, 2).region()
        if height < MIN_HEIGHT or not is_ghost(region, (labels[region] == label).view(np.uint8)):
            pieces.append(box)
    parts = (
        (_tallest_part(foreground, box), box) for box in _merged(pieces) if box.height >= MIN_HEIGHT
    )
    return [_blob(foreground, part, whole) for part, whole in parts if part.height >= MIN_HEIGHT]


def _blob(foreground: Array, part: Box, whole: Box) -> Blob:
    inside = foreground[part.region()]
    area, share = cv2.countNonZero(inside), inside.sum() / foreground[whole.region()].sum()
    return Blob(part, area, area > MIN_FILL * inside.size and bool(share > MIN_SHARE))


def _merged(pieces: list[Box]) -> list[Box]:
    """Join pieces that stand above one another: a belt or a coat may match the background."""
    figures: list[Box] = []
    for piece in pieces:
        while partner := next((figure for figure in figures if _stacked(figure, piece)), None):
            figures.remove(partner)
            piece = piece.union(partner)
        figures.append(piece)
    return figures


def _stacked(one: Box, other: Box) -> bool:
    shared_width = min(one.right, other.right) - max(one.left, other.left)
    gap = max(one.top, other.top) - min(one.bottom, other.bottom)
    return shared_width > 0.3 * min(one.width, other.width) and gap < 0.3 * one.union(other).height


def _tallest_part(foreground: Array, box: Box) -> Box:
    """A standing figure fills more of its columns than a shadow on the ground does."""
    blob = foreground[box.region()].astype(np.float32)
    window = max(1, round(0.15 * box.height)) | 1
    peak = int(
        cv2.blur(blob.sum(0, keepdims=True), (window, 1), borderType=cv2.BORDER_CONSTANT).argmax()
    )
    left, right = (
        max(0, peak - round(0.2 * box.height)),
        min(blob.shape[1], peak + round(0.2 * box.height) + 1),
    )
    x, y, width, height = cv2.boundingRect((blob[:, left:right] > 0).view(np.uint8))
    return Box(box.left + left + x, box.top + y, box.left + left + x + width, box.top + y + height)
