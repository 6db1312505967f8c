"""Streams as real cameras send them: over TLS, with rare key frames, with oblong pixels."""

import json
import socket
import subprocess
import threading
from contextlib import suppress
from itertools import islice

import cv2
import numpy as np
import pytest

from gaitwatch.capture import Camera, StalledError, camera
from servers import listens, program
from support import free_port, wait_for

SECRET = "aB3dE5fG7hJ9kL1m"
CODECS = {
    "h264": "-c:v libx264 -x264-params keyint={}:scenecut=0:bframes=0:repeat-headers=1",
    "h265": "-c:v libx265 -x265-params keyint={}:scenecut=0:bframes=0:repeat-headers=1:log-level=0",
    "stripes": "-c:v libx264 -x264-params keyint={}:intra-refresh=1:bframes=0",
}


class Recorder:
    """mediamtx as a UniFi recorder: a plain port, a self-signed one, and a secret for a path."""

    def __init__(self, folder, start, ffmpeg):
        self._folder, self._start, self._ffmpeg = folder, start, ffmpeg
        self.port, self.tls_port = free_port(), free_port()
        self.url = f"rtsp://127.0.0.1:{self.port}/{SECRET}"
        certify = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera"
        )
        command = [*certify.split(), "-keyout", "server.key", "-out", "server.crt"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspsAddress": f"127.0.0.1:{self.tls_port}",
            "rtspEncryption": "optional",
            "rtspTransports": ["tcp"],
            "paths": {SECRET: {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self.server = start(program("mediamtx"), folder / "mediamtx.yml", cwd=folder)
        wait_for(lambda: listens(self.port) and listens(self.tls_port), "mediamtx", 20)

    def play(self, codec="h264", key_frame_s=1, stored_width=320):
        """A white square on black, in a picture that is shown at 320×180."""
        scene = "color=black:s=320x180:r=10,drawbox=120:50:80:80:white:fill"
        scene += f",scale={stored_width}:180,setdar=16/9"
        encoding = CODECS[codec].format(10 * key_frame_s).split()
        clip = self._folder / "scene.mp4"
        self._ffmpeg("-f", "lavfi", "-i", scene, "-t", 60, *encoding, "-preset", "ultrafast", clip)
        playing = [
            "-re",
            "-i",
            clip,
            "-c",
            "copy",
            "-f",
            "rtsp",
            "-rtsp_transport",
            "tcp",
            self.url,
        ]
        self._start("ffmpeg", "-nostdin", "-v", "error", *playing)
        wait_for(lambda: "is publishing" in self.server.out.read_text(), "the stream", 20)


@pytest.fixture
def recorder(tmp_path, start, ffmpeg):
    return Recorder(tmp_path, start, ffmpeg)


@pytest.fixture
def terse_url(recorder):
    """The same stream, from a camera that tells the picture's format only with each key frame."""

    def pump(source, sink):
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                sink.sendall(chunk.replace(b"sprop-", b"xprop-"))
            sink.shutdown(socket.SHUT_WR)

    def relay(near):
        with near, socket.create_connection(("127.0.0.1", recorder.port)) as far:
            threading.Thread(target=pump, args=(near, far), daemon=True).start()
            pump(far, near)

    def serve():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"rtsp://127.0.0.1:{listener.getsockname()[1]}/{SECRET}"
        listener.shutdown(socket.SHUT_RDWR)


def assert_shows_the_square(url):
    with Camera(url) as stream:
        for frame in islice(stream.frames(), 3):
            square = cv2.boundingRect(np.uint8(frame.image[..., 1] > 64))
            assert square == pytest.approx((120, 50, 80, 80), abs=3)


def test_a_camera_that_signs_its_own_certificate_is_read(recorder):
    recorder.play()
    assert_shows_the_square(f"rtsps://127.0.0.1:{recorder.tls_port}/{SECRET}")


def test_each_refusal_names_its_own_cause_and_no_secret(recorder, until_error):
    recorder.play()
    for server, path, cause in [
        (f"rtsps://127.0.0.1:{recorder.tls_port}", SECRET[::-1], "no stream at this path"),
        (f"rtsps://127.0.0.1:{recorder.port}", SECRET, "rtsp:// or rtsps://"),
        (f"rtsp://127.0.0.1:{recorder.tls_port}", SECRET, "rtsp:// or rtsps://"),
    ]:
        with Camera(f"{server}/{path}") as stream:
            _, error = until_error(stream.frames())
        assert error.startswith(f"{server}/: ")
        assert error.endswith(cause)
        assert "password" not in error


@pytest.mark.parametrize(
    ("codec", "is_terse"),
    [("h264", False), ("h265", False), ("h264", True), ("h265", True), ("stripes", False)],
)
def test_a_stream_starts_with_a_whole_picture_in_its_true_shape(recorder, request, codec, is_terse):
    recorder.play(codec, key_frame_s=3, stored_width=220)
    assert_shows_the_square(request.getfixturevalue("terse_url") if is_terse else recorder.url)


@pytest.mark.parametrize("is_terse", [False, True])
def test_a_key_frame_that_comes_later_than_any_other_limit_is_no_stall(
    recorder, request, monkeypatch, is_terse
):
    monkeypatch.setattr(camera, "OPEN_TIMEOUT_S", 5)
    recorder.play(key_frame_s=8, stored_width=220)
    assert_shows_the_square(request.getfixturevalue("terse_url") if is_terse else recorder.url)


def test_a_camera_that_never_sends_a_frame_is_stalled(recorder, monkeypatch):
    monkeypatch.setattr(camera, "OPEN_TIMEOUT_S", 1)
    monkeypatch.setattr(camera, "KEY_FRAME_S", 1)
    recorder.play(key_frame_s=60)
    with Camera(recorder.url) as stream, pytest.raises(StalledError, match="no frame for 2 s"):
        next(stream.frames())
