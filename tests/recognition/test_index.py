import pytest

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.index import Index, OvertakenError, Snapshot
from gaitwatch.signatures import method_named
from support import STRIPS, drawn_pass


def best(index, person):
    cycle = cycles_of(drawn_pass(person, 1).bodies)[0]
    return index.rank(index.method.describe(cycle))[0].person


@pytest.fixture
def four(tmp_path):
    gallery = Gallery(tmp_path / "four")
    for person in range(4):
        gallery.add(f"p{person}", [drawn_pass(person)])
    return gallery


def test_a_stopgap_knows_a_newcomer(four):
    method = method_named("gei")  # the default is fitted too quickly to need one
    earlier = Index.load([four], method)
    assert best(earlier.without({"p1"}), 1) != best(earlier, 1) == "p1"
    four.add("p4", [drawn_pass(4)])
    snapshot = Snapshot([four], method)
    assert best(snapshot.stopgap(earlier), 4) == "p4"


def test_a_snapshot_that_is_not_wanted_gives_up(four):
    with pytest.raises(OvertakenError):
        Snapshot([four], STRIPS, is_wanted=lambda: False)


def test_a_fit_that_ends_after_a_removal_is_not_cached(four):
    class Overtaken(type(STRIPS)):
        def fit(self, enrolled, earlier=None):
            fitted = super().fit(enrolled)
            four.remove("p0")
            return fitted

    assert Snapshot([four], Overtaken()).index().fitted
    assert not list(four.folder.glob("cache/*fit*"))


def test_two_galleries_are_one_index_and_neither_keeps_a_fit_of_the_other(four, tmp_path):
    (local := Gallery(tmp_path / "local")).add("here", [drawn_pass(4)])
    local.add("p1", [drawn_pass(1, 2)])
    index = Index.load([local, four], STRIPS)
    assert (best(index, 4), best(index, 1), len(index.people), index.version) == (
        "here",
        "p1",
        5,
        4,
    )
    assert not list(tmp_path.rglob("*fit*"))
