"""Figures that never move, such as a poster or a mannequin. Each is reported only once."""

from collections import deque

from gaitwatch.gait.passes import Pass
from gaitwatch.types import Box

REMEMBERED = 16
SAME_PLACE = 0.7  # an overlap


class Fixtures:
    """Those of one camera."""

    def __init__(self) -> None:
        self._places: deque[Box] = deque(maxlen=REMEMBERED)

    def holds(self, walk: Pass) -> bool:
        """Whether this pass is, so far, only one of them seen again."""
        place = walk.resting_place
        return place is not None and any(place.overlap(each) > SAME_PLACE for each in self._places)

    def note(self, walk: Pass) -> None:
        """Takes a pass that has ended."""
        if place := walk.resting_place:
            self._places.append(place)
