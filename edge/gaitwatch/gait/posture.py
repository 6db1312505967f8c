"""What the joints say: how the trunk is tilted, and whether someone rides or pushes something."""

from collections.abc import Iterable

import numpy as np

from gaitwatch.gait.params import PostureParams
from gaitwatch.types import PAIRS, Array, Body

PARAMS = PostureParams()


def trunk_tilt(body: Body) -> float | None:
    """The angle from upright in the picture, if the hips and shoulders were found."""
    if body.joints is None:
        return None
    hips, shoulders = body.joints[PAIRS["hip"]].mean(0), body.joints[PAIRS["shoulder"]].mean(0)
    if min(hips[2], shoulders[2]) < PARAMS.min_confidence:
        return None
    return float(np.arctan2(abs(shoulders[0] - hips[0]), hips[1] - shoulders[1]))


class Posture:
    """Gathers how far the knees, hands and elbows lead the hips.

    It sees nothing in given masks, which have no joints, or in someone who comes head-on.
    """

    def __init__(self, bodies: Iterable[Body] = ()) -> None:
        self._x: float | None = None
        self._leads: list[Array] = []
        for body in bodies:
            self.add(body)

    def add(self, body: Body) -> None:
        """Samples the limbs, if the body has moved far enough since the last sample."""
        if self._x is None:
            self._x = body.x
        travel = body.x - self._x
        if body.joints is None or abs(travel) < PARAMS.sample_every * body.box.height:
            return
        self._leads.append(body.limbs_from_hips() * np.sign(travel))
        self._x = body.x

    @property
    def is_wheeled(self) -> bool:
        """Whether they ride or push something."""
        if len(self._leads) < PARAMS.min_samples:
            return False
        knees, hands, elbows = np.median(self._leads, 0)
        is_pushing = hands > PARAMS.hands_ahead and elbows > PARAMS.elbows_ahead
        return bool(knees > PARAMS.knees_ahead or is_pushing)
