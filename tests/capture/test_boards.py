"""The cameras of a Raspberry Pi and a Jetson, against fakes with the modes of real sensors."""

import signal
import sys
from itertools import islice

import cv2
import numpy as np
import psutil
import pytest

from gaitwatch.capture import Camera, Mode, StalledError, camera
from servers import fake_camera
from support import wait_for

SHAPES = {"imx219": (410, 308), "imx708": (384, 216), "ov9281": (320, 200), "webcam": (320, 240)}


@pytest.fixture
def plug_in(ffmpeg, monkeypatch, tmp_path):
    """The sensor sees a central white square, a fifth as wide as its view. Gives its calls."""

    def plug(sensor, **settings):
        width, height = SHAPES[sensor]
        scene = np.zeros((height, width), np.uint8)
        half = width // 10
        scene[height // 2 - half : height // 2 + half, width // 2 - half : width // 2 + half] = 255
        source = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", f"{width}x{height}", "-i", "-"]
        ffmpeg(*source, "-c:v", "ffv1", tmp_path / "scene.mkv", stdin=scene.tobytes() * 10)
        calls = tmp_path / "calls"
        calls.touch()
        for name, value in fake_camera(
            tmp_path / "scene.mkv", sensor=sensor, calls=calls, **settings
        ).items():
            monkeypatch.setenv(name, value)
        return lambda: calls.read_text().split()

    return plug


@pytest.mark.parametrize(
    ("source", "sensor", "mode", "size", "share_of_view"),
    [
        ("picamera:0", "imx219", Mode(), (640, 480), 1),
        ("picamera:0", "imx708", Mode(), (640, 360), 1),
        ("picamera:0", "imx708", Mode(640, 480), (640, 480), 0.75),
        ("picamera:0", "imx219", Mode(fps=90), (640, 480), 0.39),
        ("jetson:0", "imx219", Mode(), (640, 480), 1),
        ("jetson:0", "imx708", Mode(height=540), (960, 540), 1),
        ("jetson:0", "imx708", Mode(640, 480), (640, 480), 0.75),
        ("jetson:0", "imx708", Mode(fps=200), (640, 360), 0.667),
    ],
)
def test_the_view_is_as_wide_as_can_be_and_never_squashed(
    plug_in, source, sensor, mode, size, share_of_view
):
    plug_in(sensor)
    with Camera(source, mode) as board:
        image = next(board.frames()).image
    _, _, across, down = cv2.boundingRect(np.uint8(image[..., 0] > 127))
    assert across == pytest.approx(down, rel=0.02)
    assert image.shape[1] / across / 5 == pytest.approx(share_of_view, abs=0.02)
    assert image.shape[1::-1] == size


def test_a_monochrome_camera_holds_a_short_exposure(plug_in):
    calls = plug_in("ov9281")
    with Camera("picamera:0") as pi:
        pi.hold_exposure(True)
        assert any("AeEnable=False" in calls() for _ in islice(pi.frames(), 500))
    assert "exposure=10ms" in calls()


def test_a_webcam_works_on_the_default_source_of_a_pi(plug_in):
    calls = plug_in("webcam", webcams=1)
    with Camera("picamera:0") as pi:
        assert next(pi.frames()).image.shape == (240, 320, 3)
    assert calls() == ["close"]


def test_one_of_two_webcams_is_not_guessed(plug_in, until_error):
    plug_in("webcam", webcams=2)
    with Camera("picamera:0") as pi:
        _, error = until_error(pi.frames())
    assert "is a USB camera" in error
    assert error.endswith("usb-Cam_0-video-index0 or /dev/v4l/by-id/usb-Cam_1-video-index0")


def test_gstreamer_hands_the_camera_back_before_it_is_reopened(plug_in, monkeypatch):
    calls = plug_in("imx219", end="stall")
    monkeypatch.setattr(camera, "STALL_S", 0.5)
    with Camera("jetson:0") as jetson:
        with pytest.raises(StalledError):
            list(jetson.frames())
        assert calls() == ["released"]
        frames = jetson.frames()
        next(frames)
    assert calls() == ["released"] * 2


def test_gstreamer_hands_the_camera_back_when_the_daemon_is_killed(plug_in, start):
    calls = plug_in("imx219")
    watch = (
        "from gaitwatch.capture import Camera\n"
        "for _ in Camera('jetson:0').frames(): print(flush=True)"
    )
    daemon = start(sys.executable, "-c", watch)
    wait_for(daemon.out.read_text, "a frame")
    daemon.kill()
    wait_for(lambda: calls() == ["released"], "its end", 20)


def test_gstreamer_that_hangs_is_killed_in_the_end(plug_in):
    plug_in("imx219")
    with Camera("jetson:0") as jetson:
        frames = jetson.frames()
        next(frames)
        (gstreamer,) = [
            each for each in psutil.Process().children(True) if "nvvidconv" in each.cmdline()
        ]
        gstreamer.send_signal(signal.SIGSTOP)
    wait_for(
        lambda: not gstreamer.is_running() or gstreamer.status() == psutil.STATUS_ZOMBIE,
        "its end",
        10,
    )
