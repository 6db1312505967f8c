"""What the cycles of one pass say about whose it is."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from gaitwatch.events import Candidate, Reason
from gaitwatch.gait.segments import Segment, add_to
from gaitwatch.gait.slant import squared_up
from gaitwatch.recognition.decision import UNCERTAIN, Decision, MatchingSettings, decide
from gaitwatch.recognition.index import Index
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import SLANTS, Cycle

SURE_MARGIN = 1.0
AMPLE_QUALITY = 2.6  # about three good cycles
STILL_RISING = 0.5  # in a cycle. A wide lens shows each one from another side, so a score can climb all the way across.


class Verdict(NamedTuple):
    decision: Decision
    ranking: list[Candidate]
    segment: Segment | None  # that it rests on; none if the pass cannot be used
    is_torn: bool = False  # between segments that say different things


class Probe:
    def __init__(self) -> None:
        self.segments: dict[str, Segment] = {}
        self.descriptions: dict[str, Arrays] = {}

    def add(self, index: Index, cycle: Cycle, description: Arrays | None = None) -> None:
        add_to(self.segments, cycle)
        if index.lacks_slants and self.segments[cycle.manner].view in SLANTS:
            cycle, description = squared_up(cycle), None
        description, so_far = (
            description or index.method.describe(cycle),
            self.descriptions.get(cycle.manner),
        )
        self.descriptions[cycle.manner] = (
            index.method.combine(so_far, description) if so_far else description
        )

    def is_enough(
        self, verdict: Verdict, thresholds: MatchingSettings, manner: str, before: float | None
    ) -> bool:
        """Whether more cycles in this manner would add little. `before` is the score a cycle ago."""
        if verdict.decision.person:
            return verdict.ranking[0].score >= thresholds.match_score + SURE_MARGIN
        if (
            verdict.ranking
            and before is not None
            and verdict.ranking[0].score > before + STILL_RISING
        ):
            return False
        return manner in self.segments and self.segments[manner].quality >= AMPLE_QUALITY

    def verdict(
        self, index: Index, thresholds: MatchingSettings, fault: Reason | None, ranked: int = 0
    ) -> Verdict:
        rankings = {manner: index.rank(each, ranked) for manner, each in self.descriptions.items()}
        decisions = {
            manner: decide(thresholds, index, self.segments[manner], each)
            for manner, each in rankings.items()
        }
        # Someone who turns is seen in several views. One that gives a name counts first, then the best seen.
        manner = max(
            decisions,
            key=lambda m: (decisions[m].outcome == "match", self.segments[m].quality),
            default=None,
        )
        if not manner or fault:
            return Verdict(Decision("unusable", fault), rankings[manner] if manner else [], None)
        firm = {each for each in decisions.values() if each.outcome != "unusable"}
        is_torn = len(firm) > 1
        return Verdict(
            UNCERTAIN if is_torn else decisions[manner],
            rankings[manner],
            self.segments[manner],
            is_torn,
        )


def verdicts(
    index: Index, cycles: Iterable[Cycle], thresholds: MatchingSettings
) -> Iterator[Verdict]:
    """What recognition says of a recorded pass after each of its cycles."""
    evidence = Probe()
    for cycle in cycles:
        evidence.add(index, cycle)
        yield evidence.verdict(index, thresholds, None)


def final_verdict(
    index: Index,
    cycles: Sequence[Cycle],
    thresholds: MatchingSettings,
    descriptions: Sequence[Arrays] = (),
) -> Verdict:
    """What recognition says of a recorded pass once it has ended. Give the cycles' `descriptions` to save time."""
    evidence = Probe()
    for cycle, description in zip_longest(cycles, descriptions):
        evidence.add(index, cycle, description)
    return evidence.verdict(index, thresholds, None)
