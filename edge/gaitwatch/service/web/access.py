"""Who may ask for what."""

import base64
import hmac
from contextlib import suppress
from enum import Enum, auto
from urllib.parse import urlsplit

from bottle import HTTPResponse, request

from gaitwatch.service.mqtt_settings import is_loopback

NO_TOKEN = "this needs web.token to be set, even on the box itself"
OTHER_SITE = "only the page itself may ask for this, in JSON"


class Audience(Enum):
    """Whom a route is for."""

    ANYONE = auto()  # it tells nothing of people or cameras
    VIEWER = auto()  # whoever has the token; or with none set, whoever is on the box
    OWNER = auto()  # whoever has the token


def refusal(status: int, cause: str, **headers: str) -> HTTPResponse:
    """A reply to raise, which the page shows as it is worded."""
    return HTTPResponse({"error": cause}, status, **headers)


def admit(audience: Audience, token: str | None) -> None:
    """Raises a refusal, unless the request in hand comes from this audience."""
    if audience is Audience.ANYONE:
        return
    if _may_be_from_another_site():
        raise refusal(403, OTHER_SITE)
    if token:
        _require_token(token)
    elif not _is_local(_header("HOST")):
        raise refusal(403, "ask for localhost, or set web.token")
    elif audience is Audience.OWNER:
        raise refusal(403, NO_TOKEN)


def _header(name: str) -> str:
    """As it was sent: Bottle's own would raise on bytes that are not UTF-8."""
    return str(request.environ.get(f"HTTP_{name}", ""))


def _may_be_from_another_site() -> bool:
    """A browser adds a remembered password to another site's requests too.

    That site cannot read a reply, nor send JSON without a preflight, which is never granted.
    """
    if request.method in ("GET", "HEAD"):
        return False
    is_json = request.content_type.partition(";")[0].strip() == "application/json"
    return not is_json or _header("SEC_FETCH_SITE") not in ("", "same-origin")


def _is_local(host: str) -> bool:
    """Another site's script could reach the page by pointing its own name at this machine."""
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _require_token(token: str) -> None:
    scheme, _, value = _header("AUTHORIZATION").partition(" ")
    if not hmac.compare_digest(_offered(scheme.lower(), value), token.encode()):
        # The page words the refusal of its own token, so the browser must not ask too.
        asking = "Bearer" if scheme.lower() == "bearer" else "Basic"
        cause = "give the token, as the password or as a bearer token"
        raise refusal(401, cause, WWW_Authenticate=f'{asking} realm="gaitwatch"')


def _offered(scheme: str, value: str) -> bytes:
    if scheme == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme == "bearer" else b""
