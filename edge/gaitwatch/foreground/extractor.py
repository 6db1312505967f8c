"""From frames of one size to their foreground and its blobs."""

from collections.abc import Iterable

import cv2
import numpy as np

from gaitwatch.foreground.background import FOREGROUND, Background, BackgroundSettings
from gaitwatch.foreground.bands import Bands
from gaitwatch.foreground.blobs import Blob, find_blobs
from gaitwatch.foreground.params import BackgroundParams, BlobParams
from gaitwatch.types import Array, Box, Foreground, Frame


class ForegroundExtractor:
    """Finds the foreground in a small copy of each frame. Boxes are in the frame's own pixels."""

    def __init__(self, settings: BackgroundSettings, view: Box, *, is_given: bool) -> None:
        """`is_given` says that the frames are masks already."""
        self.view = view
        self.stage = view  # without any black bands
        self._settings = settings
        self._is_given = is_given
        self._shrink = min(1, settings.size / max(view.width, view.height))
        self._background: Background | None = None
        self._bands: Bands | None = None

    @property
    def contrast(self) -> float:
        """The least change that is foreground now."""
        return self._background.contrast if self._background else self._settings.min_contrast

    def shrunk(self, frame: Frame) -> Array:
        """The small copy of a frame."""
        columns = max(1, round(self.view.width * self._shrink))
        rows = max(1, round(self.view.height * self._shrink))
        return cv2.resize(frame.image, (columns, rows), interpolation=cv2.INTER_LINEAR)

    def subtract(self, small: Array, now_s: float, people: Iterable[Box]) -> Foreground:
        """The foreground of a small frame. What lies in `people` is not learnt."""
        if self._is_given:
            _, mask = cv2.threshold(small[..., 1], 255 // 2, FOREGROUND, cv2.THRESH_BINARY)
            return Foreground(mask, self._shrink)
        if not self._background:
            self._background = Background(self._settings, small, now_s)
        mask = self._background.subtract(small, now_s, self._covered(people, small.shape))
        self._follow_bands(small, now_s)
        return Foreground(mask, self._shrink)

    def blobs(self, foreground: Foreground, explained: Iterable[Box]) -> list[Blob]:
        """The blobs outside `explained`. Ghosts are taken into the background."""
        mask = cv2.subtract(foreground.mask, self._covered(explained, foreground.mask.shape))
        is_ghost = self._background.absorb_if_ghost if self._background else lambda *_: False
        blobs = []
        for blob in find_blobs(mask, is_ghost):
            is_figure = blob.is_figure and self._is_in_plain_view(blob.box)
            blobs.append(Blob(blob.box.scaled(1 / self._shrink), blob.area, is_figure))
        return blobs

    @property
    def background(self) -> Array | None:
        """The empty scene at the present exposure, if there is one."""
        return self._background.as_exposed() if self._background else None

    def background_age_s(self, now_s: float) -> float:
        """The time since the picture that the background started from."""
        return now_s - self._background.started_s if self._background else float("inf")

    def paint_out(self, foreground: Foreground, person: Array) -> bool:
        """Takes someone out of the background, if the foreground hardly shows their soft mask."""
        _, mask = cv2.threshold(person, BackgroundParams.body_level, 255, cv2.THRESH_BINARY)
        if not self._background or cv2.mean(foreground.mask, mask)[0] >= FOREGROUND / 2:
            return False
        self._background.paint_out(mask)
        return True

    def _follow_bands(self, small: Array, now_s: float) -> None:
        if not self._bands or self.background_age_s(now_s) == 0:
            self._bands = Bands(small)
        else:
            self._bands.check(small)
        left, right = self._bands.left / self._shrink, self._bands.right / self._shrink
        self.stage = self.view._replace(left=left, right=self.view.right - right)

    def _is_in_plain_view(self, box: Box) -> bool:
        """Of a box in the small frame: it has come in far enough, and is not mere light."""
        stage = self.stage.scaled(self._shrink)
        if min(box.x - stage.left, stage.right - box.x) <= BlobParams.side_margin * box.height:
            return False
        return not (self._background and self._background.is_light(box))

    def _covered(self, boxes: Iterable[Box], shape: tuple[int, ...]) -> Array:
        mask = np.zeros(shape[:2], np.uint8)
        for box in boxes:
            mask[box.scaled(self._shrink).region()] = 255
        return mask
