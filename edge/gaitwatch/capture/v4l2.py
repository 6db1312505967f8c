"""Reads a V4L2 device, in the child."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2

from gaitwatch.capture.errors import SourceError
from gaitwatch.capture.frame_pool import POOL
from gaitwatch.capture.sensors import DEFAULT_SIZE
from gaitwatch.capture.wire import Picture

MAX_RAW_PIXELS = 640 * 480  # USB 2 cannot carry more at full rate uncompressed


def webcams() -> list[str]:
    """The USB cameras that are plugged in, by names that survive replugging."""
    return sorted(map(str, Path("/dev/v4l/by-id").glob("usb-*-video-index0")))


def read_usb(device: str, width: int | None, height: int | None, fps: float) -> Iterator[Picture]:
    """A webcam's pictures, at the nearest size and rate that it has."""
    width = width or DEFAULT_SIZE[0]
    height = height or DEFAULT_SIZE[1]
    capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
    if not capture.isOpened():
        raise SourceError(_why_closed(device))
    if width * height > MAX_RAW_PIXELS:
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
    capture.set(cv2.CAP_PROP_FPS, fps)
    shape = height, width, 3
    while capture.grab():
        with suppress(cv2.error):
            decoded, image = capture.retrieve(POOL.blank(*shape))
            if decoded:  # cheap cameras send a broken JPEG now and then
                shape = image.shape  # the driver may have picked another
                yield Picture(image, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    raise SourceError("the camera gives no frames: it is unplugged, or in use by another program")


def _why_closed(device: str) -> str:
    try:
        os.close(os.open(device, os.O_RDWR | os.O_NONBLOCK))
    except FileNotFoundError:
        return "no such camera"
    except PermissionError:
        return "no permission to open the camera; add this user to the group 'video'"
    except OSError as error:
        return f"the camera cannot be opened: {error.strerror}"
    return "the camera cannot be opened: it is in use, or this device does not capture video"
