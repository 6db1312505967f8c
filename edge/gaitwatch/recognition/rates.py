"""How sure a measured rate is: the exact binomial bounds of Clopper and Pearson."""

import bisect
import math

import numpy as np

STEPS = 10**7


def _at_most(hits: int, trials: int, rate: float) -> float:
    counts = np.arange(hits + 1)
    ways = np.concatenate([[0], np.cumsum(np.log(trials - counts[:-1]) - np.log(counts[1:]))])
    logs = ways + counts * math.log(rate) + (trials - counts) * math.log1p(-rate)
    return float(np.exp(logs).sum())


def upper_bound(hits: int, trials: int, risk: float = 0.05) -> float:
    """The true rate is above this with that risk at most."""
    if hits >= trials:
        return 1

    def is_too_high(step: int) -> bool:
        return _at_most(hits, trials, step / STEPS) < risk

    return bisect.bisect(range(1, STEPS), False, key=is_too_high) / STEPS


def interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95 % confidence interval of a rate."""
    return 1 - upper_bound(trials - hits, trials, 0.025), upper_bound(hits, trials, 0.025)


def trials_needed(rate: float) -> int:
    """How many trials, with not one hit, show that a rate is under this."""
    return math.ceil(math.log(0.05) / math.log1p(-rate))
