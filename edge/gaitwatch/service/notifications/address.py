"""An Apprise address. It holds a token, so nothing that is said here quotes any of it."""

import logging
import re
import warnings
from collections.abc import Iterable

from gaitwatch.types import GaitwatchError

TALKATIVE_LIBRARIES = "apprise", "urllib3", "requests_oauthlib", "oauthlib"
HTTP_STATUS = re.compile(r"error=([1-5]\d\d)\b")
NOT_AN_ADDRESS = (
    "its url is not one address that Apprise knows; "
    "write it like ntfys://HOST/TOPIC, or jsons://HOST/PATH for a webhook"
)


class Address:
    """Somewhere to send messages. Making the first one loads Apprise, which is slow."""

    def __init__(self, url: str) -> None:
        _silence_libraries()
        import apprise  # a box that notifies no one has no memory to spare for it

        # With no images, a service has none to fetch from Apprise's site.
        asset = apprise.AppriseAsset(
            app_id="gaitwatch",
            app_desc="gaitwatch",
            image_url_mask="",
            image_url_logo="",
            image_path_mask=False,
            async_mode=False,
        )
        self._apprise = apprise.Apprise(asset=asset)
        # Of several, one that failed would have the others sent the message again and again.
        if not self._apprise.add(url.strip()) or len(self._apprise) != 1:
            raise GaitwatchError(NOT_AN_ADDRESS)

    def send(self, title: str, body: str) -> None:
        """Returns once the service has taken it. As text, it is escaped where markup is wanted."""
        result = self._apprise.notify(body, title, body_format="text")
        if not result:
            raise GaitwatchError(_cause(entry.message for entry in result.logs()))


def _silence_libraries() -> None:
    """Their warnings quote the address."""
    for name in TALKATIVE_LIBRARIES:
        logger = logging.getLogger(name)
        logger.propagate = False
        if not logger.handlers:
            logger.addHandler(logging.NullHandler())
    warnings.filterwarnings("ignore", module="urllib3")


def _cause(complaints: Iterable[str]) -> str:
    said = " ".join(complaints).lower()
    if status := HTTP_STATUS.search(said):
        return f"the service answered with HTTP status {status[1]}"
    if "connection error" in said:
        return "the service cannot be reached, or its certificate is not trusted"
    return "the service did not take the message"
