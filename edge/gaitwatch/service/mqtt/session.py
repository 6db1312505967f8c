"""One connection to an MQTT broker."""

import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from paho.mqtt.client import MQTTMessage, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from gaitwatch.service.health import log
from gaitwatch.service.mqtt.bounded_client import BoundedClient
from gaitwatch.service.mqtt_settings import Address
from gaitwatch.types import GaitwatchError

PATIENCE_S = 10
KEEPALIVE_S = 20
READ_BACK_S = 2
CLOSE_PATIENCE_S = 1
CONNECTION_ID = 0  # stands for a message's id, in the answer to connecting
NO_ID = -1
UNUSED_TOPIC = "gaitwatch/unused"

# Takes topic, payload, and whether it was retained.
# It runs on the network thread, so it must be quick and must not raise.
Listener = Callable[[str, bytes, bool], None]


class BrokerError(GaitwatchError):
    """The broker cannot be reached, or will not do what is asked."""


class OldBrokerError(BrokerError):
    """The broker does not speak this version of MQTT."""


class RefusedError(BrokerError):
    """The connection is sound, and the broker will not take this message or subscription."""


class UnheardError(RefusedError):
    """A message did not come back: the broker dropped it, or does not let its sender read it."""


def _limits(max_bytes: int) -> Properties:
    limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call, unused-ignore]
    limits.MaximumPacketSize = max_bytes
    return limits


class Session:
    """One connection. It never reconnects, so paho resends nothing behind the outbox's back."""

    def __init__(
        self, name: str, address: Address, client: BoundedClient, listener: Listener | None
    ) -> None:
        self.is_open = True
        self._name = name
        self._client = client
        self._listener = listener
        self._changed = threading.Condition()
        self._answers: dict[int, ReasonCode | None] = {}  # by message id; empty if none is awaited
        self._awaited: tuple[str, bytes] | None = None  # a message that should come back
        self._subscribed: set[str] = set()
        self._says_refusals = client.protocol == MQTTv5
        self._takes_wildcards = True
        client.on_connect = self._on_connect
        client.on_publish = self._on_publish
        client.on_subscribe = self._on_subscribe
        client.on_unsubscribe = self._on_unsubscribe
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        limits = _limits(client.max_bytes) if client.protocol == MQTTv5 else None
        try:
            client.connect(address.host, address.port, KEEPALIVE_S, properties=limits)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"{self._name}: its certificate is not trusted: {error.verify_message}"
            ) from None
        except OSError as error:
            raise BrokerError(
                f"{self._name}: cannot connect: {error.strerror or 'no answer'}"
            ) from None
        self._greet()

    def _greet(self) -> None:
        def start() -> int:
            self._client.loop_start()
            return CONNECTION_ID

        try:
            reason = self._ask(
                start, "it hung up or did not answer; check TLS and the client certificate"
            )
            if reason.is_failure:
                kind = OldBrokerError if reason == "Unsupported protocol version" else BrokerError
                raise kind(f"{self._name}: refused the connection ({reason})")
        except BrokerError:
            self.close()
            raise

    def send(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """Publish at most once, without waiting."""
        self._client.publish(topic, payload, retain=retain)

    def deliver(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """Publish, and return once the broker has it."""
        reason = self._ask(lambda: self._client.publish(topic, payload, qos=1, retain=retain).mid)
        if reason.is_failure:
            raise RefusedError(
                f"{self._name}: refused a message to {topic} ({reason}); check its ACL"
            )

    def deliver_surely(self, topic: str, payload: str, *, retain: bool = False) -> None:
        """As `deliver`, but read the message back from a broker that would drop it silently."""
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

    def subscribe(self, topics: Sequence[str], qos: int = 0, *, as_published: bool = False) -> None:
        """Subscribe to each in turn. Raises RefusedError at the first that the broker refuses.

        A message that is being retained just now arrives as an ordinary one, unless it is asked
        for `as_published`, which takes MQTT 5.
        """
        for topic in topics:
            if not self._takes_wildcards and set(topic) & set("+#"):  # it would hang up
                raise RefusedError(
                    f"{self._name}: takes no subscription with a wildcard, such as {topic}"
                )
            reason = self._ask(partial(self._start_subscription, topic, qos, as_published))
            if reason.is_failure:
                raise RefusedError(
                    f"{self._name}: refused a subscription to {topic} ({reason}); check its ACL"
                )
            self._subscribed.add(topic)

    def _start_subscription(self, topic: str, qos: int, as_published: bool) -> int:
        if as_published and self._client.protocol == MQTTv5:
            options = SubscribeOptions(qos, retainAsPublished=True)
            return self._client.subscribe(topic, options=options)[1] or NO_ID
        return self._client.subscribe(topic, qos)[1] or NO_ID

    def catch_up(self) -> None:
        """Return once all that the broker had ready to send has arrived."""
        # Any login may leave a topic that it never joined, and the answer waits its turn.
        self._ask(lambda: self._client.unsubscribe(UNUSED_TOPIC)[1] or NO_ID)

    def close(self) -> None:
        """Hang up, and end the network thread."""
        self._client.disconnect()
        if connection := self._client.socket():
            self._wait(lambda: not self.is_open, CLOSE_PATIENCE_S)
            if self.is_open:  # a dead link would hold the thread until the keep-alive ran out
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)  # type: ignore[attr-defined]
        self._client.loop_stop()
        self.is_open = False

    def _ask(
        self, request: Callable[[], int], silence: str = "the connection was lost"
    ) -> ReasonCode:
        # paho calls back while it holds locks that a request needs, so ours is let go meanwhile.
        with self._changed:
            self._answers.clear()
            self._answers[NO_ID] = None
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
            if not self._client.is_discarding:  # an oversized message holds up those behind it
                return

    def _on_connect(
        self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, more: Properties | None
    ) -> None:
        self._takes_wildcards = bool(getattr(more, "WildcardSubscriptionAvailable", True))
        self._answered(CONNECTION_ID, reason)

    def _on_publish(self, _client: Any, _data: Any, number: int, reason: Any, _more: Any) -> None:
        self._answered(number, reason)

    def _on_subscribe(self, _client: Any, _data: Any, number: int, codes: Any, _more: Any) -> None:
        self._answered(number, codes[0])

    def _on_unsubscribe(self, _client: Any, _data: Any, number: int, *_: Any) -> None:
        self._answered(number, ReasonCode(PacketTypes.UNSUBACK))

    def _on_message(self, client: Any, _data: Any, message: MQTTMessage) -> None:
        if client.is_oversized:
            log.warning("%s: refused a message of over %d MiB", self._name, client.max_bytes >> 20)
            return
        topic = message.topic
        payload = bytes(message.payload)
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
