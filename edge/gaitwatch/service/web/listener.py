"""Waitress in a thread, so that it can be stopped."""

import logging
import socket
import threading
from collections.abc import Callable
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from gaitwatch.types import GaitwatchError

THREADS = 4
POLL_S = 0.2  # how soon it notices a stop
IDLE_S = 10  # before a silent connection is closed
MAX_CONNECTIONS = 256  # the rest wait in the kernel's queue
MAX_HEADER_BYTES = 32_000
MAX_BODY_BYTES = 100_000
MAX_REPLY_BYTES = 64_000_000  # a longer one would wait on the disk, and it may hold a picture


class Listener:
    """Serves the app that `make_app` gives. That is handed an event, which is set at the stop."""

    def __init__(self, bind: str, port: int, make_app: Callable[[threading.Event], Any]) -> None:
        self._closed = threading.Event()
        self._channels: dict[int, Any] = {}
        app = make_app(self._closed)
        family = socket.AF_INET6 if ":" in bind else socket.AF_INET
        try:
            listening = socket.create_server(
                (bind, port), family=family, dualstack_ipv6=bind == "::"
            )
        except OSError as error:
            cause = (error.strerror or "").partition(" (while")[0]
            raise GaitwatchError(f"cannot listen on {bind} port {port}: {cause}") from None
        # It would log each queued request, and may quote one that holds a token.
        logging.getLogger("waitress").setLevel(logging.CRITICAL)
        self._server = create_server(
            app,
            map=self._channels,
            sockets=[listening],
            threads=THREADS,
            ident="gaitwatch",
            connection_limit=MAX_CONNECTIONS,
            channel_timeout=IDLE_S,
            cleanup_interval=IDLE_S,
            max_request_header_size=MAX_HEADER_BYTES,
            max_request_body_size=MAX_BODY_BYTES,
            outbuf_overflow=MAX_REPLY_BYTES,
        )
        self._thread = threading.Thread(target=self._serve, name="page", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Let the changes that are under way finish, and free the port."""
        self._closed.set()
        self._thread.join()

    def _serve(self) -> None:
        while not self._closed.is_set():
            wasyncore.loop(POLL_S, use_poll=True, map=self._channels, count=1)
        self._server.task_dispatcher.shutdown()
        wasyncore.close_all(self._channels, ignore_all=True)
