"""A classic method's score knows nothing of how well a walker was seen, or from where."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gaitwatch.events import Candidate
from gaitwatch.gait.segments import Segment
from gaitwatch.signatures.method import Enrolments, Margins


@dataclass(frozen=True)
class MarginParams:
    """Leads and margins are in points of the score. A well-seen cycle has a quality of 1."""

    min_quality_to_name: float = 0.3
    min_quality_to_reject: float = 0.5
    min_lead: float = 0.5  # over the next person
    head_on: float = 1.0  # people look more alike from the front or back
    # Other clothes lower a person's score for everyone, yet leave their own in front.
    standing_out_lead: float = 1.0
    people_for_that_lead: int = 5  # with fewer, it must be wider
    min_people_to_stand_out: int = 3
    if_standing_out: float = 3.0
    with_fewer: float = 1.0


PARAMS = MarginParams()


def margins_for(segment: Segment, ranking: Sequence[Candidate], people: Enrolments) -> Margins:
    """For a ranking of at least one person."""
    lead = ranking[0].score - ranking[1].score if len(ranking) > 1 else math.inf
    views = {view for gait, view in people[ranking[0].person] if gait == segment.gait}
    if segment.facing == "side":  # side and slanting views shade into each other
        name = 0 if views - {"front", "back"} else math.inf
    else:
        name = PARAMS.head_on if segment.facing in views else math.inf
    if lead < PARAMS.min_lead or segment.quality < PARAMS.min_quality_to_name:
        name = math.inf

    fits_everyone = all((segment.gait, segment.view) in own for own in people.values())
    if not fits_everyone or segment.quality < PARAMS.min_quality_to_reject:
        return Margins(name, math.inf)
    if len(ranking) < PARAMS.min_people_to_stand_out:
        return Margins(name, PARAMS.with_fewer)
    wide_lead = PARAMS.standing_out_lead * max(1, PARAMS.people_for_that_lead / len(ranking))
    return Margins(name, PARAMS.if_standing_out if lead >= wide_lead else 0)
