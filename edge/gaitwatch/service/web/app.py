"""The routes, put together behind one guard."""

import threading
from collections.abc import Callable
from pathlib import Path

from bottle import Bottle, HTTPError, HTTPResponse, response

from gaitwatch.service.control import RunningBox
from gaitwatch.service.health import describe_bug, log
from gaitwatch.service.web import enrolling, health, history, live, people, places, review
from gaitwatch.service.web.access import Audience, admit, refusal
from gaitwatch.service.web.exchange import Route
from gaitwatch.types import GaitwatchError

PAGE = Path(__file__).with_name("page")
KINDS = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def app_of(box: RunningBox, token: str | None, closed: threading.Event) -> Bottle:
    """The WSGI application. What it has begun ends once `closed` is set."""
    app = Bottle()
    routes = [
        Route("GET", "/", lambda: _file("index.html"), Audience.ANYONE),
        Route("GET", r"/<name:re:[a-z]+\.(?:js|css)>", _file, Audience.ANYONE),
        *health.routes(box),
        *live.routes(box, has_token=bool(token)),
        *places.routes(),
        *history.routes(box),
        *review.routes(box),
        *people.routes(box),
        *enrolling.routes(box, closed),
    ]
    for route in routes:
        app.route(route.path, route.method, _guarded(route, token))
    app.add_hook("after_request", _add_headers)
    app.default_error_handler = _plain_error
    return app


def _guarded(route: Route, token: str | None) -> Callable[..., object]:
    def answer(**parts: str) -> object:
        try:
            admit(route.audience, token)
            return route.answer(**parts)
        except HTTPResponse:
            raise
        except GaitwatchError as error:
            raise refusal(400, str(error)) from None
        except OSError as error:
            raise refusal(500, f"the box cannot use its files: {error.strerror}") from None
        except Exception as error:  # noqa: BLE001  (a traceback in the log might quote a name)
            log.warning("page: %s", describe_bug(error))
            raise refusal(500, describe_bug(error)) from None

    return answer


def _file(name: str) -> bytes:
    path = PAGE / name
    if not path.is_file():
        raise refusal(404, "not found")
    response.content_type = f"{KINDS[path.suffix]}; charset=utf-8"
    return path.read_bytes()


def _add_headers() -> None:
    for name, value in HEADERS.items():
        response.set_header(name, value)


def _plain_error(error: HTTPError) -> str:
    response.content_type = "text/plain"
    return f"{error.status_line}\n"
