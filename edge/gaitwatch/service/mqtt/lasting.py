"""Sessions that outlast their connection: the broker keeps what has not been confirmed."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

from paho.mqtt.client import MQTTMessage, MQTTv5
from paho.mqtt.enums import MQTTErrorCode, MQTTProtocolVersion

from gaitwatch.service.mqtt.bounded_client import BoundedClient
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt_settings import MqttSettings

MAX_UNCONFIRMED = 500  # messages that the broker may send ahead


class Delivery(NamedTuple):
    """A message, which comes again after the next connection unless it is confirmed."""

    topic: str
    payload: bytes
    confirm: Callable[[], object]


class _LastingClient(BoundedClient):
    def __init__(
        self, protocol: MQTTProtocolVersion, max_bytes: int, name: str, lasts_s: int
    ) -> None:
        super().__init__(protocol, max_bytes)
        self._client_id = name.encode()
        self._clean_session = False  # how MQTT 3.1.1 asks for it
        self._lasts_s = lasts_s
        self.manual_ack_set(True)

    def connect(self, *where: Any, **options: Any) -> MQTTErrorCode:
        if self.protocol == MQTTv5:
            options["clean_start"] = False
            options["properties"].SessionExpiryInterval = self._lasts_s
            options["properties"].ReceiveMaximum = MAX_UNCONFIRMED
        return super().connect(*where, **options)


class LastingBroker(Broker):
    """Its sessions are one to the broker, under `client_id`. Their messages go to `inbox`."""

    def __init__(self, settings: MqttSettings, client_id: str, lasts_s: int) -> None:
        super().__init__(settings)
        self.inbox: SimpleQueue[Delivery] = SimpleQueue()
        self._client_id = client_id
        self._lasts_s = lasts_s

    def _client(self, protocol: MQTTProtocolVersion, max_bytes: int) -> BoundedClient:
        client = _LastingClient(protocol, max_bytes, self._client_id, self._lasts_s)
        client.message_callback_add("#", self._on_message)
        return client

    def _on_message(self, client: Any, _data: Any, message: MQTTMessage) -> None:
        payload = b"" if client.is_oversized else bytes(message.payload)
        confirm = partial(client.ack, message.mid, message.qos)
        self.inbox.put(Delivery(message.topic, payload, confirm))
