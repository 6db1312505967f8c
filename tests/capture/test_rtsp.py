import signal
from itertools import islice
from urllib.parse import quote

import numpy as np
import pytest

from gaitwatch.capture import Camera, Mode, StalledError

PASSWORD = "p@ss#w%41rd/1"


@pytest.mark.parametrize(
    ("login", "options"),
    [
        (f"admin:{PASSWORD}@", {}),
        (f"admin:{quote(PASSWORD, '')}@", {}),
        ("", {"username": "admin", "password": PASSWORD}),
    ],
    ids=["as typed", "escaped", "as a secret"],
)
def test_an_awkward_password_connects(rtsp, clips, login, options):
    rtsp.start(clips / "ana3.mp4", PASSWORD)
    with Camera(rtsp.url.replace("//", f"//{login}"), Mode(width=192), **options) as camera:
        frames = list(islice(camera.frames(), 20))
    assert frames[0].image.shape == (108, 192, 3)
    assert np.median(np.diff([frame.time_s for frame in frames])) == pytest.approx(
        1 / 15, abs=0.002
    )


def test_a_wrong_password_or_address_says_so_without_the_password(rtsp, clips, until_error):
    with Camera(rtsp.url.replace("//", "//admin:wr@ng@")) as camera:
        assert until_error(camera.frames())[1] == f"{rtsp.url}: cannot connect: Connection refused"
        rtsp.start(clips / "ana3.mp4", PASSWORD)
        assert until_error(camera.frames())[1].startswith(
            f"{rtsp.url}: the camera answers, but gives no video"
        )


def test_a_frozen_stream_is_stalled_and_gives_no_stale_frame(rtsp, clips):
    rtsp.start(clips / "ana3.mp4")
    with Camera(rtsp.url) as camera:
        frames = camera.frames()
        before = list(islice(frames, 30))
        rtsp.server.send_signal(signal.SIGSTOP)
        with pytest.raises(StalledError, match="no frame for 5 s"):
            before.extend(frames)
        assert len(before) <= 30 + 20  # those that were on their way
        rtsp.kill()
        rtsp.start(clips / "ana3.mp4")
        assert next(camera.frames()).time_s > before[-1].time_s + 4
