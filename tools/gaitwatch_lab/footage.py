"""The videos that the speed benchmark runs on: drawn scenes, and real recordings."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import cv2

from gaitwatch.capture import ClipReader
from gaitwatch.diagnostics import timing
from gaitwatch.synthetic import Walk
from gaitwatch.types import Frame, GaitwatchError
from gaitwatch_lab.spoiling import snow

SIZE, LARGE_SIZE = (640, 360), (1280, 720)
DRAWN = "empty", "walker", "stranger", "pacing", "crowd"
MAX_FRAMES = 750  # of a recording


class Footage(NamedTuple):
    """A video, and the walks in it if they are known."""

    name: str
    path: Path
    walks: Sequence[Walk] = ()


def drawn(folder: Path, names: Sequence[str]) -> Iterator[Footage]:
    """Each scene, the empty one in snow too, and the walker in a larger picture."""
    for name in names:
        scene = timing.scene_of(name, SIZE)
        yield _saved(name, scene.frames(), folder)._replace(walks=scene.walks)
        if name == "empty":
            yield _saved("empty in snow", snow(scene.frames()), folder)
        if name == "walker":
            scene = timing.scene_of(name, LARGE_SIZE)
            yield _saved("walker at 720p", scene.frames(), folder)._replace(walks=scene.walks)


def recorded(folder: Path, clips: Sequence[Path]) -> Iterator[Footage]:
    """Each clip at a camera's size, and the first in snow too."""
    with ClipReader() as reader:
        for clip in clips:
            yield _saved(clip.stem, _resized(reader.frames(str(clip))), folder)
        for clip in clips[:1]:
            yield _saved(f"{clip.stem} in snow", snow(_resized(reader.frames(str(clip)))), folder)


def _resized(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Keeping its shape, with black at the sides."""
    for frame in islice(frames, MAX_FRAMES):
        rows, columns = frame.image.shape[:2]
        zoom = min(SIZE[0] / columns, SIZE[1] / rows)
        image = cv2.resize(frame.image, (round(columns * zoom), round(rows * zoom)))
        across, down = SIZE[0] - image.shape[1], SIZE[1] - image.shape[0]
        margins = down // 2, down - down // 2, across // 2, across - across // 2
        yield Frame(cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT), frame.time_s)


def _saved(name: str, frames: Iterable[Frame], folder: Path) -> Footage:
    frames = iter(frames)
    first = list(islice(frames, 2))
    if len(first) < 2:
        raise GaitwatchError(f"{name}: it has under two frames")
    path = folder / f"{len(list(folder.glob('*.mp4')))}.mp4"
    fps = round(1 / (first[1].time_s - first[0].time_s), 2)
    size = first[0].image.shape[1], first[0].image.shape[0]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, size)
    for frame in chain(first, frames):
        writer.write(frame.image)
    writer.release()
    return Footage(name, path)
