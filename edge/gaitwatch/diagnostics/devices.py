"""The cameras that are attached to this machine. Nothing is opened, and no network is searched."""

import re
from pathlib import Path

from gaitwatch.capture.v4l2 import webcams
from gaitwatch.diagnostics.checks import JETSON_MARK

VIDEO_DEVICES = Path("/sys/class/video4linux")
DEVICE_FILES = Path("/dev")
# The kernel names a sensor after its chip and its I²C address, as in "imx219 10-0010".
SENSOR = re.compile(r"\b(imx|ov|ar|arducam)[\w-]*( \d+-[0-9a-f]{4})?$")


def attached_cameras() -> dict[str, str]:
    """Each one's source, and what it is."""
    kind = "jetson" if JETSON_MARK.exists() else "picamera"
    names = {path.parent: path.read_text().strip() for path in VIDEO_DEVICES.glob("*/name")}
    sensors = [found[0] for _, name in sorted(names.items()) if (found := SENSOR.search(name))]
    cameras = {f"{kind}:{n}": f"camera module {name}" for n, name in enumerate(sensors)}
    # A container is given device files, without the names that survive replugging.
    usb = webcams() or [str(DEVICE_FILES / each.name) for each in sorted(names) if _is_usb(each)]
    return cameras | dict.fromkeys(usb, "USB camera")


def _is_usb(device: Path) -> bool:
    """A webcam's second device carries no pictures."""
    return (
        (device / "device/driver").resolve().name == "uvcvideo"
        and (device / "index").read_text().strip() == "0"
        and (DEVICE_FILES / device.name).exists()
    )
