"""Memory that a reader shares with its child, so that no frame is allocated or copied."""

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
    """A file in RAM with no name, so that no picture outlives the processes.

    Under a limit on the size of files, it stays empty.

    """
    file = os.memfd_create("gaitwatch-frames")
    with suppress(OSError):
        os.ftruncate(file, BYTES)
    return file


class _Mapping(mmap.mmap):
    """It keeps its file open, so that a picture in it can be lent on to a third process."""

    file: int


class FramePool:
    """Pictures in shared memory, each known by its offset."""

    def __init__(self) -> None:
        self._memory: _Mapping | bytearray = bytearray()
        self._taken: dict[int, int] = {}  # where each picture starts, and its size
        self._lock = threading.Lock()

    @classmethod
    def of(cls, image: Array) -> "FramePool | None":
        """The pool that a picture is in, if any, to lend from and not to write in."""
        memory: object = image.base
        if not isinstance(memory, _Mapping):
            return None
        pool = cls()
        pool._memory = memory
        return pool

    @property
    def file(self) -> int:
        """For another process to `attach`."""
        assert isinstance(self._memory, _Mapping)
        return self._memory.file

    def attach(self, file: int) -> None:
        """Use a file from `new_file`."""
        if size := os.fstat(file).st_size:
            self._memory = memory = _Mapping(file, size)
            memory.file = os.dup(file)
            weakref.finalize(memory, os.close, memory.file)

    def at(self, place: int, shape: tuple[int, ...]) -> Array:
        """The picture at this offset."""
        return np.ndarray(shape, np.uint8, self._memory, place)

    def blank(self, *shape: int) -> Array:
        """Room for a picture, until nothing refers to it. A full pool gives an ordinary array."""
        size = math.prod(shape)
        place = 0
        with self._lock:
            for start, taken in sorted(self._taken.copy().items()):
                if start - place >= size:
                    break
                place = start + taken
            if place + size > len(self._memory):
                return np.empty(shape, np.uint8)
            self._taken[place] = size
        image = self.at(place, shape)
        weakref.finalize(image, self._taken.pop, place)
        return image

    def place_of(self, image: Array) -> int | None:
        """A picture's offset, if it is in the pool."""
        start = self.at(0, (0,))
        return image.ctypes.data - start.ctypes.data if image.base is start.base else None


# The child's. Its readers decode straight into it.
POOL = FramePool()
