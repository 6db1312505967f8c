"""Whether someone rides or pushes something, from how they hold their limbs as they travel."""

from collections.abc import Iterable

import numpy as np

from gaitwatch.types import JOINTS, Body

# All in body heights. A walker's limbs swing about their hips; a rider's or a pusher's stay ahead of them.
KNEES_AHEAD = 0.115
HANDS_AHEAD, ELBOWS_AHEAD = 0.14, 0.055  # a telephone or a parcel is held with the elbows in
SAMPLE_EVERY = 0.08  # of travel, so that time spent sitting or standing does not count
MIN_SAMPLES = 4

_PAIRS = [
    [JOINTS.index(f"{side}_{part}") for side in ("left", "right")]
    for part in ("hip", "knee", "wrist", "elbow")
]


class Posture:
    """Sees nothing in given masks, which have no joints, or in someone who comes straight at the camera."""

    def __init__(self, bodies: Iterable[Body] = ()) -> None:
        self._x: float | None = None
        self._leads: list[tuple[float, float, float]] = []
        for body in bodies:
            self.add(body)

    def add(self, body: Body) -> None:
        if self._x is None:
            self._x = body.x
        if body.joints is None or abs(body.x - self._x) < SAMPLE_EVERY * body.box.height:
            return
        hips, knees, hands, elbows = (
            body.joints[_PAIRS, 0].mean(1) * np.sign(body.x - self._x) / body.box.height
        )
        self._leads.append((knees - hips, hands - hips, elbows - hips))
        self._x = body.x

    @property
    def is_wheeled(self) -> bool:
        if len(self._leads) < MIN_SAMPLES:
            return False
        knees, hands, elbows = np.median(self._leads, 0)
        return bool(knees > KNEES_AHEAD or (hands > HANDS_AHEAD and elbows > ELBOWS_AHEAD))
