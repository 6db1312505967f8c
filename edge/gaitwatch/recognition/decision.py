"""From scores to a decision: match, unknown or unusable."""

from typing import Literal, NamedTuple

from pydantic import model_validator

from gaitwatch.events import Candidate, Outcome, Reason
from gaitwatch.gait.segments import Segment
from gaitwatch.gallery.records import ANY_CAMERA, Calibration
from gaitwatch.recognition.index import Index
from gaitwatch.signatures.method import MATCH_SCORE, UNKNOWN_SCORE, is_near
from gaitwatch.system.settings import Settings


class MatchingSettings(Settings):
    """The two thresholds: for a name, and for a stranger."""

    match_score: float = MATCH_SCORE
    unknown_score: float = UNKNOWN_SCORE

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
    for name in (*camera_names(box, camera), ANY_CAMERA):
        for found in index.calibrations_of(name):
            if _still_holds(found, settings, index):
                return _calibrated(settings, found), "calibrated"
        every = (cameras for each in index.calibrations for cameras in each.values())
        if any(name in cameras for cameras in every):
            return settings, "outdated"  # what was set for other cameras is no safer
    return settings, "default"


def camera_names(box: str, camera: str) -> tuple[str, str]:
    """What a gallery may call a camera, the more exact first."""
    return f"{box}/{camera}", camera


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
    if not index.available:
        return UNAVAILABLE
    if segment.gait == "other":
        return Decision("unusable", "not_walking")
    if ranking:
        best = ranking[0]
        margins = index.method.margins(segment, ranking, index.people)
        if best.score >= settings.match_score + margins.name:
            return Decision("match", person=best.person)
        if best.score >= settings.unknown_score - margins.stranger:
            return Decision("unusable", _why_undecided(index, segment, best.person))
    return Decision("unknown") if index.is_complete else UNAVAILABLE


def _why_undecided(index: Index, segment: Segment, likeliest: str) -> Reason:
    """It changes no outcome, and only says what enrolling more would mend."""
    views = [view for gait, view in index.people[likeliest] if gait == segment.gait]
    if not views:
        return "gait_not_enrolled"
    return "uncertain" if is_near(segment.view, views) else "view_not_enrolled"
