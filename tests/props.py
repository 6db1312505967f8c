"""What goes on before a camera besides people. Each takes a SMALL frame and gives a changed one."""

import math

import cv2
import numpy as np

from gaitwatch.types import Frame


def _drawn(draw):
    def over(frame):
        image = frame.image.copy()
        draw(image, frame.time_s)
        return Frame(image, frame.time_s)

    return over


def _line(image, start, end, colour, width):
    cv2.line(
        image, *(tuple(map(round, point)) for point in (start, end)), colour, width, cv2.LINE_AA
    )


@_drawn
def dog(image, time_s):
    """Trots to and fro, nearer than the walkers."""
    x = 192 + 150 * math.sin(0.6 * time_s)
    ahead = math.copysign(1, math.cos(0.6 * time_s))
    fur = 40, 70, 110
    for n, hip in enumerate((-15, -13, 13, 15)):
        _line(
            image, (x + hip, 196), (x + hip + 7 * math.sin(12 * time_s + math.pi * n), 213), fur, 3
        )
    _line(image, (x - 14, 193), (x + 14, 193), fur, 11)
    _line(image, (x + 16 * ahead, 191), (x + 22 * ahead, 183), fur, 7)
    _line(image, (x + 22 * ahead, 183), (x + 30 * ahead, 185), fur, 5)
    _line(image, (x - 18 * ahead, 191), (x - 27 * ahead, 182), fur, 2)


@_drawn
def cars(image, time_s):
    """One after another, on a road beyond the yard."""
    x = 460 - 130 * time_s % 540
    outline = np.array(
        [(-48, 36), (-48, 22), (-26, 19), (-14, 6), (24, 6), (36, 19), (48, 22), (48, 36)]
    )
    cv2.fillPoly(image, [(outline + np.array([x, 0])).astype(np.int32)], (50, 40, 150))
    _line(image, (x - 12, 14), (x + 22, 14), (70, 60, 50), 7)
    for axle in (-28, 28):
        cv2.circle(image, (round(x + axle), 37), 7, (25, 25, 25), -1)


@_drawn
def door(image, time_s):
    """As tall as a person, and blown open and shut."""
    edge = 300 + 36 * math.cos(1.5 * time_s) ** 2
    cv2.rectangle(image, (298, 4), (338, 78), (45, 45, 50), -1)
    cv2.fillPoly(
        image, [np.array([(298, 4), (edge, 4), (edge, 78), (298, 78)], np.int32)], (60, 110, 160)
    )


@_drawn
def rain(image, time_s):
    """Streaks near the lens, lit by the camera's lamp."""
    random = np.random.default_rng(round(1000 * time_s))
    for x, y, length in random.uniform((0, -20, 10), (384, 216, 40), (40, 3)):
        _line(image, (x, y), (x + 0.15 * length, y + length), (235, 235, 235), 1 + int(length > 32))


@_drawn
def headlights(image, time_s):
    """Two pools of light sweep the wall and the ground."""
    rows, columns = np.ogrid[:216, :384]
    x = 110 * time_s % 480 - 80
    glow = sum(
        np.exp(-(((columns - x - side) / 16) ** 2) - ((rows - 90) / 50) ** 2) for side in (0, 60)
    )
    image[:] = np.clip(image * (1 + 0.6 * glow[..., None]), 0, 255)


DISTRACTIONS = {"dog": dog, "cars": cars, "door": door, "rain": rain, "headlights": headlights}


@_drawn
def skittles(image, time_s):
    """Fifty upright things that mill about."""
    if time_s <= 0.5:
        return
    for n in range(50):
        x, y = 20 + 38 * (n % 10) + 9 * math.sin(2 * time_s + n), 6 + 42 * (n // 10)
        _line(image, (x, y), (x, y + 16), (30 + 4 * n, 40, 90), 5)


def fifty_of(frames):
    """Copies of whoever is in the middle of a picture 256 wide."""
    return (Frame(np.tile(frame.image[:, 88:168], (5, 10, 1)), frame.time_s) for frame in frames)


def dim(frame):
    return Frame(cv2.convertScaleAbs(frame.image, alpha=0.3), frame.time_s)


def black(frame):
    return Frame(np.zeros_like(frame.image), frame.time_s)


def infrared(frame):
    """Grey, flatter, and brightest where the camera's lamp points."""
    rows, columns = frame.image.shape[:2]
    down, across = np.ogrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
    grey = (40 + 0.7 * frame.image[..., 2]) * (1.1 - 0.3 * (across**2 + down**2))
    return Frame(cv2.cvtColor(cv2.convertScaleAbs(grey), cv2.COLOR_GRAY2BGR), frame.time_s)


def lamp(frame):
    """Lights one side of the scene only."""
    across = np.linspace(0, 1, frame.image.shape[1])[:, None]
    return Frame(
        cv2.convertScaleAbs(frame.image * (0.7 + 0.4 * np.exp(-((across / 0.3) ** 4)))),
        frame.time_s,
    )


def dusk(frame):
    return Frame(cv2.convertScaleAbs(frame.image, alpha=0.7), frame.time_s)


def switched(frames, *changes):
    """`changes` are (from this time, this lighting); None leaves the scene as it is."""
    for frame in frames:
        lighting = [each for time_s, each in changes if time_s <= frame.time_s][-1]
        yield lighting(frame) if lighting else frame
