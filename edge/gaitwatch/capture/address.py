"""What a source's text means, and how to show it without its secrets."""

import re
from itertools import takewhile
from typing import Literal
from urllib.parse import quote, unquote, urlsplit

Kind = Literal["usb", "picamera", "jetson", "rtsp", "loop", "clip"]
PATTERNS: dict[Kind, str] = {
    "usb": r"usb:[0-9]{1,4}|/dev/video[0-9]+|/dev/v4l/.+",
    "picamera": r"picamera:[0-9]{1,4}",
    "jetson": r"jetson:[0-9]{1,4}",
    "rtsp": r"(?i)rtsps?://.+",
    "loop": r"loop:.+",
}
# Any part of a path may be a secret, as the whole of a UniFi camera's is. Only those are shown that
# are made of the usual words for a stream, and short numbers.
STREAM_WORDS = (
    "amp|av|axis|cam|camera|ch|channels?|h26[45]|high|live|low|main|media|onvif|preview|profile"
    "|realmonitor|sdp|stream|streaming|sub|unicast|video"
)
PLAIN_STEP = re.compile(
    rf"(?i)(?:[-_.]?(?:{STREAM_WORDS})(?:[-_.]?[0-9]{{1,3}})?){{1,5}}|[0-9]{{0,3}}"
)
HOST_AND_PATH = re.compile(r"[\w.-]+(:\d+)?/[^@]*=")
NOT_A_CLIP = re.compile(r":/|^(usb|picamera|jetson):|:.*@|^[\w-]+(\.[\w-]+)+:\d+/")


def kind_of(source: str) -> Kind:
    """Which reader a source needs."""
    kinds = (kind for kind, pattern in PATTERNS.items() if re.fullmatch(pattern, source))
    return next(kinds, "clip")


def check(source: str) -> None:
    """Refuse a mistyped source, with a ValueError that never quotes it."""
    if kind_of(source) == "rtsp":
        try:
            address = urlsplit(f"//{_parts(source)[2]}")
            valid = address.hostname and address.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError(
                "write an RTSP camera as rtsp://HOST/PATH, or rtsp://USER:PASSWORD@HOST:PORT/PATH"
            )
    elif kind_of(source) == "clip" and (not source or NOT_A_CLIP.search(source)):
        raise ValueError(
            "write usb:N, picamera:N, jetson:N, rtsp://…, loop:FILE, or the path of a clip"
        )


def public(source: str) -> str:
    """The source for logs, events and the status: with no login, query or secret path."""
    if kind_of(source) != "rtsp":
        return source
    scheme, _, rest = _parts(source)
    host, *steps = re.split(r"[?#;]", rest)[0].split("/")
    plain = list(takewhile(PLAIN_STEP.fullmatch, steps))
    if len(plain) < len(steps):
        plain.append("")
    return "/".join([f"{scheme}://{re.sub(r'.*=.*', '', host)}", *plain])


def rtsp_urls(source: str, username: str | None, password: str | None) -> list[str]:
    """The URLs to try. Only the camera knows whether a % in a typed login is an escape."""
    scheme, login, rest = _parts(source)
    typed_username, _, typed_password = login.partition(":")
    if not (login or username):
        return [f"{scheme}://{rest}"]
    urls = []
    for read in (unquote, str):
        who = quote(username or read(typed_username), "")
        secret = quote(password or read(typed_password), "")
        urls.append(f"{scheme}://{who}:{secret}@{rest}")
    return list(dict.fromkeys(urls))


def _parts(source: str) -> tuple[str, str, str]:
    """The login ends at the last @, since people type passwords as they are."""
    scheme, _, rest = source.partition("://")
    if HOST_AND_PATH.match(rest):  # so any @ is in a password that is given in the path
        return scheme.lower(), "", rest
    login, _, rest = rest.rpartition("@")
    return scheme.lower(), login, rest
