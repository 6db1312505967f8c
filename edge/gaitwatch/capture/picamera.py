"""Reads a Raspberry Pi camera through picamera2, in the child."""

import concurrent.futures
import threading
from collections.abc import Iterator
from typing import Any

from gaitwatch.capture.errors import SourceError
from gaitwatch.capture.shelf import SHELF
from gaitwatch.capture.wire import Picture
from gaitwatch.stillness import Stillness
from gaitwatch.types import Array

WAIT_S = 2.0
PREVIEW_WIDTH, PREVIEW_CONTRAST = 320, 8

# Set while someone is in view: automatic exposure and white balance would upset the background.
hold_exposure = threading.Event()


def read_picamera(number: int, width: int, height: int, fps: float) -> Iterator[Picture]:
    """While its low-resolution stream shows nothing new, the large picture is not read: the last one stands for it."""
    camera, stillness, image = _open(number), Stillness(PREVIEW_CONTRAST), None
    columns, rows = (2 * int(side * min(1, PREVIEW_WIDTH / width) / 2) for side in (width, height))
    try:
        period_us = round(1e6 / fps)
        main = {"size": (width, height), "format": "RGB888"}  # which is BGR in memory
        preview = {"size": (columns, rows), "format": "YUV420"}  # the only format that a Pi 4 has for it
        controls = {"FrameDurationLimits": (period_us, period_us)}
        camera.configure(camera.create_video_configuration(main=main, lores=preview, controls=controls))
        camera.start()
        held = False
        while True:
            if held != hold_exposure.is_set():
                held = not held
                camera.set_controls({"AeEnable": not held, "AwbEnable": not held})
            request = camera.capture_request(wait=WAIT_S)
            try:
                time_s = request.get_metadata()["SensorTimestamp"] / 1e9
                is_still = stillness.holds(request.make_array("lores")[:rows, :columns], time_s)
                if image is None or held or not is_still:
                    image = _large_picture(request)
            finally:
                request.release()
            yield Picture(image, time_s)
    except concurrent.futures.TimeoutError:  # not the builtin one, on Python 3.10
        raise SourceError(f"stalled: no frame for {WAIT_S:g} s; check the ribbon cable", stalled=True) from None
    except RuntimeError as error:
        raise SourceError(f"the camera failed: {error}") from None
    finally:
        camera.cancel_all_and_flush()  # a job that timed out stays queued, and stop() would wait for it
        camera.stop()
        camera.close()


def _large_picture(request: Any) -> Array:
    from picamera2 import MappedArray

    with MappedArray(request, "main") as mapped:
        image = SHELF.blank(*mapped.array.shape)
        image[:] = mapped.array
    return image


def _open(number: int) -> Any:
    try:
        from picamera2 import Picamera2
    except ImportError:
        raise SourceError(
            "picamera2 is missing: apt install python3-picamera2, and make the environment with --system-site-packages"
        ) from None
    except ValueError:
        raise SourceError(
            "this system's picamera2 needs numpy 1: pip install 'numpy<2' 'opencv-python-headless<4.12'"
        ) from None
    try:
        return Picamera2(number)
    except IndexError:
        raise SourceError("no such camera; `rpicam-hello --list-cameras` shows what is connected") from None
    except RuntimeError as error:
        raise SourceError(f"the camera cannot be opened; is another program using it? ({error})") from None
