"""What every kind of signature provides."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol
from zlib import crc32

from gaitwatch.events import Candidate
from gaitwatch.gait.segments import Segment
from gaitwatch.types import VIEWS, Array, Cycle, Gait, View

# The published scale: a name takes the first, and a stranger is under the second.
MATCH_SCORE, UNKNOWN_SCORE = 3.0, 1.5

# Named arrays, so that any method's results can be cached.
Arrays = dict[str, Array]
# The gaits and views in which each person is enrolled.
Enrolments = Mapping[str, set[tuple[Gait, View]]]


@dataclass(frozen=True)
class Enrolled:
    """One segment of one enrolled pass."""

    person: int  # numbered from 0, and in that order
    group: int  # shared by a person's passes with the same view and gait
    description: Arrays


class Average(NamedTuple):
    """The mean signature of the strangers whom one camera has seen in one view."""

    direction: Array
    view: Array
    people: float  # that it is worth


class Local(NamedTuple):
    """What is known beside the gait. Only a score that is a likelihood ratio can use it."""

    log_ratios: Array | None = None  # for each person, from their stature
    averages: Sequence[Average] = ()
    is_final: bool = True  # or else the pass is still under way


class Margins(NamedTuple):
    """How far past each threshold the best score must be. Infinity rules that outcome out."""

    name: float = 0
    stranger: float = 0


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

    def score(
        self, fitted: Arrays, description: Arrays, hidden: Array, local: Local = Local()
    ) -> Array:
        """A score for each person.

        Under 1 stranger in 100 gets MATCH_SCORE or more, and few who are enrolled get less than
        UNKNOWN_SCORE. Those marked in `hidden` count as not enrolled, and get minus infinity.
        """

    def margins(
        self, segment: Segment, ranking: Sequence[Candidate], people: Enrolments
    ) -> Margins:
        """The caution that its scores do not already hold."""


def is_near(view: View, others: Iterable[View]) -> bool:
    """Whether one of the others is that view, or the next. Names so close often mean one angle."""
    return any(abs(VIEWS.index(view) - VIEWS.index(other)) <= 1 for other in others)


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
