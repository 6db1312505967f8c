from dataclasses import replace

import pytest

from gaitwatch.events import Candidate
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import add_to
from gaitwatch.recognition.decision import MatchingSettings, decide
from gaitwatch.recognition.index import Index
from support import STRIPS, drawn_pass

SIDE = ("walk", "side")


def decision(scores, enrolled=SIDE, available=True, **changes):
    segments = {}
    for cycle in cycles_of(drawn_pass(1).bodies):
        add_to(segments, replace(cycle, **changes))
    (segment,) = segments.values()
    ranking = [Candidate(person=f"p{n}", score=score) for n, score in enumerate(scores)]
    index = Index(STRIPS, available=available, people={each.person: {enrolled} for each in ranking})
    outcome, reason, person = decide(MatchingSettings(), index, segment, ranking)
    assert (person is not None) == (outcome == "match")
    return person or reason or outcome


@pytest.mark.parametrize(
    ("scores", "options", "expected"),
    [
        ([], {}, "unknown"),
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
        ([9], {"gait": "other"}, "not_walking"),
        ([], {"available": False}, "gallery_unavailable"),
    ],
)
def test_decisions(scores, options, expected):
    assert decision(scores, **options) == expected
