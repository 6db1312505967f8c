"""Reads a Jetson's CSI camera, in the child. OpenCV's wheel has no GStreamer, so that runs as a program."""

import os
import subprocess
import time
from collections.abc import Iterator
from fractions import Fraction

import cv2
import numpy as np

from gaitwatch.capture.errors import SourceError
from gaitwatch.capture.shelf import SHELF
from gaitwatch.capture.wire import Picture


def read_jetson(number: int, width: int, height: int, fps: float) -> Iterator[Picture]:
    rate = Fraction(fps).limit_denominator(1001)
    ours, theirs = os.pipe()  # not stdout, to which the camera's plug-in writes messages even under -q
    stages = (
        f"nvarguscamerasrc sensor-id={number} ! video/x-raw(memory:NVMM),framerate={rate.numerator}/{rate.denominator}"
        f" ! nvvidconv ! video/x-raw,format=BGRx,width={width},height={height} ! fdsink fd={theirs} sync=false"
    )
    try:
        gstreamer = subprocess.Popen(
            ["gst-launch-1.0", "-q", *stages.split()], stdin=subprocess.DEVNULL, pass_fds=[theirs]
        )
    except FileNotFoundError:
        raise SourceError("gst-launch-1.0 is missing: apt install gstreamer1.0-tools nvidia-l4t-gstreamer") from None
    os.close(theirs)
    pixels = np.empty((height, width, 4), np.uint8)
    with gstreamer, os.fdopen(ours, "rb") as pipe:
        while pipe.readinto(pixels.data) == pixels.nbytes:
            yield Picture(cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR, SHELF.blank(height, width, 3)), time.monotonic())
    raise SourceError("the camera gives no frames; check its cable, and `systemctl status nvargus-daemon`")
