"""What OpenCV does not tell of a video file, read from the container itself."""

import os
import struct
from typing import BinaryIO

MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
MP4_VITAL_BOXES = (b"moov", b"moof", b"mdat")  # any other may be a phone's own trailer
MATROSKA_HEADER = b"\x1a\x45\xdf\xa3"
MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
HEAD_BYTES = 256


def is_cut_short(file: BinaryIO) -> bool:
    """Whether the file ends before its container says that it does.

    Sizes in bytes are exact. Frame counts and durations are estimates, often wrong in good files.
    """
    size = os.fstat(file.fileno()).st_size
    head = _read(file, 0, HEAD_BYTES)
    if head[4:8] in MP4_FIRST_BOXES:
        return _mp4_is_cut(file, size)
    if _is_avi(head):
        return _avi_is_cut(file, size)
    if head.startswith(MATROSKA_HEADER):
        return _matroska_is_cut(head, size)
    return False


def bottom_up_channels(file: BinaryIO) -> int | None:
    """3 or 4 for an AVI of uncompressed BGR or BGRA whose last row comes first; otherwise None."""
    head = _read(file, 0, 1 << 16)
    bitmap = head.partition(b"vids")[2].partition(b"strf")[2]
    if not _is_avi(head) or len(bitmap) < 24:
        return None
    height, bits, compression = struct.unpack_from("<12xi2xHI", bitmap)
    return bits // 8 if height > 0 and bits in (24, 32) and compression == 0 else None


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    return os.pread(file.fileno(), length, offset)


def _is_avi(head: bytes) -> bool:
    """It says "AVI ", and "AVIX" for each further gigabyte."""
    return head[:4] == b"RIFF" and head[8:11] == b"AVI"


def _mp4_is_cut(file: BinaryIO, size: int) -> bool:
    offset = 0
    seen = set()
    while offset + 8 <= size:
        header = _read(file, offset, 16).ljust(16, b"\xff")
        length, kind, long_length = struct.unpack(">I4sQ", header)
        if length == 1:
            length = long_length
        seen.add(kind)
        if length < 8:  # 0 stands for the rest of the file
            break
        offset += length
        if offset > size and kind in MP4_VITAL_BOXES:
            return True
    return not {b"moov", b"mdat"} <= seen


def _avi_is_cut(file: BinaryIO, size: int) -> bool:
    offset = 0
    while _is_avi(head := _read(file, offset, 12)):
        length = int.from_bytes(head[4:8], "little")
        if length == 0xFFFFFFFF:  # written to a pipe: the length was never filled in
            return False
        offset += 8 + length
    return offset > size + 8  # some writers count the 8 bytes of the chunk's own header


def _matroska_is_cut(head: bytes, size: int) -> bool:
    field = head.partition(MATROSKA_SEGMENT)[2]
    if not field:
        return size < HEAD_BYTES
    width = 9 - field[0].bit_length()  # the first set bit gives the width of the length
    unknown = (1 << 7 * width) - 1  # as written by live recorders
    length = int.from_bytes(field[:width], "big") & unknown
    return length != unknown and len(head) - len(field) + width + length > size
