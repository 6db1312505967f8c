"""A file of the cache: a line of JSON that lists the arrays, their bytes, and a digest of both.

An index reads thousands, and an `.npz` takes ten times as long to open.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gaitwatch.gallery.records import DIGEST_LENGTH, digest_of
from gaitwatch.system.files import give_to_folder_owner
from gaitwatch.types import Array


def write_entry(path: Path, arrays: Mapping[str, Array]) -> None:
    """It is not synced to the disk: one that a power cut tears fails its digest."""
    listed = [(name, each.dtype.str, each.shape, each.nbytes) for name, each in arrays.items()]
    parts = json.dumps(listed).encode(), b"\n", *(each.tobytes() for each in arrays.values())
    content = b"".join(parts)
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        give_to_folder_owner(path)
        file.write(content + digest_of(content).encode())


def read_entry(path: Path) -> dict[str, Array] | None:
    """Its arrays, if it is there and whole."""
    try:
        saved = path.read_bytes()
    except OSError:
        return None
    content = saved[:-DIGEST_LENGTH]
    if digest_of(content).encode() != saved[-DIGEST_LENGTH:]:
        return None
    start = content.index(b"\n") + 1
    arrays = {}
    for name, dtype, shape, size in json.loads(content[:start]):
        arrays[name] = np.frombuffer(content[start : start + size], dtype).reshape(shape).copy()
        start += size
    return arrays
