"""Read published files from a web server or a mounted folder. Neither is trusted."""

import http.client
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, ValidationInfo

from gaitwatch.gallery.records import digest_of
from gaitwatch.sync.bundle import MAX_FILE_BYTES, MAX_HEAD_BYTES, BundleFile
from gaitwatch.sync.keys import SyncError
from gaitwatch.system.settings import anchored
from gaitwatch.system.tls import client_context

TIMEOUT_S = 10
CHUNK_BYTES = 1 << 16
SLOWEST_BYTES_PER_S = 4000  # a server that drips must not hold up the next try for ever


def checked_url(url: str) -> str:
    """A URL without its last slash. Raises ValueError, which never quotes it."""
    parts = urlsplit(url)
    plain = url.isascii() and url.isprintable() and not set(url) & set(" @?#")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not plain:
        raise ValueError(
            "write http://HOST:PORT/PATH, https://…, or a folder; it needs no login or query"
        )
    return url.rstrip("/")


def _url_or_folder(text: Any, info: ValidationInfo) -> str:
    return checked_url(text) if "://" in text else str(anchored(text, info))


Location = Annotated[str, AfterValidator(_url_or_folder)]


class Fetcher:
    """Fetches one site's files, within limits on their size and their time."""

    def __init__(self, location: str, site: str, ca_file: Path | None = None) -> None:
        self.fetched_bytes = 0
        url = location if "://" in location else Path(location).absolute().as_uri()
        self._base = f"{url}/{site}"
        self._opener = urllib.request.OpenerDirector()
        handlers = [  # none follows a redirect
            urllib.request.HTTPHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.ProxyHandler(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.FileHandler(),
        ]
        if location.startswith("https"):
            context = client_context(ca_file, "sync.ca_file")
            handlers.append(urllib.request.HTTPSHandler(context=context))
        for handler in handlers:
            self._opener.add_handler(handler)

    def head(self) -> bytes:
        """The signed head, not yet verified."""
        return self._get("head.json", MAX_HEAD_BYTES, {"Cache-Control": "no-cache"})

    def blob(self, blob: BundleFile) -> bytes:
        """A file, checked against its digest."""
        if blob.size > MAX_FILE_BYTES:
            raise SyncError(f"the bundle is oversized: one file is over {MAX_FILE_BYTES >> 20} MiB")
        content = self._get(f"blobs/{blob.sha256}", blob.size, {})
        if digest_of(content) != blob.sha256:
            raise SyncError("a file of the bundle is altered or cut short")
        return content

    def _get(self, name: str, limit: int, headers: dict[str, str]) -> bytes:
        what = "the head" if name == "head.json" else "a file of the bundle"
        failure = f"cannot fetch {what} from {self._base}"
        content = bytearray()
        deadline_s = time.monotonic() + TIMEOUT_S + limit / SLOWEST_BYTES_PER_S
        try:
            request = urllib.request.Request(f"{self._base}/{name}", headers=headers)
            with self._opener.open(request, timeout=TIMEOUT_S) as reply:
                while len(content) <= limit and (part := reply.read1(CHUNK_BYTES)):
                    content += part
                    if time.monotonic() > deadline_s:
                        raise TimeoutError("it comes too slowly")
        except urllib.error.HTTPError as error:
            raise SyncError(f"{failure}: HTTP status {error.code}") from None
        except (OSError, http.client.HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            said = getattr(cause, "strerror", None) or type(cause).__name__
            raise SyncError(f"{failure}: {said}") from None
        if len(content) > limit:
            raise SyncError(f"{what} is oversized")
        self.fetched_bytes += len(content)
        return bytes(content)
