"""Review and learning, on drawn walkers' true silhouettes. Walkers 1 and 2 are enrolled."""

import uuid
from dataclasses import replace

import pytest

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.decision import UNCERTAIN, Decision, MatchingSettings
from gaitwatch.recognition.fusion import Report
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import final_verdict
from gaitwatch.review.desk import Desk
from gaitwatch.review.learner import APART_S, Confirmed, Learner
from gaitwatch.review.settings import LearningSettings, ReviewSettings
from gaitwatch.types import GaitwatchError
from support import SMALL, STRIPS, drawn_pass, event

THRESHOLDS = MatchingSettings()


class Home:
    def __init__(self, folder, **review):
        self.now_s = 1.8e9
        self.folder = folder / "review"
        self.gallery = Gallery(folder / "gallery")
        for number, name in ((1, "Ana"), (2, "Bo")):
            self.gallery.add(name, [drawn_pass(number, take) for take in (0, 1)])
        settings = ReviewSettings(hours=2, **review)
        self.desk = Desk(self.folder, settings, self.gallery, self.index, THRESHOLDS, self.now)

    def now(self):
        return self.now_s

    def index(self):
        return Index.load([self.gallery], STRIPS)

    def verdict(self, walker, take):
        index = replace(self.index(), mistakes=self.desk.mistakes.fitted())
        return final_verdict(index, cycles_of(drawn_pass(walker, take).bodies), THRESHOLDS)

    def passes(self, walker, take, named=None, picture=None):
        self.now_s += 60
        seen = event(person=named, id=str(uuid.uuid4()))
        self.desk.keep(seen, drawn_pass(walker, take).bodies, SMALL, picture)
        return seen.id

    def groups(self):
        return [[held.id for held in group.passes] for group in self.desk.groups()]

    def sources(self, person):
        return [stored.source for stored in self.gallery.read().people[person].passes]


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def test_one_answer_teaches_a_walkers_passes_and_can_be_undone(home):
    first, other, second = home.passes(3, 0), home.passes(4, 0), home.passes(3, 2)
    assert home.groups() == [[second, first], [other]]
    ids = [held.id for held in home.desk.group_of(first[:8])]
    assert home.desk.warnings(ids, "Cy") == []
    assert home.desk.teach(ids, "Cy") == 2
    assert home.verdict(3, 4).decision.person == "Cy"
    assert home.groups() == [[other]]

    (lesson,) = home.desk.lessons()
    assert (lesson.id, lesson.person, lesson.passes) == (first, "Cy", 2)
    home.desk.undo(first)
    assert not home.verdict(3, 4).decision.person
    assert home.groups() == [[second, first], [other]]


def test_it_warns_of_a_pass_that_looks_like_someone_else(home):
    hers = home.passes(1, 2)
    assert home.desk.warnings([hers], "Bo") == [f"{hers[:8]} looks like Ana"]
    assert home.desk.warnings([hers], "Ana") == []
    assert "new person" in home.desk.warnings([hers], "ana")[-1]


def test_a_wrong_match_is_not_repeated_and_the_person_is_still_named(home):
    home.gallery.add("Ana", [drawn_pass(5, 1)])  # which makes her look like a visitor
    assert home.verdict(5, 2).decision.person == "Ana"
    mistake = home.passes(5, 0, named="Ana")
    assert home.groups() == []
    assert home.desk.can_mark(mistake)
    home.desk.mark_wrong(mistake)
    assert home.groups() == [[mistake]]
    home.now_s += 3 * 3600
    home.desk.expire()
    assert home.verdict(5, 2).decision == Decision("unusable", "marked_wrong")
    assert home.verdict(1, 2).decision.person == "Ana"
    home.now_s += 366 * 86400
    home.desk.expire()
    assert not [path for path in home.folder.rglob("*") if path.is_file()]


def test_it_keeps_only_so_many_for_so_long(tmp_path):
    home = Home(tmp_path, max_passes=2, pictures=True)
    ids = [home.passes(3, 0, picture=b"jpeg") for _ in range(3)]
    home.passes(1, 2, named="Ana")
    assert [held.id for held in home.desk.waiting()] == [ids[2], ids[1]]
    assert home.desk.picture(ids[2]) == b"jpeg"
    home.now_s += 2 * 3600 + 1
    with pytest.raises(GaitwatchError, match="no pass"):
        home.desk.bodies(ids[2])
    home.desk.expire()
    assert list(home.folder.iterdir()) == []


def test_an_erasure_takes_all_that_may_be_theirs(home):
    stranger, taught = home.passes(4, 0), home.passes(3, 0)
    home.desk.teach([taught], "Ana")
    home.desk.mark_wrong(home.passes(5, 0, named="Ana"))
    home.desk.erase_all_but({"Bo"})
    assert {path.stem for path in home.folder.rglob("*.*")} == {stranger}


def test_damage_loses_only_its_own_pass(home):
    cut, garbled, whole = (home.passes(walker, 0) for walker in (3, 4, 5))
    (home.folder / f"{cut}.npz").write_bytes(b"PK")
    (home.folder / f"{garbled}.json").write_bytes(b"\xff{")
    assert home.groups() == [[whole]]
    with pytest.raises(GaitwatchError, match="damaged"):
        home.desk.teach([cut], "Cy")
    assert "Cy" not in home.gallery.read().people


@pytest.mark.parametrize("typed", ["", "../gallery/manifest", "*", "zz"])
def test_an_id_is_never_a_path_or_a_pattern(home, typed):
    home.passes(3, 0)
    with pytest.raises(GaitwatchError, match="no pass"):
        home.desk.discard([typed])
    assert len(home.desk.waiting()) == 1


def offer(home, learner, walker, take, said="Ana", decision=UNCERTAIN, after_s=APART_S):
    """Walker 6 stands for Ana in other clothes."""
    home.now_s += after_s
    gait = home.verdict(walker, take)
    gait = gait._replace(decision=decision) if decision else gait
    reports = [Report("face", said, 0.95)] if said else []
    confirmed = Confirmed(str(uuid.uuid4()), drawn_pass(walker, take), gait, reports, THRESHOLDS)
    return learner.offer(confirmed, home.index())


@pytest.fixture
def learner(home):
    return Learner(LearningSettings(people=["Ana"], max_passes=3), home.gallery, home.now)


def test_a_new_outfit_is_learnt_once_a_face_has_confirmed_it_twice(home, learner):
    assert offer(home, learner, 6, 0) == 0
    assert offer(home, learner, 6, 2, after_s=20) == 0  # the same visit
    assert offer(home, learner, 3, 0) == 0  # someone else, by a mistake
    assert offer(home, learner, 6, 4) == 2
    assert home.verdict(6, 6).decision.person == "Ana"
    assert not home.verdict(3, 2).decision.person


@pytest.mark.parametrize(
    ("walker", "said", "decision"),
    [(6, None, UNCERTAIN), (6, "Bo", UNCERTAIN), (6, "Ana", Decision("unknown")), (2, "Ana", None),
     (1, "Ana", None)],
    ids=["no face", "not opted in", "a stranger", "someone else", "nothing new"],
)  # fmt: skip
def test_nothing_is_learnt_otherwise(home, learner, walker, said, decision):
    assert [offer(home, learner, walker, take, said, decision) for take in (2, 4)] == [0, 0]


def test_what_is_learnt_is_bounded_and_varied_and_displaces_nothing_enrolled(home, learner):
    for walker in (6, 3):
        assert [offer(home, learner, walker, take) for take in (0, 2)] == [0, 2]
    assert [source is None for source in home.sources("Ana")] == [True, True, False, False, False]
    assert [home.verdict(walker, 4).decision.person for walker in (1, 6, 3)] == ["Ana"] * 3


def test_a_new_pass_is_judged_alone_and_a_discarded_one_is_forgotten(home, monkeypatch):
    first = home.passes(9, 0)
    home.groups()
    judged = []
    judge = home.desk._judge
    monkeypatch.setattr(
        home.desk, "_judge", lambda held, index: judged.append(held.id) or judge(held, index)
    )
    second = home.passes(9, 1)
    assert {each for group in home.groups() for each in group} == {first, second}
    assert judged == [second]
    home.desk.discard([first])
    assert list(home.desk._judged[1]) == [second]
