"""Whether something hides a walker's legs: a wall in front of them, or a skirt to the ground."""

import numpy as np

from gaitwatch.gait.params import LegParams
from gaitwatch.gait.rhythm import SHINS
from gaitwatch.types import PAIRS, Body

PARAMS = LegParams()


class Legs:
    """Counts the bodies of one pass in which they are hidden."""

    def __init__(self) -> None:
        self._bodies = self._cut = self._draped = 0

    def add(self, body: Body) -> None:
        self._bodies += 1
        if _is_cut(body):
            self._cut += 1
        if _is_draped(body):
            self._draped += 1

    @property
    def are_cut(self) -> bool:
        """What is left is not their shape, however well its steps show."""
        return self._cut > PARAMS.min_share * self._bodies

    @property
    def are_draped(self) -> bool:
        return self._draped > PARAMS.min_share * self._bodies


def _is_cut(body: Body) -> bool:
    """No ankle is found, and the trunk is too much of the height."""
    if body.joints is None or body.joints[PAIRS["ankle"], 2].max() > PARAMS.max_ankle_confidence:
        return False
    trunk = body.joints[PAIRS["hip"], 1].mean() - body.joints[PAIRS["shoulder"], 1].mean()
    return bool(trunk > PARAMS.max_trunk * body.box.height)


def _is_draped(body: Body) -> bool:
    """Two shins could not fill so much of a row."""
    box = body.outline
    row = body.silhouette[round(box.top + np.mean(SHINS) * box.height) - 1]
    return bool(row.sum() / 255 > PARAMS.max_shins * box.height)
