"""Convex polygons to pixels. For speed, all work stays inside the polygons' own box."""

import cv2
import numpy as np

from gaitwatch.types import Array

Box = tuple[slice, slice]

_OVERSAMPLING = 2  # OpenCV's own anti-aliasing is slower, and fattens every shape by a pixel
_FRACTION_BITS = 4
_SHADOW_DEPTH = 0.3
# Shapes darken towards their edges, so that they look round.
_LIGHT_RANGE = 0.45  # of full light
_EDGE_LIGHT = 140  # of 255
# Pixels of a shape's height, and of the picture's width, for each pixel of blur.
_ROUNDING_SPAN = 50
_SHADOW_SPAN = 160


def coverage(shape: tuple[int, ...], outlines: Array) -> tuple[Box, Array] | None:
    """The box that the polygons touch in an image of this shape, and its pixels that they cover."""
    drawn = _draw(shape, outlines, [[255]] * len(outlines))
    if not drawn:
        return None
    box, alpha = drawn
    return box, alpha > 127


def paint(image: Array, outlines: Array, colours: Array) -> None:
    """Draw the polygons on the image, in order."""
    if drawn := _draw(image.shape, outlines, [[*colour, 255] for colour in colours.tolist()]):
        box, sprite = drawn
        alpha = cv2.extractChannel(sprite, 3)
        softness = 1 + 2 * (len(alpha) // _ROUNDING_SPAN)
        inside = cv2.blur(alpha, (softness, softness))
        light = cv2.convertScaleAbs(inside, alpha=_LIGHT_RANGE, beta=_EDGE_LIGHT)
        lit = _scaled(cv2.cvtColor(sprite, cv2.COLOR_BGRA2BGR), light)
        image[box] = cv2.add(_scaled(image[box], 255 - alpha), lit)


def shade(image: Array, outlines: Array) -> None:
    """Darken the image under the polygons, with a soft edge."""
    blur_px = 1 + image.shape[1] // _SHADOW_SPAN
    depths = [[255 * _SHADOW_DEPTH]] * len(outlines)
    if drawn := _draw(image.shape, outlines, depths, margin_px=2 * blur_px):
        box, shadow = drawn
        image[box] = _scaled(image[box], 255 - cv2.GaussianBlur(shadow, (0, 0), blur_px / 2))


def _scaled(image: Array, gain: Array) -> Array:
    return cv2.multiply(image, cv2.cvtColor(gain, cv2.COLOR_GRAY2BGR), scale=1 / 255)


def _draw(
    shape: tuple[int, ...], outlines: Array, colours: list[list[float]], margin_px: int = 2
) -> tuple[Box, Array] | None:
    x, y = outlines[..., 0], outlines[..., 1]
    left, right = max(int(x.min()) - margin_px, 0), min(int(x.max()) + margin_px + 1, shape[1])
    top, bottom = max(int(y.min()) - margin_px, 0), min(int(y.max()) + margin_px + 1, shape[0])
    if left >= right or top >= bottom:
        return None
    width, height = right - left, bottom - top
    canvas = np.zeros((height * _OVERSAMPLING, width * _OVERSAMPLING, len(colours[0])), np.uint8)
    corners = ((outlines - (left, top)) * _OVERSAMPLING - 0.5) * 2**_FRACTION_BITS
    for polygon, colour in zip(corners.astype(np.int32), colours, strict=True):
        cv2.fillConvexPoly(canvas, polygon, colour, cv2.LINE_8, _FRACTION_BITS)
    sprite = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
    return (slice(top, bottom), slice(left, right)), sprite
