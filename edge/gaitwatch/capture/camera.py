"""Frames from a live camera of any kind."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gaitwatch.capture import address
from gaitwatch.capture.errors import FAREWELL_S, KEY_FRAME_S, SourceError, named
from gaitwatch.capture.process import DecoderProcess
from gaitwatch.capture.timeline import MIN_STEP_S
from gaitwatch.capture.wire import Picture
from gaitwatch.types import Frame

OPEN_TIMEOUT_S = 20.0  # the child's start, and the camera's
STALL_S = 5.0
LONGEST_STREAM_SIDE = 1280  # pixels, unless a size is asked for


class Mode(NamedTuple):
    """The size and rate to ask a camera for. A driver picks the nearest that it has."""

    width: int | None = None
    height: int | None = None
    fps: float = 25.0
    rotation: int = 0  # degrees clockwise


class Camera:
    """A live camera, read through a decoder process."""

    def __init__(
        self,
        source: str,
        mode: Mode | None = None,
        username: str | None = None,
        password: str | None = None,
    ) -> None:
        self.dropped = 0  # frames that came while the caller was busy, over all openings
        self.lag_s = 0.0  # how long the latest frame waited for the caller
        self._holds_exposure = False
        self._name = address.public(source)
        self._request = _request(source, mode or Mode(), username, password)
        self._decoder: DecoderProcess | None = None
        self._interrupted = False
        self._time_s = 0.0
        self._arrival_s: float | None = None

    def __enter__(self) -> "Camera":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the decoder, which frees the camera."""
        if self._decoder:
            self._decoder.close()
        self._decoder = None

    def interrupt(self) -> None:
        """From another thread: end the frames for good."""
        self._interrupted = True
        if decoder := self._decoder:
            decoder.interrupt()

    def hold_exposure(self, hold: bool) -> None:
        """Fix the exposure from the next frame, or let it follow the light again."""
        self._holds_exposure = hold

    def frames(self) -> Iterator[Frame]:
        """Frames until the camera fails. Call again to reopen it; time runs on across the gap."""
        self.close()
        kind = self._request["kind"]
        grace_s = FAREWELL_S + 1 if kind == "jetson" else 0
        decoder = self._decoder = DecoderProcess(grace_s)
        timeout_s = OPEN_TIMEOUT_S
        if kind == "rtsp":
            timeout_s += KEY_FRAME_S
        previous = None
        try:
            decoder.ask(**self._request)
            while not self._interrupted and (picture := decoder.receive(timeout_s)):
                if previous:
                    self.dropped += picture.number - previous.number - 1
                self.lag_s = time.monotonic() - picture.arrival_s
                self._advance_clock(picture, previous)
                previous = picture
                timeout_s = STALL_S
                yield Frame(picture.image, self._time_s)
                decoder.ask(hold=self._holds_exposure)
        except SourceError as error:
            if decoder is self._decoder and not self._interrupted:  # or else we closed it
                raise named(self._name, error) from None
        finally:
            decoder.close()

    def _advance_clock(self, picture: Picture, previous: Picture | None) -> None:
        if self._arrival_s is not None:
            waited_s = picture.arrival_s - self._arrival_s
            step_s = picture.time_s - previous.time_s if previous else 0.0
            # The camera's time has no jitter, but some give none, or a wall clock that jumps.
            is_sound = 0 < step_s < waited_s + STALL_S
            self._time_s += step_s if is_sound else max(waited_s, MIN_STEP_S)
        self._arrival_s = picture.arrival_s


def _request(source: str, mode: Mode, username: str | None, password: str | None) -> dict[str, Any]:
    kind = address.kind_of(source)
    rest = source.partition(":")[2]
    request: dict[str, Any] = {"kind": kind, "rotation": mode.rotation}
    if kind == "rtsp":
        longest = max(mode.width or 0, mode.height or 0) or LONGEST_STREAM_SIDE
        urls = address.rtsp_urls(source, username, password)
        return request | {"urls": urls, "longest_side": longest}
    if kind == "loop":
        return request | {"path": str(Path(rest).resolve()), "fps": mode.fps}
    request |= {"width": mode.width, "height": mode.height, "fps": mode.fps}
    if kind == "usb":
        return request | {
            "device": f"/dev/video{int(rest)}" if source.startswith("usb:") else source
        }
    return request | {"number": int(rest)}
