"""The decoder process: `python -m gaitwatch.capture.child PARENT_PID SHELF_FD`, with a socket as its standard input."""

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
        if hangup.poll(500):
            break
    stop_gstreamer()
    os.killpg(
        0, signal.SIGKILL
    )  # this process leads its own group, which holds any helper that it started


def serve(link: socket.socket) -> None:
    pictures: Iterator[wire.Picture] = iter(())
    lender = wire.Lender(POOL)
    for request in link.makefile("rb"):
        job = json.loads(request)
        lender.take_back(job.pop("returns"))
        (hold_exposure.set if job.pop("hold", False) else hold_exposure.clear)()
        if (kind := job.pop("kind", None)) in CLIPS:
            pictures = CLIPS[kind](**job)
        elif kind:
            rotation = job.pop("rotation")
            pictures = buffered(CAMERAS[kind](**job), rotation)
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
