"""Frames that show nothing new or nothing true. They are gaps in time, and not data."""

import cv2
import numpy as np

from gaitwatch.foreground.params import ScreeningParams
from gaitwatch.types import Array, Frame

PARAMS = ScreeningParams()
GREY = 128  # what a decoder draws on when it has lost its key frame


class FrameScreen:
    """Compares a thumbnail of each frame with that of the last good one."""

    def __init__(self) -> None:
        self._good: Array | None = None
        self._broken: Array | None = None  # the last frame's, if it was
        self._jump = 0.0  # by which the picture changed as it broke
        self._good_s = 0.0
        self._motion = 0  # values that changed to give the good one

    def is_gap(self, frame: Frame, contrast: float) -> bool:
        """Whether it is frozen or broken. One that stays so is at last taken as it is."""
        rows, columns = frame.image.shape[:2]
        size = PARAMS.width_px, max(1, PARAMS.width_px * rows // columns)
        thumbnail = cv2.resize(frame.image, size, interpolation=cv2.INTER_NEAREST)
        motion = 0
        if self._good is not None and self._good.shape == thumbnail.shape:
            elapsed_s = frame.time_s - self._good_s
            motion = changed_values(thumbnail, self._good, contrast)
            # Nothing that is really moving stops from one frame to the next.
            is_frozen = motion < PARAMS.frozen_share * (self._motion - PARAMS.min_motion)
            if is_frozen and elapsed_s < PARAMS.longest_freeze_s:
                return True
            if elapsed_s < PARAMS.longest_grey_s and self._is_broken(thumbnail, self._good):
                self._broken = thumbnail
                return True
        self._good, self._good_s = thumbnail, frame.time_s
        self._broken = None
        self._motion = motion
        return False

    def _is_broken(self, thumbnail: Array, good: Array) -> bool:
        """It turns grey at once, and later changes are drawn on that until the next key frame."""
        if self._broken is not None:  # a key frame brings about as large a jump back
            return cv2.norm(thumbnail, self._broken, cv2.NORM_L1) < PARAMS.mending * self._jump
        coloured = _coloured(thumbnail)
        if coloured >= PARAMS.max_coloured or coloured >= PARAMS.greying * _coloured(good):
            return False
        self._jump = cv2.norm(thumbnail, good, cv2.NORM_L1)
        return True


def _coloured(image: Array) -> float:
    """The share of it that is not mid-grey."""
    return changed_values(image, np.full_like(image, GREY), PARAMS.grey_levels) / image.size


def changed_values(image: Array, other: Array, contrast: float) -> int:
    """How many differ by more than `contrast`, of the three in each pixel."""
    difference = cv2.absdiff(image, other).reshape(len(image), -1)
    return cv2.countNonZero(cv2.threshold(difference, contrast, 1, cv2.THRESH_BINARY)[1])
