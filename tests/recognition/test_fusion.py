import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.events import Candidate
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import segments_of
from gaitwatch.recognition.decision import MatchingSettings, decide
from gaitwatch.recognition.fusion import Report, weighed
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import Verdict
from support import STRIPS, drawn_pass, gaitwatch, passes_in

INDEX = Index(STRIPS, people={person: {("walk", "side")} for person in "abc"})
THRESHOLDS = MatchingSettings()


def fused(scores, *reports):
    segment = segments_of(cycles_of(drawn_pass(0).bodies))["walk-side"]
    ranking = sorted(
        (Candidate(person=p, score=s) for p, s in zip("abc", scores, strict=True)),
        key=lambda c: -c.score,
    )
    return weighed(
        Verdict(decide(THRESHOLDS, INDEX, segment, ranking), ranking, segment),
        reports,
        INDEX,
        THRESHOLDS,
    )


def face(person, score=0.95):
    return Report("frigate", person, score)


def badge(person):
    return Report("door", person, None)


@pytest.mark.parametrize(
    ("scores", "reports", "said", "disagreement", "claim"),
    [
        ((2.2, 0, 0), [], "uncertain", False, None),
        ((2.2, 0, 0), [face("a")], "a", False, None),
        ((2.2, 0, 0), [face("a", 0.5)], "uncertain", False, None),
        ((2.2, 0, 0), [face("b")], "uncertain", False, None),
        ((5, 0, 0), [face("b")], "uncertain", True, None),
        ((5, 0, 0), [face(None)], "uncertain", True, None),
        ((0, 0, 0), [face("a")], "unknown", True, None),
        ((2.4, 0, 0), [badge("a")], "a", False, "confirmed"),
        ((1.8, 0, 0), [badge("a")], "uncertain", False, "uncertain"),
        ((5, 0, 0), [badge("b")], "a", True, "refuted"),
        ((2, -3, 0), [badge("b")], "uncertain", False, "refuted"),
        ((0, 0, 0), [badge("a")], "unknown", True, "refuted"),
        ((2.4, 0, 0), [badge("a"), face("b")], "uncertain", True, "uncertain"),
    ],
)
def test_what_is_made_of_them(scores, reports, said, disagreement, claim):
    found = fused(scores, *reports)
    outcome, reason, person = found.verdict.decision
    assert (
        person or reason or outcome,
        found.disagreement,
        found.claim and found.claim.verdict,
    ) == (
        said,
        disagreement,
        claim,
    )


@given(
    st.tuples(*[st.floats(-8, 8, allow_subnormal=False)] * 3),
    st.lists(
        st.builds(
            Report,
            st.just("x"),
            st.sampled_from([*"abc", None]),
            st.none() | st.floats(0, 1, allow_subnormal=False),
        ),
        min_size=1,
    ),
)
def test_no_reports_make_a_match_that_the_gait_does_not_favour(scores, reports):
    found = fused(scores, *reports)
    if person := found.verdict.decision.person:
        assert scores["abc".index(person)] >= max(*scores, THRESHOLDS.unknown_score) - 0.011
    assert sum(each.share for each in found.sources) == pytest.approx(
        1, abs=0.01 * len(found.sources)
    )


def test_identify_verifies_a_claim(gallery, clips):
    words = (
        "identify",
        "--json",
        "--gallery",
        gallery,
        clips / "ana3.mp4",
        clips / "stranger.mp4",
        "--claim",
    )
    ana, stranger = passes_in(gaitwatch(*words, "Ana").stdout)
    assert (ana["claim"]["verdict"], stranger["person"]) == ("confirmed", None)
    assert stranger["claim"]["verdict"] != "confirmed"
    assert "did you mean Ana?" in gaitwatch(*words, "Anna", status=2).stderr
