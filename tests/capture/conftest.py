import subprocess

import numpy as np
import pytest

from gaitwatch.capture import CaptureError, ClipReader


@pytest.fixture(scope="session")
def reader():
    """Shared, so each test also shows that the faults before it left the reader usable."""
    with ClipReader() as shared:
        yield shared


@pytest.fixture(scope="session")
def ffmpeg():
    def run(*arguments, stdin=None):
        command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout

    return run


@pytest.fixture
def make_video(ffmpeg, tmp_path):
    """20 frames at 10 a second. Frame n is grey 10 n, red at the top left and noisy below."""

    def make(name, options=""):
        frames = np.empty((20, 48, 66, 3), np.uint8)
        frames[:] = 10 * np.arange(20).reshape(-1, 1, 1, 1)
        frames[:, :8, :8] = (0, 0, 255)
        frames[:, 32:] = np.random.default_rng(0).integers(0, 256, (20, 16, 66, 3))
        source = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "66x48", "-r", "10", "-i", "-"]
        ffmpeg(*source, *options.split(), tmp_path / name, stdin=frames.tobytes())
        return tmp_path / name

    return make


@pytest.fixture
def until_error():
    def collect(frames):
        seen = []
        with pytest.raises(CaptureError) as caught:
            seen.extend(frames)
        assert "\n" not in str(caught.value)
        return seen, str(caught.value)

    return collect
