"""What both models share: the crop around a person, and the way from their outputs to a body."""

from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.foreground.light import brightness, denoised
from gaitwatch.inference.masks import body_from_mask, pieces_of_one_person, resample
from gaitwatch.types import Array, Body, Box, Frame, Origin

WIDTH_MARGIN = 1.1  # a crop is at least this many times as wide as the person
MAX_GAP = 0.06  # between pieces of one person's mask, in body heights
BRIGHT, MAX_GAIN = 130, 5  # the level to which a dim crop's brighter parts are raised
NOISY_GAIN, NOISE_PX = 2, 0.8  # a crop that needs more gain is blurred by this
_NEAR = np.arange(-2, 3)  # the cells around a heatmap's peak


class Crop(NamedTuple):
    """A model's window on a frame. `scale` is the frame's pixels to one of its own."""

    corner: tuple[float, float]
    scale: float
    shape: tuple[int, int]

    @classmethod
    def around(cls, box: Box, shape: tuple[int, int], height: float) -> "Crop":
        """Centred on `box`, which is to be `height` pixels tall in it."""
        scale = max(box.height / height, WIDTH_MARGIN * box.width / shape[1])
        return cls((box.x - shape[1] * scale / 2, box.y - shape[0] * scale / 2), scale, shape)

    def of(self, frame: Frame) -> Array:
        """Its pixels, with the frame's edge repeated where it reaches outside.

        In dim light it is denoised, since a model takes the noise for edges.
        """
        crop = resample(frame.image, self.corner, self.scale, self.shape, cv2.BORDER_REPLICATE)
        if gain_for(crop) > NOISY_GAIN:
            return denoised(crop, NOISE_PX / min(self.scale, 1))
        return crop

    def body(
        self, frame: Frame, expected: Box, logits: Array, joints: Array, origin: Origin
    ) -> Body | None:
        """The person at `expected`, from a model's outputs in the crop's pixels."""
        in_view = self._inside(frame.view).region()
        mask = np.zeros(self.shape, np.uint8)
        mask[in_view] = 255 * sigmoid(logits[in_view])
        joints[:, :2] = joints[:, :2] * self.scale + self.corner
        mask = pieces_of_one_person(mask, self._inside(expected), gap=MAX_GAP)
        return body_from_mask(frame.time_s, mask, self.corner, self.scale, origin, joints)

    def _inside(self, box: Box) -> Box:
        return box.relative_to(*self.corner).scaled(1 / self.scale)


def gain_for(image: Array) -> float:
    """What brings a dim crop to the brightness that the models know."""
    return min(max(BRIGHT / (brightness(image) + 1), 1), MAX_GAIN)


def fill(planes: Array, image: Array) -> None:
    """Writes an image into a model's input, channels first and from 0 to 1."""
    for plane, channel in zip(planes, cv2.split(image), strict=True):
        np.multiply(channel, np.float32(1 / 255), out=plane)


def sigmoid(logits: Array) -> Array:
    """The logistic function, in a form that cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def peaks(heatmaps: Array, stride: int) -> Array:
    """Each map's peak, refined to the centre of mass around it, and its confidence."""
    count, rows, columns = heatmaps.shape
    row, column = np.divmod(heatmaps.reshape(count, -1).argmax(1), columns)
    ys = np.minimum(np.maximum(row[:, None] + _NEAR, 0), rows - 1)
    xs = np.minimum(np.maximum(column[:, None] + _NEAR, 0), columns - 1)
    maps = np.arange(count)[:, None, None]
    patch = sigmoid(heatmaps[maps, ys[:, :, None], xs[:, None, :]]) + 1e-9
    total = patch.sum((1, 2)) / stride
    x = (patch.sum(1) * xs).sum(1) / total
    y = (patch.sum(2) * ys).sum(1) / total
    return np.array([x, y, patch[:, 2, 2]], np.float32).T
