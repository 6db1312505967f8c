"""From scores to a decision: match, unknown or unusable."""

import math
from typing import Literal, NamedTuple

from pydantic import model_validator

from gaitwatch.events import Candidate, Outcome, Reason
from gaitwatch.gait.segments import Segment
from gaitwatch.gallery.records import ANY_CAMERA, Calibration
from gaitwatch.recognition.index import Index, recogniser
from gaitwatch.recognition.params import DecisionParams
from gaitwatch.signatures.method import MATCH_SCORE
from gaitwatch.system.settings import Settings


class MatchingSettings(Settings):
    """The two thresholds: for a name, and for a stranger."""

    match_score: float = MATCH_SCORE
    unknown_score: float = 1.5

    @model_validator(mode="after")
    def _is_ordered(self) -> "MatchingSettings":
        if self.unknown_score > self.match_score:
            raise ValueError("unknown_score cannot be above match_score")
        return self


Basis = Literal["default", "settings", "calibrated", "outdated"]


def thresholds_for(
    settings: MatchingSettings, index: Index, box: str, camera: str
) -> tuple[MatchingSettings, Basis]:
    """The thresholds in force at a camera, and where they come from."""
    if "match_score" in settings.model_fields_set:
        return settings, "settings"
    for name in (f"{box}/{camera}", camera, ANY_CAMERA):
        for calibrations in reversed(index.calibrations):
            found = calibrations.get(recogniser(index.method), {}).get(name)
            if found and _still_holds(found, settings, index):
                return _calibrated(settings, found), "calibrated"
        every = (cameras for each in index.calibrations for cameras in each.values())
        if any(name in cameras for cameras in every):
            return settings, "outdated"  # what was set for other cameras is no safer
    return settings, "default"


def _still_holds(found: Calibration, settings: MatchingSettings, index: Index) -> bool:
    """One that lowered the bar is outdated by twice the people."""
    return len(index.people) <= 2 * found.people or found.match_score >= settings.match_score


def _calibrated(settings: MatchingSettings, found: Calibration) -> MatchingSettings:
    unknown = settings.unknown_score if settings.model_fields_set else found.unknown_score
    unknown = min(unknown, found.match_score)
    return settings.model_copy(update={"match_score": found.match_score, "unknown_score": unknown})


class Decision(NamedTuple):
    """The outcome of a pass, with the reason if it is unusable, or the person if it is a match."""

    outcome: Outcome
    reason: Reason | None = None
    person: str | None = None


UNCERTAIN = Decision("unusable", "uncertain")
UNAVAILABLE = Decision("unusable", "gallery_unavailable")


def decide(
    settings: MatchingSettings, index: Index, segment: Segment, ranking: list[Candidate]
) -> Decision:
    """What one segment's ranking, the likeliest first, says of the walker."""
    params = index.params.decision
    if not index.available:
        return UNAVAILABLE
    if segment.gait == "other":
        return Decision("unusable", "not_walking")
    if ranking:
        if _is_match(settings, index, segment, ranking):
            return Decision("match", person=ranking[0].person)
        if reason := _not_enrolled(index, segment):
            return Decision("unusable", reason)
        if ranking[0].score >= settings.unknown_score - _doubt(ranking, params):
            return UNCERTAIN
    if not index.is_complete:
        return UNAVAILABLE
    return Decision("unknown") if segment.quality >= params.min_quality_to_reject else UNCERTAIN


def lead_of(ranking: list[Candidate]) -> float:
    """How far the likeliest person is ahead of the next."""
    return ranking[0].score - ranking[1].score if len(ranking) > 1 else math.inf


def _is_match(
    settings: MatchingSettings, index: Index, segment: Segment, ranking: list[Candidate]
) -> bool:
    params, best = index.params.decision, ranking[0]
    views = {view for gait, view in index.people[best.person] if gait == segment.gait}
    needed = settings.match_score
    if segment.facing == "side":  # side and slanting views shade into each other
        is_comparable = bool(views - {"front", "back"})
    else:
        is_comparable = segment.facing in views
        needed += params.head_on_margin
    is_clear = best.score >= needed and lead_of(ranking) >= params.min_lead
    return is_clear and is_comparable and segment.quality >= params.min_quality_to_name


def _not_enrolled(index: Index, segment: Segment) -> Reason | None:
    """A stranger is someone who could be compared with everyone."""
    for enrolled in index.enrolments:
        if (segment.gait, segment.view) not in enrolled:
            has_gait = any(gait == segment.gait for gait, _ in enrolled)
            return "view_not_enrolled" if has_gait else "gait_not_enrolled"
    return None


def _doubt(ranking: list[Candidate], params: DecisionParams) -> float:
    """How far under `unknown_score` a stranger must be, lest they be a resident in a new coat."""
    if len(ranking) < params.min_people_to_stand_out:
        return params.doubt_with_fewer
    wide_lead = params.standing_out_lead * max(1, params.people_for_that_lead / len(ranking))
    return params.doubt_if_standing_out if lead_of(ranking) >= wide_lead else 0
