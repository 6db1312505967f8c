"""A cheap test that nothing has moved, so that an empty scene costs almost nothing."""

import cv2

from gaitwatch.foreground.params import MotionGateParams
from gaitwatch.foreground.screening import changed_values
from gaitwatch.types import Array

PARAMS = MotionGateParams()


class MotionGate:
    """Frame differencing on a thumbnail, against the last frame that it let through."""

    def __init__(self, look_every_s: float = PARAMS.look_every_s) -> None:
        """While nothing changes, it does not even look more often than that."""
        self._look_every_s = look_every_s
        self._reference: Array | None = None
        self._opened_s = self._looked_s = 0.0
        self._is_idle = False  # so that some frames need not even be looked at

    def reset(self) -> None:
        """Lets the next frame through."""
        self._reference = None

    def is_still(self, image: Array, time_s: float, contrast: float) -> bool:
        """Whether the frame can be skipped. `contrast` is the least that the foreground shows."""
        has_just_looked = 0 <= time_s - self._looked_s < self._look_every_s
        if self._is_idle and self._reference is not None and has_just_looked:
            return True
        self._looked_s = time_s
        rows, columns = image.shape[:2]
        width = PARAMS.width_px
        size = width, max(1, width * rows // columns)
        thumbnail = cv2.blur(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST), (2, 2))
        is_recent = 0 <= time_s - self._opened_s < PARAMS.open_every_s
        self._is_idle = self._is_unchanged(thumbnail, PARAMS.contrast_share * contrast)
        if is_recent and self._is_idle:
            return True
        self._reference = thumbnail
        self._opened_s = time_s
        return False

    def _is_unchanged(self, thumbnail: Array, contrast: float) -> bool:
        if self._reference is None or self._reference.shape != thumbnail.shape:
            return False
        return changed_values(thumbnail, self._reference, contrast) < PARAMS.min_changed
