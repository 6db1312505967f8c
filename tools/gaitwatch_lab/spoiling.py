"""What light, weather and cheap cameras do to video. Each takes frames, and gives spoilt ones."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from gaitwatch.types import Array, Frame

Spoiler = Callable[[Iterable[Frame]], Iterator[Frame]]
EXPOSURE_S = 0.1
PIXELS_A_FLAKE = 900


def _noisy(image: Array, gain: float, deviation: float, random: np.random.Generator) -> Array:
    noise = np.empty(image.shape, np.int16)
    cv2.setRNGSeed(int(random.integers(2**31)))
    cv2.randn(noise.reshape(len(noise), -1), np.zeros(1), np.full(1, deviation))
    return cv2.addWeighted(image, gain, noise, 1, 0, dtype=cv2.CV_8U)


def dusk(frames: Iterable[Frame], gain: float = 0.22, noise: float = 5) -> Iterator[Frame]:
    """Dim, with a sensor's noise in each colour."""
    random = np.random.default_rng(0)
    return (Frame(_noisy(each.image, gain, noise, random), each.time_s) for each in frames)


def slow_shutter(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Each picture is the mean of those in its exposure."""
    exposed: deque[Frame] = deque()
    for frame in frames:
        exposed.append(Frame(frame.image.astype(np.float32), frame.time_s))
        while frame.time_s - exposed[0].time_s > EXPOSURE_S:
            exposed.popleft()
        mean = np.mean([each.image for each in exposed], 0)
        yield Frame(cv2.convertScaleAbs(mean), frame.time_s)


def starved(frames: Iterable[Frame], quality: int = 9) -> Iterator[Frame]:
    """Of bits: coarse blocks, smoothed as a video decoder would."""
    for frame in frames:
        _, packed = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, quality])
        blocky = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        yield Frame(cv2.GaussianBlur(blocky, (0, 0), 1), frame.time_s)


def snow(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Flakes near the lens, which are somewhere else in each frame."""
    random = np.random.default_rng(0)
    for frame in frames:
        rows, columns = frame.image.shape[:2]
        image = cv2.convertScaleAbs(frame.image, alpha=0.6)
        width = max(1, columns // 240)
        count = rows * columns // (PIXELS_A_FLAKE * width**2)
        for x, y, length in random.integers((columns, rows, rows // 10), size=(count, 3)).tolist():
            cv2.line(image, (x, y), (x + length // 4, y + length), (230, 230, 230), width)
        yield Frame(image, frame.time_s)


def wind(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The camera sways by a fiftieth of the picture's height, at about a walker's pace."""
    for frame in frames:
        rows, columns = frame.image.shape[:2]
        across, down = (rows / 50 * math.sin(rate * frame.time_s) for rate in (17, 14.5))
        shift = np.array([[1, 0, across], [0, 1, down]])
        image = cv2.warpAffine(frame.image, shift, (columns, rows), borderMode=cv2.BORDER_REFLECT)
        yield Frame(image, frame.time_s)


def clouds(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The light comes and goes, and the edge of a shadow crosses the picture."""
    for frame in frames:
        across = np.linspace(0, 3, frame.image.shape[1], dtype=np.float32)[:, None]
        shade = np.tanh(3 * np.sin(across + 0.5 * frame.time_s))
        light = 0.75 + 0.15 * math.sin(0.2 * frame.time_s) + 0.15 * shade
        yield Frame(cv2.convertScaleAbs(frame.image * light), frame.time_s)


# Those that leave a walker's mask poor, and those that fill an empty scene with change.
BLURRING: dict[str, Spoiler] = {"dusk": dusk, "slow shutter": slow_shutter, "starved": starved}
WEATHER: dict[str, Spoiler] = {"snow": snow, "noise": dusk, "wind": wind, "clouds": clouds}
