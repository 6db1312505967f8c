"""Whether a walk is shown at the wrong speed, as when a clip was saved at the wrong frame rate."""

import numpy as np

from gaitwatch.gait.params import TempoParams
from gaitwatch.gait.rhythm import fit_rhythm, reach_of, spread
from gaitwatch.types import Body

PARAMS = TempoParams()


class Tempo:
    """Finds the steps along the way that someone goes, which needs no clock."""

    def __init__(self) -> None:
        self._rows: list[tuple[float, float, float, float]] = []

    def add(self, body: Body) -> None:
        """The first bodies are enough."""
        if len(self._rows) < PARAMS.max_samples:
            self._rows.append((body.time_s, body.x, body.box.height, spread(body)))

    @property
    def has_steps(self) -> bool:
        """Whether the legs open as wide as a walker's, and close again."""
        spreads = np.array([row[-1] for row in self._rows])
        return len(spreads) > 0 and reach_of(spreads) > PARAMS.min_reach > 2 * spreads.min()

    @property
    def error(self) -> float | None:
        """How many times too fast it is. None at a likely pace, or if no steps show."""
        if len(self._rows) < PARAMS.min_samples:
            return None
        times, places, heights, spreads = np.transpose(self._rows)
        travel = abs(places - places[0]) / np.median(heights)
        if travel[-1] < PARAMS.min_travel or np.corrcoef(times, travel)[0, 1] < PARAMS.steadiness:
            return None
        if reach_of(spreads) > PARAMS.max_reach:
            return None
        lengths = reach_of(spreads) * np.linspace(*PARAMS.steps_per_reach, PARAMS.trials)
        rhythm = fit_rhythm(travel, spreads, 1, 1 / lengths)
        if not rhythm.is_clear or rhythm.regularity < PARAMS.min_regularity:
            return None
        steps_per_s = float(travel[-1] / rhythm.step_s / np.ptp(times))
        if PARAMS.slowest < steps_per_s < PARAMS.fastest:
            return None
        return steps_per_s / PARAMS.usual
