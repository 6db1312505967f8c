"""Edges of aligned masks, to a fraction of a pixel."""

import cv2
import numpy as np

from gaitwatch.signatures.shapes import COLUMNS, HEIGHT, TOP
from gaitwatch.types import Array

FORWARDS = (np.arange(COLUMNS) + 0.5 - COLUMNS / 2) / HEIGHT  # of each column, in body heights
ZOOM = 3


def row_at(height: float) -> int:
    """For a share of the way down from the crown."""
    return round(TOP + height * HEIGHT)


def sides(masks: Array) -> tuple[Array, Array]:
    """The rear and the front edge of each row. An empty row has both on the axis."""
    strength = masks.max(-1, keepdims=True)
    solid = masks / np.maximum(strength, 1e-6)
    rear, front = (
        np.maximum.accumulate(each, -1).sum(-1) - COLUMNS / 2 for each in (solid, solid[..., ::-1])
    )
    return -rear * strength[..., 0] / HEIGHT, front * strength[..., 0] / HEIGHT


def boundary(mask: Array, count: int) -> Array:
    """Complex points about the centroid, evenly spaced from the crown round by the back. Loose pieces are joined."""
    solid = (cv2.resize(mask, None, fx=ZOOM, fy=ZOOM) > 0.5).view(np.uint8)
    for reach in (1, 4 * ZOOM + 1, 12 * ZOOM + 1):
        closed = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((reach, 1), np.uint8))
        pieces = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if not pieces or cv2.boundingRect(largest := max(pieces, key=len))[3] > 0.9 * ZOOM * HEIGHT:
            break
    if not pieces:
        return np.zeros(count, complex)
    points, moments = largest[:, 0] @ np.array([1, 1j]), cv2.moments(closed)
    crown = points.imag < points.imag.min() + 2 * ZOOM
    start = abs(points - complex(points[crown].real.mean(), points.imag.min())).argmin()
    points = np.append(np.roll(points, -start), points[start])
    along = np.append(0, abs(np.diff(points)).cumsum())
    even = np.interp(np.arange(count) / count * along[-1], along, points)
    return np.asarray(
        (even - complex(moments["m10"], moments["m01"]) / moments["m00"]) / (ZOOM * HEIGHT)
    )


def profile(masks: Array) -> Array:
    """A short vector for each mask: both edges and the filled width, at every second row."""
    rows = np.stack([*sides(masks), masks.sum(-1) / HEIGHT], 1)
    return np.asarray(rows.reshape(len(masks), -1, 2).mean(-1), np.float32)
