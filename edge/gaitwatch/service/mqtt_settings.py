"""The settings of the broker, and of what a box announces on it."""

import ipaddress
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from gaitwatch.system.settings import Secret, Settings, TopicLevel, UserPath

PORT = 1883
TLS_PORT = 8883


def is_loopback(host: str) -> bool:
    """Whether a name or address is this machine's own."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Address(NamedTuple):
    """Where a broker listens."""

    host: str
    port: int
    tls: bool

    @classmethod
    def parse(cls, text: str) -> "Address":
        """From HOST, HOST:PORT or a URL. Raises ValueError."""
        if "@" in text:
            raise ValueError(
                "the broker's address cannot hold a password; use mqtt.username and mqtt.password"
            )
        url = urlsplit(text if "://" in text else f"mqtt://{text}")
        try:
            tls = url.scheme == "mqtts"
            usual_port = TLS_PORT if tls else PORT
            is_bare = url.scheme in ("mqtt", "mqtts") and not url.path.strip("/")
            if is_bare and url.hostname and url.hostname.encode("idna"):
                return cls(url.hostname, url.port or usual_port, tls)
        except ValueError:
            pass
        raise ValueError("write the broker as HOST, HOST:PORT or mqtts://HOST:PORT")


class MqttSettings(Settings):
    """The `[mqtt]` table."""

    broker: str | None = None
    box: TopicLevel = Field(default_factory=socket.gethostname)
    username: str | None = None
    password: Secret | None = None
    ca_file: UserPath | None = None
    cert_file: UserPath | None = None
    key_file: UserPath | None = None
    allow_plaintext: bool = False
    max_waiting: int = Field(default=10_000, ge=1, le=100_000)

    @model_validator(mode="after")
    def _is_private(self) -> "MqttSettings":
        if self.password and not self.username:
            raise ValueError("password needs a username too")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file too")
        if self.broker:
            address = Address.parse(self.broker)
            if (self.ca_file or self.cert_file) and not address.tls:
                raise ValueError(
                    "a certificate is set, but the broker has no TLS: write mqtts://HOST"
                )
            if not (address.tls or is_loopback(address.host) or self.allow_plaintext):
                raise ValueError(
                    "a broker on another machine needs TLS: "
                    "write mqtts://HOST, or set mqtt.allow_plaintext"
                )
        return self


class HomeAssistantSettings(Settings):
    """The `[home_assistant]` table."""

    enabled: bool = False
    prefix: TopicLevel = "homeassistant"
    commands: bool = False

    @model_validator(mode="after")
    def _has_switches(self) -> "HomeAssistantSettings":
        if self.commands and not self.enabled:
            raise ValueError("commands needs enabled = true too")
        return self
