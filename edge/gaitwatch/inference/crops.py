"""What both models share: the crop around a person, and the way back from their outputs to a body."""

from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.inference.masks import body_from_mask, pieces_of_one_person, resample
from gaitwatch.types import Array, Body, Box, Frame, Origin

_NEAR = np.arange(-2, 3)


class Crop(NamedTuple):
    corner: tuple[float, float]
    scale: float
    shape: tuple[int, int]

    @classmethod
    def around(cls, box: Box, shape: tuple[int, int], height: float) -> "Crop":
        """The person is to be `height` pixels tall in it."""
        scale = max(box.height / height, 1.1 * box.width / shape[1])
        return cls((box.x - shape[1] * scale / 2, box.y - shape[0] * scale / 2), scale, shape)

    def of(self, frame: Frame) -> Array:
        return resample(frame.image, self.corner, self.scale, self.shape, cv2.BORDER_REPLICATE)

    def body(
        self, frame: Frame, expected: Box, logits: Array, joints: Array, origin: Origin
    ) -> Body | None:
        """`joints` are in the crop's pixels."""
        in_view = self._inside(frame.view).region()
        mask = np.zeros(self.shape, np.uint8)
        mask[in_view] = 255 * sigmoid(logits[in_view])
        joints[:, :2] = joints[:, :2] * self.scale + self.corner
        mask = pieces_of_one_person(mask, self._inside(expected), gap=0.06)
        return body_from_mask(frame.time_s, mask, self.corner, self.scale, origin, joints)

    def _inside(self, box: Box) -> Box:
        left, top = self.corner
        return Box(box.left - left, box.top - top, box.right - left, box.bottom - top).scaled(
            1 / self.scale
        )


def fill(planes: Array, image: Array) -> None:
    """A model's input, channels first and from 0 to 1."""
    for plane, channel in zip(planes, cv2.split(image), strict=True):
        np.multiply(channel, np.float32(1 / 255), out=plane)


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def peaks(heatmaps: Array, stride: int) -> Array:
    """Each map's peak, refined to the centre of mass around it, and its confidence."""
    count, rows, columns = heatmaps.shape
    row, column = np.divmod(heatmaps.reshape(count, -1).argmax(1), columns)
    ys, xs = (
        np.minimum(np.maximum(at[:, None] + _NEAR, 0), size - 1)
        for at, size in ((row, rows), (column, columns))
    )
    patch = (
        sigmoid(heatmaps[np.arange(count)[:, None, None], ys[:, :, None], xs[:, None, :]]) + 1e-9
    )
    total = patch.sum((1, 2)) / stride
    x, y = (patch.sum(1) * xs).sum(1) / total, (patch.sum(2) * ys).sum(1) / total
    return np.array([x, y, patch[:, 2, 2]], np.float32).T
