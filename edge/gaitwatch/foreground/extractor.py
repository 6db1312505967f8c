"""From frames of one size to their foreground and its blobs."""

from collections.abc import Iterable

import cv2
import numpy as np

from gaitwatch.foreground.background import FOREGROUND, Background, BackgroundSettings
from gaitwatch.foreground.blobs import Blob, find_blobs
from gaitwatch.types import Array, Box, Foreground, Frame

PLAIN_VIEW_MARGIN = (
    0.17  # heights from the frame's side to a blob's middle, for a model to judge it
)
SOFT_MASK_LEVEL = 64  # of 255, above which a body's mask is painted out


class ForegroundExtractor:
    """It works on a small copy of each frame. Boxes, in and out, are in the frame's own pixels."""

    def __init__(self, settings: BackgroundSettings, view: Box, *, is_given: bool) -> None:
        """`is_given` says that the frames are masks already."""
        self.view = view
        self._settings = settings
        self._is_given = is_given
        self._shrink = min(1, settings.size / max(view.width, view.height))
        self._background: Background | None = None

    def shrunk(self, frame: Frame) -> Array:
        columns = max(1, round(self.view.width * self._shrink))
        rows = max(1, round(self.view.height * self._shrink))
        return cv2.resize(frame.image, (columns, rows), interpolation=cv2.INTER_LINEAR)

    def subtract(self, small: Array, now_s: float, people: Iterable[Box]) -> Foreground:
        """What lies in `people` is not learnt."""
        if self._is_given:
            _, mask = cv2.threshold(small[..., 1], 127, FOREGROUND, cv2.THRESH_BINARY)
            return Foreground(mask, self._shrink)
        self._background = self._background or Background(self._settings, small, now_s)
        mask = self._background.subtract(small, now_s, self._covered(people, small.shape))
        return Foreground(mask, self._shrink)

    def blobs(self, foreground: Foreground, explained: Iterable[Box]) -> list[Blob]:
        """Those outside `explained`. Ghosts are taken into the background."""
        mask = cv2.subtract(foreground.mask, self._covered(explained, foreground.mask.shape))
        is_ghost = self._background.absorb_if_ghost if self._background else lambda *_: False
        return [
            Blob(box.scaled(1 / self._shrink), area, is_figure and self._is_plain(box, mask))
            for box, area, is_figure in find_blobs(mask, is_ghost)
        ]

    def background(self) -> Array | None:
        return self._background.as_exposed() if self._background else None

    def background_age_s(self, now_s: float) -> float:
        """Since the picture that it started from."""
        return now_s - self._background.started_s if self._background else float("inf")

    def paint_out(self, foreground: Foreground, person: Array) -> None:
        """Takes someone out of the background, if the foreground hardly shows their soft mask."""
        _, mask = cv2.threshold(person, SOFT_MASK_LEVEL, 255, cv2.THRESH_BINARY)
        if self._background and cv2.mean(foreground.mask, mask)[0] < FOREGROUND / 2:
            self._background.paint_out(mask)

    def _is_plain(self, box: Box, mask: Array) -> bool:
        """Of a box in the small frame: it has come in far enough, and is not mere light."""
        if min(box.x, mask.shape[1] - box.x) <= PLAIN_VIEW_MARGIN * box.height:
            return False
        return not (self._background and self._background.is_light(box))

    def _covered(self, boxes: Iterable[Box], shape: tuple[int, ...]) -> Array:
        mask = np.zeros(shape[:2], np.uint8)
        for box in boxes:
            mask[box.scaled(self._shrink).region()] = 255
        return mask
