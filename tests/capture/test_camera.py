import time
from itertools import islice

import numpy as np
import psutil
import pytest

from gaitwatch.capture import Camera, Mode, StalledError, camera
from servers import fake_camera
from support import wait_for


@pytest.fixture
def plug_in(make_video, monkeypatch):
    def plug(**settings):
        video = make_video("camera.mkv", "-c:v ffv1")
        for name, value in fake_camera(video, **{"end": "unplug", "speed": 10, **settings}).items():
            monkeypatch.setenv(name, value)

    return plug


def number(frame):
    return int(frame.image[20, 30, 0]) // 10


@pytest.mark.parametrize("source", ["usb:0", "/dev/video0"])
def test_time_is_the_drivers_and_unplugging_is_an_error(plug_in, until_error, source):
    plug_in()
    with Camera(source) as usb:
        frames, error = until_error(usb.frames())
    assert error.startswith(f"{source}: the camera gives no frames")
    assert frames[0].image.shape == (48, 66, 3)
    assert [f.time_s for f in frames] == pytest.approx(
        [(number(f) - number(frames[0])) / 10 for f in frames]
    )


def test_a_slow_consumer_gets_no_old_frame_and_drops_are_counted(plug_in):
    plug_in(end="loop", speed=1)
    with Camera("usb:0") as usb:
        frames = usb.frames()
        seen = [next(frames)]
        time.sleep(2.5)
        seen.append(next(frames))
        assert seen[-1].time_s > 1.3
        assert 10 <= usb.dropped <= round(seen[-1].time_s * 10) + 1 - len(seen)


def test_a_short_delay_costs_no_frame(plug_in):
    plug_in(speed=1)
    with Camera("usb:0") as usb:
        frames = usb.frames()
        first = number(next(frames))
        time.sleep(0.3)
        assert [number(frame) - first for frame in islice(frames, 4)] == [1, 2, 3, 4]


def test_a_camera_on_its_side_is_turned_upright(plug_in):
    plug_in(end="loop")
    with Camera("usb:0", Mode(rotation=90)) as usb:
        image = next(usb.frames()).image
    assert image.shape == (66, 48, 3)
    assert image[2, -2].tolist() == [0, 0, 255]


@pytest.mark.parametrize("source", ["picamera:0", "jetson:0"])
def test_a_board_camera_gives_bgr_frames_of_the_size_asked_for(plug_in, source):
    plug_in(end="loop", speed=1)
    with Camera(source, Mode(132, 96, 10)) as board:
        frames = list(islice(board.frames(), 6))
    assert {frame.image.shape for frame in frames} == {(96, 132, 3)}
    assert all(frame.image[4, 4].tolist() == [0, 0, 255] for frame in frames)
    assert (np.diff([frame.time_s for frame in frames]) > 0).all()


def test_a_pi_camera_that_times_out_is_closed_and_reopens(plug_in, tmp_path):
    plug_in(end="stall", calls=tmp_path / "calls")
    with Camera("picamera:0") as pi:
        seen = []
        with pytest.raises(StalledError, match="ribbon cable"):
            seen.extend(pi.frames())
        assert (tmp_path / "calls").read_text().split()[-3:] == [
            "cancel_all_and_flush",
            "stop",
            "close",
        ]
        assert np.diff([frame.time_s for frame in seen]) == pytest.approx(0.1)
        assert next(pi.frames()).time_s > seen[-1].time_s


def test_a_pi_camera_holds_its_exposure_on_request(plug_in, tmp_path):
    plug_in(end="loop", speed=2, calls=tmp_path / "calls")
    with Camera("picamera:0") as pi:
        frames = pi.frames()
        for hold in (True, False):
            pi.hold_exposure(hold)
            next(
                _
                for _ in frames
                if f"AeEnable={not hold},AwbEnable={not hold}" in (tmp_path / "calls").read_text()
            )
    assert (tmp_path / "calls").read_text().count("AeEnable") == 2


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        ("picamera:1", {}, "no such camera"),
        ("picamera:0", {"numpy_clash": 1}, "needs numpy 1"),
        ("jetson:1", {}, "nvargus-daemon"),
    ],
)
def test_a_board_camera_that_cannot_open_says_what_to_do(
    plug_in, until_error, source, settings, cause
):
    plug_in(**settings)
    with Camera(source) as board:
        assert cause in until_error(board.frames())[1]


def test_closing_a_jetson_camera_ends_gstreamer(plug_in):
    plug_in(end="stall")
    with Camera("jetson:0") as jetson:
        next(frames := jetson.frames())
        (gstreamer,) = [
            each for each in psutil.Process().children(True) if "nvvidconv" in each.cmdline()
        ]
    wait_for(
        lambda: not gstreamer.is_running() or gstreamer.status() == psutil.STATUS_ZOMBIE,
        "its end",
        10,
    )
    assert not list(frames)


@pytest.mark.parametrize(
    ("end", "cause"), [("unplug", "no frames"), ("stall", "stalled"), ("abort", "crashed")]
)
def test_a_failed_camera_reopens_and_time_runs_on(plug_in, until_error, monkeypatch, end, cause):
    plug_in(end=end)
    if end == "stall":
        monkeypatch.setattr(camera, "STALL_S", 0.5)
    with Camera("usb:0") as usb:
        before, error = until_error(usb.frames())
        failed_s = time.monotonic()
        assert cause in error
        monkeypatch.setenv("FAKE_CAMERA_END", "loop")
        time.sleep(0.2)
        gap_s = time.monotonic() - failed_s
        after = list(islice(usb.frames(), 3))
    assert (np.diff([frame.time_s for frame in before + after]) > 0).all()
    assert after[0].time_s >= before[-1].time_s + gap_s


def test_time_advances_when_the_driver_gives_none(plug_in):
    plug_in(end="loop", stamps="none")
    with Camera("usb:0") as usb:
        assert (np.diff([frame.time_s for frame in islice(usb.frames(), 5)]) > 0).all()


def test_closing_ends_the_frames_and_frees_the_camera(plug_in):
    plug_in(end="loop")
    before = set(psutil.Process().children())
    with Camera("usb:0") as usb:
        frames = usb.frames()
        next(frames)
    assert set(psutil.Process().children()) == before
    assert not list(frames)


def test_a_missing_camera(until_error):
    with Camera("/dev/v4l/by-id/not-a-camera") as usb:
        assert until_error(usb.frames()) == ([], "/dev/v4l/by-id/not-a-camera: no such camera")


def test_a_pi_camera_reads_its_large_picture_only_when_the_small_one_changes(
    ffmpeg, monkeypatch, tmp_path
):
    pictures = np.full((60, 48, 66, 3), 90, np.uint8)
    for n in range(40, 60):
        pictures[n, 10:30, n : n + 6] = 200
    source = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "66x48", "-r", "20", "-i", "-"]
    ffmpeg(*source, "-c:v", "ffv1", tmp_path / "still.mkv", stdin=pictures.tobytes())
    for name, value in fake_camera(
        tmp_path / "still.mkv", end="stall", speed=1, calls=tmp_path / "calls"
    ).items():
        monkeypatch.setenv(name, value)
    with Camera("picamera:0", Mode(66, 48, 20)) as pi, pytest.raises(StalledError):
        (seen := []).extend(pi.frames())
    assert len(seen) > 40
    assert all((frame.image == pictures[round(20 * frame.time_s)]).all() for frame in seen)
    assert (tmp_path / "calls").read_text().split().count("main") <= 20 + 5
