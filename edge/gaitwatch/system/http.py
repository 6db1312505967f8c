"""The small HTTP server under the status page and `gallery serve`."""

import socket
import socketserver
import threading
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any

from gaitwatch.types import GaitwatchError

MAX_CONNECTIONS = 256  # the rest wait in the kernel's queue
POLL_S = 0.2  # how soon it notices a stop


class QuietHandler(BaseHTTPRequestHandler):
    """A handler that logs nothing, and tells no versions."""

    timeout = 10
    server_version = "gaitwatch"
    sys_version = ""

    def reply(
        self,
        status: int,
        body: bytes,
        kind: str = "text/plain",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Send a whole response."""
        self.send_response(status)
        fields = {
            "Content-Type": kind,
            "Content-Length": str(len(body)),
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
            **(headers or {}),
        }
        for name, value in fields.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """A request may hold a token."""


class Server(socketserver.ThreadingTCPServer):
    """A threaded server. Unlike HTTPServer, it does not look up its own name on the network."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 1024

    def __init__(self, bind: str, port: int, handler: type[QuietHandler]) -> None:
        self.address_family = socket.AF_INET6 if ":" in bind else socket.AF_INET
        self._room = threading.BoundedSemaphore(MAX_CONNECTIONS)
        try:
            super().__init__((bind, port), handler)
        except OSError as error:
            raise GaitwatchError(f"cannot listen on {bind} port {port}: {error.strerror}") from None

    def start(self) -> "Server":
        """Serve in a thread."""
        threading.Thread(target=self.serve_forever, args=(POLL_S,), daemon=True).start()
        return self

    def stop(self) -> None:
        """Stop serving, and free the port."""
        self.shutdown()
        self.server_close()

    def verify_request(self, *_: Any) -> bool:
        return self._room.acquire(timeout=QuietHandler.timeout)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._room.release()

    def handle_error(self, *_: Any) -> None:
        """Clients hang up all the time."""
