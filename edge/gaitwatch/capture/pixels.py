"""Makes a video's pixels square, in the child. Many recorders store them wider or taller."""

import cv2

from gaitwatch.capture.errors import check_size
from gaitwatch.capture.frame_pool import POOL
from gaitwatch.types import Array


def pixel_aspect(capture: cv2.VideoCapture) -> float:
    """A pixel's width over its height, in the frames as they are given: after any turn."""
    across = capture.get(cv2.CAP_PROP_SAR_NUM)
    down = capture.get(cv2.CAP_PROP_SAR_DEN)
    if across <= 0 or down <= 0:
        return 1
    if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90:
        return down / across
    return across / down


def squared(image: Array, aspect: float, longest_side: int | None = None) -> Array:
    """The picture as a player shows it, within `longest_side`; the same array if it is so."""
    rows, columns = image.shape[:2]
    check_size(columns, rows)
    # The side that was stored short is stretched, so that no detail is lost.
    width = columns * max(aspect, 1)
    height = rows / min(aspect, 1)
    scale = min(1, longest_side / max(width, height)) if longest_side else 1
    size = max(1, round(width * scale)), max(1, round(height * scale))
    if size == (columns, rows):
        return image
    check_size(*size)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(image, size, POOL.blank(size[1], size[0], 3), interpolation=interpolation)
