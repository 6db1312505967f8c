"""Decodes a folder of numbered images, in the child."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gaitwatch.capture.errors import TOO_LARGE, SourceError
from gaitwatch.capture.numbering import number_images
from gaitwatch.capture.wire import Picture
from gaitwatch.types import Array


def read_folder(path: str, fps: float) -> Iterator[Picture]:
    """The images in order, timed by their numbers."""
    folder = Path(path)
    images = number_images(entry.name for entry in folder.iterdir() if not entry.is_dir())
    if not images:
        raise SourceError("holds no numbered images, such as 001.png, 002.png, …")
    first_size = None
    for position, name in images:
        image = _load(folder / name)
        size = f"{image.shape[1]}×{image.shape[0]}"
        first_size = first_size or size
        if size != first_size:
            raise SourceError(f"{name} is {size}, but the images before it are {first_size}")
        yield Picture(image, position / fps)


def _load(path: Path) -> Array:
    try:
        # Not imread, which cannot take a name that is not UTF-8, and pads a short JPEG with grey.
        image = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_COLOR)
    except OSError as error:
        raise SourceError(f"{path.name} cannot be read: {error.strerror}") from None
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise SourceError(f"{path.name} is {TOO_LARGE}") from None
        image = None
    if image is None:
        raise SourceError(f"{path.name} cannot be decoded as an image")
    return image
