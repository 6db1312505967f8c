"""Reads an RTSP stream, in the child."""

import os
import time
from collections.abc import Iterator

import cv2

from gaitwatch.capture.errors import KEY_FRAME_S, SourceError
from gaitwatch.capture.frame_pool import POOL
from gaitwatch.capture.pixels import pixel_aspect, squared
from gaitwatch.capture.refusals import check_answers, why_no_video
from gaitwatch.capture.wire import Picture

REOPEN_S = 0.1
MAX_FAILED_GRABS = 60 * KEY_FRAME_S  # a packet that cannot be decoded yet looks like the end
# After a timeout the decoder hands out old frames as new. The parent gives up well before this.
NEVER_MS = 3000 * KEY_FRAME_S
# OpenCV 4.11 ignores these. It prefers TCP, checks no certificate, and probes 5 s of the stream.
FFMPEG_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "tls_verify": 0,  # cameras sign their own certificates
    # Opening ends as soon as the picture's size and pixel shape are known, which some cameras tell
    # only with a key frame.
    "fpsprobesize": 0,
    "analyzeduration": KEY_FRAME_S * 1_000_000,
    "probesize": 16 << 20,
}


def read_rtsp(urls: list[str], longest_side: int) -> Iterator[Picture]:
    """The pictures from the first key frame on. `urls` differ only in how the password is read."""
    check_answers(urls[0])
    until_s = time.monotonic() + KEY_FRAME_S
    capture = _open(urls)
    while not capture.get(cv2.CAP_PROP_FRAME_WIDTH) and time.monotonic() < until_s:
        capture.release()  # it saw no key frame, and would never learn the pixels' shape
        time.sleep(REOPEN_S)
        capture = _open(urls)
    aspect = pixel_aspect(capture)
    _grab_first_whole_frame(capture, until_s)
    decoded = None
    while True:
        is_decoded, decoded = capture.retrieve(decoded)
        if not is_decoded:
            break
        image = squared(decoded, aspect, longest_side)
        if image is decoded:
            decoded = POOL.blank(*image.shape)
        yield Picture(image, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        if not capture.grab():
            break
    raise SourceError("the stream has ended")


def _open(urls: list[str]) -> cv2.VideoCapture:
    options = (f"{name};{value}" for name, value in FFMPEG_OPTIONS.items())
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "|".join(options)
    settings = [cv2.CAP_PROP_N_THREADS, 1]
    settings += [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, NEVER_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, NEVER_MS]
    for url in urls:
        capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, settings)
        if capture.isOpened():
            return capture
    raise SourceError(why_no_video(urls[0]))


def _grab_first_whole_frame(capture: cv2.VideoCapture, until_s: float) -> None:
    """Before a key frame most decoders give grey, which would be learnt as the background."""
    # H.264's holds them back itself, also in a stream that is refreshed in stripes.
    is_h264 = capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"h264")
    failures = 0
    while failures < MAX_FAILED_GRABS:
        if not capture.grab():
            failures += 1
            continue
        is_key_frame = capture.get(cv2.CAP_PROP_FRAME_TYPE) == ord("I")
        if is_h264 or is_key_frame or time.monotonic() > until_s:
            return
    raise SourceError("the stream has ended")
