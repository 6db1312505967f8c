"""Keeps a camera's latest frames while the parent is busy, in the child."""

import threading
import time
from collections import deque
from collections.abc import Iterator

import cv2

from gaitwatch.capture.frame_pool import POOL
from gaitwatch.capture.wire import Picture
from gaitwatch.types import Array

# Enough to ride out a slow model run or a burst from the network. Older frames are dropped.
MAX_AGE_S = 1.0
MAX_BYTES = 32 << 20
TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def buffered(camera: Iterator[Picture], rotation: int) -> Iterator[Picture]:
    """The camera's pictures, turned, and read without pause by a thread.

    Frames left in a driver's queue or a socket would be old when their turn came.

    """
    waiting: deque[Picture] = deque()
    failures: list[Exception] = []
    changed = threading.Condition()

    def read() -> None:
        try:
            for number, picture in enumerate(camera):
                with changed:
                    waiting.append(picture._replace(number=number, arrival_s=time.monotonic()))
                    while len(waiting) > max(2, MAX_BYTES // picture.image.nbytes):
                        waiting.popleft()
                    drop_old()
                    changed.notify()
        except Exception as error:  # noqa: BLE001  (raised again below)
            with changed:
                failures.append(error)
                changed.notify()

    def drop_old() -> None:
        while waiting and time.monotonic() - waiting[0].arrival_s > MAX_AGE_S:
            waiting.popleft()

    threading.Thread(target=read, daemon=True).start()
    while True:
        with changed:
            drop_old()
            changed.wait_for(lambda: waiting or failures)
            if not waiting:
                raise failures[0]
            picture = waiting.popleft()
        yield picture._replace(image=_turned(picture.image, rotation)) if rotation else picture


def _turned(image: Array, rotation: int) -> Array:
    sides = image.shape[:2] if rotation == 180 else image.shape[1::-1]
    return cv2.rotate(image, TURNS[rotation], POOL.blank(*sides, 3))
