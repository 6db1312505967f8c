"""A webhook on loopback, for notifications to reach."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "s3cr3t-t0ken"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook = self.server
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        hook.tries += 1
        hook.answering.wait()
        status = hook.status
        if status == 200:
            hook.messages.append((message["title"], message["message"]))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook(folder, name="phone"):
    """It answers with `status`, once `answering` is set. `table` is the setting that names it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hook:
        hook.messages, hook.tries, hook.status = [], 0, 200
        hook.answering = threading.Event()
        hook.answering.set()
        hook.url = f"json://127.0.0.1:{hook.server_port}/{TOKEN}"
        hook.secret = folder / f"{name}-url"
        hook.secret.write_text(f"{hook.url}\n")
        hook.table = f"notify.{name}.url = {{ file = '{hook.secret}' }}\n"
        threading.Thread(target=hook.serve_forever, args=[0.02], daemon=True).start()
        yield hook
        hook.answering.set()
        hook.shutdown()
