"""What the cycles of one pass say about whose it is."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from gaitwatch.events import Candidate, Doubt, Reason
from gaitwatch.gait.segments import Segment, add_to
from gaitwatch.recognition.decision import UNCERTAIN, Decision, MatchingSettings, decide
from gaitwatch.recognition.doubts import doubts_about
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.locale import NOWHERE, Locale
from gaitwatch.recognition.params import StoppingParams
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array, Cycle

MISTAKEN = Decision("unusable", "marked_wrong")


class Verdict(NamedTuple):
    """A decision, with what it rests on."""

    decision: Decision
    ranking: list[Candidate]
    segment: Segment | None  # none if the pass cannot be used
    is_torn: bool = False  # between segments that say different things
    description: Arrays | None = None  # of the segment


class Probe:
    """Adds up the cycles of a pass. Every command scores a pass through this."""

    def __init__(self, locale: Locale = NOWHERE) -> None:
        self.segments: dict[str, Segment] = {}
        self._locale = locale
        self._descriptions: dict[str, Arrays] = {}
        self._heights: list[Array] = []

    def add(self, index: Index, cycle: Cycle, description: Arrays | None = None) -> None:
        """Adds a cycle. Give its `description`, if it is at hand, to save time."""
        add_to(self.segments, cycle)
        self._heights.extend(self._locale.heights(cycle))
        description = description or index.method.describe(cycle)
        if so_far := self._descriptions.get(cycle.manner):
            description = index.method.combine(so_far, description)
        self._descriptions[cycle.manner] = description

    def is_enough(
        self,
        verdict: Verdict,
        thresholds: MatchingSettings,
        manner: str,
        before: float | None,
        params: StoppingParams = StoppingParams(),
    ) -> bool:
        """Whether more cycles in this manner would add little. `before` is the last score."""
        score = verdict.ranking[0].score if verdict.ranking else -math.inf
        if verdict.decision.person:
            return score >= thresholds.match_score + params.sure_margin
        if before is not None and score > before + params.rising:
            return False
        return manner in self.segments and self.segments[manner].quality >= params.ample_quality

    def verdict(
        self,
        index: Index,
        thresholds: MatchingSettings,
        fault: Reason | None,
        ranked: int = 0,
        *,
        is_final: bool = True,
    ) -> Verdict:
        """What the cycles so far say, with at least `ranked` people in the ranking."""
        found = []
        local = self._locale.local(index, self._heights)._replace(is_final=is_final)
        for manner, description in self._descriptions.items():
            ranking = index.rank(description, ranked, local)
            segment = self.segments[manner]
            decision = decide(thresholds, index, segment, ranking)
            if decision.person and index.is_mistake(ranking[0], description):
                decision = MISTAKEN
            found.append(Verdict(decision, ranking, segment, description=description))
        best = max(found, key=_merit, default=None)
        if not best or fault:
            return Verdict(Decision("unusable", fault), best.ranking if best else [], None)
        if are_at_odds(each.decision for each in found):
            return best._replace(decision=UNCERTAIN, is_torn=True)
        return best

    def doubts(self, index: Index, verdict: Verdict) -> tuple[Doubt, ...]:
        """What counted against the nearest person, if they were not named."""
        if verdict.decision.person or not verdict.description or not verdict.ranking:
            return ()
        local = self._locale.local(index, self._heights)
        return doubts_about(index, verdict.ranking[0].person, verdict.description, local)

    def check_mounting(self, index: Index, thresholds: MatchingSettings) -> None:
        """Once a pass has ended: if the gait alone names them, have they their usual height?"""
        if self._locale.stature_fits(index, self._heights) is None:
            return
        for manner, description in self._descriptions.items():
            ranking = index.rank(description)
            if person := decide(thresholds, index, self.segments[manner], ranking).person:
                self._locale.note_height(index, self._heights, person)
                return


def _merit(verdict: Verdict) -> tuple[bool, float]:
    """Someone who turns is seen in several views. A name counts first, and then the best seen."""
    return verdict.decision.outcome == "match", verdict.segment.quality if verdict.segment else 0


def are_at_odds(decisions: Iterable[Decision]) -> bool:
    """Whether they name two people, or one and a stranger."""
    return len({each for each in decisions if each.outcome != "unusable"}) > 1


def verdicts(
    index: Index, cycles: Sequence[Cycle], thresholds: MatchingSettings, locale: Locale = NOWHERE
) -> Iterator[Verdict]:
    """What recognition says of a recorded pass after each of its cycles."""
    probe = Probe(locale)
    for cycle in cycles:
        probe.add(index, cycle)
        yield probe.verdict(index, thresholds, None, is_final=cycle is cycles[-1])


def final_verdict(
    index: Index,
    cycles: Sequence[Cycle],
    thresholds: MatchingSettings,
    descriptions: Sequence[Arrays] = (),
) -> Verdict:
    """What recognition says of a whole recorded pass. The cycles' `descriptions` save time."""
    probe = Probe()
    for cycle, description in zip_longest(cycles, descriptions):
        probe.add(index, cycle, description)
    return probe.verdict(index, thresholds, None)
