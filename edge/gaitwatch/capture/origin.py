"""What a clip tells of where it is from, and of when it was recorded."""

import os
import struct
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from gaitwatch.capture.containers import MATROSKA_HEADER
from gaitwatch.system.clock import DAY_S

MP4_EPOCH_S = -2_082_844_800  # 1904
MATROSKA_EPOCH_S = 978_307_200  # 2001
MATROSKA_DATE = b"\x44\x61\x88"
MAX_BOXES = 1000


def name_of(clip: str) -> str:
    """A clip's name without its folders, as valid text."""
    name = Path(os.path.normpath(Path(clip).absolute())).name
    return os.fsencode(name).decode(errors="replace")


def started_s(clip: str, seen_s: float) -> float | None:
    """When the recording began: by its own tag, or else by when it was written.

    `seen_s` is how much of it has been read.

    """
    path = Path(clip)
    try:
        if path.is_dir():
            numbered = (each for each in path.iterdir() if any(map(str.isdigit, each.stem)))
            return min(each.stat().st_mtime for each in numbered)
        with path.open("rb") as file:
            tagged_s, length_s = _tags(file)
        # A tag that was never filled in holds its format's epoch, or 1970. Some cameras write
        # their local time as if it were UTC.
        if tagged_s and MATROSKA_EPOCH_S < tagged_s < time.time() + DAY_S:
            return tagged_s
        written_s = path.stat().st_mtime
    except (OSError, ValueError):  # it has gone since it was read
        return None
    return written_s - (length_s if seen_s < length_s < DAY_S else seen_s)


def _tags(file: BinaryIO) -> tuple[float | None, float]:
    """When the container says that it was made, and how long it is."""
    head = file.read(4096)
    with suppress(struct.error, ZeroDivisionError):
        if head.startswith(MATROSKA_HEADER):
            (nanoseconds,) = struct.unpack_from(">q", head.partition(MATROSKA_DATE)[2])
            return MATROSKA_EPOCH_S + nanoseconds / 1e9, 0
        file.seek(0)
        if _enter_box(file, b"moov") and _enter_box(file, b"mvhd"):
            header = file.read(32)
            layout = ">4xQ8xIQ" if header[:1] == b"\1" else ">4xI4xII"  # by the box's version
            created, ticks_a_second, ticks = struct.unpack_from(layout, header)
            return MP4_EPOCH_S + created, ticks / ticks_a_second
    return None, 0


def _enter_box(file: BinaryIO, wanted: bytes) -> bool:
    """Moves to the content of the next MP4 box of this kind."""
    size = os.fstat(file.fileno()).st_size
    for _ in range(MAX_BOXES):
        start = file.tell()
        length, kind = struct.unpack(">I4s", file.read(8))
        if length == 1:
            (length,) = struct.unpack(">Q", file.read(8))
        if kind == wanted:
            return True
        if not 8 <= length <= size:
            break
        file.seek(start + length)
    return False
