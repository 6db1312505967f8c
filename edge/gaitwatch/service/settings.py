"""Everything that a config file can say."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from platformdirs import user_state_path
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from gaitwatch.capture import Mode, address
from gaitwatch.geometry.places import Places
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.service.alerts import Rule
from gaitwatch.service.external_evidence import FusionSettings
from gaitwatch.service.mqtt.broker import MqttSettings, is_loopback
from gaitwatch.service.mqtt.home_assistant import HomeAssistantSettings
from gaitwatch.sync.replica import SyncSettings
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
MIN_TOKEN_LENGTH = 16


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


class CameraSettings(Places):
    source: Annotated[str, BeforeValidator(_source)] = Field(repr=False)
    username: str | None = None
    password: Secret | None = None
    width: int | None = Field(default=None, gt=0, le=4096)
    height: int | None = Field(default=None, gt=0, le=4096)
    fps: float = Field(default=25, gt=0, le=240)
    rotation: Annotated[
        Literal[0, 90, 180, 270], BeforeValidator(lambda n: int(n) if str(n).isdigit() else n)
    ] = 0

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
        return address.kind_of(self.source) != "clip"

    @property
    def mode(self) -> Mode:
        return Mode(self.width, self.height, self.fps, self.rotation)


class WebSettings(Settings):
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


class ServiceSettings(PipelineSettings):
    gallery: UserPath | None = None
    state: UserPath = Field(
        default_factory=lambda: Path(
            os.environ.get("GAITWATCH_STATE") or user_state_path("gaitwatch")
        )
    )
    timezone: Annotated[ZoneInfo, BeforeValidator(_time_zone)] | None = None
    cameras: dict[TopicLevel, CameraSettings] = Field(default={}, max_length=MAX_CAMERAS)
    alerts: dict[Annotated[str, Field(min_length=1, max_length=64)], Rule] = Field(
        default={}, max_length=1000
    )
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
    web: WebSettings = WebSettings()
    sync: SyncSettings | None = None
    fusion: dict[Annotated[str, Field(min_length=1, max_length=64)], FusionSettings] = Field(
        default={}, max_length=16
    )

    @model_validator(mode="after")
    def _can_fuse(self) -> "ServiceSettings":
        for name, informant in self.fusion.items():
            if not self.mqtt.broker:
                raise KeyFault("it needs mqtt.broker, to hear the other recogniser", "fusion", name)
            if unknown := sorted(set(informant.cameras.values()) - self.cameras.keys()):
                cause = f"there is no camera {unknown[0]!r}{suggestion(unknown[0], self.cameras)}"
                raise KeyFault(cause, "fusion", name, "cameras")
        for name, camera in self.cameras.items():
            together = [each for each in self.cameras.values() if each.scene == camera.scene]
            if camera.scene and (len(together) < 2 or len({each.is_live for each in together}) > 1):
                raise KeyFault(
                    "a scene is two or more cameras, or two or more clips", "cameras", name, "scene"
                )
        return self

    @model_validator(mode="after")
    def _rules_can_fire(self) -> "ServiceSettings":
        for name, rule in self.alerts.items():
            if unknown := sorted(set(rule.cameras) - self.cameras.keys()):
                cause = f"there is no camera {unknown[0]!r}{suggestion(unknown[0], self.cameras)}"
                raise KeyFault(cause, "alerts", name, "cameras")
            cameras = [self.cameras[each] for each in rule.cameras or self.cameras]
            zones = {zone for camera in cameras for zone in camera.zones}
            if unknown := sorted(set(rule.zones) - zones):
                cause = f"its cameras have no zone {unknown[0]!r}{suggestion(unknown[0], zones)}"
                raise KeyFault(cause, "alerts", name, "zones")
            if rule.direction and not any(camera.line for camera in cameras):
                raise KeyFault(
                    "none of its cameras has a line to cross", "alerts", name, "direction"
                )
            if rule.hours and not self.timezone:
                cause = 'hours need a time zone; put timezone = "Europe/Paris", or your own, at the top of the file'
                raise KeyFault(cause, "alerts", name, "hours")
        return self

    @property
    def local_gallery(self) -> Path | None:
        """A box that syncs always has one, for the people who are enrolled at it."""
        return self.gallery or (self.state / "gallery" if self.sync else None)

    def galleries(self) -> list[Path]:
        """For commands that only read. On a box that syncs, those that the daemon has made so far."""
        if not self.sync:
            return [self.gallery] if self.gallery else []
        return [
            each
            for each in (self.local_gallery, self.sync.folder(self.state))
            if each and each.is_dir()
        ]
