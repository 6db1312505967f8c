"""How sure a measured rate is: the exact binomial bounds of Clopper and Pearson."""

import bisect
import math

import numpy as np

STEPS = 10**7


def _at_most(hits: int, trials: int, rate: float) -> float:
    counts = np.arange(hits + 1)
    ways = np.concatenate([[0], np.cumsum(np.log(trials - counts[:-1]) - np.log(counts[1:]))])
    return float(
        np.exp(ways + counts * math.log(rate) + (trials - counts) * math.log1p(-rate)).sum()
    )


def upper_bound(hits: int, trials: int, risk: float = 0.05) -> float:
    """The true rate is above this with that risk at most."""
    if hits >= trials:
        return 1
    return (
        bisect.bisect(
            range(1, STEPS), False, key=lambda step: _at_most(hits, trials, step / STEPS) < risk
        )
        / STEPS
    )


def interval(hits: int, trials: int) -> tuple[float, float]:
    """At 95 %."""
    return 1 - upper_bound(trials - hits, trials, 0.025), upper_bound(hits, trials, 0.025)


def trials_needed(rate: float) -> int:
    """To show that a rate is under this, if there is not one hit among them."""
    return math.ceil(math.log(0.05) / math.log1p(-rate))
