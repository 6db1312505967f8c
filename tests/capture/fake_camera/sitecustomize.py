"""Stands in for a V4L2 camera in every Python process that has this folder on its PYTHONPATH.

FAKE_CAMERA_VIDEO  a video file, played in real time as /dev/video0;
                   the camera is missing while the file is
FAKE_CAMERA_END    what follows its last frame: unplug (the default), stall, abort or loop
FAKE_CAMERA_SPEED  plays that many times faster, with the same timestamps
FAKE_CAMERA_STAMPS none: the driver leaves its buffer time at 0
FAKE_CAMERA_WEBCAMS how many /dev/v4l/by-id lists; the first is /dev/video0

Like a driver, it keeps four buffers, loses the frames that come while they are full, stamps each
with the monotonic clock, and keeps its own size whatever is asked for.
"""

import os
import time
from collections import deque
from pathlib import Path

import cv2

RealCapture = cv2.VideoCapture
real_glob = Path.glob
BUFFERS = 4
BY_ID = Path("/dev/v4l/by-id")
WEBCAMS = [
    f"{BY_ID}/usb-Cam_{n}-video-index0"
    for n in range(int(os.environ.get("FAKE_CAMERA_WEBCAMS", 0)))
]


class FakeCamera:
    def __init__(self, device):
        self.path = (
            os.environ.get("FAKE_CAMERA_VIDEO", "")
            if device in (0, "/dev/video0", *WEBCAMS[:1])
            else ""
        )
        self.end = os.environ.get("FAKE_CAMERA_END", "unplug")
        self.speed = float(os.environ.get("FAKE_CAMERA_SPEED", "1"))
        self.video = self.open_video()
        self.period_s = 1 / (self.video.get(cv2.CAP_PROP_FPS) or 25)
        self.start_s = None
        self.exposed = 0
        self.buffers = deque()
        self.image, self.stamp_s = None, 0.0

    def open_video(self):
        return RealCapture(self.path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])

    def expose(self):
        decoded, image = self.video.read()
        if not decoded and self.end == "loop":
            self.video = self.open_video()
            decoded, image = self.video.read()
        if decoded and len(self.buffers) < BUFFERS:
            self.buffers.append((image, self.start_s + self.exposed * self.period_s))
        self.exposed += 1
        return decoded

    def next_s(self):
        return self.start_s + self.exposed * self.period_s / self.speed

    def grab(self):
        self.start_s = self.start_s or time.monotonic()
        # On a busy machine, catching up with the present might never end.
        asked_s = time.monotonic()
        while not self.buffers or self.next_s() <= asked_s:
            time.sleep(max(0, self.next_s() - time.monotonic()))
            if not self.expose():
                break
        if self.buffers:
            self.image, self.stamp_s = self.buffers.popleft()
            return True
        if self.end == "abort":
            os.abort()
        if self.end == "stall":
            time.sleep(10)  # OpenCV's own wait for a buffer
        self.image = None
        return False

    def retrieve(self, into=None):
        if self.image is not None and into is not None and into.shape == self.image.shape:
            into[:] = self.image
            return True, into
        return self.image is not None, self.image

    def read(self):
        return self.retrieve() if self.grab() else (False, None)

    def get(self, name):
        if name == cv2.CAP_PROP_POS_MSEC:
            return 0.0 if os.environ.get("FAKE_CAMERA_STAMPS") == "none" else self.stamp_s * 1000
        return self.video.get(name)

    def set(self, name, value):
        return self.isOpened()

    def isOpened(self):  # noqa: N802
        return self.video.isOpened()

    def release(self):
        self.video.release()


def video_capture(source, api=cv2.CAP_ANY, *parameters):
    return FakeCamera(source) if api == cv2.CAP_V4L2 else RealCapture(source, api, *parameters)


def glob(folder, pattern, **options):
    if folder == BY_ID:
        return (path for path in map(Path, WEBCAMS) if path.match(pattern))
    return real_glob(folder, pattern, **options)


cv2.VideoCapture = video_capture
Path.glob = glob
