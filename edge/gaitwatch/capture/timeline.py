"""Turns a file's timestamps into times that start at 0 and always increase."""

from collections import deque
from statistics import median

MIN_STEP_S = 1e-4
RECENT_STEPS = 15  # of which the median is the usual one


class Timeline:
    """Keeps good stamps. A repeated, backward or missing one is put a usual step after the last."""

    def __init__(self, nominal_step_s: float) -> None:
        self._nominal_step_s = nominal_step_s
        self._steps: deque[float] = deque(maxlen=RECENT_STEPS)
        self._time_s: float | None = None
        self._stamp_s = 0.0
        self._origin_s = 0.0
        self._repaired = False

    def place(self, stamp_s: float) -> float:
        """The time of the next frame, given its stamp."""
        if self._time_s is None:
            self._origin_s = stamp_s
            self._time_s = 0.0
        elif stamp_s - self._origin_s > self._time_s + MIN_STEP_S:
            if not self._repaired:
                self._steps.append(stamp_s - self._stamp_s)
            self._time_s = stamp_s - self._origin_s
            self._repaired = False
        else:
            self._time_s += median(self._steps or [self._nominal_step_s])
            # Stamps that stay behind but rise again are from a restarted clock, as in joined files.
            restarted = self._repaired and stamp_s > self._stamp_s
            if restarted:
                self._origin_s = stamp_s - self._time_s
            self._repaired = not restarted
        self._stamp_s = stamp_s
        return self._time_s
