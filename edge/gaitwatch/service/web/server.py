"""The status page, /healthz and /metrics."""

import base64
import hmac
import json
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from urllib.parse import unquote, urlsplit

import cv2

from gaitwatch.recognition.index import Index
from gaitwatch.service.control import RunningBox
from gaitwatch.service.mqtt_settings import is_loopback
from gaitwatch.service.settings import MIN_TOKEN_LENGTH, WebSettings
from gaitwatch.service.worker import CameraWorker
from gaitwatch.system.http import QuietHandler, Server
from gaitwatch.types import GaitwatchError

PICTURE_WIDTH = 640
JPEG_QUALITY = 75
PASS_FIELDS = {"id", "time", "camera", "outcome", "reason", "cycles", "score", "zones", "direction"}
FILES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/page.js": ("page.js", "text/javascript; charset=utf-8"),
    "/page.css": ("page.css", "text/css"),
}
POLICY = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
}


class Page:
    """The web server, across reloads."""

    def __init__(self, box: RunningBox) -> None:
        self._box = box
        self._server: Server | None = None
        self._settings: WebSettings | None = None
        self._token: str | None = None

    def configure(self, settings: WebSettings) -> None:
        """Serve by these settings. If that fails, it goes back to the old ones, and raises."""
        token = _token_of(settings)
        if (settings, token) == (self._settings, self._token):
            return
        self.stop()  # it may hold the same port
        try:
            self._server = _serve(settings, token, self._box) if settings.enabled else None
        except GaitwatchError:
            if self._server and self._settings:
                self._server = _serve(self._settings, self._token, self._box)
            raise
        self._settings = settings
        self._token = token

    def stop(self) -> None:
        """Close its port."""
        if self._server:
            self._server.stop()


def _token_of(settings: WebSettings) -> str | None:
    token = settings.token.read() if settings.enabled and settings.token else None
    if token and len(token) < MIN_TOKEN_LENGTH:
        raise GaitwatchError(
            f"web.token must have {MIN_TOKEN_LENGTH} characters or more; try `openssl rand -hex 16`"
        )
    return token


def _serve(settings: WebSettings, token: str | None, box: RunningBox) -> Server:
    class Handler(QuietHandler):
        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/healthz":
                if box.status().healthy:
                    self.reply(200, b"ok\n")
                else:
                    self.reply(503, b"unhealthy\n")
            elif token and not _has_token(self.headers.get("Authorization", ""), token):
                asking = {"WWW-Authenticate": 'Basic realm="gaitwatch"'}
                self.reply(401, b"give the token as the password\n", headers=asking)
            elif not token and not _is_local(self.headers.get("Host", "")):
                self.reply(403, b"ask for localhost\n")
            else:
                _answer(self, path, box)

    return Server(settings.bind, settings.port, Handler).start()


def _answer(handler: QuietHandler, path: str, box: RunningBox) -> None:
    if path in FILES:
        name, kind = FILES[path]
        handler.reply(200, (files(__package__) / "page" / name).read_bytes(), kind, POLICY)
    elif path == "/metrics":
        # Imported only now, since most boxes never need their memory.
        from prometheus_client import CONTENT_TYPE_LATEST

        from gaitwatch.service.web.metrics import exposition

        handler.reply(200, exposition(box.status()), CONTENT_TYPE_LATEST)
    elif path == "/state":
        handler.reply(200, json.dumps(_state(box)).encode(), "application/json")
    elif worker := box.workers.get(unquote(path.removeprefix("/view/"))):
        handler.reply(200, json.dumps(_view(worker, box.index())).encode(), "application/json")
    else:
        handler.reply(404, b"not found\n")


def _is_local(host: str) -> bool:
    """Another site's script could reach the page by pointing its own name at this machine."""
    return is_loopback(urlsplit(f"//{host}").hostname or "")


def _has_token(authorization: str, token: str) -> bool:
    return hmac.compare_digest(_offered(authorization), token.encode())


def _offered(header: str) -> bytes:
    scheme, _, value = header.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode() if scheme.lower() == "bearer" else b""


def _name(person: str | None, index: Index) -> str | None:
    record = index.records.get(person or "")
    return record.display_name if record else None


def _state(box: RunningBox) -> Mapping[str, object]:
    index = box.index()
    passes = [
        event.model_dump(include=PASS_FIELDS) | {"name": _name(event.person, index)}
        for event in box.recent_passes()
    ]
    return {"status": box.status().model_dump(), "passes": passes[::-1]}


def _view(worker: CameraWorker, index: Index) -> Mapping[str, object]:
    """A picture and its tracks together, so that the boxes fit it."""
    view = worker.settings.model_dump(include={"zones", "ignore", "line", "inside"})
    if preview := worker.preview:
        image = preview.frame.image
        height, width = image.shape[:2]
        shrink = PICTURE_WIDTH / width
        if shrink < 1:
            image = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        people = [
            {"box": list(map(float, box)), "name": _name(person, index)}
            for box, person in preview.people
        ]
        view |= {
            "picture": base64.b64encode(jpeg).decode(),
            "size": (width, height),
            "people": people,
        }
    return view
