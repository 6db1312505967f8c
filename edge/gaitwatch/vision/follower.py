"""Follow one person from frame to frame through the foreground, by their motion and the colours they wear."""

import math

import cv2
import numpy as np

from gaitwatch.types import Array, Body, Box
from gaitwatch.vision.masks import resample

# A person is searched for at this size, in a window this much larger on each side.
ROWS, COLUMNS = 32, 12
REACH_DOWN, REACH_ACROSS = 5, 10
COLOUR_TOLERANCE, COLOURS_EVERY_S = 40, 0.2
MIN_SUPPORT = 0.2
SLOWEST, FASTEST, LEAST_GROWTH = 0.15, 1.2, 0.07  # in heights a second
SIZE_MEMORY_S, STOOPING = 0.6, 0.9

_WIDTHS = np.interp(np.linspace(0, 1, ROWS), [0, 0.12, 0.2, 0.5, 1], [1.5, 2, 4, 4, 3])
_SHAPE = np.clip(_WIDTHS[:, None] + 0.5 - abs(np.arange(COLUMNS) - (COLUMNS - 1) / 2), 0, 1).astype(np.float32)
_SHAPE /= _SHAPE.sum()
_DOWN, _ACROSS = np.mgrid[-REACH_DOWN : REACH_DOWN + 1, -REACH_ACROSS : REACH_ACROSS + 1] / ROWS


def colours_of(body: Body, image: Array) -> Array:
    """The mean colour at each height of the body."""
    shape = ROWS, 2 * COLUMNS
    box, scale = body.box, body.box.height / ROWS
    left = body.x - COLUMNS * scale
    crop = resample(image, (left, box.top), scale, shape).astype(np.float32)
    corner = (left - body.corner[0]) / body.scale, body.outline.top
    weights = (resample(body.silhouette, corner, scale / body.scale, shape)[..., None] / 255) ** 4 + 1e-6
    return np.asarray((crop * weights).sum(1) / weights.sum(1), np.float32)


class Follower:
    """All lengths are pixels of the full frame."""

    def __init__(self, body: Body, image: Array) -> None:
        self.position = np.array([body.x, body.box.y])
        self.velocity = np.zeros(2)
        self.height, self.width = body.box.height, body.box.width
        self._tallest = self._former_height = self.height
        self.colours = colours_of(body, image)
        self.time_s = self.measured_s = self._first_s = self._sized_s = self._coloured_s = body.time_s

    @property
    def box(self) -> Box:
        return Box.around(float(self.position[0]), float(self.position[1]), self.width, self.height)

    @property
    def aim(self) -> Box:
        """Where to point the model: someone who has bent down may straighten up at any moment."""
        box = self.box
        return box._replace(top=box.bottom - max(box.height, 0.9 * self._tallest))

    @property
    def may_be_walking(self) -> bool:
        """Upright, and crossing the picture at that pace or changing size in it. At first, it has to be assumed."""
        speed, growth = abs(self.velocity[0]) / self.height, abs(self.height / self._former_height - 1) / SIZE_MEMORY_S
        travels = speed > SLOWEST or growth > LEAST_GROWTH or self.time_s - self._first_s < SIZE_MEMORY_S
        return bool(travels and speed < FASTEST and self.height > STOOPING * self._tallest)

    def predict(self, time_s: float) -> None:
        self.position += self.velocity * (time_s - self.time_s)
        self.time_s = time_s

    def difference(self, colours: Array) -> float:
        """0 for the same clothes, towards 1 for others."""
        return float(1 - _likeness(self.colours, colours).mean())

    def observe(self, body: Body, image: Array) -> None:
        elapsed_s = body.time_s - self._sized_s
        self._sized_s = body.time_s
        self.height += (body.box.height - self.height) * (0.7 if elapsed_s > 0.3 else 0.4)
        self._former_height += (self.height - self._former_height) * min(1, elapsed_s / SIZE_MEMORY_S)
        self._tallest = max(self.height, self._tallest * math.exp(-0.15 * elapsed_s))
        self.width = max(body.box.width, self.width + (body.box.width - self.width) * 0.3)
        if (since_s := body.time_s - self._coloured_s) >= COLOURS_EVERY_S:
            self.colours += (colours_of(body, image) - self.colours) * min(0.3, since_s)
            self._coloured_s = body.time_s
        self._correct(np.array([body.x, body.box.y]) - self.position, trust=1)

    def resize(self, body: Body) -> None:
        self.height += (body.box.height - self.height) / 2
        self.position[1] += (body.box.y - self.position[1]) / 2

    def search(self, image: Array, foreground: Array, taken: Array, shrink: float) -> bool:
        """Move to where the foreground fits best. `taken` marks nearer people, who may hide this one."""
        scale = self.height * shrink / ROWS
        shape = ROWS + 2 * REACH_DOWN, COLUMNS + 2 * REACH_ACROSS
        corner = self.position[0] * shrink - shape[1] * scale / 2, self.position[1] * shrink - shape[0] * scale / 2
        moving = resample(foreground, corner, scale, shape) / np.float32(255)
        free = 1 - resample(taken, corner, scale, shape) / np.float32(255)
        colours = np.pad(self.colours, ((REACH_DOWN, REACH_DOWN), (0, 0)), "edge")[:, None]
        likeness = _likeness(resample(image, corner, scale, shape), colours)
        own = cv2.matchTemplate(free * moving * (0.3 + 0.7 * likeness), _SHAPE, cv2.TM_CCORR)
        hidden = cv2.matchTemplate((1 - free) * moving, _SHAPE, cv2.TM_CCORR)
        doubt = min(0.08 + 0.6 * (self.time_s - self.measured_s), 0.4) + 0.3 * (self.time_s - self._first_s < 0.5)
        fit = own + 0.45 * hidden - 0.1 * (_ACROSS**2 + 2 * _DOWN**2) / doubt**2
        best = np.unravel_index(fit.argmax(), fit.shape)
        if own[best] < MIN_SUPPORT:
            return False
        self._correct(np.array([_ACROSS[best], _DOWN[best]]) * self.height, trust=0.8 * (1 - float(hidden[best])))
        return True

    def _correct(self, error: Array, trust: float) -> None:
        elapsed_s = self.time_s - self.measured_s
        self.position += trust * error
        if elapsed_s > 0:
            memory_s = min(0.4, self.time_s - self._first_s)
            share = 1 if memory_s <= elapsed_s else 1 - math.exp(-elapsed_s / memory_s)
            self.velocity += trust * share * error / elapsed_s * (1, 0.5)
        self.measured_s = self.time_s


def _likeness(one: Array, other: Array) -> Array:
    return np.asarray(np.exp(-((one - other) ** 2).mean(-1) / np.float32(2 * COLOUR_TOLERANCE**2)))
