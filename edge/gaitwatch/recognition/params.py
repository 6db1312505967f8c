"""The tuned numbers for sparing the models, and for joining other evidence to the gait's.

Scores, leads and credits are in points of the published score. A quality is the sum of a
segment's cycles' qualities, where one well-seen cycle has 1.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class StoppingParams:
    """When a pass has had enough of BlazePose."""

    sure_margin: float = 0.5  # over `match_score`
    ample_quality: float = 2.6
    rising: float = 0.25  # in a cycle; through a wide lens, a score can climb all the way across
    close_call: float = 0.5  # under `unknown_score`; a resident in other clothes may score as low
    decided_for_cycles: float = 1.4  # a decision lapses unless they keep walking


@dataclass(frozen=True)
class FusionParams:
    """What a face, a badge or a second view is worth."""

    claim_credit: float = 0.75  # a stranger has one chance to pass, where a search gives many
    face_credit: float = 0.4  # for each unit of the log of the face's odds
    max_face_odds: float = 100
    sure_face: float = 0.7  # one under this gives no credit and raises no doubt
    min_lead: float = 0.25  # over all views, for one view's name to stand
    full_quality: float = 1.5  # a view counts no more beyond it
    head_on_weight: float = 0.5
    unenrolled_view_weight: float = 0.05


@dataclass(frozen=True)
class RecognitionParams:
    """All of them. An index carries these, so the lab can sweep them."""

    stopping: StoppingParams = StoppingParams()
    fusion: FusionParams = FusionParams()
