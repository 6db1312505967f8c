from dataclasses import replace

import pytest

from gaitwatch.events import Candidate
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import add_to
from gaitwatch.recognition.decision import MatchingSettings, decide
from gaitwatch.recognition.index import Index
from gaitwatch.signatures import method_named
from support import STRIPS, drawn_pass

SIDE = ("walk", "side")


def decision(scores, enrolled=SIDE, available=True, method=STRIPS, **changes):
    segments = {}
    for cycle in cycles_of(drawn_pass(1).bodies):
        add_to(segments, replace(cycle, **changes))
    (segment,) = segments.values()
    ranking = [Candidate(person=f"p{n}", score=score) for n, score in enumerate(scores)]
    index = Index(method, available=available, people={each.person: {enrolled} for each in ranking})
    outcome, reason, person = decide(MatchingSettings(), index, segment, ranking)
    assert (person is not None) == (outcome == "match")
    return person or reason or outcome


@pytest.mark.parametrize(
    ("scores", "options", "expected"),
    [
        ([], {}, "unknown"),
        ([3], {}, "p0"),
        ([2.9], {}, "uncertain"),
        ([1.5], {}, "uncertain"),
        ([1.4, -1, -1], {}, "unknown"),
        ([1.4], {"enrolled": ("walk", "oblique_front")}, "unknown"),
        ([2], {"enrolled": ("walk", "oblique_front")}, "uncertain"),
        ([0], {"enrolled": ("walk", "front")}, "view_not_enrolled"),
        ([2], {"gait": "run"}, "gait_not_enrolled"),
        ([9], {"gait": "other"}, "not_walking"),
        ([], {"available": False}, "gallery_unavailable"),
    ],
)
def test_the_default_score_meets_two_thresholds(scores, options, expected):
    assert decision(scores, **options) == expected


@pytest.mark.parametrize(
    ("scores", "options", "expected"),
    [
        ([3.1], {}, "p0"),
        ([2.9], {}, "uncertain"),
        ([0], {}, "unknown"),
        ([6, 5.8], {}, "uncertain"),
        ([1, 0.9, 0, 0, 0], {}, "unknown"),
        ([1, -1, -1, -1, -1], {}, "uncertain"),
        ([0], {"quality": 0.05}, "uncertain"),
        ([0], {"enrolled": ("walk", "front")}, "view_not_enrolled"),
        ([3.5], {"enrolled": ("walk", "front"), "facing": "front"}, "uncertain"),
        ([4.5], {"enrolled": ("walk", "front"), "facing": "front"}, "p0"),
        ([9], {"facing": "front"}, "view_not_enrolled"),
        ([9], {"quality": 0.05}, "uncertain"),
        ([9], {"gait": "run"}, "gait_not_enrolled"),
    ],
)
def test_a_classic_method_has_margins(scores, options, expected):
    assert decision(scores, method=method_named("gei"), **options) == expected
