"""Frames from a live camera of any kind."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gaitwatch.capture import address
from gaitwatch.capture.errors import FAREWELL_S, KEY_FRAME_S, SourceError, named
from gaitwatch.capture.process import DecoderProcess
from gaitwatch.capture.wire import Picture
from gaitwatch.types import Frame

OPEN_TIMEOUT_S = 20.0  # the child's start, and the camera's
STALL_S = 5.0
LONGEST_STREAM_SIDE = 1280


class Mode(NamedTuple):
    """The size and rate are requests: a driver picks the nearest that it has."""

    width: int | None = None
    height: int | None = None
    fps: float = 25.0
    rotation: int = 0  # degrees clockwise


class Camera:
    def __init__(
        self,
        source: str,
        mode: Mode | None = None,
        username: str | None = None,
        password: str | None = None,
    ) -> None:
        self.dropped = 0  # frames that came while the caller was busy, over all openings
        self.lag_s = 0.0  # how long the latest frame waited for the caller
        self.hold_exposure = False
        self._name = address.public(source)
        self._job = _job(source, mode or Mode(), username, password)
        self._decoder: DecoderProcess | None = None
        self._interrupted = False
        self._time_s = 0.0
        self._arrival_s: float | None = None

    def __enter__(self) -> "Camera":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._decoder:
            self._decoder.close()
        self._decoder = None

    def interrupt(self) -> None:
        """From another thread: end the frames for good."""
        self._interrupted = True
        if decoder := self._decoder:
            decoder.interrupt()

    def frames(self) -> Iterator[Frame]:
        """Until the camera fails. Call again to reopen it; time runs on across the gap."""
        self.close()
        kind = self._job["kind"]
        decoder = self._decoder = DecoderProcess(grace_s=FAREWELL_S + 1 if kind == "jetson" else 0)
        first_frame_s = OPEN_TIMEOUT_S + (KEY_FRAME_S if kind == "rtsp" else 0)
        previous = None
        try:
            decoder.ask(**self._job)
            while not self._interrupted and (
                picture := decoder.receive(STALL_S if previous else first_frame_s)
            ):
                self.dropped += picture.number - previous.number - 1 if previous else 0
                self.lag_s = time.monotonic() - picture.arrival_s
                self._advance_clock(picture, previous)
                previous = picture
                yield Frame(picture.image, self._time_s)
                decoder.ask(hold=self.hold_exposure)
        except SourceError as error:
            if (
                decoder is self._decoder and not self._interrupted
            ):  # otherwise it was we who closed it
                raise named(self._name, error) from None
        finally:
            decoder.close()

    def _advance_clock(self, picture: Picture, previous: Picture | None) -> None:
        if self._arrival_s is not None:
            waited_s = picture.arrival_s - self._arrival_s
            step_s = picture.time_s - previous.time_s if previous else 0.0
            # The camera's time has no jitter, but some give none, or a wall clock that jumps.
            self._time_s += step_s if 0 < step_s < waited_s + STALL_S else max(waited_s, 1e-4)
        self._arrival_s = picture.arrival_s


def _job(source: str, mode: Mode, username: str | None, password: str | None) -> dict[str, Any]:
    kind, (_, _, rest) = address.kind_of(source), source.partition(":")
    job: dict[str, Any] = {"kind": kind, "rotation": mode.rotation}
    if kind == "rtsp":
        longest = max(mode.width or 0, mode.height or 0) or LONGEST_STREAM_SIDE
        return job | {
            "urls": address.rtsp_urls(source, username, password),
            "longest_side": longest,
        }
    if kind == "loop":
        return job | {"path": str(Path(rest).resolve()), "fps": mode.fps}
    job |= {"width": mode.width, "height": mode.height, "fps": mode.fps}
    if kind == "usb":
        return job | {"device": f"/dev/video{int(rest)}" if source.startswith("usb:") else source}
    return job | {"number": int(rest)}
