"""One decision from several cameras that have seen the same walk."""

from collections.abc import Sequence

import numpy as np

from gaitwatch.events import Candidate, Event, Source
from gaitwatch.gait.space import Seen, ranges_of_motion, triangulated
from gaitwatch.recognition.decision import MIN_LEAD_TO_NAME, UNCERTAIN, decide
from gaitwatch.recognition.fusion import weighed
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.recognition.probe import Verdict

HEAD_ON_WEIGHT = 0.5
FULL_QUALITY = 1.5


def _weight(verdict: Verdict, index: Index) -> float:
    """A view in which the likeliest person is not enrolled counts only if no other does."""
    if not (segment := verdict.segment):
        return 0
    enrolled = not verdict.ranking or (segment.gait, segment.view) in index.people.get(
        verdict.ranking[0].person, ()
    )
    return (
        min(segment.quality, FULL_QUALITY)
        * (1 if segment.facing == "side" else HEAD_ON_WEIGHT)
        * (1 if enrolled else 0.05)
    )


def fused(
    views: Sequence[EndedPass], offsets_s: Sequence[float], index: Index, candidates: int
) -> Event:
    """The pass of the camera that saw best, with what they all make of it. `offsets_s` put their times on one clock."""
    weights = np.array([_weight(each.verdict, index) for each in views]) + 1e-9
    weights /= weights.sum()
    lead = views[int(weights.argmax())]
    totals, counted = dict[str, float](), dict[str, float]()
    for view, weight in zip(views, weights.tolist(), strict=True):
        for each in (each for each in view.verdict.ranking if each.person in index.people):
            totals[each.person] = totals.get(each.person, 0) + weight * each.score
            counted[each.person] = counted.get(each.person, 0) + weight
    ranking = sorted(
        (Candidate(person=p, score=totals[p] / counted[p]) for p in totals),
        key=lambda each: -each.score,
    )
    own = [each.verdict.decision for each in views]
    names, (decision, _, segment, is_torn) = (
        {each.person for each in own if each.person},
        lead.verdict,
    )
    if segment:
        decision = decide(lead.thresholds, index, segment, ranking)
        stays_ahead = len(ranking) < 2 or ranking[0].score - ranking[1].score >= MIN_LEAD_TO_NAME
        if (
            ranking and names == {ranking[0].person} and stays_ahead
        ):  # a poorer view does not undo a name
            decision = next(each for each in own if each.person)
        elif names - {decision.person} or is_torn:
            decision, is_torn = UNCERTAIN, True
    reports = list(dict.fromkeys(report for each in views for report in each.reports))
    found = weighed(Verdict(decision, ranking, segment, is_torn), reports, index, lead.thresholds)
    gaits_share = found.sources[0].share if found.sources else 1
    cameras = [
        _source(view, weight * gaits_share)
        for view, weight in zip(views, weights.tolist(), strict=True)
    ]
    torn = len({each for each in own if each.outcome != "unusable"}) > 1
    found = found._replace(
        sources=(*cameras, *found.sources[1:]), disagreement=found.disagreement or torn
    )
    seen = [
        Seen(v.walk.joints, v.ground, offset_s)
        for v, offset_s in zip(views, offsets_s, strict=True)
        if v.ground
    ]
    measures = lead.event.measures
    if measures and len(seen) > 1:
        measures = measures.model_copy(update=ranges_of_motion(triangulated(*seen[:2])[1]))
    return lead.event.model_copy(update=found.fields(candidates) | {"measures": measures})


def _source(view: EndedPass, share: float) -> Source:
    first = next(iter(view.verdict.ranking), None)
    said = {"person": view.verdict.decision.person, "score": first and first.score}
    return Source.model_validate(
        said | {"source": view.event.camera, "share": share, "pass_id": view.event.id}
    )
