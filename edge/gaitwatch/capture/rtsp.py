"""Reads an RTSP stream, in the child."""

import os
import socket
from collections.abc import Iterator
from urllib.parse import urlsplit

import cv2

from gaitwatch.capture.errors import SourceError, check_size
from gaitwatch.capture.shelf import SHELF
from gaitwatch.capture.wire import Picture

OPEN_TIMEOUT_S = 6
# After a timeout the decoder hands out what it still holds as if it were new. The parent gives up well before.
READ_TIMEOUT_S = 60


def read_rtsp(urls: list[str], longest_side: int) -> Iterator[Picture]:
    """`urls` differ only in how the password is read."""
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp|analyzeduration;1000000"
    options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 1000 * OPEN_TIMEOUT_S, cv2.CAP_PROP_READ_TIMEOUT_MSEC]
    options += [1000 * READ_TIMEOUT_S, cv2.CAP_PROP_N_THREADS, 1]
    attempts = (cv2.VideoCapture(url, cv2.CAP_FFMPEG, options) for url in urls)
    if not (capture := next((each for each in attempts if each.isOpened()), None)):
        raise SourceError(_why_closed(urls[0]))
    decoded = None
    while (frame := capture.read(decoded))[0]:
        rows, columns = frame[1].shape[:2]
        check_size(columns, rows)
        if (shrink := longest_side / max(rows, columns)) < 1:
            decoded, image = frame[1], SHELF.blank(round(rows * shrink), round(columns * shrink), 3)
            cv2.resize(decoded, image.shape[1::-1], image, interpolation=cv2.INTER_AREA)
        else:
            decoded, image = SHELF.blank(rows, columns, 3), frame[1]
        yield Picture(image, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    raise SourceError("the stream has ended")


def _why_closed(url: str) -> str:
    address = urlsplit(url)
    try:
        socket.create_connection(
            (address.hostname, address.port or (554 if address.scheme == "rtsp" else 322)), 2
        ).close()
    except OSError as error:
        return f"cannot connect: {error.strerror or 'no answer'}"
    return "the camera answers, but gives no video; check the path, user name and password"
