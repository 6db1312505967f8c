"""Who gets the next run of a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from gaitwatch.tracking.observer import Job, Task
from gaitwatch.tracking.params import MIN_GAIT_RATE, SEGMENTER_COST, SchedulerParams
from gaitwatch.tracking.turns import Turns


class Need(Enum):
    """Why a track or a proposal wants a run."""

    GAIT = auto()  # a walker, who must be observed often enough for steps to show
    CHECK = auto()  # someone who stands or is partly hidden, now and then
    NOTHING = auto()  # someone who is hidden
    LIKELY = auto()  # a proposal that may well be a person
    UNLIKELY = auto()  # a proposal of low priority


@dataclass(frozen=True, eq=False)
class Demand:
    """A track's or a proposal's claim on the models."""

    need: Need
    job: Job
    observed_s: float = -math.inf
    due_s: float = -math.inf  # it wants no run before this


class Usage(NamedTuple):
    """What a frame took of the budget, and what it wanted."""

    runs: int = 0  # of BlazePose
    walkers: int = 0
    is_short: bool = False  # something that wanted a run went without
    least_rate: float = 0  # at which the steps of any one of the walkers can be told apart

    def is_starved(self, rate: float) -> bool:
        """Whether that rate is too low for the steps of everyone in view to be seen."""
        return rate < max(MIN_GAIT_RATE, self.walkers * self.least_rate)


class Scheduler:
    """A token bucket in frame time, so that a file is treated as a camera would be.

    In each frame: `plan`, then `charge` for every run that is really made, then `settle`.
    """

    def __init__(self, params: SchedulerParams) -> None:
        self._params = params
        self._turns = Turns()
        self._tokens = 1.0
        self._likely_tokens = 1.0
        self._unlikely_tokens = 0.0
        self._unspent = 0.0  # of what was set aside in this frame
        self._runs = 0
        self._usage = Usage()
        self._time_s: float | None = None

    def plan(self, demands: Sequence[Demand], now_s: float, rate: float) -> list[Job]:
        """The jobs to run now, at `rate` runs a second. Give the likeliest proposals first."""
        walkers = _with_need(demands, Need.GAIT)
        others = _with_need(demands, Need.CHECK)
        proposals = _with_need(demands, Need.LIKELY, Need.UNLIKELY)
        if math.isinf(rate):
            return [demand.job for demand in walkers + others + proposals]
        elapsed_s = 0 if self._time_s is None else min(now_s - self._time_s, 1)
        self._time_s = now_s
        self._tokens = min(self._tokens, 1) + rate * elapsed_s
        self._turns.keep_only({demand.job.subject for demand in demands})

        followed = self._take_turns(walkers, others, now_s, elapsed_s, rate)
        stale = self._stale(walkers + others, followed, now_s, rate)
        urgent = self._urgent(proposals, rate * elapsed_s, is_contested=bool(walkers))
        waiting = [demand for demand in proposals if demand not in urgent]
        if walkers:  # a cheap run would use up the fraction of one that a walker is saving
            waiting = [replace(each, job=each.job._replace(cost=1)) for each in waiting]
        spare = [demand for demand in walkers if demand not in followed + stale]

        queue = _due(urgent + _oldest_first(stale) + _oldest_first(followed) + waiting, now_s)
        chosen = _affordable(queue + _due(_oldest_first(spare), now_s), self._tokens)
        self._unspent = _cost(chosen)
        self._tokens -= self._unspent
        if walkers:
            self._charge_proposals(urgent[: len(chosen)])
        dearest = max((demand.job.cost for demand in walkers), default=0)
        self._usage = Usage(0, len(walkers), len(chosen) < len(queue), MIN_GAIT_RATE * dearest)
        return [demand.job for demand in chosen]

    def charge(self, task: Task) -> None:
        if task is Task.SEGMENT:
            self._unspent -= SEGMENTER_COST
        else:
            self._unspent -= 1
            self._runs += 1

    def charge_low_priority(self) -> None:
        """A cheap run on such a proposal has led to a dear one."""
        self._unlikely_tokens -= 1

    def settle(self) -> Usage:
        """A frame's debt is paid off by the next ones."""
        usage = self._usage._replace(runs=self._runs)
        self._tokens += self._unspent
        self._unspent = self._runs = 0
        return usage

    def _take_turns(
        self,
        walkers: list[Demand],
        others: list[Demand],
        now_s: float,
        elapsed_s: float,
        rate: float,
    ) -> list[Demand]:
        """Shared evenly in a crowd, the runs would give no one a cycle. So a few get them all."""
        queue = sorted(walkers, key=lambda demand: self._turns.place(demand.job.subject, now_s))
        spare_rate = rate - _cost(walkers + others)  # after one check a second for everyone
        followed = _affordable(queue, spare_rate / (MIN_GAIT_RATE - 1)) or queue[:1]
        for demand in followed:
            self._turns.serve(demand.job.subject, now_s, elapsed_s)
        return followed

    def _stale(
        self, people: list[Demand], followed: list[Demand], now_s: float, rate: float
    ) -> list[Demand]:
        """Those who are not followed closely, and are due a check."""
        rest = [demand for demand in people if demand not in followed]
        check_rate = max(rate - MIN_GAIT_RATE * _cost(followed), self._params.check_share * rate)
        every_s = max(self._params.check_every_s, _cost(rest) / check_rate)
        return [demand for demand in rest if now_s - demand.observed_s > every_s]

    def _urgent(self, proposals: list[Demand], runs: float, *, is_contested: bool) -> list[Demand]:
        """The proposals that go before walkers, given that the bucket has gained `runs`."""
        params = self._params
        self._likely_tokens = min(self._likely_tokens + params.likely_share * runs, 2)
        if not is_contested:  # no one is kept waiting but those who stand still
            self._unlikely_tokens = 0  # they cannot be saved up for a walker's pass
            return _with_need(proposals[:1], Need.LIKELY)
        self._unlikely_tokens = min(self._unlikely_tokens + params.unlikely_share * runs, 1)
        likely = _with_need(proposals, Need.LIKELY)[: int(self._likely_tokens)]
        return likely + _affordable(_with_need(proposals, Need.UNLIKELY), self._unlikely_tokens)

    def _charge_proposals(self, proposals: list[Demand]) -> None:
        for demand in proposals:
            if demand.need is Need.UNLIKELY:
                self._unlikely_tokens -= demand.job.cost
            else:
                self._likely_tokens -= 1


def _with_need(demands: Sequence[Demand], *needs: Need) -> list[Demand]:
    return [demand for demand in demands if demand.need in needs]


def _cost(demands: list[Demand]) -> float:
    return sum(demand.job.cost for demand in demands)


def _affordable(queue: list[Demand], tokens: float) -> list[Demand]:
    """No one cheap goes past someone dear, who would then wait for ever."""
    totals = accumulate(demand.job.cost for demand in queue)
    return queue[: sum(total <= tokens + 1e-6 for total in totals)]


def _due(demands: list[Demand], now_s: float) -> list[Demand]:
    return [demand for demand in demands if now_s >= demand.due_s]


def _oldest_first(demands: list[Demand]) -> list[Demand]:
    return sorted(demands, key=lambda demand: demand.observed_s)
