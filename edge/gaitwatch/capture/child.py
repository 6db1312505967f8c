"""The decoder process.

It is run as `python -m gaitwatch.capture.child PARENT_PID POOL_FD`, with a socket as its input.
"""

import json
import os
import resource
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

import cv2

from gaitwatch.capture import wire
from gaitwatch.capture.backlog import buffered
from gaitwatch.capture.errors import SourceError
from gaitwatch.capture.folder import read_folder
from gaitwatch.capture.frame_pool import POOL
from gaitwatch.capture.jetson import read_jetson, stop_gstreamer
from gaitwatch.capture.picamera import hold_exposure, read_picamera
from gaitwatch.capture.rtsp import read_rtsp
from gaitwatch.capture.v4l2 import read_usb
from gaitwatch.capture.video import read_looped, read_video

PARENT_POLL_MS = 500

Reader = Callable[..., Iterator[wire.Picture]]
CLIPS: dict[str, Reader] = {"folder": read_folder, "video": read_video}
CAMERAS: dict[str, Reader] = {
    "usb": read_usb,
    "rtsp": read_rtsp,
    "picamera": read_picamera,
    "jetson": read_jetson,
    "loop": read_looped,
}


def exit_with(parent: int, link: socket.socket) -> None:
    """Ends this process when its parent hangs up or dies, even while a decoder hangs."""
    hangup = select.poll()
    hangup.register(link, select.POLLRDHUP)
    while os.getppid() == parent:  # a fork of the parent may hold the socket open
        if hangup.poll(PARENT_POLL_MS):
            break
    stop_gstreamer()
    # This process leads its own group, which holds any helper that it started.
    os.killpg(0, signal.SIGKILL)


def serve(link: socket.socket) -> None:
    """Answer each of the parent's requests with a picture, an error, or the clip's end."""
    pictures: Iterator[wire.Picture] = iter(())
    lender = wire.Lender(POOL)
    for line in link.makefile("rb"):
        request = json.loads(line)
        lender.take_back(request.pop("returns"))
        if request.pop("hold", False):
            hold_exposure.set()
        else:
            hold_exposure.clear()
        kind = request.pop("kind", None)
        if kind in CLIPS:
            pictures = CLIPS[kind](**request)
        elif kind:
            rotation = request.pop("rotation")
            pictures = buffered(CAMERAS[kind](**request), rotation)
        try:
            picture = next(pictures, None)
        except SourceError as error:
            wire.send(link, error=str(error), stalled=error.stalled)
        except OSError as error:
            wire.send(link, error=f"cannot be read: {error.strerror}")
        except cv2.error as error:
            wire.send(link, error=f"cannot be decoded: {error.err}")
        else:
            if picture is None:
                wire.send(link)
            else:
                lender.send(link, picture)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would put camera pixels on disk
    cv2.setNumThreads(1)
    to_parent = socket.socket(fileno=0)
    ending = threading.Thread(target=exit_with, args=(int(sys.argv[1]), to_parent), daemon=True)
    ending.start()
    POOL.attach(int(sys.argv[2]))
    with suppress(ConnectionError):
        serve(to_parent)
    ending.join()
