from contextlib import suppress
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.capture import address


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("usb:12", "usb"),
        ("/dev/v4l/by-id/usb-cam-video-index0", "usb"),
        ("picamera:0", "picamera"),
        ("jetson:1", "jetson"),
        ("RTSP://camera.invalid/a", "rtsp"),
        ("loop:a.mp4", "loop"),
        ("0", "clip"),
        ("/dev/video0.mp4", "clip"),
    ],
)
def test_kinds(source, kind):
    assert address.kind_of(source) == kind


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:se@c#r/e%t@camera.invalid:554/live/1", "rtsp://camera.invalid:554/live/1"),
        ("rtsp://camera.invalid/live?user=admin&password=secret", "rtsp://camera.invalid/live"),
        ("rtsp://camera.invalid/live?user=admin&password=se@cret", "rtsp://camera.invalid/live"),
        (
            "rtsp://camera.invalid/user=admin_password=secret_channel=1.sdp",
            "rtsp://camera.invalid/",
        ),
        ("rtsps://camera.invalid:7441/aB3dE5fG7hJ9kL1m?enableSrtp", "rtsps://camera.invalid:7441/"),
        ("rtsp://camera.invalid:7447/qwertyuiopasdfgh", "rtsp://camera.invalid:7447/"),
        ("rtsp://camera.invalid/live/123456/main", "rtsp://camera.invalid/live/"),
        ("rtsp://camera.invalid/admin/hunter2/stream1", "rtsp://camera.invalid/"),
        (
            "rtsp://camera.invalid/Streaming/Channels/101",
            "rtsp://camera.invalid/Streaming/Channels/101",
        ),
        ("rtsp://camera.invalid/h264Preview_01_sub", "rtsp://camera.invalid/h264Preview_01_sub"),
    ],
)
def test_no_login_is_shown(source, shown):
    assert address.public(source) == shown


def test_an_address_without_its_scheme_is_not_echoed_as_a_missing_clip():
    with pytest.raises(ValueError, match="rtsp://…"):
        address.check("camera.invalid:7441/aB3dE5fG7hJ9kL1m")


@given(st.text(st.sampled_from("@#%/:?&= é4aZ"), min_size=1, max_size=12))
def test_any_typed_password_is_among_those_tried_and_never_shown(password):
    source = f"rtsp://admin:{password}@camera.invalid/live"
    address.check(source)
    urls = [urlsplit(url) for url in address.rtsp_urls(source, None, None)]
    assert password in [unquote(url.password) for url in urls]
    assert {(url.username, url.hostname, url.path) for url in urls} == {
        ("admin", "camera.invalid", "/live")
    }
    assert address.public(source) == "rtsp://camera.invalid/live"


@given(st.sampled_from(["", "rtsp://", "usb:", "loop:"]), st.text(max_size=20))
def test_any_text_is_taken_or_refused(start, rest):
    with suppress(ValueError):
        address.check(start + rest)
        assert "@" not in address.public(start + rest) or address.kind_of(start + rest) != "rtsp"
