"""Memory that a reader shares with its child, so that a frame is neither allocated nor copied on its way."""

import math
import mmap
import os
import threading
import weakref
from contextlib import suppress

import numpy as np

from gaitwatch.types import Array

BYTES = 64 << 20  # only what is written to takes memory


def new_file() -> int:
    """It has no name, so no picture outlives the processes. Under a limit on the size of files, it stays empty."""
    file = os.memfd_create("gaitwatch-frames")
    with suppress(OSError):
        os.ftruncate(file, BYTES)
    return file


class FramePool:
    def __init__(self) -> None:
        self._memory: mmap.mmap | bytearray = bytearray()
        self._taken: dict[int, int] = {}  # where each stretch starts, and its size
        self._lock = threading.Lock()

    def attach(self, file: int) -> None:
        if size := os.fstat(file).st_size:
            self._memory = mmap.mmap(file, size)

    def at(self, place: int, shape: tuple[int, ...]) -> Array:
        return np.ndarray(shape, np.uint8, self._memory, place)

    def blank(self, *shape: int) -> Array:
        """Its place is free again when nothing refers to it. With no room, it is an ordinary array."""
        size, place = math.prod(shape), 0
        with self._lock:
            for start, taken in sorted(self._taken.copy().items()):
                if start - place >= size:
                    break
                place = start + taken
            if place + size > len(self._memory):
                return np.empty(shape, np.uint8)
            self._taken[place] = size
        weakref.finalize(image := self.at(place, shape), self._taken.pop, place)
        return image

    def place_of(self, image: Array) -> int | None:
        shelf = self.at(0, (0,))
        return image.ctypes.data - shelf.ctypes.data if image.base is shelf.base else None


# The child's. Its readers decode straight onto it.
POOL = FramePool()
