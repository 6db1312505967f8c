"""An MQTT client whose memory does not depend on what it is sent."""

import secrets
import time

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

HEAD_BYTES = 1 << 17  # holds the longest topic, and the id that the broker wants back
CHUNK_BYTES = 1 << 18
QUIET_S = 2


class BoundedClient(Client):
    """Throws away the body of an oversized message as it arrives.

    paho has no limit of its own, and MQTT 3.1.1 cannot ask the broker for one. Hanging up would
    not do, since a retained message comes again at every connection.
    """

    def __init__(self, protocol: MQTTProtocolVersion, max_bytes: int) -> None:
        # A broker drops a client whose id another takes. Every broker accepts 23 characters.
        client_id = f"gaitwatch{secrets.token_hex(7)}"
        super().__init__(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        self.max_bytes = max_bytes
        self._discarded_s = float("-inf")

    @property
    def is_oversized(self) -> bool:
        """Whether the packet that is being read, or handed to a callback, is too long."""
        return self._in_packet["remaining_length"] > self.max_bytes

    @property
    def is_discarding(self) -> bool:
        """Whether such a body is arriving. Whatever else the broker has to say comes after it."""
        return time.monotonic() - self._discarded_s < QUIET_S

    def _sock_recv(self, bufsize: int) -> bytes:
        packet = self._in_packet
        if not self.is_oversized or len(packet["packet"]) < HEAD_BYTES or packet["to_process"] <= 1:
            return super()._sock_recv(min(bufsize, CHUNK_BYTES))
        # The last byte is left for paho, which then ends the packet as usual.
        chunk = super()._sock_recv(min(packet["to_process"] - 1, CHUNK_BYTES))
        if not chunk:
            return chunk
        packet["to_process"] -= len(chunk)
        self._discarded_s = time.monotonic()
        self._ping_t = 0  # the link is alive, though a ping's answer is stuck behind this
        raise BlockingIOError
