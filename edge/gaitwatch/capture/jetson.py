"""Reads a Jetson's CSI camera, in the child.

OpenCV's wheel has no GStreamer, so that runs as a program.
"""

import math
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import cv2
import numpy as np

from gaitwatch.capture.errors import FAREWELL_S, SourceError
from gaitwatch.capture.frame_pool import POOL
from gaitwatch.capture.sensors import SensorMode, even, picture_size, widest_mode
from gaitwatch.capture.wire import Picture

LISTED_MODE = re.compile(rb"GST_ARGUS: (\d+) x (\d+) FR = (\d+)[.,](\d+) fps")
USUAL_MODE = 1920, 1080, 30.0  # what the plug-in settles on by itself
BINNING_TOLERANCE = 0.02  # of each side, since sensors trim a few pixels

_launched: list[subprocess.Popen[bytes]] = []
_launching = threading.Lock()


def read_jetson(
    number: int, width: int | None, height: int | None, fps: float
) -> Iterator[Picture]:
    """The sensor's whole view; or its middle, if the size asked for has another shape."""
    mode = widest_mode(_sensor_modes(number), width, fps)
    width, height = picture_size(mode, width, height)
    rate = Fraction(min(fps, mode.fps)).limit_denominator(1001)
    # nvvidconv would squash the picture into any other shape.
    scale = max(width / mode.width, height / mode.height)
    columns = max(even(scale * mode.width), width + width % 2)
    rows = max(even(scale * mode.height), height + height % 2)
    # Not stdout, to which the camera's plug-in writes messages even under -q.
    ours, theirs = os.pipe()
    gstreamer = _launch(
        f"nvarguscamerasrc sensor-id={number} ! video/x-raw(memory:NVMM),width={mode.width},"
        f"height={mode.height},framerate={rate.numerator}/{rate.denominator} ! nvvidconv"
        f" ! video/x-raw,format=BGRx,width={columns},height={rows} ! fdsink fd={theirs} sync=false",
        pass_fds=[theirs],
    )
    os.close(theirs)
    pixels = np.empty((rows, columns, 4), np.uint8)
    top = (rows - height) // 2
    left = (columns - width) // 2
    middle = pixels[top : top + height, left : left + width]
    with gstreamer, os.fdopen(ours, "rb") as pipe:
        while pipe.readinto(pixels.data) == pixels.nbytes:
            image = cv2.cvtColor(middle, cv2.COLOR_BGRA2BGR, POOL.blank(height, width, 3))
            yield Picture(image, time.monotonic())
    raise SourceError(
        "the camera gives no frames; check its cable, and `systemctl status nvargus-daemon`"
    )


def stop_gstreamer() -> None:
    """Let it hand the camera back. Killed outright, it can wedge the Jetson's camera daemon."""
    _launching.acquire()  # for good, since this process is ending
    for gstreamer in _launched:
        gstreamer.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            gstreamer.wait(FAREWELL_S)


def _launch(pipeline: str, **options: Any) -> subprocess.Popen[bytes]:
    command = ["gst-launch-1.0", "-q", *pipeline.split()]
    try:
        with _launching:
            # SIGPIPE stays ignored, so that it also ends in order if this process crashes.
            gstreamer = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, restore_signals=False, **options
            )
            _launched.append(gstreamer)
    except FileNotFoundError:
        raise SourceError(
            "gst-launch-1.0 is missing: apt install gstreamer1.0-tools nvidia-l4t-gstreamer"
        ) from None
    return gstreamer


def _sensor_modes(number: int) -> list[SensorMode]:
    """The plug-in lists them as it starts, though not how much each shows."""
    pipeline = f"nvarguscamerasrc sensor-id={number} num-buffers=1 ! fakesink"
    messages, _ = _launch(pipeline, stdout=subprocess.PIPE).communicate()
    listed = [
        (int(width), int(height), float(whole + b"." + decimals))
        for width, height, whole, decimals in LISTED_MODE.findall(messages)
    ] or [USUAL_MODE]
    full = max((mode[:2] for mode in listed), key=math.prod)
    return [
        SensorMode(width, height, fps, _view(width, height, full)) for width, height, fps in listed
    ]


def _view(width: int, height: int, full: tuple[int, int]) -> int:
    """A half or a quarter of the full size is all of it, binned. Any other is taken for a crop."""
    for binning in (2, 4):
        if np.allclose((binning * width, binning * height), full, rtol=BINNING_TOLERANCE):
            return math.prod(full)
    return width * height
