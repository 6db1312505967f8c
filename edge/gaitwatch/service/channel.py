"""Messages between the daemon and a worker process, over a socket that only those two hold."""

import pickle
import socket
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from gaitwatch.capture.wire import Loan
from gaitwatch.service.analysis import Summary
from gaitwatch.types import Array

LENGTH = struct.Struct("!Q")


class Begin(NamedTuple):
    """Asks for `Analyser.begin`."""


class Orders(NamedTuple):
    """`Controls` as they travel."""

    new_index: dict[str, Any] | None  # its fields but the method, if it has changed
    others: dict[str, Any]


class Step(NamedTuple):
    """Asks for `Analyser.step`. The first loan of a run comes with the file of its pool."""

    image: Loan | Array
    time_s: float
    orders: Orders
    wants_pictures: bool


class Finish(NamedTuple):
    """Asks for `Analyser.finish`."""

    orders: Orders


class Done(NamedTuple):
    """The reply to a request. Before it, the worker may send any number of `Enquiry`s."""

    summary: Summary = Summary()
    returns: Sequence[int] = ()  # the loans that have ended
    failure: str | None = None  # in words that are fit for the log


def send(link: socket.socket, message: object, files: Sequence[int] = ()) -> None:
    """Send one message, and any open files with it."""
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    whole = memoryview(LENGTH.pack(len(body)) + body)
    sent = socket.send_fds(link, [whole], files)
    if sent < len(whole):
        link.sendall(whole[sent:])


def receive(link: socket.socket) -> tuple[Any, list[int]]:
    """The next message and its files. Raises EOFError if the other end is gone."""
    header, files, _, _ = socket.recv_fds(link, LENGTH.size, 1)
    (length,) = LENGTH.unpack(header + _exactly(link, LENGTH.size - len(header)))
    return pickle.loads(_exactly(link, length)), files


def _exactly(link: socket.socket, count: int) -> bytearray:
    content = bytearray(count)
    rest = memoryview(content)
    while rest:
        received = link.recv_into(rest)
        if not received:
            raise EOFError
        rest = rest[received:]
    return content
