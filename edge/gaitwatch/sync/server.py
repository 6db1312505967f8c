"""Serves published files, and nothing else that may lie in their folder."""

import re
from pathlib import Path

from gaitwatch.gallery.records import DIGEST_PATTERN, NAME_PATTERN
from gaitwatch.system.http import QuietHandler, Server

PUBLISHED_PATH = rf"/({NAME_PATTERN}/(head\.json|blobs/{DIGEST_PATTERN}))"


def bundle_server(folder: Path, bind: str, port: int) -> Server:
    """A server for the bundles in this folder, not yet started."""

    class Handler(QuietHandler):
        def do_GET(self) -> None:
            found = re.fullmatch(PUBLISHED_PATH, self.path)
            try:
                content = (folder / found[1]).read_bytes() if found else None
            except OSError:
                content = None
            if content is None:
                self.reply(404, b"not found\n")
            else:
                caching = "no-cache" if self.path.endswith(".json") else "max-age=3600"
                self.reply(200, content, "application/octet-stream", {"Cache-Control": caching})

    return Server(bind, port, Handler)
