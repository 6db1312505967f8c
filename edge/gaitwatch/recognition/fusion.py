"""What a face recogniser or a badge says about a pass, weighed with its gait.

Such a report only ever lowers the bar for the person whom the gait itself ranks first, and never
below the bar for a stranger. So it cannot make a match alone.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from gaitwatch.events import Candidate, Claim, Source
from gaitwatch.recognition.decision import UNCERTAIN, Decision, MatchingSettings, decide
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.params import FusionParams
from gaitwatch.recognition.probe import MISTAKEN, Verdict


class Report(NamedTuple):
    """External evidence: a face with its score, or a claim, such as a badge, with none."""

    source: str
    person: str | None  # none if they are not enrolled
    score: float | None  # from 0 to 1

    def credit(self, params: FusionParams) -> float:
        """What it adds to that person's score."""
        if self.score is None:
            return params.claim_credit
        if self.score < params.sure_face:
            return 0
        odds = self.score / max(1 - self.score, 1 / params.max_face_odds)
        return params.face_credit * math.log(odds)


class Weighed(NamedTuple):
    """A verdict after external evidence, with what each source said."""

    verdict: Verdict
    sources: tuple[Source, ...] = ()
    disagreement: bool = False
    claim: Claim | None = None

    def fields(self, candidates: int) -> dict[str, Any]:
        """Its part of an event."""
        ranking = self.verdict.ranking
        return self.verdict.decision._asdict() | {
            "score": ranking[0].score if ranking else None,
            "candidates": tuple(ranking[:candidates]),
            "sources": self.sources,
            "disagreement": self.disagreement,
            "claim": self.claim,
        }


def weighed(
    gait: Verdict, reports: Sequence[Report], index: Index, thresholds: MatchingSettings
) -> Weighed:
    """The gait's verdict with the reports. If there are any, it must rank everyone."""
    if not reports:
        return Weighed(gait)
    params = index.params.fusion
    first = gait.ranking[0] if gait.ranking else None
    offers = [
        each.credit(params) if first and each.person == first.person else 0 for each in reports
    ]
    decision, ranking, credit = gait.decision, gait.ranking, 0.0
    if first and gait.segment:
        credit = min(sum(offers), thresholds.match_score - thresholds.unknown_score)
    if first and gait.segment and credit:
        lowered = thresholds.model_copy(update={"match_score": thresholds.match_score - credit})
        eased = decide(lowered, index, gait.segment, ranking)
        if eased.outcome == "match" and not gait.is_torn and gait.decision != MISTAKEN:
            decision = eased
        ranking = [Candidate(person=first.person, score=first.score + credit), *ranking[1:]]

    decision, disagreement = _reconciled(decision, gait, [r for r in reports if r.credit(params)])
    share = credit / max(ranking[0].score, credit) if credit else 0
    score = first.score if first else None
    sources = [Source(source="gait", person=gait.decision.person, score=score, share=1 - share)]
    for report, offer in zip(reports, offers, strict=True):
        sources.append(Source(**report._asdict(), share=share * offer / (sum(offers) or 1)))
    claimed = (each.person for each in reports if each.score is None)
    claims = (_claim(person, decision, gait, index, thresholds) for person in claimed)
    claim = max(claims, key=lambda each: each.verdict == "confirmed", default=None)
    return Weighed(Verdict(decision, ranking, gait.segment), tuple(sources), disagreement, claim)


def _reconciled(decision: Decision, gait: Verdict, reports: list[Report]) -> tuple[Decision, bool]:
    """What stands of a decision, and whether the sources disagree.

    A badge may be lent, and the gait then says who has it. A face that disagrees leaves no one to
    believe.
    """
    said = {each.person for each in reports}
    faces = {each.person for each in reports if each.score is not None}
    is_contradicted = decision.outcome != "unusable" and bool(said - {decision.person})
    disagreement = len(said) > 1 or is_contradicted
    rests_on_reports = not gait.decision.person
    if decision.person and (faces - {decision.person} or (disagreement and rests_on_reports)):
        return UNCERTAIN, disagreement
    return decision, disagreement


def _claim(
    person: str | None,
    decision: Decision,
    gait: Verdict,
    index: Index,
    thresholds: MatchingSettings,
) -> Claim:
    score = next((each.score for each in gait.ranking if each.person == person), None)
    if person is None or score is None:
        return Claim(person=person, verdict="uncertain", score=None)
    if decision.person == person:
        return Claim(person=person, verdict="confirmed", score=score)
    is_refuted = decision.outcome != "unusable"
    if decision == UNCERTAIN and gait.segment:
        theirs = [Candidate(person=person, score=score)]
        is_unlike = decide(thresholds, index, gait.segment, theirs).outcome == "unknown"
        is_refuted = is_unlike and score < gait.ranking[0].score
    return Claim(person=person, verdict="refuted" if is_refuted else "uncertain", score=score)
