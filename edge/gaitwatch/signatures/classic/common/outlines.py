"""Edges of aligned masks, to a fraction of a pixel."""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitwatch.signatures.shapes import COLUMNS, FORWARDS, HEIGHT
from gaitwatch.types import Array

ZOOM = 3
JOINED_GAPS_PX = 0, 4, 12  # ever wider ones are closed, until a piece is nearly of full height
FULL_HEIGHT = 0.9
CROWN_PX = 2
PROFILE_NOISE = 0.005  # in body heights


def ahead_of(places: Array) -> Array:
    """How much of each column lies in front of each mask's place. Multiply the masks by it."""
    return np.clip((FORWARDS - places) * HEIGHT + 0.5, 0, 1)[:, None]


def sides(masks: Array) -> tuple[Array, Array]:
    """The rear and the front edge of each row. An empty row has both on the axis."""
    strength = masks.max(-1, keepdims=True)
    solid = masks / np.maximum(strength, 1e-6)
    rear, front = (
        np.maximum.accumulate(each, -1).sum(-1) - COLUMNS / 2 for each in (solid, solid[..., ::-1])
    )
    return -rear * strength[..., 0] / HEIGHT, front * strength[..., 0] / HEIGHT


def boundary(mask: Array, count: int) -> Array:
    """Complex points about the centroid, evenly spaced from the crown round by the back.

    Loose pieces are joined.
    """
    solid = (cv2.resize(mask, None, fx=ZOOM, fy=ZOOM) > 0.5).view(np.uint8)
    for gap in JOINED_GAPS_PX:
        closed = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((gap * ZOOM + 1, 1), np.uint8))
        pieces = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if not pieces:
            return np.zeros(count, complex)
        largest = max(pieces, key=len)
        if cv2.boundingRect(largest)[3] > FULL_HEIGHT * ZOOM * HEIGHT:
            break
    points = largest[:, 0] @ np.array([1, 1j])
    crown = points.imag < points.imag.min() + CROWN_PX * ZOOM
    start = abs(points - complex(points[crown].real.mean(), points.imag.min())).argmin()
    points = np.append(np.roll(points, -start), points[start])
    along = np.append(0, abs(np.diff(points)).cumsum())
    even = np.interp(np.arange(count) / count * along[-1], along, points)
    moments = cv2.moments(closed)
    centroid = complex(moments["m10"], moments["m01"]) / moments["m00"]
    return np.asarray((even - centroid) / (ZOOM * HEIGHT))


def profile(masks: Array) -> Array:
    """A short vector for each mask: both edges and the filled width, at every second row."""
    rows = np.stack([*sides(masks), masks.sum(-1) / HEIGHT], 1)
    return np.asarray(rows.reshape(len(masks), -1, 2).mean(-1), np.float32)


def profile_scale(steps: Sequence[Array]) -> Array:
    """How much each number of a profile varies through a step."""
    return np.asarray(np.array(steps).std(1).mean(0) + PROFILE_NOISE)
