"""One decision from several cameras that have seen the same walk."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gaitwatch.events import Candidate, Event, Source
from gaitwatch.gait.space import Seen, ranges_of_motion, triangulated
from gaitwatch.recognition.decision import UNCERTAIN, Decision, decide
from gaitwatch.recognition.fusion import weighed
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.recognition.probe import Verdict, are_at_odds


def fused(
    views: Sequence[EndedPass], offsets_s: Sequence[float], index: Index, candidates: int
) -> Event:
    """The pass of the camera that saw best, with what they all make of it.

    `offsets_s` put the cameras' times on one clock.
    """
    shares = np.array([_weight(each.verdict, index) for each in views]) + 1e-9
    weights = (shares / shares.sum()).tolist()
    lead = views[int(shares.argmax())]
    decisions = [each.verdict.decision for each in views]
    verdict = _verdict(lead, decisions, _ranking(views, weights, index), index)
    reports = list(dict.fromkeys(report for each in views for report in each.reports))
    found = weighed(verdict, reports, index, lead.thresholds)

    gait_share = found.sources[0].share if found.sources else 1
    cameras = map(_source, views, (weight * gait_share for weight in weights))
    fields = found.fields(candidates) | {
        "sources": (*cameras, *found.sources[1:]),
        "disagreement": found.disagreement or are_at_odds(decisions),
    }
    seen = [
        Seen(view.walk.joints, view.ground, offset_s)
        for view, offset_s in zip(views, offsets_s, strict=True)
        if view.ground
    ]
    if lead.event.measures and len(seen) > 1:
        _, joints = triangulated(seen[0], seen[1])
        fields["measures"] = lead.event.measures.model_copy(update=ranges_of_motion(joints))
    return lead.event.model_copy(update=fields)


def _weight(verdict: Verdict, index: Index) -> float:
    """A view in which the likeliest person is not enrolled counts only if no other does."""
    params, segment = index.params.fusion, verdict.segment
    if not segment:
        return 0
    weight = min(segment.quality, params.full_quality)
    if segment.facing != "side":
        weight *= params.head_on_weight
    for first in verdict.ranking[:1]:
        if (segment.gait, segment.view) not in index.people.get(first.person, ()):
            weight *= params.unenrolled_view_weight
    return weight


def _ranking(views: Sequence[EndedPass], weights: list[float], index: Index) -> list[Candidate]:
    """By each person's weighted mean score."""
    totals: dict[str, float] = defaultdict(float)
    counted: dict[str, float] = defaultdict(float)
    for view, weight in zip(views, weights, strict=True):
        for each in view.verdict.ranking:
            if each.person in index.people:
                totals[each.person] += weight * each.score
                counted[each.person] += weight
    means = (Candidate(person=name, score=totals[name] / counted[name]) for name in totals)
    return sorted(means, key=lambda each: -each.score)


def _verdict(
    lead: EndedPass, decisions: list[Decision], ranking: list[Candidate], index: Index
) -> Verdict:
    verdict = lead.verdict._replace(ranking=ranking)
    if not verdict.segment:
        return verdict
    names = {each.person for each in decisions if each.person}
    is_clear = (
        len(ranking) < 2 or ranking[0].score - ranking[1].score >= index.params.fusion.min_lead
    )
    if ranking and names == {ranking[0].person} and is_clear:  # a poorer view does not undo a name
        return verdict._replace(decision=Decision("match", person=ranking[0].person))
    decision = decide(lead.thresholds, index, verdict.segment, ranking)
    if names - {decision.person} or verdict.is_torn:
        return verdict._replace(decision=UNCERTAIN, is_torn=True)
    return verdict._replace(decision=decision)


def _source(view: EndedPass, share: float) -> Source:
    decision, ranking, *_ = view.verdict
    return Source(
        source=view.event.camera,
        person=decision.person,
        score=ranking[0].score if ranking else None,
        share=share,
        pass_id=view.event.id,
    )
