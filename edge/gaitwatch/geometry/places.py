"""The parts of a camera's picture that the user has marked. Someone is where their feet are."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator, Field, model_validator

from gaitwatch.events import Direction
from gaitwatch.geometry.floor import Floor
from gaitwatch.system.settings import Settings
from gaitwatch.types import Box

LINE_MARGIN = 0.06  # body heights past the line, so that standing on it is not crossing it
MIN_INSIDE = 1e-3  # from the line to the point `inside`, in its lengths
MIN_AREA = 1e-6  # of the picture
EDGE = 1e-4  # feet at or past the edge of the picture count as just inside it


def _is_share(number: float) -> float:
    if not 0 <= number <= 1:
        raise ValueError("a point is [x, y] in shares of the picture, from 0 to 1, not in pixels")
    return number


def _has_area(corners: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if len(corners) < 3 or cv2.contourArea(np.array(corners, np.float32)) < MIN_AREA:
        raise ValueError("an area needs three or more corners, in order around it")
    return corners


Share = Annotated[float, AfterValidator(_is_share)]
Point = tuple[Share, Share]
Area = Annotated[tuple[Point, ...], Field(max_length=100), AfterValidator(_has_area)]
Name = Annotated[str, Field(min_length=1, max_length=64)]


class Places(Settings):
    """One camera's zones, ignored areas, counting line and floor."""

    zones: dict[Name, Area] = Field(default={}, max_length=32)
    ignore: tuple[Area, ...] = Field(default=(), max_length=32)
    line: tuple[Point, Point] | None = None
    inside: Point | None = None
    floor: Floor | None = None
    scene: Name | None = None  # shared by cameras that see the same walks

    @model_validator(mode="after")
    def _line_has_sides(self) -> "Places":
        if (self.line is None) != (self.inside is None):
            raise ValueError(
                "line and inside go together: inside is any point on the side that counts as in"
            )
        if self.line and self.inside and abs(_side(self.line, self.inside)) < MIN_INSIDE:
            raise ValueError("line needs two different ends, and inside must lie to one side of it")
        return self

    @property
    def is_marked(self) -> bool:
        return bool(self.zones or self.ignore or self.line or self.floor)

    def is_ignored(self, box: Box, view: Box) -> bool:
        """Whether someone stands in an ignored area. `view` is the whole frame."""
        return any(_holds(area, box, view) for area in self.ignore)


class Route:
    """Where one pass has been."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self.zones: tuple[str, ...] = ()
        self.crossed: tuple[Direction, ...] = ()  # each way once, the latest last
        self._clear: complex | None = None  # the last place well to one side of the line

    @property
    def is_watched(self) -> bool:
        """Whether the pass is to be reported: it entered a zone, or there are none."""
        return bool(self.zones) or not self._places.zones

    def visit(self, box: Box, view: Box) -> None:
        """Notes where they are now. `view` is the whole frame."""
        places = self._places
        for name, area in places.zones.items():
            if name not in self.zones and _holds(area, box, view):
                self.zones += (name,)
        if places.line and places.inside:
            self._cross(places.line, places.inside, box, view)

    def _cross(self, line: tuple[Point, Point], inside: Point, box: Box, view: Box) -> None:
        (start_x, start_y), (end_x, end_y) = line
        length = abs(complex((end_x - start_x) * view.width, (end_y - start_y) * view.height))
        feet = complex(box.x, min(box.bottom, view.height))
        here = _against(line, feet, view.width, view.height)
        if abs(here.imag) * length < LINE_MARGIN * box.height:
            return
        before = self._clear
        self._clear = here
        if before is None or before.imag * here.imag > 0:
            return
        along = before.real + (here.real - before.real) * before.imag / (before.imag - here.imag)
        if 0 <= along <= 1:
            way: Direction = "in" if here.imag * _side(line, inside) > 0 else "out"
            self.crossed = (*(earlier for earlier in self.crossed if earlier != way), way)


def _holds(area: Area, box: Box, view: Box) -> bool:
    feet = np.clip((box.x / view.width, box.bottom / view.height), EDGE, 1 - EDGE)
    return cv2.pointPolygonTest(np.array(area, np.float32), feet.tolist(), False) >= 0


def _side(line: tuple[Point, Point], point: Point) -> float:
    return _against(line, complex(*point), 1, 1).imag


def _against(line: tuple[Point, Point], point: complex, width: float, height: float) -> complex:
    """The point in lengths of the line: along it from its start (real), and across (imaginary)."""
    start, end = (complex(x * width, y * height) for x, y in line)
    return (point - start) / (end - start) if end != start else 0j
