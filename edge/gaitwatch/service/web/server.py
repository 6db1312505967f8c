"""The status page, /healthz and /metrics."""

import base64
import hmac
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.resources import files
from typing import Protocol
from urllib.parse import unquote, urlsplit

import cv2

from gaitwatch.events import Event
from gaitwatch.recognition.index import Index
from gaitwatch.service.mqtt.broker import is_loopback
from gaitwatch.service.settings import MIN_TOKEN_LENGTH, WebSettings
from gaitwatch.service.status import Status
from gaitwatch.service.worker import CameraWorker
from gaitwatch.system.http import QuietHandler, Server
from gaitwatch.types import GaitwatchError

PICTURE_WIDTH = 640
FILES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/page.js": ("page.js", "text/javascript; charset=utf-8"),
    "/page.css": ("page.css", "text/css"),
}
POLICY = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
}


class Served(Protocol):
    workers: dict[str, CameraWorker]

    def status(self) -> Status: ...

    def index(self) -> Index: ...

    def recent_passes(self) -> Iterable[Event]: ...


def token_of(settings: WebSettings) -> str | None:
    token = settings.token.read() if settings.enabled and settings.token else None
    if token and len(token) < MIN_TOKEN_LENGTH:
        raise GaitwatchError(
            f"web.token must have {MIN_TOKEN_LENGTH} characters or more; try `openssl rand -hex 16`"
        )
    return token


def serve(settings: WebSettings, token: str | None, box: Served) -> Server:
    class Handler(QuietHandler):
        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/healthz":
                self.reply(*((200, b"ok\n") if box.status().healthy else (503, b"unhealthy\n")))
            elif token and not hmac.compare_digest(
                _offered(self.headers.get("Authorization", "")), token.encode()
            ):
                asking = {"WWW-Authenticate": 'Basic realm="gaitwatch"'}
                self.reply(401, b"give the token as the password\n", headers=asking)
            elif not token and not is_loopback(
                urlsplit(f"//{self.headers.get('Host', '')}").hostname or ""
            ):
                self.reply(
                    403, b"ask for localhost\n"
                )  # another site's script, by pointing its name at this machine
            elif path in FILES:
                name, kind = FILES[path]
                self.reply(200, (files(__package__) / "page" / name).read_bytes(), kind, POLICY)
            elif path == "/metrics":
                from prometheus_client import (
                    CONTENT_TYPE_LATEST,  # most boxes never need its memory
                )

                from gaitwatch.service.web.metrics import exposition

                self.reply(200, exposition(box.status()), CONTENT_TYPE_LATEST)
            elif path == "/state":
                self.reply(200, json.dumps(_state(box)).encode(), "application/json")
            elif worker := box.workers.get(unquote(path.removeprefix("/view/"))):
                self.reply(200, json.dumps(_view(worker, box.index())).encode(), "application/json")
            else:
                self.reply(404, b"not found\n")

    return Server(settings.bind, settings.port, Handler).start()


def _offered(header: str) -> bytes:
    scheme, _, value = header.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode() if scheme.lower() == "bearer" else b""


def _name(person: str | None, index: Index) -> str | None:
    return record.display_name if (record := index.records.get(person or "")) else None


def _state(box: Served) -> Mapping[str, object]:
    index, shown = (
        box.index(),
        {"id", "time", "camera", "outcome", "reason", "cycles", "score", "zones", "direction"},
    )
    passes = [
        event.model_dump(include=shown) | {"name": _name(event.person, index)}
        for event in box.recent_passes()
    ]
    return {"status": box.status().model_dump(), "passes": passes[::-1]}


def _view(worker: CameraWorker, index: Index) -> Mapping[str, object]:
    """A picture and its tracks together, so that the boxes fit it."""
    view = worker.settings.model_dump(include={"zones", "ignore", "line", "inside"})
    if glimpse := worker.glimpse:
        image = glimpse.frame.image
        height, width = image.shape[:2]
        if (shrink := PICTURE_WIDTH / width) < 1:
            image = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
        people = [
            {"box": list(map(float, box)), "name": _name(person, index)}
            for box, person in glimpse.people
        ]
        view |= {
            "picture": base64.b64encode(jpeg).decode(),
            "size": (width, height),
            "people": people,
        }
    return view
