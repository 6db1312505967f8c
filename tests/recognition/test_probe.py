import pytest

from gaitwatch.events import Candidate
from gaitwatch.gait.segments import Segment
from gaitwatch.recognition.decision import UNCERTAIN, MatchingSettings
from gaitwatch.recognition.probe import Probe, Verdict


@pytest.mark.parametrize(
    ("quality", "before", "is_enough"),
    [(3, 0.9, True), (3, 2, True), (3, None, True), (3, 0, False), (2, 1, False)],
)
def test_a_pass_with_no_name_is_followed_for_as_long_as_its_score_climbs(
    quality, before, is_enough
):
    evidence = Probe()
    evidence.segments["walk-side"] = segment = Segment("side", "walk", quality=quality)
    verdict = Verdict(UNCERTAIN, [Candidate(person="Ana", score=1)], segment)
    assert evidence.is_enough(verdict, MatchingSettings(), "walk-side", before) == is_enough
