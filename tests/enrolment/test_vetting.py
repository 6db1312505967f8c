from dataclasses import replace

import pytest

from gaitwatch.enrolment import vetting
from gaitwatch.enrolment.summaries import stored_passes
from gaitwatch.enrolment.vetting import Lookalikes, Sitting, Take, disagreements, mistaken_for
from gaitwatch.events import Candidate
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index
from support import STRIPS, drawn_pass


@pytest.mark.parametrize(
    ("scores", "other"),
    [({}, None), ({"Ana": 3.1}, "Ana"), ({"Ana": 2.9}, None), ({"Ana": 6, "Bo": 9}, None)],
)
def test_who_a_pass_of_bos_is_mistaken_for(scores, other):
    ranking = [Candidate(person=person, score=score) for person, score in scores.items()]
    assert mistaken_for("Bo", ranking, 3) == other


def test_passes_disagree_only_with_the_same_gait():
    ana, bo, running = Take(drawn_pass(1)), Take(drawn_pass(3)), Take(drawn_pass(1, gait="run"))
    assert disagreements([ana, bo, running]) == [([ana], [bo])]


def test_newcomers_in_earlier_blocks_are_still_found(monkeypatch):
    monkeypatch.setattr(vetting, "BLOCK", 2)
    lookalikes = Lookalikes(Index(STRIPS), MatchingSettings())
    for person in (1, 2, 3):
        lookalikes.add(f"p{person}", [Take(drawn_pass(person, take)) for take in (0, 1)])
    assert [lookalikes.of("new", Take(drawn_pass(person, 2))) for person in (1, 3, 4)] == [
        "p1",
        "p3",
        None,
    ]


def test_a_sitting_counts_the_cycles_that_the_gallery_will(tmp_path):
    """Two odd steps in different passes are no cycle."""
    whole, sitting = drawn_pass(1), Sitting(MatchingSettings())
    shortened = (Take(replace(whole, bodies=whole.bodies[:-cut])) for cut in range(1, 30))
    odd = (take for take in shortened if take.segment.steps % 2)
    for take in (next(odd), next(odd)):
        assert sitting.add(take) is None
    (gallery := Gallery(tmp_path)).add("Ana", [take.new_pass for take in sitting.takes])
    saved = stored_passes(gallery, gallery.read(), "Ana")
    assert sitting.whole_cycles == sum(segment.cycles for segments in saved for segment in segments)
