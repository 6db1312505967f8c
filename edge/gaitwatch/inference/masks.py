"""Moving a person's mask between the frame and the stored silhouette."""

from dataclasses import replace

import cv2
import numpy as np

from gaitwatch.types import SILHOUETTE_SHAPE, Array, Body, Box, Origin

MARGIN = 4  # silhouette pixels kept free, so that the soft edge survives
SOLID = 127  # a soft mask's levels above this are the body
MIN_HEIGHT_PX = 8
MIN_WIDTH_PX = 2
MIN_REACH_PX = 5  # of the dilation that joins pieces, which also keeps their soft edge
SPECK = 0.04  # of the largest piece's area
FOOT_REACH = 0.35  # to either side, in body heights


def resample(
    image: Array,
    corner: tuple[float, float],
    scale: float,
    shape: tuple[int, int],
    border: int = cv2.BORDER_CONSTANT,
) -> Array:
    """The part of `image` from `corner`, with `scale` of its pixels to each of the result's."""
    left, top = corner
    shrink = int(scale)
    if shrink >= 2:  # interpolation alone would alias
        wanted = Box(left, top, left + shape[1] * scale, top + shape[0] * scale)
        rows, columns = wanted.padded(shrink, shrink).region()
        part = image[rows, columns]
        if min(part.shape[:2]) >= shrink:
            factor = 1 / shrink
            image = cv2.resize(part, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
            left = (left - columns.start) / shrink
            top = (top - rows.start) / shrink
            scale = scale / shrink
    centre = (scale - 1) / 2
    matrix = np.array([[scale, 0, left + centre], [0, scale, top + centre]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, shape[::-1], flags=flags, borderMode=border)


def body_from_mask(
    time_s: float,
    mask: Array,
    corner: tuple[float, float],
    scale: float,
    origin: Origin,
    joints: Array | None = None,
) -> Body | None:
    """A body from one person's soft mask, which `corner` and `scale` place in the frame."""
    left, top, width, height = cv2.boundingRect((mask > SOLID).view(np.uint8))
    if height < MIN_HEIGHT_PX or width < MIN_WIDTH_PX:
        return None
    rows, columns = SILHOUETTE_SHAPE
    fit = max(height / (rows - 2 * MARGIN), width / (columns - 2 * MARGIN))
    x = left + (width - columns * fit) / 2
    y = top + (height - rows * fit) / 2
    silhouette = resample(mask, (x, y), fit, SILHOUETTE_SHAPE)
    if silhouette.max() <= SOLID:
        return None
    in_frame = corner[0] + x * scale, corner[1] + y * scale
    return Body(time_s, silhouette, in_frame, fit * scale, joints, origin)


def mask_in_frame(body: Body, shape: tuple[int, int], shrink: float = 1) -> Array:
    """The body's soft mask in an image of `shape`: the frame at `shrink` times its size."""
    corner = -body.corner[0] / body.scale, -body.corner[1] / body.scale
    return resample(body.silhouette, corner, 1 / (body.scale * shrink), shape)


def blended(body: Body, other: Body, share: float) -> Body:
    """The body with that share of another observation of it in the same frame."""
    left, top = np.subtract(body.corner, other.corner) / other.scale
    mask = resample(other.silhouette, (left, top), body.scale / other.scale, SILHOUETTE_SHAPE)
    return replace(body, silhouette=cv2.addWeighted(body.silhouette, 1 - share, mask, share, 0))


def without_specks(mask: Array, expected: Box) -> Array:
    """Drops tiny pieces, but for those low down under the body, which may be a loose foot."""
    count, labels, stats, centres = cv2.connectedComponentsWithStats((mask > SOLID).view(np.uint8))
    if count <= 2:
        return mask
    areas = stats[:, cv2.CC_STAT_AREA]
    across, down = (centres - (expected.x, expected.y)).T / expected.height
    specks = (areas < SPECK * areas[1:].max()) & ((down < 0) | (abs(across) > FOOT_REACH))
    return np.where(specks[labels], 0, mask).astype(np.uint8)


def pieces_of_one_person(mask: Array, expected: Box, gap: float) -> Array:
    """Keeps the figure that lies most within `expected`.

    Pieces under `gap` of its height apart belong together.
    """
    solid = (mask > SOLID).view(np.uint8)
    reach = max(MIN_REACH_PX, round(gap * expected.height)) | 1
    near = cv2.dilate(solid, np.ones((reach, max(MIN_REACH_PX, reach // 2 | 1)), np.uint8))
    count, labels = cv2.connectedComponents(near)
    region = expected.region()
    if count == 2 and solid[region].any():
        return cv2.copyTo(mask, near)
    inside = np.bincount(labels[region][solid[region] > 0], minlength=count)
    if not inside.any():
        return np.zeros_like(mask)
    return np.where(labels == inside.argmax(), mask, 0).astype(np.uint8)
