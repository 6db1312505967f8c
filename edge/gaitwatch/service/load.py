"""Share the cores and the model runs between cameras, and give up runs before frames."""

import math
import os
import threading
from dataclasses import dataclass

from gaitwatch.inference.estimator import ModelSettings, Provider
from gaitwatch.tracking.params import MIN_GAIT_RATE
from gaitwatch.tracking.scheduler import Usage
from gaitwatch.tracking.turns import Turns

WANT_LASTS_S = 1.0
CHECK_SHARE = 0.15  # for the cameras that are not following a walker, together
LONGEST_GAP_S = 1  # between frames; a longer one counts as this
EASY_LAG_S = 0.15  # runs are cut back once frames wait longer than this
FULL_LAG_S = 0.45  # and to a trickle at this
TRICKLE = 0.05  # of a camera's share
LAG_MEMORY_S = 0.3
STARVED_MEMORY_S = 15.0
STARVED_SHARE = 0.75  # of the rate that a walker needs
STARVED_TIME = 0.6  # the share of the time with walkers


def cores() -> int:
    """How many this process may run on."""
    return len(os.sched_getaffinity(0))


def uses_processes(cameras: int, provider: Provider) -> bool:
    """Whether each camera gets a worker process. On a GPU, each would load its libraries again."""
    return cameras > 1 and cores() > 1 and provider == "cpu"


def shared_rate(settings: ModelSettings) -> float | None:
    """The user's limit on all cameras together. With none, each has the default rate to itself."""
    return settings.max_rate if "max_rate" in settings.model_fields_set else None


@dataclass
class _Request:
    wanted_s: float = -math.inf
    walked_s: float = -math.inf
    asked_s: float = 0
    least_rate: float = MIN_GAIT_RATE


class SharedBudget:
    """Shares the model runs between a box's cameras, if the user has limited them.

    Split evenly, a small budget would give no camera a cycle. So those with walkers take turns.
    """

    def __init__(self, max_rate: float | None) -> None:
        self.max_rate = max_rate
        self._requests: dict[str, _Request] = {}
        self._turns = Turns()
        self._lock = threading.Lock()

    def set_max_rate(self, max_rate: float | None) -> None:
        """Share that many runs a second from now on."""
        self.max_rate = max_rate

    def share(
        self,
        camera: str,
        now_s: float,
        *,
        wants: bool,
        walking: bool,
        least_rate: float = MIN_GAIT_RATE,
    ) -> float:
        """Runs a second for this camera. One that wants none takes none from the others.

        `least_rate` is what its walker needs, which depends on the model that follows them.
        """
        max_rate = self.max_rate
        if max_rate is None:
            return math.inf
        with self._lock:
            self._turns.keep_only(self._walking(now_s))
            own = self._requests.setdefault(camera, _Request())
            elapsed_s = min(now_s - own.asked_s, LONGEST_GAP_S)
            own.asked_s = now_s
            if wants or walking:
                own.wanted_s = now_s
            if walking:
                own.walked_s = now_s
                own.least_rate = least_rate
            others = (each for each in self._requests.values() if each is not own)
            wanting = 1 + sum(now_s - each.wanted_s < WANT_LASTS_S for each in others)
            queue = sorted(self._walking(now_s), key=lambda name: self._turns.place(name, now_s))
            dearest = max((self._requests[name].least_rate for name in queue), default=max_rate)
            followed = queue[: max(1, int(max_rate // dearest))]
            if len(followed) in (0, wanting):
                return max_rate / wanting
            if camera not in followed:
                return CHECK_SHARE * max_rate / (wanting - len(followed))
            self._turns.serve(camera, now_s, elapsed_s)
            return (1 - CHECK_SHARE) * max_rate / len(followed)

    def _walking(self, now_s: float) -> list[str]:
        return [
            name for name, each in self._requests.items() if now_s - each.walked_s < WANT_LASTS_S
        ]


class Throttle:
    """Cuts one camera's model runs back as its frames begin to wait."""

    def __init__(self) -> None:
        self.runs_dropped = 0.0
        self._lag_s = self._starved = 0.0

    @property
    def is_starved(self) -> bool:
        """Whether walkers have lately got too few observations for their steps to be seen."""
        return self._starved > STARVED_TIME

    def rate(
        self, share: float, usage: Usage, elapsed_s: float, lag_s: float, *, lost_frames: bool
    ) -> float:
        """The runs a second for the next frame, out of `share`. `usage` is of the last one."""
        if lost_frames:
            lag_s = max(lag_s, FULL_LAG_S)
        self._lag_s += (1 - math.exp(-elapsed_s / LAG_MEMORY_S)) * (lag_s - self._lag_s)
        strain = (self._lag_s - EASY_LAG_S) / (FULL_LAG_S - EASY_LAG_S)
        # By ratios, since the segmenter uses only a quarter of a share for one walker.
        rate = share * math.pow(TRICKLE, min(1, max(0, strain)))
        if usage.is_short or usage.walkers:
            self.runs_dropped += (share - rate) * elapsed_s
        if usage.walkers:
            starved = 1 if rate < STARVED_SHARE * min(share, usage.least_rate) else 0
            self._starved += (starved - self._starved) * min(1, elapsed_s / STARVED_MEMORY_S)
        return rate
