"""Connections to an MQTT broker."""

import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from paho.mqtt.client import MQTTv5, MQTTv311
from paho.mqtt.enums import MQTTProtocolVersion

from gaitwatch.service.mqtt.bounded_client import BoundedClient
from gaitwatch.service.mqtt.session import BrokerError, Listener, OldBrokerError, Session
from gaitwatch.service.mqtt_settings import Address, MqttSettings
from gaitwatch.sync.bundle import MAX_FILE_BYTES
from gaitwatch.system.backoff import Backoff
from gaitwatch.system.tls import client_context
from gaitwatch.types import GaitwatchError

RECONNECT = Backoff(first_s=0.5, longest_s=15.0)
STEADY_S = 5  # a connection that ends sooner counts as a failed try
MAX_MESSAGE_BYTES = 1 << 20
MAX_OFFER_BYTES = 2 * MAX_FILE_BYTES  # a pass, in base 64 twice over


class Broker:
    """Makes sessions. It reads the password and certificates at once, so a fault shows early."""

    def __init__(self, settings: MqttSettings) -> None:
        if not settings.broker:
            raise GaitwatchError(
                "say which broker, with --broker or mqtt.broker in the config file"
            )
        self.settings = settings
        self.address = Address.parse(settings.broker)
        self.name = f"broker {self.address.host}:{self.address.port}"
        self.password = settings.password.read() if settings.password else None
        self.tls = _tls(settings) if self.address.tls else None

    def adopt_certificates(self, other: "Broker") -> None:
        """Make later connections with the other's, which may have been renewed."""
        self.tls = other.tls

    def connect(
        self,
        listener: Listener | None = None,
        will: tuple[str, str] | None = None,
        max_bytes: int = MAX_OFFER_BYTES,
    ) -> Session:
        """Open a session, whose listener hears no message that is longer than `max_bytes`."""
        try:
            # Only version 5 says when it refuses a message. 3.1.1 confirms it and throws it away.
            return self._open(MQTTv5, listener, will, max_bytes)
        except OldBrokerError:
            return self._open(MQTTv311, listener, will, max_bytes)

    def sessions(
        self,
        stop: threading.Event,
        on_fault: Callable[[BrokerError], None],
        listener: Listener,
        will: tuple[str, str] | None = None,
    ) -> Iterator[Session]:
        """One after another, until told to stop. Each is closed when the next is asked for."""
        failures = 0
        while not stop.is_set():
            failures += 1
            try:
                session = self.connect(listener, will, MAX_MESSAGE_BYTES)
            except BrokerError as error:
                on_fault(error)
            else:
                opened_s = time.monotonic()
                with closing(session):
                    yield session
                if time.monotonic() - opened_s >= STEADY_S:
                    failures = 0
            stop.wait(RECONNECT.wait_s(failures))

    def _open(
        self,
        protocol: MQTTProtocolVersion,
        listener: Listener | None,
        will: tuple[str, str] | None,
        max_bytes: int,
    ) -> Session:
        client = self._client(protocol, max_bytes)
        if self.tls:
            client.tls_set_context(self.tls)
        if self.settings.username:
            client.username_pw_set(self.settings.username, self.password)
        if will:
            client.will_set(*will, qos=1, retain=True)
        return Session(self.name, self.address, client, listener)

    def _client(self, protocol: MQTTProtocolVersion, max_bytes: int) -> BoundedClient:
        return BoundedClient(protocol, max_bytes)


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    context = client_context(settings.ca_file, "mqtt.ca_file")
    try:
        if settings.cert_file:  # with an empty password, so that it never prompts
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise GaitwatchError(
            f"{settings.cert_file}: cannot load mqtt.cert_file and its key: {error.strerror}"
        ) from None
    return context
