"""Messages between a reader and its child: a line of JSON. A picture is on the shelf, or else its pixels follow."""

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
    image: Array
    time_s: float
    number: int = 0  # a camera's count of frames, those never sent included
    arrival_s: float = (
        0.0  # when a camera gave it, on the monotonic clock, which all processes share
    )


def send(link: socket.socket, **fields: Any) -> None:
    link.sendall(json.dumps(fields).encode() + b"\n")


class Lender:
    """The child's side. It keeps each picture's place on the shelf until the reader has done with it."""

    def __init__(self, shelf: FramePool) -> None:
        self._shelf, self._loans = shelf, itertools.count()
        self._lent: dict[int, Array] = {}

    def send(self, link: socket.socket, picture: Picture) -> None:
        image = picture.image
        if (place := self._shelf.place_of(image)) is None:
            send(link, shape=image.shape, details=picture[1:])
            link.sendall(np.ascontiguousarray(image).data)
        else:
            self._lent[loan := next(self._loans)] = image
            send(link, shape=image.shape, details=picture[1:], place=place, loan=loan)

    def take_back(self, loans: list[int]) -> None:
        for loan in loans:
            del self._lent[loan]


class Borrower:
    """The reader's side. A picture stays as it is for as long as anything refers to it."""

    def __init__(self, shelf: FramePool) -> None:
        self._shelf = shelf
        self._done: list[int] = []

    def returns(self) -> list[int]:
        return [
            self._done.pop() for _ in range(len(self._done))
        ]  # any thread may add one meanwhile

    def receive(self, stream: BufferedReader) -> Picture | SourceError | None:
        """The child's next reply; None at the end of a clip. Raises EOFError if the child is gone."""
        line = stream.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        reply = json.loads(line)
        if "shape" not in reply:
            return (
                SourceError(reply["error"], stalled=reply.get("stalled", False)) if reply else None
            )
        if "place" in reply:
            image = self._shelf.at(reply["place"], reply["shape"])
            weakref.finalize(image, self._done.append, reply["loan"])
        elif stream.readinto((image := np.empty(reply["shape"], np.uint8)).data) < image.nbytes:
            raise EOFError
        return Picture(image, *reply["details"])
