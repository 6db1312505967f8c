"""Stand silhouettes upright. A wide lens leans people at its edges, and a camera may be rolled."""

import math
from dataclasses import replace

import cv2
import numpy as np

from gaitwatch.types import SILHOUETTE_SHAPE, Array, Body, Cycle

TRUNK, LEGS = (0, 0.5), (0.55, 1)  # down from the crown, in body heights
MIN_BODIES_FOR_A_TREND = 8
RIDGE = 0, 1, 0.5, 0.5  # on the lean's mean, its trend, and its swing with the step
_ROWS, _COLUMNS = SILHOUETTE_SHAPE
_MIDDLE = (_COLUMNS - 1) / 2, (_ROWS - 1) / 2


def upright(cycle: Cycle) -> Cycle:
    """The cycle with each silhouette turned until, over a step, the trunk is above the legs.

    The silhouettes no longer lie at their place in the frame.
    """
    leans = _steady(np.array([_lean(body) for body in cycle.bodies]), cycle.phases)
    return replace(cycle, bodies=tuple(map(_turned, cycle.bodies, leans.tolist())))


def _lean(body: Body) -> float:
    trunk_x, trunk_y = _centroid(body, *TRUNK)
    legs_x, legs_y = _centroid(body, *LEGS)
    return math.atan2(trunk_x - legs_x, legs_y - trunk_y)


def _centroid(body: Body, upper: float, lower: float) -> tuple[float, float]:
    top, height = body.outline.top, body.outline.height
    first = round(top + upper * height)
    moments = cv2.moments(body.silhouette[first : round(top + lower * height)])
    mass = moments["m00"] + 1e-6
    return moments["m10"] / mass, first + moments["m01"] / mass


def _steady(leans: Array, phases: Array) -> Array:
    """Without the part that comes and goes with the step, which is the gait's own."""
    if len(leans) < MIN_BODIES_FOR_A_TREND:
        return np.full(len(leans), leans.mean())
    elapsed = phases - phases.mean()
    angles = 2 * np.pi * phases
    terms = np.array([np.ones_like(elapsed), elapsed, np.cos(angles), np.sin(angles)]).T
    mean, trend, *_ = np.linalg.solve(terms.T @ terms + np.diag(RIDGE), terms.T @ leans)
    return np.asarray(mean + trend * elapsed)


def _turned(body: Body, lean: float) -> Body:
    shrink = math.cos(lean)  # or a body that filled the picture aslant would not fit it upright
    matrix = cv2.getRotationMatrix2D(_MIDDLE, math.degrees(lean), shrink)
    silhouette = cv2.warpAffine(body.silhouette, matrix, (_COLUMNS, _ROWS))
    return Body(body.time_s, silhouette, body.corner, body.scale, body.joints, body.origin)
