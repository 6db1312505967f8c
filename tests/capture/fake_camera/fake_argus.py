"""The fake frames as gst-launch-1.0 gives them from nvarguscamerasrc, nvvidconv and fdsink.

It notes "released" if it ends in order: at the stream's end, an error or SIGINT.
That takes a moment.
"""

import os
import re
import signal
import sys
import time
from contextlib import suppress

import cv2
from fake_sensor import modes_of, note, seen
from sitecustomize import FakeCamera

PIPELINE = (
    r"-q nvarguscamerasrc sensor-id=(\d+) (?:num-buffers=1 ! fakesink|"
    r"! video/x-raw\(memory:NVMM\),(?:width=(\d+),height=(\d+),)?framerate=(\d+)/(\d+) ! nvvidconv"
    r" ! video/x-raw,format=BGRx,width=(\d+),height=(\d+) ! fdsink fd=(\d+) sync=false)"
)

numbers = (int(each or 0) for each in re.fullmatch(PIPELINE, " ".join(sys.argv[1:])).groups())
sensor, columns, rows, frames, seconds, width, height, descriptor = numbers
camera = FakeCamera(sensor)
if not camera.isOpened():
    sys.exit(1)
modes = modes_of(camera)
print("GST_ARGUS: Available Sensor modes :")
for size, fps, _ in reversed(modes):
    print(
        f"GST_ARGUS: {size[0]} x {size[1]} FR = {fps:f} fps "
        f"Duration = {1e9 / fps:.0f} ; Analog Gain range min 1.0"
    )
if descriptor:
    wanted = (columns or 1920, rows or 1080)
    _, fps, crop = next((mode for mode in modes if mode[0] == wanted), modes[0])
    assert frames / seconds <= fps, "Frame Rate specified is greater than supported"
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not int(os.environ["FAKE_CAMERA_IGNORED_SIGNALS"], 16) & 1 << (signal.SIGPIPE - 1):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(KeyboardInterrupt, BrokenPipeError), os.fdopen(descriptor, "wb") as sink:
        while camera.grab():
            view = seen(camera.image, modes, crop)
            image = cv2.resize(view, (width, height))  # whatever its shape
            sink.write(cv2.cvtColor(image, cv2.COLOR_BGR2BGRA).tobytes())
            sink.flush()
    time.sleep(0.2)
    note("released")
