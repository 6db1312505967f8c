"""Stands in for picamera2, as its manual and source describe it, over the fake V4L2 camera's frames.

FAKE_CAMERA_CALLS        a file that gets a word for each call that changes the camera's state, or maps its picture
FAKE_CAMERA_NUMPY_CLASH  the import fails as it does on Bookworm under numpy 2
"""

import concurrent.futures
import os
import time
from pathlib import Path

import cv2
import numpy as np
from sitecustomize import FakeCamera

if os.environ.get("FAKE_CAMERA_NUMPY_CLASH"):
    raise ValueError("numpy.dtype size changed, may indicate binary incompatibility")


def note(word):
    with Path(os.environ.get("FAKE_CAMERA_CALLS", os.devnull)).open("a") as calls:
        print(word, file=calls)


class Request:
    def __init__(self, camera, image, stamp_s):
        self._camera, self._image, self._stamp_s = camera, image, stamp_s
        camera.buffers -= 1

    def make_array(self, stream):
        assert stream == "lores"
        planes = cv2.cvtColor(cv2.resize(self._image, self._camera.preview_size), cv2.COLOR_BGR2YUV_I420)
        return np.pad(planes, ((0, 0), (0, -planes.shape[1] % 64)))

    def get_metadata(self):
        return {"SensorTimestamp": round(self._stamp_s * 1e9)}

    def release(self):
        if self._image is None:
            raise RuntimeError("CompletedRequest: lifetime counter gone negative")
        self._image = None
        self._camera.buffers += 1


class MappedArray:
    def __init__(self, request, stream):
        assert stream == "main"
        self._request = request

    def __enter__(self):
        note("main")
        self.array = self._request._image.copy()
        return self

    def __exit__(self, *_):
        self.array[:] = 0  # the buffer goes back to the camera


class Picamera2:
    def __init__(self, number):
        self._sensor = [FakeCamera(0)][number]
        self._sensor.end = self._sensor.end.replace("stall", "unplug")
        self._job_is_queued, self.buffers = False, 6

    def create_video_configuration(self, main, lores, controls):
        assert lores["format"] == "YUV420"
        assert all(side % 2 == 0 and side <= limit for side, limit in zip(lores["size"], main["size"], strict=True))
        self.preview_size = lores["size"]
        assert all(isinstance(limit, int) and limit > 1000 for limit in controls["FrameDurationLimits"])
        return main

    def configure(self, main):
        self._size, self._is_bgr = main["size"], main["format"] == "RGB888"

    def start(self):
        note("start")

    def set_controls(self, controls):
        note(",".join(f"{name}={value}" for name, value in controls.items()))

    def capture_request(self, wait):
        if not (self.buffers and self._sensor.grab()):
            time.sleep(wait)
            self._job_is_queued = True
            raise concurrent.futures.TimeoutError
        image = cv2.resize(self._sensor.image, self._size)
        return Request(self, image if self._is_bgr else image[..., ::-1], self._sensor.stamp_s)

    def cancel_all_and_flush(self):
        self._job_is_queued = False
        note("cancel_all_and_flush")

    def stop(self):
        while self._job_is_queued:
            time.sleep(1)
        note("stop")

    def close(self):
        note("close")
