"""An articulated body of five trapezoids, and how well a pose of it matches a mask.

The errors are those of the boundary and of the region, as in Wang, Tan, Ning and Hu (2004).
"""

import cv2
import numpy as np

from gaitwatch.signatures.classic.common.legs import HIP_AT
from gaitwatch.signatures.shapes import COLUMNS, HEIGHT, ROWS, TOP
from gaitwatch.types import Array

# The parameters of a pose.
PLACE = 0  # of the hip, forwards
SLANTS = slice(1, 6)  # the trunk, the thighs, the shins
LEGS = slice(2, 6)
WIDTHS = slice(6, 11)  # at the shoulder, hip, thigh, knee and ankle
USUAL_WIDTHS = 0.12, 0.14, 0.11, 0.07, 0.05
LENGTHS = np.array([0.3, 0.245, 0.245, 0.22, 0.22])  # the trunk, the thighs, the shins
WIDTH_AT_ENDS = np.array([[1, 0], [2, 3], [2, 3], [3, 4], [3, 4]])
ALONG = np.linspace(0.25, 0.95, 4)[:, None]  # where each part is tested
ACROSS = np.array([-0.5, 0, 0.5])
MAX_DEPTH_PX = 8
MAX_INSIDE_PX = 2  # a side's error there, since one limb may lie before another
REGION_WEIGHT = 3


def outline(poses: Array) -> Array:
    """Complex points on poses of any shape: by part, place along it, and side, axis or side."""
    ways = 1j * np.exp(-1j * poses[..., SLANTS]) * [-1, 1, 1, 1, 1]
    hips = poses[..., [PLACE]] + 1j * HIP_AT
    starts = np.concatenate([hips, hips, hips, hips + ways[..., 1:3] * LENGTHS[1:3]], -1)
    near, far = (poses[..., WIDTHS][..., WIDTH_AT_ENDS[:, end], None, None] for end in (0, 1))
    offsets = LENGTHS[:, None, None] * ALONG + 1j * (near + (far - near) * ALONG) * ACROSS
    return np.asarray(starts[..., None, None] + ways[..., None, None] * offsets)


def leg_slants(poses: Array) -> Array:
    """By pose, leg, and thigh or shin, as `legs.angles` gives them."""
    return poses[:, LEGS].reshape(-1, 2, 2).swapaxes(1, 2)


def depth_maps(masks: Array) -> Array:
    """Each pixel's distance from its mask's edge, positive inside."""
    solid = (masks > 0.5).view(np.uint8)
    inside, outside = (
        np.array([cv2.distanceTransform(m, cv2.DIST_L2, 3) for m in each])
        for each in (solid, 1 - solid)
    )
    depths = np.maximum(inside - 1, 0) - np.maximum(outside - 1, 0) + masks - 0.5
    return np.asarray(np.clip(depths, -MAX_DEPTH_PX, MAX_DEPTH_PX), np.float32)


def errors(depths: Array, outlines: Array, covered_px: Array | float = 0) -> Array:
    """By mask and outline: the sides' mean pixels from the edge, plus the share that is outside.

    `covered_px` is how deep in the mask each point of a side is expected to lie.
    """
    points = outlines * HEIGHT + complex(COLUMNS / 2 - 0.5, TOP - 0.5)
    flat = points.reshape(len(depths), -1)
    rows = np.clip(flat.imag, 0, ROWS - 1) + ROWS * np.arange(len(depths))[:, None]
    columns = np.clip(flat.real, 0, COLUMNS - 1)
    maps = columns.astype(np.float32), rows.astype(np.float32)
    found = cv2.remap(depths.reshape(-1, COLUMNS), *maps, cv2.INTER_LINEAR).reshape(points.shape)
    sides = found[..., ::2] - covered_px
    boundary = np.where(sides > 0, np.minimum(sides, MAX_INSIDE_PX), -sides).mean((-1, -2, -3))
    region = np.clip(0.5 - found[..., 1], 0, 1).mean((-1, -2))
    return np.asarray(boundary + REGION_WEIGHT * region)
