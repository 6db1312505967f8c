"""Chooses how a board camera's sensor is read. By default, both boards read only its middle."""

from collections.abc import Sequence
from typing import NamedTuple

DEFAULT_SIZE = 640, 480
FAST_ENOUGH = 0.99  # of the rate asked for, so that 29.97 serves for 30


class SensorMode(NamedTuple):
    """One way to read a sensor. `view` is the area of the sensor that it shows."""

    width: int
    height: int
    fps: float
    view: int
    bit_depth: int = 0


def widest_mode(modes: Sequence[SensorMode], width: int | None, fps: float) -> SensorMode:
    """Of those that are fast enough and show the most, the smallest that need not be enlarged."""
    fps = min(fps, max(mode.fps for mode in modes))
    fast = [mode for mode in modes if mode.fps >= FAST_ENOUGH * fps]
    view = max(mode.view for mode in fast)
    wide = [mode for mode in fast if mode.view == view]
    width = min(width or DEFAULT_SIZE[0], max(mode.width for mode in wide))
    sharp = [mode for mode in wide if mode.width >= width]
    return min(sharp, key=lambda mode: (mode.width, -mode.bit_depth))


def picture_size(mode: SensorMode, width: int | None, height: int | None) -> tuple[int, int]:
    """A side that was not asked for follows the sensor's shape, so that no view is cut off."""
    if height:
        return width or even(height * mode.width / mode.height), height
    width = width or DEFAULT_SIZE[0]
    return width, even(width * mode.height / mode.width)


def even(length: float) -> int:
    """The nearest length that the boards' scalers take."""
    return max(2, 2 * round(length / 2))
