"""Which of the passes in a clip to enrol."""

from collections.abc import Sequence
from typing import Protocol, TypeVar


class Span(Protocol):
    """Anything that lasts for a part of a clip."""

    @property
    def start_s(self) -> float: ...

    @property
    def end_s(self) -> float: ...


SomeSpan = TypeVar("SomeSpan", bound=Span)


def overlap_s(one: Span, other: Span) -> float:
    """How long the two share. It is negative by the gap between them, if there is one."""
    return min(one.end_s, other.end_s) - max(one.start_s, other.start_s)


def choose(passes: Sequence[SomeSpan], wanted: Span) -> tuple[list[SomeSpan], list[SomeSpan]]:
    """The passes that lie mostly within `wanted`, and their rivals: those in view with any of them.

    If there is a rival, none may be enrolled, since that would be to guess who is meant.
    """
    chosen = [each for each in passes if overlap_s(each, wanted) > (each.end_s - each.start_s) / 2]
    rivals = [
        each
        for each in passes
        if any(one is not each and overlap_s(one, each) > 0 for one in chosen)
    ]
    return chosen, rivals
