"""Stands in for picamera2, as its manual and source describe it, over the fake V4L2 frames.

FAKE_CAMERA_NUMPY_CLASH  the import fails as it does on Bookworm under numpy 2
"""

import concurrent.futures
import os
import time

import cv2
import numpy as np
from fake_sensor import NAME, modes_of, note, seen
from sitecustomize import FakeCamera

if os.environ.get("FAKE_CAMERA_NUMPY_CLASH"):
    raise ValueError("numpy.dtype size changed, may indicate binary incompatibility")


class Request:
    def __init__(self, camera, image, stamp_s):
        self._camera, self._image, self._stamp_s = camera, image, stamp_s
        camera.buffers -= 1

    def make_array(self, stream):
        assert stream == "lores"
        planes = cv2.cvtColor(
            cv2.resize(self._image, self._camera.preview_size), cv2.COLOR_BGR2YUV_I420
        )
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
        self._modes = modes_of(self._sensor)
        self.camera_properties = {"ColorFilterArrangement": 0}
        self.camera_controls = dict.fromkeys(
            ["AeEnable", "AeExposureMode", "AwbEnable", "FrameDurationLimits"]
        )
        self.sensor_modes = [
            {"size": size, "fps": fps, "crop_limits": crop, "bit_depth": 10}
            for size, fps, crop in self._modes
        ]
        if NAME == "ov9281":
            del self.camera_controls["AwbEnable"]
        if NAME == "webcam":
            self.camera_properties, self.sensor_modes = (
                {},
                [{"format": "MJPEG"}, {"format": "YUYV"}],
            )

    def create_video_configuration(self, main, lores, controls, sensor=None):
        assert lores["format"] == "YUV420"
        assert all(
            side % 2 == 0 and side <= limit
            for side, limit in zip(lores["size"], main["size"], strict=True)
        )
        self.preview_size = lores["size"]
        assert all(
            isinstance(limit, int) and limit > 1000 for limit in controls["FrameDurationLimits"]
        )
        return main, controls, (sensor or {}).get("output_size", main["size"])

    def configure(self, configuration):
        if NAME == "webcam":
            raise IndexError("vector::_M_range_check")  # it has one stream only
        main, controls, wanted = configuration
        self._check(controls)
        self._size, self._is_bgr = main["size"], main["format"] == "RGB888"
        self._is_short = controls.get("AeExposureMode") == 1
        _, _, (left, top, width, height) = min(
            self._modes, key=lambda mode: abs(mode[0][0] - wanted[0])
        )
        # The scaler takes the largest middle part that has the picture's shape.
        scale = min(width / self._size[0], height / self._size[1])
        across, down = scale * self._size[0], scale * self._size[1]
        self._crop = left + (width - across) / 2, top + (height - down) / 2, across, down

    def _check(self, controls):
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")

    def start(self):
        note("start")
        note(f"exposure={10 if self._is_short else 30}ms")

    def set_controls(self, controls):
        self._check(controls)
        note(",".join(f"{name}={value}" for name, value in controls.items()))

    def capture_request(self, wait):
        if not (self.buffers and self._sensor.grab()):
            time.sleep(wait)
            self._job_is_queued = True
            raise concurrent.futures.TimeoutError
        image = cv2.resize(seen(self._sensor.image, self._modes, self._crop), self._size)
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
