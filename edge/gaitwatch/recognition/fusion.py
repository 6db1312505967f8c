"""What a face recogniser or a badge says about a pass, weighed with its gait.

Such a report only ever lowers the bar for the person whom the gait itself ranks first, and never below the bar for a
stranger. So it cannot make a match alone.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from gaitwatch.events import Candidate, Claim, Source
from gaitwatch.gait.segments import Segment
from gaitwatch.recognition.decision import UNCERTAIN, WELL_SEEN, Decision, MatchingSettings, decide
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import Verdict

CLAIM_CREDIT = (
    0.75  # a stranger has one chance to pass for the claimed person, where a search gives them many
)
FACE_CREDIT = 0.4  # for each unit of the log of the face's odds
SURE_FACE = 0.7  # one under this gives no credit and raises no doubt
REFUTING = 3.0  # under `unknown_score`, while another person scores more


class Report(NamedTuple):
    source: str
    person: str | None  # none if they are not enrolled
    score: float | None  # from 0 to 1; none for a claim

    @property
    def credit(self) -> float:
        if self.score is None:
            return CLAIM_CREDIT
        return (
            FACE_CREDIT * math.log(self.score / max(1 - self.score, 0.01))
            if self.score >= SURE_FACE
            else 0
        )


class Weighed(NamedTuple):
    verdict: Verdict
    sources: tuple[Source, ...] = ()
    disagreement: bool = False
    claim: Claim | None = None

    def fields(self, candidates: int) -> dict[str, Any]:
        """Of an event."""
        decision, ranking, *_ = self.verdict
        ranked = {
            "score": ranking[0].score if ranking else None,
            "candidates": tuple(ranking[:candidates]),
        }
        return (
            decision._asdict() | ranked | {name: getattr(self, name) for name in self._fields[1:]}
        )


def weighed(
    verdict: Verdict, reports: Sequence[Report], index: Index, thresholds: MatchingSettings
) -> Weighed:
    """If there are reports, the verdict must rank everyone."""
    if not reports:
        return Weighed(verdict)
    decision, ranking, segment, is_torn = verdict
    first, scores = ranking[0] if ranking else None, {each.person: each.score for each in ranking}
    offered = [each.credit if first and each.person == first.person else 0 for each in reports]
    credit = min(sum(offered), thresholds.match_score - thresholds.unknown_score) if segment else 0
    if first and segment and credit:
        lowered = thresholds.model_copy(update={"match_score": thresholds.match_score - credit})
        if not is_torn and (eased := decide(lowered, index, segment, ranking)).outcome == "match":
            decision = eased
        ranking = [Candidate(person=first.person, score=first.score + credit), *ranking[1:]]
    said = {each.person for each in reports if each.credit}
    disagreement = len(said) > 1 or (
        decision.outcome != "unusable" and bool(said - {decision.person})
    )
    # A badge may be lent, and the gait then says who has it. A face that disagrees leaves no one to believe.
    faces = {each.person for each in reports if each.credit and each.score is not None}
    if decision.person and (
        faces - {decision.person} or (disagreement and not verdict.decision.person)
    ):
        decision = UNCERTAIN
    outside = credit / max(ranking[0].score, credit) if credit else 0
    sources = [
        Source(
            source="gait",
            person=verdict.decision.person,
            score=first.score if first else None,
            share=1 - outside,
        )
    ]
    sources += [
        Source(**each._asdict(), share=outside * own / (sum(offered) or 1))
        for each, own in zip(reports, offered, strict=True)
    ]
    claimed = [each.person for each in reports if each.score is None]
    claims = [_claim(person, decision, scores, segment, thresholds) for person in claimed]
    claim = max(claims, key=lambda each: each.verdict == "confirmed", default=None)
    return Weighed(Verdict(decision, ranking, segment), tuple(sources), disagreement, claim)


def _claim(
    person: str | None,
    decision: Decision,
    scores: dict[str, float],
    segment: Segment | None,
    thresholds: MatchingSettings,
) -> Claim:
    if (score := scores.get(person or "")) is None:
        return Claim(person=person, verdict="uncertain", score=None)
    if decision.person == person:
        return Claim(person=person, verdict="confirmed", score=score)
    comparable = decision == UNCERTAIN and segment and segment.quality >= WELL_SEEN
    unlike = comparable and score < min(thresholds.unknown_score - REFUTING, max(scores.values()))
    return Claim(
        person=person,
        verdict="refuted" if unlike or decision.outcome != "unusable" else "uncertain",
        score=score,
    )
