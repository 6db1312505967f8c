"""Decodes a video file, in the child.

PyAV would tell of key frames and errors directly, and decodes to the same pixels. But it brings a
second FFmpeg, which adds 17 to 25 MB to each decoder and takes the daemon past its 200 MB.
"""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2

from gaitwatch.capture.containers import bottom_up_channels, is_cut_short
from gaitwatch.capture.errors import SourceError, check_size
from gaitwatch.capture.frame_pool import POOL
from gaitwatch.capture.pixels import pixel_aspect, squared
from gaitwatch.capture.timeline import Timeline
from gaitwatch.capture.wire import Picture
from gaitwatch.types import Array

MAX_FAILED_READS = 250  # in a row: OpenCV reports a damaged packet as it does the end of the file
MIN_FPS = 1
MAX_FPS = 240  # a header's rate outside these is not believed


def read_video(path: str, fps: float) -> Iterator[Picture]:
    """Every picture of a file. `fps` is for one that has no timestamps."""
    with Path(path).open("rb") as file:
        # FFmpeg would read a name as a URL or a pattern, and draw any .txt as a terminal.
        alias = f"/dev/fd/{file.fileno()}"
        capture = cv2.VideoCapture(alias, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        try:
            pictures = _decode(capture, fps, bottom_up_channels(file))
            opening = list(islice(pictures, 2))
            found = len(opening)
            if found < 2 and cv2.haveImageReader(alias):
                raise SourceError(
                    "is a still picture; give a video file, or a folder of numbered images"
                )
            while opening:
                yield opening.pop(0)
            yield from pictures
        finally:
            capture.release()
        if is_cut_short(file):
            raise SourceError("is cut short: the copy or the recording did not finish")
        if not found:
            raise SourceError("cannot be decoded: it is not a video, or its codec is not supported")


def read_looped(path: str, fps: float) -> Iterator[Picture]:
    """A file round and round at its own pace, as if it were a camera."""
    start_s = time.monotonic()
    while True:
        for picture in read_video(path, fps):
            time.sleep(max(0, start_s + picture.time_s - time.monotonic()))
            yield Picture(picture.image, start_s + picture.time_s)
        start_s += picture.time_s + 1 / fps


def _decode(capture: cv2.VideoCapture, fps: float, raw_channels: int | None) -> Iterator[Picture]:
    if not capture.isOpened():
        return
    width = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
    height = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    check_size(width, height)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    if raw_channels:  # OpenCV 5 corrupts its heap on these, and the packets are the pixels
        capture.set(cv2.CAP_PROP_FORMAT, -1)
    header_fps = capture.get(cv2.CAP_PROP_FPS)
    # A bare stream has no frame count, and its rate may be FFmpeg's default.
    trusted = capture.get(cv2.CAP_PROP_FRAME_COUNT) > 0 and MIN_FPS <= header_fps <= MAX_FPS
    timeline = Timeline(1 / (header_fps if trusted else fps))
    aspect = pixel_aspect(capture)
    failures = 0
    shape = height, width, 3
    while failures < MAX_FAILED_READS:
        decoded, image = capture.read(None if raw_channels else POOL.blank(*shape))
        if not decoded or (raw_channels and image.size < height * width * raw_channels):
            failures += 1
            continue
        failures = 0
        if raw_channels:
            image = _from_bitmap(image, width, height, raw_channels)
        shape = image.shape  # the header's may be of the picture before it was turned
        image = squared(image, aspect)
        yield Picture(image, timeline.place(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000))


def _from_bitmap(packet: Array, width: int, height: int, channels: int) -> Array:
    row_bytes = packet.size // height  # each may end in padding
    rows = packet.ravel()[: row_bytes * height].reshape(height, -1)
    return rows[::-1, : width * channels].reshape(height, width, channels)[..., :3]
