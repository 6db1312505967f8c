"""Connections to an MQTT broker."""

import ipaddress
import secrets
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from paho.mqtt.client import MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import Field, model_validator

from gaitwatch.service.health import log
from gaitwatch.service.mqtt.bounded_client import BoundedClient
from gaitwatch.sync.bundle import MAX_FILE_BYTES
from gaitwatch.system.settings import Secret, Settings, TopicLevel, UserPath
from gaitwatch.system.tls import client_context
from gaitwatch.types import GaitwatchError

PATIENCE_S = 10
KEEPALIVE_S = 20
RETRY_S = 0.5, 15.0  # the first wait, and the longest
STEADY_S = 5  # a connection that ends sooner counts as a failed try
READ_BACK_S = 2
MAX_MESSAGE_BYTES = 1 << 20
MAX_OFFER_BYTES = 2 * MAX_FILE_BYTES  # a pass, in base 64 twice over

# Topic, payload, and whether it was retained. It runs on the network thread, so it must be quick and must not raise.
Listener = Callable[[str, bytes, bool], None]


class BrokerError(GaitwatchError):
    pass


class RefusedError(BrokerError):
    """The connection is sound, and the broker will not take this message or subscription."""


class UnheardError(RefusedError):
    """A message did not come back. The broker has dropped it, or does not let its sender read it."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Address(NamedTuple):
    host: str
    port: int
    tls: bool

    @classmethod
    def parse(cls, text: str) -> "Address":
        if "@" in text:
            raise ValueError(
                "the broker's address cannot hold a password; use mqtt.username and mqtt.password"
            )
        url = urlsplit(text if "://" in text else f"mqtt://{text}")
        try:
            tls, port = url.scheme == "mqtts", url.port
            if (
                url.scheme in ("mqtt", "mqtts")
                and url.hostname
                and url.hostname.encode("idna")
                and not url.path.strip("/")
            ):
                return cls(url.hostname, port or (8883 if tls else 1883), tls)
        except ValueError:
            pass
        raise ValueError("write the broker as HOST, HOST:PORT or mqtts://HOST:PORT")


class MqttSettings(Settings):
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
                    "a broker on another machine needs TLS: write mqtts://HOST, or set mqtt.allow_plaintext"
                )
        return self


class Broker:
    """Reads the password and certificates at once, so that a fault in them shows at the start."""

    def __init__(self, settings: MqttSettings) -> None:
        if not settings.broker:
            raise GaitwatchError(
                "say which broker, with --broker or mqtt.broker in the config file"
            )
        self.settings, self.address = settings, Address.parse(settings.broker)
        self.name = f"broker {self.address.host}:{self.address.port}"
        self.password = settings.password.read() if settings.password else None
        self.tls = _tls(settings) if self.address.tls else None

    def connect(
        self,
        listener: Listener | None = None,
        will: tuple[str, str] | None = None,
        max_bytes: int = MAX_OFFER_BYTES,
    ) -> "Session":
        """The listener hears no message that is longer than `max_bytes`."""
        try:
            # Only version 5 says when it refuses a message. Under 3.1.1 a broker confirms it and throws it away.
            return Session(self, MQTTv5, listener, will, max_bytes)
        except _OldBrokerError:
            return Session(self, MQTTv311, listener, will, max_bytes)

    def sessions(
        self,
        stop: threading.Event,
        on_fault: Callable[[BrokerError], None],
        listener: Listener,
        will: tuple[str, str] | None = None,
    ) -> Iterator["Session"]:
        """One after another, until told to stop. Each is closed when the next is asked for."""
        wait_s = RETRY_S[0]
        while not stop.is_set():
            wait_s = min(1.5 * wait_s, RETRY_S[1])
            try:
                session = self.connect(listener, will, MAX_MESSAGE_BYTES)
            except BrokerError as error:
                on_fault(error)
            else:
                opened_s = time.monotonic()
                with closing(session):
                    yield session
                if time.monotonic() - opened_s >= STEADY_S:
                    wait_s = RETRY_S[0]
            stop.wait(wait_s)


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    context = client_context(settings.ca_file, "mqtt.ca_file")
    try:
        if settings.cert_file:
            context.load_cert_chain(
                settings.cert_file, settings.key_file, password=""
            )  # never a prompt
    except OSError as error:
        raise GaitwatchError(
            f"{settings.cert_file}: cannot load mqtt.cert_file and its key: {error.strerror}"
        ) from None
    return context


def _limits(max_bytes: int) -> Properties:
    limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call, unused-ignore]
    limits.MaximumPacketSize = max_bytes
    return limits


class _OldBrokerError(BrokerError):
    pass


class Session:
    """One connection. It never reconnects, so paho never sends anything again behind the outbox's back."""

    def __init__(
        self,
        broker: Broker,
        protocol: MQTTProtocolVersion,
        listener: Listener | None,
        will: tuple[str, str] | None,
        max_bytes: int,
    ) -> None:
        self._name, self._listener = broker.name, listener
        self._changed = threading.Condition()
        self._answers: dict[
            int, ReasonCode | None
        ] = {}  # by message id, for those awaited; 0 is the connection's
        self._awaited: tuple[str, bytes] | None = None  # a message that should come back
        self._subscribed: set[str] = set()
        self._says_refusals = protocol == MQTTv5
        self._takes_wildcards = self.is_open = True
        # A broker drops a client whose id another takes. Every broker must accept 23 letters and digits.
        client_id = f"gaitwatch{secrets.token_hex(7)}"
        self._client = client = BoundedClient(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        client.max_bytes = max_bytes
        if broker.tls:
            client.tls_set_context(broker.tls)
        if broker.settings.username:
            client.username_pw_set(broker.settings.username, broker.password)
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_publish = lambda _client, _data, number, reason, _more: self._answered(
            number, reason
        )
        client.on_subscribe = lambda _client, _data, number, reasons, _more: self._answered(
            number, reasons[0]
        )
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        limits = _limits(max_bytes) if protocol == MQTTv5 else None
        try:
            client.connect(broker.address.host, broker.address.port, KEEPALIVE_S, properties=limits)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"{self._name}: its certificate is not trusted: {error.verify_message}"
            ) from None
        except OSError as error:
            raise BrokerError(
                f"{self._name}: cannot connect: {error.strerror or 'no answer'}"
            ) from None
        self._greet()

    @property
    def is_busy(self) -> bool:
        """Whether an oversized message is holding up those behind it."""
        return self.is_open and self._client.is_discarding

    def _greet(self) -> None:
        def start() -> int:
            self._client.loop_start()
            return 0

        try:
            reason = self._ask(
                start, "it hung up or did not answer; check TLS and the client certificate"
            )
            if reason.is_failure:
                kind = _OldBrokerError if reason == "Unsupported protocol version" else BrokerError
                raise kind(f"{self._name}: refused the connection ({reason})")
        except BrokerError:
            self.close()
            raise

    def send(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """At most once, without waiting."""
        self._client.publish(topic, payload, retain=retain)

    def deliver(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """Returns once the broker has it."""
        reason = self._ask(lambda: self._client.publish(topic, payload, qos=1, retain=retain).mid)
        if reason.is_failure:
            raise RefusedError(
                f"{self._name}: refused a message to {topic} ({reason}); check its ACL"
            )

    def deliver_surely(self, topic: str, payload: str, *, retain: bool = False) -> None:
        """As `deliver`, but reads the message back from a broker that would drop it without a word."""
        if self._says_refusals:
            self.deliver(topic, payload, retain=retain)
            return
        with suppress(RefusedError):  # it may still be written
            if topic not in self._subscribed:
                self.subscribe([topic], qos=1)
        self._awaited = topic, payload.encode()
        self.deliver(topic, payload, retain=retain)
        if topic in self._subscribed:
            self._wait_in_line(lambda: not self._awaited, READ_BACK_S)
        if self._awaited and not self.is_open:
            raise BrokerError(f"{self._name}: the connection was lost")
        if self._awaited:
            remedy = "its ACL must let this login write and read that topic"
            raise UnheardError(f"{self._name}: a message to {topic} did not come back; {remedy}")

    def subscribe(self, topics: Sequence[str], qos: int = 0) -> None:
        """Raises RefusedError at the first that the broker refuses."""
        for topic in topics:
            if not self._takes_wildcards and set(topic) & set("+#"):  # it would hang up
                raise RefusedError(
                    f"{self._name}: takes no subscription with a wildcard, such as {topic}"
                )
            reason = self._ask(partial(self._start_subscription, topic, qos))
            if reason.is_failure:
                raise RefusedError(
                    f"{self._name}: refused a subscription to {topic} ({reason}); check its ACL"
                )
            self._subscribed.add(topic)

    def _start_subscription(self, topic: str, qos: int) -> int:
        return self._client.subscribe(topic, qos)[1] or -1

    def close(self) -> None:
        self._client.disconnect()
        if connection := self._client.socket():
            self._wait(lambda: not self.is_open, 1)
            if (
                self.is_open
            ):  # a dead link would hold the network thread until the keep-alive ran out
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)  # type: ignore[attr-defined]
        self._client.loop_stop()
        self.is_open = False

    def _ask(
        self, request: Callable[[], int], silence: str = "the connection was lost"
    ) -> ReasonCode:
        # paho calls back while it holds locks that a request needs, so ours cannot be held around the request.
        with self._changed:
            self._answers.clear()
            self._answers[-1] = None
        number = request()
        self._wait_in_line(lambda: self._answers.get(number) is not None, PATIENCE_S)
        with self._changed:
            reason = self._answers.get(number)
            self._answers.clear()
        if reason is None:
            raise BrokerError(f"{self._name}: {silence}")
        return reason

    def _wait(self, until: Callable[[], bool], timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(until, timeout_s)

    def _wait_in_line(self, until: Callable[[], bool], timeout_s: float) -> None:
        """For something from the broker, for as long as the connection lasts."""
        while not self._wait(lambda: until() or not self.is_open, timeout_s):
            if not self.is_busy:
                return

    def _on_connect(
        self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, more: Properties | None
    ) -> None:
        self._takes_wildcards = bool(getattr(more, "WildcardSubscriptionAvailable", True))
        self._answered(0, reason)

    def _on_message(self, client: Any, _data: Any, message: MQTTMessage) -> None:
        if client.is_oversized:
            log.warning("%s: refused a message of over %d MiB", self._name, client.max_bytes >> 20)
            return
        topic, payload = message.topic, bytes(message.payload)
        with self._changed:
            if (topic, payload) == self._awaited and not message.retain:
                self._awaited = None
                self._changed.notify_all()
        if self._listener:
            self._listener(topic, payload, message.retain)

    def _answered(self, number: int, reason: ReasonCode) -> None:
        with self._changed:
            if self._answers:  # otherwise no one is waiting
                self._answers[number] = reason
                self._changed.notify_all()

    def _on_disconnect(self, *_: Any) -> None:
        with self._changed:
            self.is_open = False
            self._changed.notify_all()
