"""A cheap test that nothing has moved, so that an empty scene costs almost nothing."""

import cv2

from gaitwatch.types import Array

WIDTH = 160
LOOK_EVERY_S = (
    0.5  # in full, whatever this test says, so that the background keeps up with the light
)
FEWEST_CHANGED = 4  # values, of the three in each pixel


class MotionGate:
    def __init__(self, min_contrast: int) -> None:
        self._contrast = 0.75 * min_contrast
        self._reference: Array | None = None
        self._looked_s = 0.0

    def reset(self) -> None:
        self._reference = None

    def is_still(self, image: Array, time_s: float) -> bool:
        """Whether the frame is like the last one for which it did not."""
        rows, columns = image.shape[:2]
        tiny = cv2.blur(
            cv2.resize(
                image, (WIDTH, max(1, WIDTH * rows // columns)), None, 0, 0, cv2.INTER_NEAREST
            ),
            (2, 2),
        )
        before = self._reference
        if (
            before is not None
            and before.shape == tiny.shape
            and 0 <= time_s - self._looked_s < LOOK_EVERY_S
        ):
            changed = cv2.threshold(
                cv2.absdiff(tiny, before).reshape(len(tiny), -1),
                self._contrast,
                1,
                cv2.THRESH_BINARY,
            )[1]
            if cv2.countNonZero(changed) < FEWEST_CHANGED:
                return True
        self._reference, self._looked_s = tiny, time_s
        return False
