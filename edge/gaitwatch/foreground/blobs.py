"""Where in the foreground a person might be, by connected components."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.foreground.background import OUTLINE_PX
from gaitwatch.foreground.params import BlobParams
from gaitwatch.types import Array, Box

PARAMS = BlobParams()
MAX_PIECES = 60  # the largest; rain must not make the work grow without bound

# Is given a region of the frame, and a piece's mask within it.
GhostTest = Callable[[tuple[slice, slice], Array], bool]


class Blob(NamedTuple):
    """An upright patch of foreground."""

    box: Box
    area: int
    is_figure: bool  # not scattered like rain, nor a slice of something long like a dog or a car


def find_blobs(foreground: Array, is_ghost: GhostTest) -> list[Blob]:
    """Upright boxes, with a broken figure's pieces merged and any shadow beside it left out."""
    foreground = _decluttered(foreground)
    if not cv2.countNonZero(foreground):
        return []
    blobs = []
    for whole in _merged(_pieces(foreground, is_ghost)):
        if whole.height < PARAMS.min_height_px:
            continue
        part = _tallest_part(foreground, whole)
        if part.height < PARAMS.min_height_px:
            continue
        inside = foreground[part.region()]
        area = cv2.countNonZero(inside)
        share = float(inside.sum() / foreground[whole.region()].sum())
        is_figure = area > PARAMS.min_fill * inside.size and share > PARAMS.min_share
        blobs.append(Blob(part, area, is_figure))
    return blobs


def _decluttered(foreground: Array) -> Array:
    """In rain or snow, without whatever is thinner than a person."""
    for side in PARAMS.openings_px:
        outlines, _ = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(outlines) <= PARAMS.max_uncluttered:
            break
        foreground = cv2.morphologyEx(foreground, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return foreground


def _pieces(foreground: Array, is_ghost: GhostTest) -> list[Box]:
    """The connected components, largest first."""
    left, top, width, height = cv2.boundingRect(foreground)
    used = _box(left, top, width, height).region()
    labels = np.zeros(foreground.shape, np.int32)
    # The default algorithm takes three times as long over a sparse mask.
    _, labels[used], stats, _ = cv2.connectedComponentsWithStatsWithAlgorithm(
        foreground[used], 8, cv2.CV_32S, cv2.CCL_BBDT
    )
    stats[:, :2] += (left, top)
    areas = stats[1:, cv2.CC_STAT_AREA]
    count = min(MAX_PIECES, (areas >= PARAMS.min_piece_area_px).sum())
    pieces = []
    for label in np.argsort(-areas, kind="stable")[:count] + 1:
        box = _box(*stats[label, :4].tolist())
        region = box.padded(OUTLINE_PX, OUTLINE_PX).region()
        is_small = box.height < PARAMS.min_height_px
        if is_small or not is_ghost(region, (labels[region] == label).view(np.uint8)):
            pieces.append(box)
    return pieces


def _merged(pieces: list[Box]) -> list[Box]:
    """Joins pieces that stand above one another: a belt or a coat may match the background."""
    figures: list[Box] = []
    for piece in pieces:
        while partners := [each for each in figures if _are_stacked(each, piece)]:
            figures.remove(partners[0])
            piece = piece.union(partners[0])
        figures.append(piece)
    return figures


def _are_stacked(one: Box, other: Box) -> bool:
    shared_width = min(one.right, other.right) - max(one.left, other.left)
    if shared_width <= PARAMS.min_stacked_share * min(one.width, other.width):
        return False
    gap = max(one.top, other.top) - min(one.bottom, other.bottom)
    return gap < PARAMS.max_stacked_gap * one.union(other).height


def _tallest_part(foreground: Array, box: Box) -> Box:
    """Around the peak of the vertical projection: a figure fills its columns, unlike its shadow."""
    blob = foreground[box.region()].astype(np.float32)
    window = round(PARAMS.column_window * box.height) | 1
    projection = cv2.blur(blob.sum(0, keepdims=True), (window, 1), borderType=cv2.BORDER_CONSTANT)
    peak = int(projection.argmax())
    reach = round(PARAMS.half_width * box.height)
    left = max(0, peak - reach)
    x, y, width, height = cv2.boundingRect((blob[:, left : peak + reach + 1] > 0).view(np.uint8))
    return _box(box.left + left + x, box.top + y, width, height)


def _box(left: float, top: float, width: float, height: float) -> Box:
    return Box(left, top, left + width, top + height)
