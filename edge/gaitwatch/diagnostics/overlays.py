"""What is drawn over a picture of someone: their mask and their skeleton."""

from dataclasses import replace

import cv2
import numpy as np

from gaitwatch.inference.masks import mask_in_frame
from gaitwatch.types import JOINTS, Array, Foreground, Frame, Track

_LIMBS = ("wrist", "elbow", "shoulder", "hip", "knee", "ankle", "heel", "toe")
CHAINS = [[JOINTS.index(f"{side}_{part}") for part in _LIMBS] for side in ("left", "right")]
SIDE_COLOURS = (255, 255, 255), (255, 0, 220)
MARGINS = 0.15, 0.02  # across and down, in heights, within which the foreground is theirs
FRESH_S = 0.1  # such a mask is newer than the foreground may be
PLAUSIBLE_AREAS = 0.8, 1.5  # of the foreground, over that of the model's last mask


def draw_skeleton(image: Array, joints: Array, thickness: int) -> None:
    """Draws each side's arm and leg in its own colour."""
    points = joints.round().astype(np.int32)
    for chain, colour in zip(CHAINS, SIDE_COLOURS, strict=True):
        cv2.polylines(image, [points[chain]], False, colour, thickness, cv2.LINE_AA)


def mask_of(track: Track, foreground: Foreground, frame: Frame) -> Array:
    """Their soft mask in the frame: the model's, or long after its run the foreground's."""
    body, box = track.last_body, track.box
    shape = frame.image.shape[:2]
    if track.body:
        return mask_in_frame(body, shape)
    corner = body.corner[0] + (box.x - body.x), body.corner[1] + (box.y - body.box.y)
    moved = mask_in_frame(replace(body, corner=corner), shape)
    if frame.time_s - body.time_s < FRESH_S:
        return moved
    region = box.with_margins(*MARGINS).region()
    own = np.zeros_like(moved)
    own[region] = cv2.resize(foreground.mask, shape[::-1])[region]
    shadow = own <= 127
    own[shadow] = np.where(own[shadow] > 0, moved[shadow], 0)  # within the body, it is not shadow
    area = (own > 127).sum() / max(1, int((moved > 127).sum()))
    is_plausible = PLAUSIBLE_AREAS[0] < area < PLAUSIBLE_AREAS[1]
    return own if is_plausible and not track.overlapped else moved
