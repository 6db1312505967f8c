"""Share the model's budget between cameras, and give it up before frames when the box cannot keep pace."""

import math
import threading
from dataclasses import dataclass

from gaitwatch.tracking.params import MIN_GAIT_RATE
from gaitwatch.tracking.scheduler import Usage
from gaitwatch.tracking.turns import Turns

WANT_LASTS_S = 1.0
CHECK_SHARE = 0.15  # for the cameras that are not following a walker, together
# The model is cut back as frames wait longer: not at all at the first lag, and to a trickle at the second.
EASY_LAG_S, FULL_LAG_S, TRICKLE = 0.15, 0.45, 0.05
LAG_MEMORY_S, STARVED_MEMORY_S = 0.3, 15.0
STARVED_SHARE = 0.75  # of the rate that a walker needs
STARVED_TIME = 0.6  # the share of the time with walkers


@dataclass
class _Claim:
    wanted_s: float = -math.inf
    walked_s: float = -math.inf
    asked_s: float = 0


class SharedBudget:
    """Shares the box's model runs between its cameras.

    Split evenly, a small budget would give no camera a cycle. So those with walkers take turns.
    """

    def __init__(self, max_rate: float) -> None:
        self.max_rate = max_rate
        self._claims: dict[str, _Claim] = {}
        self._turns = Turns()
        self._lock = threading.Lock()

    def share(self, camera: str, now_s: float, *, wants: bool, walking: bool) -> float:
        """Runs a second for this camera. One that wants none takes none from the others."""
        with self._lock:
            self._turns.keep_only(self._walking(now_s))
            own = self._claims.setdefault(camera, _Claim())
            elapsed_s = min(now_s - own.asked_s, 1)
            own.asked_s = now_s
            if wants or walking:
                own.wanted_s = now_s
            if walking:
                own.walked_s = now_s
            others = (claim for claim in self._claims.values() if claim is not own)
            wanting = 1 + sum(now_s - claim.wanted_s < WANT_LASTS_S for claim in others)
            queue = sorted(self._walking(now_s), key=lambda name: self._turns.place(name, now_s))
            followed = queue[: max(1, int(self.max_rate // MIN_GAIT_RATE))]
            if len(followed) in (0, wanting):
                return self.max_rate / wanting
            if camera not in followed:
                return CHECK_SHARE * self.max_rate / (wanting - len(followed))
            self._turns.serve(camera, now_s, elapsed_s)
            return (1 - CHECK_SHARE) * self.max_rate / len(followed)

    def _walking(self, now_s: float) -> list[str]:
        return [name for name, each in self._claims.items() if now_s - each.walked_s < WANT_LASTS_S]


class Throttle:
    """For one camera."""

    def __init__(self) -> None:
        self.runs_dropped = 0.0
        self._lag_s = self._starved = 0.0

    @property
    def is_starved(self) -> bool:
        """Whether walkers have lately got too few looks for their steps to be seen."""
        return self._starved > STARVED_TIME

    def rate(
        self, share: float, usage: Usage, elapsed_s: float, lag_s: float, *, lost_frames: bool
    ) -> float:
        """The runs a second for the next frame, out of `share`. `usage` is of the last one."""
        if lost_frames:
            lag_s = max(lag_s, FULL_LAG_S)
        self._lag_s += (1 - math.exp(-elapsed_s / LAG_MEMORY_S)) * (lag_s - self._lag_s)
        ease = (FULL_LAG_S - self._lag_s) / (FULL_LAG_S - EASY_LAG_S)
        rate = share * min(1, max(TRICKLE, ease))
        if usage.is_short or usage.walkers:
            self.runs_dropped += (share - rate) * elapsed_s
        if usage.walkers:
            is_starved = rate < STARVED_SHARE * min(share, usage.least_rate)
            self._starved += (is_starved - self._starved) * min(1, elapsed_s / STARVED_MEMORY_S)
        return rate
