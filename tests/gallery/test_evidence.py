import pytest

from gaitwatch.events import Candidate
from gaitwatch.gait.stretches import Stretch
from gaitwatch.gallery.evidence import Evidence, Verdict
from gaitwatch.gallery.matching import UNCERTAIN, MatchingSettings


@pytest.mark.parametrize(
    ("quality", "before", "is_enough"), [(3, 0.9, True), (3, 2, True), (3, None, True), (3, 0, False), (2, 1, False)]
)
def test_a_pass_with_no_name_is_followed_for_as_long_as_its_score_climbs(quality, before, is_enough):
    evidence = Evidence()
    evidence.stretches["walk-side"] = stretch = Stretch("side", "walk", quality=quality)
    verdict = Verdict(UNCERTAIN, [Candidate(person="Ana", score=1)], stretch)
    assert evidence.is_enough(verdict, MatchingSettings(), "walk-side", before) == is_enough
