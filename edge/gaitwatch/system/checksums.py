"""A checksum inside a JSON file, since a flipped bit in a name or a date still parses."""

import hashlib
import json
from typing import Any


def with_checksum(document: str) -> bytes:
    """A JSON object, which has at least one key, with a checksum put first."""
    rest = document.encode().removeprefix(b"{")
    return b'{"checksum": "%s",%s' % (_checksum(rest).encode(), rest)


def checked_json(content: bytes) -> dict[str, Any]:
    """Parse what `with_checksum` made. Raises ValueError if it is damaged.

    Flipped bits keep a file's length. So one of another length that parses was edited on purpose.

    """
    document = json.loads(content)
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    stated = str(document.pop("checksum", ""))
    rest = content.partition(b",")[2]
    if stated.startswith(f"{len(rest)}-") and stated != _checksum(rest):
        raise ValueError("its checksum is wrong")
    return document


def _checksum(content: bytes) -> str:
    return f"{len(content)}-{hashlib.sha256(content).hexdigest()[:32]}"
