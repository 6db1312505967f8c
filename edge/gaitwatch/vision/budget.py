"""Who gets the next model run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

MIN_GAIT_RATE = 7  # looks a second; with fewer, steps cannot be told apart
TURN_S = 2.5  # long enough for a cycle, wherever in it the turn starts
CHECK_EVERY_S = 0.8
GLANCE = 0.25  # a look by the small model, with all the work that follows it, in runs of the borrowed one
# Of the runs, while walkers could use them all.
CANDIDATE_SHARE, LONG_SHOT_SHARE, CHECK_SHARE = 0.15, 0.025, 0.2


@dataclass(eq=False)
class Demand:
    """One person's or blob's claim on the model."""

    looked_s: float = -math.inf
    cost: float = 1  # of its next look
    due_s: float = -math.inf  # it wants none before
    served_s: float = 0  # time spent with looks dense enough for gait
    turn_ends_s: float = -math.inf
    is_long_shot: bool = False  # a blob that is unlikely to be a person


class Budget:
    """A token bucket in frame time, so that a file is treated as a camera would be."""

    def __init__(self, rate: float) -> None:
        self.rate = rate  # may be changed between frames
        self.runs = 0  # of the borrowed model
        # In the latest frame: how many people walked, and whether anything that wanted a run went without.
        self.walkers = 0
        self.is_short = False
        self.least_rate = 0.0  # at which any one of those walkers' steps can be told apart
        self._tokens = self._candidate_tokens = 1.0
        self._long_shot_tokens = 0.0
        self._time_s: float | None = None

    @property
    def is_starved(self) -> bool:
        """Whether the rate is too low for the steps of everyone in view to be seen."""
        return self.rate < max(MIN_GAIT_RATE, self.walkers * self.least_rate)

    def choose(
        self, time_s: float, walkers: Sequence[Demand], others: Sequence[Demand], blobs: Sequence[Demand]
    ) -> list[Demand]:
        """`others` are people who need only a check now and then. `blobs` may be people; the likeliest come first."""
        elapsed_s = 0 if self._time_s is None else min(time_s - self._time_s, 1)
        self._time_s = time_s
        if math.isinf(self.rate):
            return [*walkers, *others, *blobs]
        self._tokens = min(self._tokens, 1) + self.rate * elapsed_s
        dense = self._take_turns(time_s, elapsed_s, walkers, everyone := _cost([*walkers, *others]))
        check_rate = max(self.rate - MIN_GAIT_RATE * _cost(dense), CHECK_SHARE * self.rate)
        check_every_s = max(CHECK_EVERY_S, (everyone - _cost(dense)) / check_rate)
        stale = [
            demand for demand in (*walkers, *others) if demand not in dense and time_s - demand.looked_s > check_every_s
        ]
        urgent = self._urgent(blobs, elapsed_s, contested=bool(walkers))
        waiting = [demand for demand in blobs if demand not in urgent]
        for demand in waiting if walkers else ():
            demand.cost = 1  # or it would use up the fraction of a run that a walker is saving
        spare = [demand for demand in walkers if demand not in dense and demand not in stale]
        queue = [*urgent, *_longest_waiting(stale), *_longest_waiting(dense), *waiting]
        queue = [demand for demand in queue if time_s >= demand.due_s]
        wanting = [*queue, *(demand for demand in _longest_waiting(spare) if time_s >= demand.due_s)]
        chosen = _affordable(wanting, self._tokens)
        self._tokens -= _cost(chosen)
        self.walkers, self.is_short = len(walkers), len(chosen) < len(queue)
        self.least_rate = MIN_GAIT_RATE * max((demand.cost for demand in walkers), default=0)
        for demand in urgent[: len(chosen)] if walkers else ():
            self._long_shot_tokens -= demand.is_long_shot * demand.cost
            self._candidate_tokens -= not demand.is_long_shot
        return chosen

    def settle(self, promised: float, runs: int, glances: int) -> None:
        """What a frame's looks really took. A debt is paid off by the next ones."""
        self._tokens += promised - runs - GLANCE * glances
        self.runs += runs

    def spend_on_long_shot(self) -> None:
        """A glance at one has led to a run."""
        self._long_shot_tokens -= 1

    def _urgent(self, blobs: Sequence[Demand], elapsed_s: float, *, contested: bool) -> list[Demand]:
        """The blobs that go before walkers. Long shots get a trickle, which cannot be saved up for a walker's pass."""
        runs = self.rate * elapsed_s
        self._candidate_tokens = min(self._candidate_tokens + CANDIDATE_SHARE * runs, 2)
        self._long_shot_tokens = min(self._long_shot_tokens + LONG_SHOT_SHARE * runs, 1) if contested else 0
        if not contested:  # no one is kept waiting but those who stand still
            return [demand for demand in blobs[:1] if not demand.is_long_shot]
        likely = [demand for demand in blobs if not demand.is_long_shot]
        long_shots = [demand for demand in blobs if demand.is_long_shot]
        return likely[: int(self._candidate_tokens)] + _affordable(long_shots, self._long_shot_tokens)

    def _take_turns(self, time_s: float, elapsed_s: float, walkers: Sequence[Demand], everyone: float) -> list[Demand]:
        """Shared evenly in a crowd, the runs would give no one a cycle. So a few at a time get them all."""
        queue = sorted(walkers, key=lambda demand: (demand.turn_ends_s < time_s, demand.served_s))
        # The rest get about one check a second.
        dense = _affordable(queue, (self.rate - everyone) / (MIN_GAIT_RATE - 1)) or queue[:1]
        for demand in dense:
            demand.served_s += elapsed_s
            if demand.turn_ends_s < time_s:
                demand.turn_ends_s = time_s + TURN_S
        return dense


def _cost(demands: Sequence[Demand]) -> float:
    return sum(demand.cost for demand in demands)


def _affordable(queue: list[Demand], tokens: float) -> list[Demand]:
    """No one cheap goes past someone dear, who would then wait for ever."""
    return queue[: sum(total <= tokens + 1e-6 for total in accumulate(demand.cost for demand in queue))]


def _longest_waiting(demands: list[Demand]) -> list[Demand]:
    return sorted(demands, key=lambda demand: demand.looked_s)
