"""Messages between a reader and its child.

Each is a line of JSON. A picture is in the frame pool, or else its pixels follow.
"""

import itertools
import json
import socket
import weakref
from io import BufferedReader
from typing import Any, NamedTuple

import numpy as np

from gaitwatch.capture.errors import SourceError
from gaitwatch.capture.frame_pool import FramePool
from gaitwatch.types import Array


class Picture(NamedTuple):
    """A frame as a decoder gives it, on the clock of its source."""

    image: Array
    time_s: float
    number: int = 0  # a camera's count of frames, those never sent included
    arrival_s: float = 0.0  # when a camera gave it, on the monotonic clock that processes share


def send(link: socket.socket, **fields: Any) -> None:
    """Send one message."""
    link.sendall(json.dumps(fields).encode() + b"\n")


class Lender:
    """The child's side. It keeps each picture in the pool until the reader has done with it."""

    def __init__(self, pool: FramePool) -> None:
        self._pool = pool
        self._loans = itertools.count()
        self._lent: dict[int, Array] = {}

    def send(self, link: socket.socket, picture: Picture) -> None:
        """Send a picture: by its place in the pool, if it has one."""
        image = picture.image
        place = self._pool.place_of(image)
        if place is None:
            send(link, shape=image.shape, details=picture[1:])
            link.sendall(np.ascontiguousarray(image).data)
        else:
            loan = next(self._loans)
            self._lent[loan] = image
            send(link, shape=image.shape, details=picture[1:], place=place, loan=loan)

    def take_back(self, loans: list[int]) -> None:
        """Free the places of pictures that the reader has returned."""
        for loan in loans:
            del self._lent[loan]


class Borrower:
    """The reader's side. A picture stays as it is for as long as anything refers to it."""

    def __init__(self, pool: FramePool) -> None:
        self._pool = pool
        self._done: list[int] = []

    def returns(self) -> list[int]:
        """The loans that have ended since the last call. Any thread may add one meanwhile."""
        return [self._done.pop() for _ in range(len(self._done))]

    def receive(self, stream: BufferedReader) -> Picture | SourceError | None:
        """The child's next reply, or None at a clip's end. Raises EOFError if it is gone."""
        line = stream.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        reply = json.loads(line)
        if not reply:
            return None
        if "error" in reply:
            return SourceError(reply["error"], stalled=reply.get("stalled", False))
        if "place" in reply:
            image = self._pool.at(reply["place"], reply["shape"])
            weakref.finalize(image, self._done.append, reply["loan"])
        else:
            image = np.empty(reply["shape"], np.uint8)
            if stream.readinto(image.data) < image.nbytes:
                raise EOFError
        return Picture(image, *reply["details"])
