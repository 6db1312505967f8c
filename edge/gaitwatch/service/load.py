"""Share the model's budget between cameras, and give it up before frames when the box cannot keep pace."""

import math
import threading
from dataclasses import dataclass

from gaitwatch.vision.budget import MIN_GAIT_RATE, TURN_S, Budget

WANT_LASTS_S = 1.0
CHECK_SHARE = 0.15  # for the cameras that are not following a walker, together
# The model is cut back as frames wait longer: not at all at the first lag, and to a trickle at the second.
EASY_LAG_S, FULL_LAG_S, TRICKLE = 0.15, 0.45, 0.05
LAG_MEMORY_S, STARVED_MEMORY_S = 0.3, 15.0


@dataclass
class _Claim:
    wanted_s: float = -math.inf
    walked_s: float = -math.inf
    served_s: float = 0  # time followed closely, in this spell of walking
    turn_ends_s: float = -math.inf
    asked_s: float = 0


class SharedBudget:
    """Split evenly, a small budget would give no camera a cycle. So those with walkers take turns, as walkers do."""

    def __init__(self, max_rate: float) -> None:
        self.max_rate = max_rate
        self._claims: dict[str, _Claim] = {}
        self._lock = threading.Lock()

    def share(self, camera: str, now_s: float, *, wants: bool, walking: bool) -> float:
        """Runs a second for this camera. One that wants none takes none from the others."""
        with self._lock:
            own = self._claims.setdefault(camera, _Claim())
            if now_s - own.walked_s > WANT_LASTS_S:
                own.served_s, own.turn_ends_s = 0, -math.inf
            elapsed_s, own.asked_s = min(now_s - own.asked_s, 1), now_s
            own.wanted_s = now_s if wants or walking else own.wanted_s
            own.walked_s = now_s if walking else own.walked_s
            wanting = [each for each in self._claims.values() if each is own or now_s - each.wanted_s < WANT_LASTS_S]
            walkers = [each for each in wanting if now_s - each.walked_s < WANT_LASTS_S]
            walkers.sort(key=lambda each: (each.turn_ends_s < now_s, each.served_s))
            followed = walkers[: max(1, int(self.max_rate // MIN_GAIT_RATE))]
            if not (others := len(wanting) - len(followed)) or not followed:
                return self.max_rate / len(wanting)
            if not any(each is own for each in followed):
                return CHECK_SHARE * self.max_rate / others
            own.served_s += elapsed_s
            if own.turn_ends_s < now_s:
                own.turn_ends_s = now_s + TURN_S
            return (1 - CHECK_SHARE) * self.max_rate / len(followed)


class Throttle:
    """For one camera."""

    def __init__(self) -> None:
        self.runs_dropped = 0.0
        self._lag_s = self._starved = 0.0

    @property
    def is_starved(self) -> bool:
        """Whether walkers have lately got too few looks for their steps to be seen."""
        return self._starved > 0.6

    def limit(self, budget: Budget, share: float, elapsed_s: float, lag_s: float, *, lost_frames: bool) -> None:
        weight = 1 - math.exp(-elapsed_s / LAG_MEMORY_S)
        self._lag_s += weight * ((max(lag_s, FULL_LAG_S) if lost_frames else lag_s) - self._lag_s)
        budget.rate = share * min(1, max(TRICKLE, (FULL_LAG_S - self._lag_s) / (FULL_LAG_S - EASY_LAG_S)))
        if budget.is_short or budget.walkers:
            self.runs_dropped += (share - budget.rate) * elapsed_s
        if budget.walkers:
            starved = budget.rate < 0.75 * min(share, budget.least_rate)
            self._starved += (starved - self._starved) * min(1, elapsed_s / STARVED_MEMORY_S)
