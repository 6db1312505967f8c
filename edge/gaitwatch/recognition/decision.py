"""From scores to a decision: match, unknown or unusable."""

from typing import Literal, NamedTuple

from pydantic import model_validator

from gaitwatch.events import Candidate, Outcome, Reason
from gaitwatch.gait.segments import Segment
from gaitwatch.gallery.records import ANY_CAMERA
from gaitwatch.recognition.index import Index, recogniser
from gaitwatch.signatures.method import MATCH_SCORE
from gaitwatch.system.settings import Settings

SEEN_ENOUGH, WELL_SEEN = 0.3, 0.5  # the cycles' qualities, added up: for a name, and for "unknown"
MIN_LEAD_TO_NAME = 0.5
HEAD_ON_CAUTION = 1.0  # people look more alike from the front or back
# Other clothes lower a person's score for everyone, yet leave their own in front. That takes three people to see.
STANDS_OUT = 1.0
MIN_PEOPLE_TO_STAND_OUT = 3
DOUBT_IF_STANDING_OUT, DOUBT_WITH_FEWER = 3.0, 1.0


class MatchingSettings(Settings):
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
    """A calibration is outdated by a new recogniser. It is also outdated by twice the people, if it lowered the bar."""
    if "match_score" in settings.model_fields_set:
        return settings, "settings"
    basis: Basis = "default"
    for name in (f"{box}/{camera}", camera, ANY_CAMERA):
        for calibrations in reversed(index.calibrations):
            found = calibrations.get(recogniser(index.method), {}).get(name)
            if found and (
                len(index.people) <= 2 * found.people or found.match_score >= settings.match_score
            ):
                unknown = (
                    settings.unknown_score if settings.model_fields_set else found.unknown_score
                )
                chosen = {
                    "match_score": found.match_score,
                    "unknown_score": min(unknown, found.match_score),
                }
                return settings.model_copy(update=chosen), "calibrated"
            if any(name in cameras for cameras in calibrations.values()):
                basis = "outdated"
        if basis == "outdated":  # what was set for other cameras is no safer than the default
            break
    return settings, basis


class Decision(NamedTuple):
    outcome: Outcome
    reason: Reason | None = None
    person: str | None = None


UNCERTAIN = Decision("unusable", "uncertain")


def decide(
    settings: MatchingSettings, index: Index, segment: Segment, ranking: list[Candidate]
) -> Decision:
    if not index.available:
        return Decision("unusable", "gallery_unavailable")
    if segment.gait == "other":
        return Decision("unusable", "not_walking")
    if ranking:
        best = ranking[0]
        lead = best.score - ranking[1].score if len(ranking) > 1 else MIN_LEAD_TO_NAME
        views = {view for gait, view in index.people[best.person] if gait == segment.gait}
        # Side and slanting views shade into each other, so either vouches for the other.
        comparable = (
            bool(views - {"front", "back"}) if segment.facing == "side" else segment.facing in views
        )
        needed = settings.match_score + (0 if segment.facing == "side" else HEAD_ON_CAUTION)
        if (
            best.score >= needed
            and lead >= MIN_LEAD_TO_NAME
            and comparable
            and segment.quality >= SEEN_ENOUGH
        ):
            return Decision("match", person=best.person)
        # A stranger is someone who could be compared with everyone.
        for enrolled in index.enrolments:
            if (segment.gait, segment.view) not in enrolled:
                same_gait = any(gait == segment.gait for gait, _ in enrolled)
                return Decision(
                    "unusable", "view_not_enrolled" if same_gait else "gait_not_enrolled"
                )
        if len(ranking) < MIN_PEOPLE_TO_STAND_OUT:
            doubtful = best.score >= settings.unknown_score - DOUBT_WITH_FEWER
        else:
            stands_out = lead >= STANDS_OUT * max(1, 5 / len(ranking))
            doubtful = best.score >= settings.unknown_score - (
                DOUBT_IF_STANDING_OUT if stands_out else 0
            )
        if doubtful:
            return UNCERTAIN
    if not index.is_complete:
        return Decision("unusable", "gallery_unavailable")
    return Decision("unknown") if segment.quality >= WELL_SEEN else UNCERTAIN
