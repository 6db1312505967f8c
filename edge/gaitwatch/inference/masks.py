"""Moving a person's mask between the frame and the stored silhouette."""

from dataclasses import replace

import cv2
import numpy as np

from gaitwatch.types import SILHOUETTE_SHAPE, Array, Body, Box, Origin

MARGIN = 4  # silhouette pixels kept free, so that the soft edge survives
SPECK = 0.04  # of the largest piece's area


def resample(
    image: Array,
    corner: tuple[float, float],
    scale: float,
    shape: tuple[int, int],
    border: int = cv2.BORDER_CONSTANT,
) -> Array:
    """The part of `image` that starts at `corner`, with `scale` of its pixels to each of the result's."""
    left, top = corner
    if (shrink := int(scale)) >= 2:  # interpolation alone would alias
        rows, columns = (
            Box(left, top, left + shape[1] * scale, top + shape[0] * scale)
            .padded(shrink, shrink)
            .region()
        )
        if min((part := image[rows, columns]).shape[:2]) >= shrink:
            image = cv2.resize(
                part, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA
            )
            left, top, scale = (
                (left - columns.start) / shrink,
                (top - rows.start) / shrink,
                scale / shrink,
            )
    centre = (scale - 1) / 2
    matrix = np.array([[scale, 0, left + centre], [0, scale, top + centre]])
    return cv2.warpAffine(
        image, matrix, shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border
    )


def body_from_mask(
    time_s: float,
    mask: Array,
    corner: tuple[float, float],
    scale: float,
    origin: Origin,
    joints: Array | None = None,
) -> Body | None:
    """`mask` is soft and holds one person; `corner` and `scale` place it in the frame."""
    left, top, width, height = cv2.boundingRect((mask > 127).view(np.uint8))
    if height < 8 or width < 2:
        return None
    rows, columns = SILHOUETTE_SHAPE
    fit = max(height / (rows - 2 * MARGIN), width / (columns - 2 * MARGIN))
    x, y = left + (width - columns * fit) / 2, top + (height - rows * fit) / 2
    silhouette = resample(mask, (x, y), fit, SILHOUETTE_SHAPE)
    if silhouette.max() < 128:
        return None
    return Body(
        time_s,
        silhouette,
        (corner[0] + x * scale, corner[1] + y * scale),
        fit * scale,
        joints,
        origin,
    )


def mask_in_frame(body: Body, shape: tuple[int, int], shrink: float = 1) -> Array:
    """The body's soft mask in an image of `shape`, which is the frame at `shrink` times its size."""
    corner = -body.corner[0] / body.scale, -body.corner[1] / body.scale
    return resample(body.silhouette, corner, 1 / (body.scale * shrink), shape)


def blended(body: Body, other: Body, share: float) -> Body:
    """With that share of another look at the same person in the same frame."""
    left, top = np.subtract(body.corner, other.corner) / other.scale
    mask = resample(other.silhouette, (left, top), body.scale / other.scale, SILHOUETTE_SHAPE)
    return replace(body, silhouette=cv2.addWeighted(body.silhouette, 1 - share, mask, share, 0))


def without_specks(mask: Array, expected: Box) -> Array:
    """A loose head is larger than a speck, and a loose foot lies low down, under the body."""
    count, labels, stats, centres = cv2.connectedComponentsWithStats((mask > 127).view(np.uint8))
    if count <= 2:
        return mask
    areas, (across, down) = (
        stats[:, cv2.CC_STAT_AREA],
        (centres - (expected.x, expected.y)).T / expected.height,
    )
    specks = (areas < SPECK * areas[1:].max()) & ((down < 0) | (abs(across) > 0.35))
    return np.where(specks[labels], 0, mask).astype(np.uint8)


def pieces_of_one_person(mask: Array, expected: Box, gap: float) -> Array:
    """Keep the figure that lies most within `expected`. Pieces under `gap` of its height apart belong together."""
    solid = (mask > 127).view(np.uint8)
    reach = max(5, round(gap * expected.height)) | 1
    near = cv2.dilate(solid, np.ones((reach, max(5, reach // 2 | 1)), np.uint8))
    count, labels = cv2.connectedComponents(near)
    if count == 2 and solid[expected.region()].any():
        return cv2.copyTo(mask, near)
    inside = np.bincount(labels[expected.region()][solid[expected.region()] > 0], minlength=count)
    if not inside.any():
        return np.zeros_like(mask)
    return np.where(labels == inside.argmax(), mask, 0).astype(np.uint8)
