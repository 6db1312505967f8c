"""Recognition's tuned numbers.

Scores, leads and credits are in points of the published score. A quality is the sum of a
segment's cycles' qualities, where one well-seen cycle has 1.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class DecisionParams:
    """What a name or a stranger takes, beside the two thresholds."""

    min_quality_to_name: float = 0.3
    min_quality_to_reject: float = 0.5
    min_lead: float = 0.5  # over the next person
    head_on_margin: float = 1.0  # people look more alike from the front or back
    # Other clothes lower a person's score for everyone, yet leave their own in front.
    standing_out_lead: float = 1.0
    people_for_that_lead: int = 5  # with fewer, it must be wider
    min_people_to_stand_out: int = 3
    doubt_if_standing_out: float = 3.0  # under `unknown_score`
    doubt_with_fewer: float = 1.0


@dataclass(frozen=True)
class StoppingParams:
    """When a pass has had enough of BlazePose."""

    sure_margin: float = 1.0  # over `match_score`
    ample_quality: float = 2.6
    rising: float = 0.5  # in a cycle; through a wide lens, a score can climb all the way across
    close_call: float = 1.5  # under `unknown_score`; a resident in other clothes may score as low
    decided_for_cycles: float = 1.4  # a decision lapses unless they keep walking


@dataclass(frozen=True)
class FusionParams:
    """What a face, a badge or a second view is worth."""

    claim_credit: float = 0.75  # a stranger has one chance to pass, where a search gives many
    face_credit: float = 0.4  # for each unit of the log of the face's odds
    max_face_odds: float = 100
    sure_face: float = 0.7  # one under this gives no credit and raises no doubt
    refuting: float = 3.0  # under `unknown_score`, while another person scores more
    full_quality: float = 1.5  # a view counts no more beyond it
    head_on_weight: float = 0.5
    unenrolled_view_weight: float = 0.05


@dataclass(frozen=True)
class RecognitionParams:
    """All of them. An index carries these, so the lab can sweep them."""

    decision: DecisionParams = DecisionParams()
    stopping: StoppingParams = StoppingParams()
    fusion: FusionParams = FusionParams()
