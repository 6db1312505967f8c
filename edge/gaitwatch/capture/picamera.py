"""Reads a Raspberry Pi camera through picamera2, in the child."""

import concurrent.futures
import threading
from collections.abc import Iterator
from typing import Any

from gaitwatch.capture.errors import SourceError
from gaitwatch.capture.frame_pool import POOL
from gaitwatch.capture.sensors import SensorMode, picture_size, widest_mode
from gaitwatch.capture.v4l2 import read_usb, webcams
from gaitwatch.capture.wire import Picture
from gaitwatch.foreground.light import dimming
from gaitwatch.foreground.motion_gate import MotionGate
from gaitwatch.types import Array

WAIT_S = 2.0
PREVIEW_WIDTH = 320  # pixels, of the low-resolution stream
PREVIEW_CONTRAST = 8  # levels of 255, for motion in it
SHORT_EXPOSURES = 1  # libcamera's AeExposureModeEnum.Short; the normal curve smears feet indoors

# Set while someone is in view: automatic exposure and white balance would upset the background.
hold_exposure = threading.Event()


def read_picamera(
    number: int, width: int | None, height: int | None, fps: float
) -> Iterator[Picture]:
    """A camera module; or a webcam, since picamera2 numbers those too."""
    camera = _open(number)
    if "ColorFilterArrangement" in camera.camera_properties:  # picamera2's own test for a module
        yield from _read_module(camera, width, height, fps)
    else:
        camera.close()
        yield from read_usb(_only_webcam(), width, height, fps)


def _only_webcam() -> str:
    found = webcams()
    if len(found) != 1:
        choices = " or ".join(found) or "usb:N"
        raise SourceError(f"this is a USB camera, not a camera module; set the source to {choices}")
    return found[0]


def _read_module(
    camera: Any, width: int | None, height: int | None, fps: float
) -> Iterator[Picture]:
    """While the low-resolution stream shows nothing new, the last large picture is given again."""
    gate = MotionGate(look_every_s=0)
    image = None
    try:
        columns, rows = _configure(camera, width, height, fps)
        camera.start()
        held = False
        while True:
            if held != hold_exposure.is_set():
                held = not held
                camera.set_controls(_supported(camera, AeEnable=not held, AwbEnable=not held))
            request = camera.capture_request(wait=WAIT_S)
            try:
                time_s = request.get_metadata()["SensorTimestamp"] / 1e9
                preview = request.make_array("lores")[:rows, :columns]
                is_still = gate.is_still(preview, time_s, PREVIEW_CONTRAST * dimming(preview))
                if image is None or held or not is_still:
                    image = _large_picture(request)
            finally:
                request.release()
            yield Picture(image, time_s)
    except concurrent.futures.TimeoutError:  # not the builtin one, on Python 3.10
        raise SourceError(
            f"stalled: no frame for {WAIT_S:g} s; check the ribbon cable", stalled=True
        ) from None
    except RuntimeError as error:
        raise SourceError(f"the camera failed: {error}") from None
    finally:
        # A job that timed out stays queued, and stop() would wait for it.
        camera.cancel_all_and_flush()
        camera.stop()
        camera.close()


def _configure(camera: Any, width: int | None, height: int | None, fps: float) -> tuple[int, int]:
    """Returns the size of the low-resolution stream."""
    modes = []
    for listed in camera.sensor_modes:
        _, _, across, down = listed["crop_limits"]
        columns, rows = listed["size"]
        modes.append(SensorMode(columns, rows, listed["fps"], across * down, listed["bit_depth"]))
    mode = widest_mode(modes, width, fps)
    width, height = picture_size(mode, width, height)
    shrink = min(1, PREVIEW_WIDTH / width)
    columns, rows = (2 * int(side * shrink / 2) for side in (width, height))
    period_us = round(1e6 / fps)
    controls = _supported(
        camera, FrameDurationLimits=(period_us, period_us), AeExposureMode=SHORT_EXPOSURES
    )
    configuration = camera.create_video_configuration(
        main={"size": (width, height), "format": "RGB888"},  # which is BGR in memory
        lores={"size": (columns, rows), "format": "YUV420"},  # a Pi 4 has no other format for it
        sensor={"output_size": (mode.width, mode.height), "bit_depth": mode.bit_depth},
        controls=controls,
    )
    camera.configure(configuration)
    return columns, rows


def _supported(camera: Any, **controls: object) -> dict[str, object]:
    """Any other is an error, and a monochrome sensor has no white balance."""
    return {name: value for name, value in controls.items() if name in camera.camera_controls}


def _large_picture(request: Any) -> Array:
    from picamera2 import MappedArray

    with MappedArray(request, "main") as mapped:
        image = POOL.blank(*mapped.array.shape)
        image[:] = mapped.array
    return image


def _open(number: int) -> Any:
    try:
        from picamera2 import Picamera2
    except ImportError:
        raise SourceError(
            "picamera2 is missing: apt install python3-picamera2, "
            "and make the environment with --system-site-packages"
        ) from None
    except ValueError:
        raise SourceError(
            "this system's picamera2 needs numpy 1: "
            "pip install 'numpy<2' 'opencv-python-headless<4.12'"
        ) from None
    try:
        return Picamera2(number)
    except IndexError:
        raise SourceError(
            "no such camera; `rpicam-hello --list-cameras` shows what is connected"
        ) from None
    except RuntimeError as error:
        raise SourceError(
            f"the camera cannot be opened; is another program using it? ({error})"
        ) from None
