"""systemd's notification socket."""

import os
import socket
import time
from contextlib import suppress

EXTEND_S = 60
PATIENCE_S = 15.0  # with no watchdog
FEEDS_A_PERIOD = 4


class Notifier:
    """Tells systemd how the daemon is. It does nothing outside systemd."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._period_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        self._fed_s = 0.0
        # How long one frame may take before the pipeline counts as stuck.
        self.patience_s = self._period_s / 2 or PATIENCE_S

    def send(self, *lines: str) -> None:
        """Send lines such as READY=1, without waiting."""
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, self._address)

    def feed_watchdog(self) -> None:
        """Say that the daemon is alive, if that is due."""
        if self._period_s and time.monotonic() - self._fed_s >= self._period_s / FEEDS_A_PERIOD:
            self._fed_s = time.monotonic()
            self.send("WATCHDOG=1")

    def still_starting(self) -> None:
        """Ask for more time to start."""
        self.send(f"EXTEND_TIMEOUT_USEC={EXTEND_S * 1_000_000}")
        self.feed_watchdog()
