"""Everything that a config file can say."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from platformdirs import user_state_path
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from gaitwatch.capture import Mode, address
from gaitwatch.geometry.floor import Floor
from gaitwatch.geometry.places import Name, Places
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.review.settings import LearningSettings, ReviewSettings
from gaitwatch.service.alerts import Rule
from gaitwatch.service.mqtt_settings import HomeAssistantSettings, MqttSettings, is_loopback
from gaitwatch.service.report_formats import FusionSettings
from gaitwatch.sync.settings import SyncSettings
from gaitwatch.system.settings import (
    KeyFault,
    Secret,
    Settings,
    TopicLevel,
    UserPath,
    anchored,
    suggestion,
)

MAX_CAMERAS = 8
MAX_FPS = 240
MAX_HISTORY_DAYS = 3650
MIN_TOKEN_LENGTH = 16
NO_CAMERA = "there is no camera"


def _source(source: Any, info: ValidationInfo) -> Any:
    if not isinstance(source, str):
        raise ValueError('write it in quotes, such as "usb:0"')
    address.check(source)
    if address.kind_of(source) == "loop":
        return f"loop:{anchored(type(source)(source.removeprefix('loop:')), info)}"
    return str(anchored(source, info)) if address.kind_of(source) == "clip" else source


def _time_zone(name: Any) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError):
        hint = suggestion(str(name), available_timezones()) or '; write it like "Europe/Paris"'
        raise ValueError(f"no such time zone{hint}") from None


TimeZone = Annotated[ZoneInfo, BeforeValidator(_time_zone)]


def _degrees(angle: Any) -> Any:
    return int(angle) if str(angle).isdigit() else angle


def _usual_state() -> Path:
    return Path(os.environ.get("GAITWATCH_STATE") or user_state_path("gaitwatch"))


def _require_known(names: Iterable[str], known: Collection[str], lack: str, *key: str) -> None:
    unknown = sorted(set(names) - set(known))
    if unknown:
        raise KeyFault(f"{lack} {unknown[0]!r}{suggestion(unknown[0], known)}", *key)


class CameraSettings(Places):
    """A `[cameras.NAME]` table."""

    source: Annotated[str, BeforeValidator(_source)] = Field(repr=False)
    username: str | None = None
    password: Secret | None = None
    width: int | None = Field(default=None, gt=0, le=4096)
    height: int | None = Field(default=None, gt=0, le=4096)
    fps: float = Field(default=25, gt=0, le=MAX_FPS)
    rotation: Annotated[Literal[0, 90, 180, 270], BeforeValidator(_degrees)] = 0

    @model_validator(mode="after")
    def _fits_the_source(self) -> "CameraSettings":
        if (self.username or self.password) and address.kind_of(self.source) != "rtsp":
            raise ValueError("only an RTSP camera takes a username and password")
        if self.password and not (self.username or "@" in self.source):
            raise ValueError("password needs a username too")
        if self.rotation and not self.is_live:
            raise ValueError("rotation is for cameras; a clip follows its own rotation tag")
        return self

    @property
    def is_live(self) -> bool:
        """Whether it is a camera or a loop, rather than a clip that ends."""
        return address.kind_of(self.source) != "clip"

    @property
    def mode(self) -> Mode:
        """What to ask of the camera."""
        return Mode(self.width, self.height, self.fps, self.rotation)


class WebSettings(Settings):
    """The `[web]` table."""

    enabled: bool = False
    bind: str = "127.0.0.1"
    port: int = Field(default=8421, ge=1, le=65535)
    token: Secret | None = None

    @model_validator(mode="after")
    def _is_private(self) -> "WebSettings":
        if not is_loopback(self.bind) and not self.token:
            raise KeyFault(
                "the page shows the cameras, so binding beyond loopback needs web.token", "bind"
            )
        return self


class NotifySettings(Settings):
    """A `[notify.NAME]` table."""

    url: Secret


class HistorySettings(Settings):
    """The `[history]` table."""

    days: int = Field(default=0, ge=0, le=MAX_HISTORY_DAYS)
    max_events: int = Field(default=100_000, ge=1, le=10_000_000)


class ServiceSettings(PipelineSettings):
    """The whole file."""

    gallery: UserPath | None = None
    state: UserPath = Field(default_factory=_usual_state)
    timezone: TimeZone | None = None
    candidates: int = Field(default=0, ge=0)
    cameras: dict[TopicLevel, CameraSettings] = Field(default={}, max_length=MAX_CAMERAS)
    alerts: dict[Name, Rule] = Field(default={}, max_length=1000)
    notify: dict[Name, NotifySettings] = Field(default={}, max_length=16)
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
    web: WebSettings = WebSettings()
    history: HistorySettings = HistorySettings()
    review: ReviewSettings = ReviewSettings()
    learning: LearningSettings = LearningSettings()
    sync: SyncSettings | None = None
    fusion: dict[Name, FusionSettings] = Field(default={}, max_length=16)

    @model_validator(mode="after")
    def _can_fuse(self) -> "ServiceSettings":
        for name, source in self.fusion.items():
            if not self.mqtt.broker:
                raise KeyFault("it needs mqtt.broker, to hear the other recogniser", "fusion", name)
            mapped = source.cameras.values()
            _require_known(mapped, self.cameras, NO_CAMERA, "fusion", name, "cameras")
        for name, camera in self.cameras.items():
            together = [each for each in self.cameras.values() if each.scene == camera.scene]
            is_mixed = len({each.is_live for each in together}) > 1
            if camera.scene and (len(together) < 2 or is_mixed):
                cause = "a scene is two or more cameras, or two or more clips"
                raise KeyFault(cause, "cameras", name, "scene")
        return self

    @model_validator(mode="after")
    def _rules_can_fire(self) -> "ServiceSettings":
        for name, rule in self.alerts.items():
            _require_known(rule.cameras, self.cameras, NO_CAMERA, "alerts", name, "cameras")
            cameras = [self.cameras[each] for each in rule.cameras or self.cameras]
            zones = {zone for camera in cameras for zone in camera.zones}
            _require_known(rule.zones, zones, "its cameras have no zone", "alerts", name, "zones")
            if rule.direction and not any(camera.line for camera in cameras):
                cause = "none of its cameras has a line to cross"
                raise KeyFault(cause, "alerts", name, "direction")
            lack = "there is no [notify.NAME] table for"
            _require_known(rule.notify, self.notify, lack, "alerts", name, "notify")
            remedy = 'put timezone = "Europe/Paris", or your own, at the top of the file'
            if rule.hours and not self.timezone:
                raise KeyFault(f"hours need a time zone; {remedy}", "alerts", name, "hours")
            if rule.by is not None and not self.timezone:
                raise KeyFault(f"it needs a time zone; {remedy}", "alerts", name, "by")
        return self

    @property
    def local_gallery(self) -> Path | None:
        """A box that syncs always has one, for the people who are enrolled at it."""
        if self.sync and not self.gallery:
            return self.state / "gallery"
        return self.gallery

    @property
    def has_state(self) -> bool:
        """Whether it uses the state folder. Clips alone leave nothing behind, unless asked to."""
        is_live = any(camera.is_live for camera in self.cameras.values())
        keeps_something = bool(self.sync or self.review.hours or self.history.days)
        return is_live or keeps_something or "state" in self.model_fields_set

    @property
    def floors(self) -> dict[str, Floor]:
        """The marked floors, by camera."""
        return {name: each.floor for name, each in self.cameras.items() if each.floor}

    @property
    def fusion_topics(self) -> list[str]:
        """Where the other recognisers report."""
        return [source.topic for source in self.fusion.values()]

    def galleries(self) -> list[Path]:
        """The folders to read. On a box that syncs, those that the daemon has made so far."""
        if not self.sync:
            return [self.gallery] if self.gallery else []
        folders = self.local_gallery, self.sync.folder(self.state)
        return [each for each in folders if each and each.is_dir()]
