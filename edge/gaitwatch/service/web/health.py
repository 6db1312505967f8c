"""/healthz and /metrics."""

from bottle import response

from gaitwatch.service.control import RunningBox
from gaitwatch.service.web.access import Audience
from gaitwatch.service.web.exchange import Route


def routes(box: RunningBox) -> list[Route]:
    """What a monitor asks for."""
    return [
        Route("GET", "/healthz", lambda: _healthz(box), Audience.ANYONE),
        Route("GET", "/metrics", lambda: _metrics(box), Audience.VIEWER),
    ]


def _healthz(box: RunningBox) -> str:
    response.content_type = "text/plain"
    if box.status().healthy:
        return "ok\n"
    response.status = 503
    return "unhealthy\n"


def _metrics(box: RunningBox) -> bytes:
    # Imported only now, since most boxes never need their memory.
    from prometheus_client import CONTENT_TYPE_LATEST

    from gaitwatch.service.web.metrics import exposition

    response.content_type = CONTENT_TYPE_LATEST
    return exposition(box.status())
