"""Messages between a reader and its child.

Each is a line of JSON. A picture is in the frame pool, or else its pixels follow.
"""

import itertools
import json
import socket
import weakref
from collections.abc import Iterable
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


class Loan(NamedTuple):
    """A picture in a pool, which stays as it is until its number is returned."""

    number: int
    place: int
    shape: tuple[int, ...]


def send(link: socket.socket, **fields: Any) -> None:
    """Send one message."""
    link.sendall(json.dumps(fields).encode() + b"\n")


class Lender:
    """Keeps each picture in the pool until the other process has done with it."""

    def __init__(self, pool: FramePool) -> None:
        self._pool = pool
        self._loans = itertools.count()
        self._lent: dict[int, Array] = {}

    def lend(self, image: Array) -> Loan | None:
        """None if the picture is not in the pool."""
        place = self._pool.place_of(image)
        if place is None:
            return None
        number = next(self._loans)
        self._lent[number] = image
        return Loan(number, place, image.shape)

    def send(self, link: socket.socket, picture: Picture) -> None:
        """Send a picture: by its place in the pool, if it has one."""
        image = picture.image
        if loan := self.lend(image):
            send(link, loan=loan, details=picture[1:])
        else:
            send(link, shape=image.shape, details=picture[1:])
            link.sendall(np.ascontiguousarray(image).data)

    def take_back(self, loans: Iterable[int]) -> None:
        """Free the places of pictures that the reader has returned."""
        for loan in loans:
            del self._lent[loan]


class Borrower:
    """The other side. A picture stays as it is for as long as anything refers to it."""

    def __init__(self, pool: FramePool) -> None:
        self._pool = pool
        self._done: list[int] = []

    def returns(self) -> list[int]:
        """The loans that have ended since the last call. Any thread may add one meanwhile."""
        return [self._done.pop() for _ in range(len(self._done))]

    def borrow(self, loan: Loan) -> Array:
        """The picture, whose loan ends once nothing refers to it."""
        image = self._pool.at(loan.place, loan.shape)
        weakref.finalize(image, self._done.append, loan.number)
        return image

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
        if "loan" in reply:
            image = self.borrow(Loan(*reply["loan"]))
        else:
            image = np.empty(reply["shape"], np.uint8)
            if stream.readinto(image.data) < image.nbytes:
                raise EOFError
        return Picture(image, *reply["details"])
