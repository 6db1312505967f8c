"""What every kind of signature provides."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np

from gaitwatch.types import Array, Cycle

MATCH_SCORE = 3.0

# Named arrays, so that any method's results can be cached.
Arrays = dict[str, Array]


@dataclass(frozen=True)
class Enrolled:
    """One segment of one enrolled pass."""

    person: int  # numbered from 0, and in that order
    group: int  # shared by a person's passes with the same view and gait
    description: Arrays
    cycles: Callable[[], list[Cycle]]  # slow: reads the gallery
    cohort: int = 0  # shared by everyone's passes with the same view and gait
    head_on: bool = False


def nobody_hidden(people: int) -> Array:
    return np.zeros(people, bool)


def prefixed(parts: Sequence[Arrays]) -> Arrays:
    return {
        f"{number}.{name}": array
        for number, part in enumerate(parts)
        for name, array in part.items()
    }


def under(prefix: object, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {
        name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)
    }


class Method(Protocol):
    @property
    def version(self) -> str:
        """It changes whenever cached results would."""

    def describe(self, cycle: Cycle) -> Arrays: ...

    def combine(self, one: Arrays, other: Arrays) -> Arrays:
        """The description of both together."""

    def fit(self, enrolled: Sequence[Enrolled], earlier: Arrays | None = None) -> Arrays:
        """`earlier` is a fit to nearly the same people. With it, a method may give a quicker, rougher one."""

    def score(self, fitted: Arrays, description: Arrays, hidden: Array) -> Array:
        """For each person: about 0 for a typical stranger, and MATCH_SCORE or more for under 1 stranger in 100.

        Those marked in `hidden` count as not enrolled, and get minus infinity.
        """


def describe_all(method: Method, cycles: Iterable[Cycle]) -> Arrays:
    return reduce(method.combine, map(method.describe, cycles))
