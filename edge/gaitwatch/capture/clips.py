"""Frames from video files and image folders."""

import math
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gaitwatch.capture.errors import CaptureError, SourceError, named
from gaitwatch.capture.process import DecoderProcess
from gaitwatch.types import Frame

MAX_RETIME = 20
TIMEOUT_S = 30.0  # for one frame; it also covers the child's start on a busy Pi


class ClipReader:
    """Reads clips in turn, through one decoder process.

    `fps` is for those with no timestamps. All times are multiplied by `retime`.
    """

    def __init__(self, fps: float = 25.0, retime: float = 1) -> None:
        if not 1 / MAX_RETIME <= retime <= MAX_RETIME:
            raise CaptureError(f"--retime must be from {1 / MAX_RETIME} to {MAX_RETIME}")
        self._retime = retime
        if not 0 < fps < math.inf:
            raise CaptureError(f"the frame rate must be a number above 0, not {fps:g}")
        self._fps = fps
        self._decoder: DecoderProcess | None = None
        self._turn = 0

    def __enter__(self) -> "ClipReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the decoder, and any clip that is being read."""
        self._turn += 1
        if self._decoder:
            self._decoder.close()
        self._decoder = None

    def frames(self, clip: str) -> Iterator[Frame]:
        """Every frame of a video or a folder of images. A fault comes after the good frames."""
        if url := re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", clip):
            # A password can be in any later part, the path and the query included.
            remedy = "give a video file or a folder of numbered images"
            raise named(f"{url[0]}…", f"{remedy}; only `run` takes an RTSP camera")
        try:
            kind = _kind(clip)
            decoder = self._idle_decoder()
            self._turn += 1
            turn = self._turn
            decoder.ask(kind=kind, path=str(Path(clip).resolve()), fps=self._fps)
            while picture := decoder.receive(TIMEOUT_S):
                decoder.ask()  # it decodes one frame ahead while the caller works
                yield Frame(picture.image, picture.time_s * self._retime)
                if turn != self._turn:
                    raise RuntimeError("the reader was closed, or has moved on to another clip")
        except SourceError as error:
            raise named(clip, error) from None

    def _idle_decoder(self) -> DecoderProcess:
        if self._decoder and self._decoder.alive and self._decoder.owes_reply:
            with suppress(SourceError):  # a fault in an abandoned clip is not the next one's
                self._decoder.receive(TIMEOUT_S)
        if not (self._decoder and self._decoder.alive and not self._decoder.owes_reply):
            self._decoder = DecoderProcess()
        return self._decoder


def _kind(clip: str) -> str:
    try:
        status = os.stat(clip)  # noqa: PTH116 (Path takes "" for the current folder)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise SourceError("no such file or folder") from None
    except OSError as error:
        raise SourceError(f"cannot be read: {error.strerror}") from None
    if stat.S_ISDIR(status.st_mode):
        return "folder"
    if not stat.S_ISREG(status.st_mode):
        raise SourceError("is a pipe or a device, not a file or a folder")
    if status.st_size == 0:
        raise SourceError("is empty (0 bytes)")
    return "video"
