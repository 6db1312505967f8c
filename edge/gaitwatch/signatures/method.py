"""What every kind of signature provides."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol
from zlib import crc32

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


class Method(Protocol):
    """A way to describe gait cycles, and to score a description against everyone enrolled."""

    @property
    def version(self) -> str:
        """The name of its cached results. It changes whenever they would."""

    def describe(self, cycle: Cycle) -> Arrays:
        """The description of one cycle."""

    def combine(self, one: Arrays, other: Arrays) -> Arrays:
        """The description of both together."""

    def fit(self, enrolled: Sequence[Enrolled], earlier: Arrays | None = None) -> Arrays:
        """All that `score` needs to know of the gallery.

        With `earlier`, a fit to nearly the same people, a method may give a quicker, rougher one.
        """

    def score(self, fitted: Arrays, description: Arrays, hidden: Array) -> Array:
        """A score for each person.

        A typical stranger gets about 0, and under 1 in 100 gets MATCH_SCORE or more. Those marked
        in `hidden` count as not enrolled, and get minus infinity.
        """


def tuned(version: str, params: object, defaults: object) -> str:
    """The version under these parameters, so that other values never share the defaults' cache."""
    if params == defaults:
        return version
    return f"{version}-{crc32(repr(params).encode()):x}"


def describe_all(method: Method, cycles: Iterable[Cycle]) -> Arrays:
    """One description of all the cycles."""
    return reduce(method.combine, map(method.describe, cycles))


def prefixed(parts: Iterable[tuple[object, Arrays]]) -> Arrays:
    """Several sets of arrays as one, each under its own prefix."""
    return {f"{prefix}.{name}": array for prefix, part in parts for name, array in part.items()}


def under(prefix: object, arrays: Arrays) -> Arrays:
    """The set that has this prefix, without it."""
    start = f"{prefix}."
    return {
        name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)
    }
