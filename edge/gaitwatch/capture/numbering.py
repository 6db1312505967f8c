"""Which files of a folder are frames, and where each lies in time."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import PurePath

from gaitwatch.capture.errors import SourceError

SUFFIXES = {
    ".bmp",
    ".jpeg",
    ".jpg",
    ".pbm",
    ".pgm",
    ".png",
    ".pnm",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
NUMBER = re.compile(r"[0-9]+")


def number_images(names: Iterable[str]) -> list[tuple[int, str]]:
    """The numbered images in order, as (frame periods since the first, name)."""
    images = sorted((_numbers(name), name) for name in names if _is_frame(name))
    for (numbers, name), (next_numbers, next_name) in pairwise(images):
        if numbers == next_numbers or _words(name) != _words(next_name):
            raise SourceError(f"holds more than one sequence of images: {name} and {next_name}")
    positions = _positions([numbers for numbers, _ in images])
    return [(position, name) for position, (_, name) in zip(positions, images, strict=True)]


def _is_frame(name: str) -> bool:
    is_image = PurePath(name).suffix.lower() in SUFFIXES
    return is_image and not name.startswith(".") and bool(_numbers(name))


def _numbers(name: str) -> list[int]:
    return [int(digits) for digits in NUMBER.findall(PurePath(name).stem)]


def _words(name: str) -> list[str]:
    return NUMBER.split(PurePath(name).stem.casefold())


def _positions(numbers: list[list[int]]) -> Iterable[int]:
    """Missing numbers are gaps only if one counter mostly rises by one stride, unlike a time."""
    counters = [field for field in zip(*numbers, strict=True) if len(set(field)) > 1]
    if len(counters) == 1:
        steps = [later - earlier for earlier, later in pairwise(counters[0])]
        stride = min(steps)
        if 2 * steps.count(stride) >= len(steps) and all(step % stride == 0 for step in steps):
            return [(number - counters[0][0]) // stride for number in counters[0]]
    return range(len(numbers))
