"""A drawn walker who falls."""

import cmath
import math

from gaitwatch.synthetic.figure import Figure
from gaitwatch.synthetic.skeleton import Point

FLOOR_M = 0.05  # the least height of a joint


def toppling(start_s: float, lasting_s: float = 0.8, rises_s: float = math.inf) -> type[Figure]:
    """A figure that tips rightwards about its feet, from `start_s`."""

    class Toppling(Figure):
        def skeleton(self, time_s: float) -> dict[str, Point]:
            points = super().skeleton(min(time_s, start_s))
            share = min(1, max(0, min(time_s - start_s, rises_s - time_s) / lasting_s))
            foot = points["left_ankle"][0].real
            turn = cmath.rect(1, -math.acos(1 - 0.93 * share))
            tipped = {}
            for name, (floor, up) in points.items():
                at = complex(floor.real - foot, up) * turn
                tipped[name] = complex(foot + at.real, floor.imag), max(at.imag, FLOOR_M)
            return tipped

    return Toppling
