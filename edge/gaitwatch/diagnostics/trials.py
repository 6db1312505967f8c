"""Tries a camera or a broker before it is in any config file."""

from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import ValidationError

from gaitwatch.capture import Camera, CaptureError, address
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt_settings import Address, MqttSettings, is_loopback
from gaitwatch.types import GaitwatchError

TRIAL_FRAMES = 12  # enough to tell a frame rate


@dataclass(frozen=True)
class CameraChoice:
    """A source, with its login apart."""

    source: str = field(repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class BrokerChoice:
    """A broker, with its password itself and not the place of it."""

    address: str
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    allow_plaintext: bool = False


def readings_of(
    source: str, username: str | None = None, password: str | None = None
) -> list[CameraChoice]:
    """What a typed source may mean: two things, if a % in its login may be an escape."""
    try:
        address.check(source)
    except ValueError as error:
        raise GaitwatchError(f"camera: {error}") from None
    kind = address.kind_of(source)
    if kind == "clip":
        raise GaitwatchError("that is no camera; write loop:FILE to play a clip as one")
    if kind == "loop":
        source = f"loop:{Path(source.removeprefix('loop:')).absolute()}"
    if kind != "rtsp":
        return [CameraChoice(source, username, password)]
    readings = [_login_apart(url) for url in address.rtsp_urls(source, username, password)]
    if password and not readings[0].username:
        raise GaitwatchError("the camera's password needs a user: write rtsp://USER@HOST/PATH")
    return readings


def _login_apart(url: str) -> CameraChoice:
    parts = urlsplit(url)
    if parts.username is None:
        return CameraChoice(url)
    source = f"{parts.scheme}://{url.partition('@')[2]}"
    return CameraChoice(source, unquote(parts.username), unquote(parts.password or "") or None)


def try_camera(readings: list[CameraChoice]) -> tuple[CameraChoice, str]:
    """The first reading that gives frames, and their size and rate in words."""
    failures = []
    for choice in readings:
        try:
            return choice, _frames_of(choice)
        except CaptureError as error:
            failures.append(error)
    raise failures[0]


def _frames_of(choice: CameraChoice) -> str:
    with Camera(choice.source, None, choice.username, choice.password) as camera:
        seen = [(each.time_s, each.image.shape) for each in islice(camera.frames(), TRIAL_FRAMES)]
    if len(seen) < TRIAL_FRAMES:
        raise CaptureError(f"{address.public(choice.source)}: it stopped sending frames")
    first_s, _ = seen[0]
    last_s, (height, width, *_) = seen[-1]
    fps = (len(seen) - 1 + camera.dropped) / (last_s - first_s)
    return f"{width}×{height} at about {fps:.0f} fps"


def crosses_the_network_in_plain(broker: str) -> bool:
    """Whether a broker is on another machine, and has no TLS."""
    try:
        found = Address.parse(broker)
    except ValueError as error:
        raise GaitwatchError(str(error)) from None
    return not (found.tls or is_loopback(found.host))


def try_broker(choice: BrokerChoice, current: MqttSettings) -> None:
    """Logs in, and publishes as this box would. `current` gives its name and its certificate."""
    chosen = {
        "broker": choice.address,
        "username": choice.username,
        "password": None,
        "ca_file": choice.ca_file,
        "allow_plaintext": choice.allow_plaintext,
    }
    try:
        broker = Broker(MqttSettings.model_validate(dict(current) | chosen))
    except ValidationError as error:
        raise GaitwatchError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    broker.password = choice.password
    with closing(broker.connect()) as session:
        session.deliver_surely(f"gaitwatch/{current.box}/sync", "{}")
