"""The page's server, across reloads. Its libraries are loaded only once it is turned on."""

from typing import TYPE_CHECKING

from gaitwatch.service.control import RunningBox
from gaitwatch.service.settings import MIN_TOKEN_LENGTH, WebSettings
from gaitwatch.types import GaitwatchError

if TYPE_CHECKING:
    from gaitwatch.service.web.listener import Listener


class Page:
    """The web server, across reloads."""

    def __init__(self, box: RunningBox) -> None:
        self._box = box
        self._server: Listener | None = None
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


def _serve(settings: WebSettings, token: str | None, box: RunningBox) -> "Listener":
    from gaitwatch.service.web.app import app_of
    from gaitwatch.service.web.listener import Listener

    return Listener(settings.bind, settings.port, lambda closed: app_of(box, token, closed))
