"""Draw what the pipeline sees on a copy of the video."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from gaitwatch.diagnostics.overlays import draw_skeleton, mask_of
from gaitwatch.events import Event
from gaitwatch.pipeline import FrameResult
from gaitwatch.recognition.open_pass import EndedPass, PassView
from gaitwatch.types import Array, Frame, GaitwatchError, Track

# An MP4 box that players skip. Only files that end with it are overwritten.
OUR_MARK = b"\0\0\0\x11freegaitwatch"
FPS = 25
MIN_WIDTH = 640
CAPTION_S = 1.5  # for which the outcome of a finished pass stays up
COLOURS = {"match": (80, 200, 60), "unknown": (60, 60, 235), "unusable": (0, 200, 255)}
UNDECIDED = (255, 220, 0)
FALL_COLOUR, FALL_CAPTION_S = (255, 0, 255), 3
STRIKE_COLOUR = (0, 255, 255)
FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_SCALE = 0.7
TINT = 0.4  # the share of the outcome's colour on a body


class Annotator:
    """Writes the copy at a fixed rate, repeating or skipping frames to keep the timing."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".mp4":
            raise GaitwatchError(f"{path}: the annotated video's name must end in .mp4")
        if path.exists() and path.stat().st_size and not _is_ours(path):
            raise GaitwatchError(
                f"{path}: the annotated video would overwrite this file, "
                "which gaitwatch did not make"
            )
        self._path = path
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)
        self._written = self._clip_starts = 0
        self._last_pass: Event | None = None
        self._ended_s = 0.0
        self._fall_s: float | None = None  # when the latest was confirmed
        self._skeletons: dict[int, Array] = {}  # from the centre of the track's box
        self._footsteps: dict[int, list[tuple[float, float, float]]] = {}  # time, x, y

    def add(self, frame: Frame, result: FrameResult) -> None:
        """Adds a frame, with what the pipeline made of it."""
        if frame.time_s == 0:
            self._clip_starts, self._last_pass = self._written, None
            self._fall_s = None
        self._remember(frame, [each.track for each in result.tracks])
        image = frame.image.copy()
        for each in result.tracks:
            assert result.foreground
            mask = mask_of(each.track, result.foreground, frame)
            share = mask[..., None] * np.float32(TINT * each.track.seen / 255)
            tint = np.array(_colour(each), np.float32)
            image = (image * (1 - share) + share * tint).astype(np.uint8)
        zoom = max(1, MIN_WIDTH / frame.image.shape[1])
        image = cv2.resize(image, None, fx=zoom, fy=zoom)
        for each in result.tracks:
            self._draw(image, each, zoom)
        self._caption(image, frame.time_s, result.ended)
        self._mark_fall(image, frame.time_s, result)
        self._emit(image, self._clip_starts + round(frame.time_s * FPS) + 1)

    def end_clip(self, ended: Sequence[EndedPass]) -> None:
        """Hold the outcome of a pass that lasted to the last frame."""
        if self._writer and ended:
            card = np.zeros((*self._size[::-1], 3), np.uint8)
            self._caption(card, self._ended_s, ended)
            self._emit(card, self._written + FPS // 2)

    def close(self) -> None:
        """Finishes the file, and checks that it is whole."""
        if self._writer:
            self._writer.release()
            # The writer does not report a full disk, but the file that it leaves then has no index.
            saved = cv2.VideoCapture(str(self._path.absolute())).get(cv2.CAP_PROP_FRAME_COUNT)
            if saved < self._written:
                self._path.unlink()
                raise GaitwatchError(
                    f"{self._path}: the video could not be written; is the disk full?"
                )
            with self._path.open("ab") as file:
                file.write(OUR_MARK)

    def _remember(self, frame: Frame, tracks: list[Track]) -> None:
        present = {track.id for track in tracks}
        self._skeletons = {key: each for key, each in self._skeletons.items() if key in present}
        self._footsteps = {key: each for key, each in self._footsteps.items() if key in present}
        if frame.time_s == 0:
            self._footsteps.clear()
        for track in tracks:
            box = track.box
            self._footsteps.setdefault(track.id, []).append((frame.time_s, box.x, box.bottom))
            if track.body and track.body.joints is not None:
                self._skeletons[track.id] = track.body.joints[:, :2] - (box.x, box.y)

    def _draw(self, image: Array, person: PassView, zoom: float) -> None:
        """Their box, name, skeleton and heel strikes."""
        track, colour = person.track, _colour(person)
        left, top, right, bottom = (round(edge) for edge in track.box.scaled(zoom))
        cv2.rectangle(image, (left, top), (right, bottom), colour, 2 if track.seen else 1)
        _write(image, person.person or "?", (left, max(20, top - 6)), colour)
        if track.id in self._skeletons and track.seen and not track.overlapped:
            joints = (self._skeletons[track.id] + (track.box.x, track.box.y)) * zoom
            draw_skeleton(image, joints, thickness=2)
        times, *path = np.array(self._footsteps[track.id]).T
        for strike_s in person.strikes_s:
            spot = [round(np.interp(strike_s, times, axis) * zoom) for axis in path]
            cv2.drawMarker(image, spot, STRIKE_COLOUR, cv2.MARKER_TRIANGLE_UP, 12, 2)

    def _caption(self, image: Array, time_s: float, ended: Sequence[EndedPass]) -> None:
        if ended:
            self._last_pass, self._ended_s = ended[-1].event, time_s
        event = self._last_pass
        if event and time_s - self._ended_s < CAPTION_S:
            detail = event.person or event.reason
            text = f"{event.outcome}: {detail}" if detail else event.outcome
            _write(image, text, (10, 26), COLOURS[event.outcome])

    def _mark_fall(self, image: Array, time_s: float, result: FrameResult) -> None:
        if any(event.type == "fall" for event in result.events):
            self._fall_s = time_s
        if self._fall_s is not None and time_s - self._fall_s < FALL_CAPTION_S:
            cv2.rectangle(image, (0, 0), image.shape[1::-1], FALL_COLOUR, 12)
            _write(image, "fall", (10, 56), FALL_COLOUR)

    def _emit(self, image: Array, until: int) -> None:
        if not self._writer:
            self._size = image.shape[1] // 2 * 2, image.shape[0] // 2 * 2
            self._path.unlink(missing_ok=True)
            self._path.touch(0o600)
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self._writer = cv2.VideoWriter(str(self._path.absolute()), codec, FPS, self._size)
            if not self._writer.isOpened():
                raise GaitwatchError(f"{self._path}: cannot write the video")
        image = cv2.resize(image, self._size)
        while self._written < until:
            self._writer.write(image)
            self._written += 1


def _colour(person: PassView) -> tuple[int, int, int]:
    return COLOURS[person.latest.outcome] if person.latest else UNDECIDED


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(OUR_MARK)))
        return file.read() == OUR_MARK


def _write(image: Array, text: str, place: tuple[int, int], colour: tuple[int, int, int]) -> None:
    letters = unicodedata.normalize("NFKD", text)  # OpenCV 4's font has no accents
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    (width, height), below = cv2.getTextSize(plain, FONT, FONT_SCALE, 2)
    x, y = place
    cv2.rectangle(image, (x - 2, y - height - 2), (x + width + 2, y + below), (0, 0, 0), -1)
    cv2.putText(image, plain, place, FONT, FONT_SCALE, colour, 2, cv2.LINE_AA)
