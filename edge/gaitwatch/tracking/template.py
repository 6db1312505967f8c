"""Follows one person through the foreground, by their motion and the colours that they wear."""

import math

import cv2
import numpy as np

from gaitwatch.inference.masks import resample
from gaitwatch.tracking.filter import AlphaBetaFilter
from gaitwatch.tracking.params import TrackerParams
from gaitwatch.types import Array, Body, Box, Foreground

# A person is searched for at this size, in a window this much larger on each side.
ROWS, COLUMNS = 32, 12
REACH_DOWN, REACH_ACROSS = 5, 10
WINDOW = ROWS + 2 * REACH_DOWN, COLUMNS + 2 * REACH_ACROSS
HALF_WIDTHS = {0: 1.5, 0.12: 2, 0.2: 4, 0.5: 4, 1: 3}  # in columns, from the head to the feet


def _template() -> Array:
    widths = np.interp(np.linspace(0, 1, ROWS), list(HALF_WIDTHS), list(HALF_WIDTHS.values()))
    from_middle = abs(np.arange(COLUMNS) - (COLUMNS - 1) / 2)
    figure = np.clip(widths[:, None] + 0.5 - from_middle, 0, 1).astype(np.float32)
    return np.asarray(figure / figure.sum())


_TEMPLATE = _template()
_DOWN, _ACROSS = np.mgrid[-REACH_DOWN : REACH_DOWN + 1, -REACH_ACROSS : REACH_ACROSS + 1] / ROWS


def colours_of(body: Body, image: Array) -> Array:
    """The mean colour at each height of the body."""
    shape = ROWS, 2 * COLUMNS
    scale = body.box.height / ROWS
    left = body.x - COLUMNS * scale
    crop = resample(image, (left, body.box.top), scale, shape).astype(np.float32)
    corner = (left - body.corner[0]) / body.scale, body.outline.top
    mask = resample(body.silhouette, corner, scale / body.scale, shape)
    weights = (mask[..., None] / 255) ** 4 + 1e-6  # the soft edge is mostly background
    return np.asarray((crop * weights).sum(1) / weights.sum(1), np.float32)


class TemplateTracker:
    """Where one person is, how large, and what they wear. Lengths are pixels of the frame."""

    def __init__(self, body: Body, image: Array, params: TrackerParams) -> None:
        self.filter = AlphaBetaFilter(_middle(body), body.time_s, params.motion)
        self._motion = params.motion
        self._search = params.search
        self._width = body.box.width
        self._height = self._tallest = self._former_height = body.box.height
        self._colours = colours_of(body, image)
        self._sized_s = self._coloured_s = body.time_s

    @property
    def box(self) -> Box:
        x, y = self.filter.position.tolist()
        return Box.around(x, y, self._width, self._height)

    @property
    def aim(self) -> Box:
        """Where to point a model: they may straighten up, or their legs be found again."""
        box = self.box
        height = max(box.height, self._motion.upright_ratio * self._tallest)
        return Box.around(box.x, box.y, box.width, height)

    @property
    def may_be_walking(self) -> bool:
        """Upright, and crossing the picture at that pace or changing size in it."""
        params = self._motion
        growth = abs(self._height / self._former_height - 1) / params.height_memory_s
        is_too_new_to_tell = self.filter.age_s < params.height_memory_s
        travels = self.crosses or growth > params.min_growth_per_s
        is_upright = self._height > params.upright_ratio * self._tallest
        return bool((travels or is_too_new_to_tell) and is_upright and not self.hurries)

    @property
    def crosses(self) -> bool:
        """The picture, at a walker's pace or any above it."""
        return bool(abs(self.filter.velocity[0]) > self._motion.min_walking_speed * self._height)

    @property
    def hurries(self) -> bool:
        """Faster than anyone walks."""
        return bool(abs(self.filter.velocity[0]) >= self._motion.max_walking_speed * self._height)

    def colour_distance(self, colours: Array) -> float:
        """0 for the same clothes, towards 1 for others."""
        return float(1 - self._likeness(self._colours, colours).mean())

    def swap_colours(self, other: "TemplateTracker") -> None:
        self._colours, other._colours = other._colours, self._colours

    def update(self, body: Body, image: Array) -> None:
        self._update_size(body)
        elapsed_s = body.time_s - self._coloured_s
        if elapsed_s >= self._motion.colours_every_s:
            gain = min(self._motion.max_colour_gain, elapsed_s)
            self._colours += (colours_of(body, image) - self._colours) * gain
            self._coloured_s = body.time_s
        self.filter.correct(_middle(body) - self.filter.position, alpha=1)

    def resize(self, body: Body) -> None:
        """Halfway to a body of which only the height is of use."""
        self._height += (body.box.height - self._height) / 2
        self.filter.shift_down((body.box.y - self.filter.position[1]) / 2)

    def search(self, image: Array, foreground: Foreground, taken: Array) -> bool:
        """Moves to where the foreground fits best, and says whether it does anywhere.

        `image` and `taken`, which marks nearer people, are of the foreground's size.
        """
        params = self._search
        scale = self._height * foreground.shrink / ROWS
        x, y = self.filter.position * foreground.shrink
        corner = x - WINDOW[1] * scale / 2, y - WINDOW[0] * scale / 2
        moving = resample(foreground.mask, corner, scale, WINDOW) / np.float32(255)
        free = 1 - resample(taken, corner, scale, WINDOW) / np.float32(255)
        colours = np.pad(self._colours, ((REACH_DOWN, REACH_DOWN), (0, 0)), "edge")
        likeness = self._likeness(resample(image, corner, scale, WINDOW), colours[:, None])
        weights = params.shape_weight + params.colour_weight * likeness

        own = cv2.matchTemplate(free * moving * weights, _TEMPLATE, cv2.TM_CCORR)
        hidden = cv2.matchTemplate((1 - free) * moving, _TEMPLATE, cv2.TM_CCORR)
        distances = _ACROSS**2 + params.vertical_penalty * _DOWN**2
        penalty = params.distance_penalty * distances / self.filter.position_sigma(params) ** 2
        fit = own + params.hidden_weight * hidden - penalty
        best = np.unravel_index(fit.argmax(), fit.shape)
        if own[best] < params.min_support:
            return False
        error = np.array([_ACROSS[best], _DOWN[best]]) * self._height
        self.filter.correct(error, alpha=params.gain * (1 - float(hidden[best])))
        return True

    def _update_size(self, body: Body) -> None:
        params = self._motion
        elapsed_s = body.time_s - self._sized_s
        self._sized_s = body.time_s
        gain = params.height_gain_after_gap if elapsed_s > params.gap_s else params.height_gain
        if body.box.height > params.part_ratio * self._height:
            gain = 1
        self._height += (body.box.height - self._height) * gain
        gain = min(1, elapsed_s / params.height_memory_s)
        self._former_height += (self._height - self._former_height) * gain
        decay = math.exp(-params.tallest_decay_per_s * elapsed_s)
        self._tallest = max(self._height, self._tallest * decay)
        narrowed = self._width + (body.box.width - self._width) * params.narrowing_gain
        self._width = max(body.box.width, narrowed)

    def _likeness(self, one: Array, other: Array) -> Array:
        squares = ((one - other) ** 2).mean(-1)
        return np.asarray(np.exp(-squares / np.float32(2 * self._search.colour_sigma**2)))


def _middle(body: Body) -> Array:
    return np.array([body.x, body.box.y])
