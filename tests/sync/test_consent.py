"""Who is enrolled and yet not named or published, and that nothing of theirs is lost."""

import time

import pytest

from gaitwatch.gallery import editing
from gaitwatch.gallery.combined import Combined
from gaitwatch.gallery.consent import must_ask
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.index import Index
from gaitwatch.service import collecting
from gaitwatch.service.galleries import Galleries
from gaitwatch.service.gallery_watcher import GalleryWatcher
from gaitwatch.service.health import Health
from gaitwatch.signatures import STRIPS
from gaitwatch.sync import offers
from gaitwatch.sync.keys import SyncError
from gaitwatch.types import GaitwatchError
from sites import Site, held, noise
from support import drawn_pass, wait_for


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def require(site):
    with site.gallery.changing() as manifest:
        manifest.requires_consent = True
    site.publish()


def named(*galleries):
    """As `identify` opens them."""
    return set(Index.load([Gallery(each.folder) for each in galleries], STRIPS).records)


def test_the_barred_are_not_in_an_index_even_if_its_fit_was_cached(site):
    for number, person in enumerate(("Ana", "Bo", "Cy")):
        site.gallery.add(person, [drawn_pass(number + 1)], "form 1" if number else None)
    assert Index.load([site.gallery], STRIPS).numbered == ("Ana", "Bo", "Cy")
    require(site)
    site.change("Bo", suspended=True)
    index = Index.load([site.gallery], STRIPS)
    assert (index.numbered, set(index.records)) == (("Cy",), {"Cy"})
    assert site.gallery.barred() == {"Ana": "no consent", "Bo": "suspended"}
    assert len(Index.load([site.gallery], STRIPS, everyone=True).numbered) == 3
    with site.gallery.changing() as manifest:
        editing.merge(manifest, "Bo", "Cy")
    assert not named(site.gallery)


def test_no_one_is_published_or_named_at_a_box_without_consent(site):
    require(site)
    porch = site.add_box("porch")
    site.enrol("Ana", "Bo")
    site.change("Ana", consent="form 1")
    for seed, (person, consent) in enumerate((("Ana", None), ("Cy", None), ("Di", "said so"))):
        porch.local.add(person, noise(seed), consent)
    porch.sync()
    assert list(held(porch.gallery)) == ["Ana"]
    assert not porch.gallery.read().terms.barred
    assert len(site.host.read().held_by("porch")) == 1
    assert named(porch.local, porch.gallery) == {"Ana", "Di"}
    manifests = [porch.local.read(), porch.gallery.read()]
    asked = [each for each in ("Ana", "Cy", "Di", "New") if must_ask(manifests, each)]
    assert asked == ["Cy", "New"]

    site.change("Ana", consent=None)
    porch.local.add("Ana", noise(9), "said so at the box")
    porch.sync()
    assert named(porch.local, porch.gallery) == {"Di"}
    with pytest.raises(GaitwatchError, match="on the host"):
        must_ask([porch.local.read(), porch.gallery.read()], "Ana")


def test_collecting_brings_a_newcomers_consent_and_undoes_no_withdrawal(site):
    porch = site.add_box("porch")
    site.enrol("Ana")
    for seed, person in enumerate(("Ana", "Bo")):
        porch.local.add(person, noise(seed), "said so")
    collection = offers.Collection(site.host.read(), "porch")
    for message in offers.answer(porch, collection.request):
        collection.take(message)
    for person, samples in collection.by_person().items():
        collecting.store(site.gallery, person, samples, "porch", "all")
    assert [each.consent for each in site.gallery.read().people.values()] == [None, "said so"]


def test_a_suspension_holds_even_if_the_rest_cannot_be_fetched(site):
    porch = site.add_box("porch")
    site.enrol("Ana")
    porch.local.add("Ana", noise(1))
    porch.sync()
    site.change("Ana", suspended=True)
    site.enrol("Bo")
    max((site.out / "all" / "blobs").iterdir(), key=lambda path: path.stat().st_size).unlink()
    with pytest.raises(SyncError):
        porch.sync()
    assert Combined([porch.local, porch.gallery]).barred() == {"Ana": "barred by the host"}


class Listener:
    people = kept = None

    def announce(self, people):
        self.people = set(people)

    def erase_all_but(self, kept):
        self.kept = kept


@pytest.mark.parametrize(
    ("where", "details"), [("host", {"consent": None}), ("box", {"suspended": True})]
)
def test_someone_barred_keeps_their_history_until_they_are_removed(site, where, details):
    """Even if their id was once erased, which is all that a box would otherwise know of it."""
    porch, heard = site.add_box("porch"), Listener()
    is_box = where == "box"
    galleries = Galleries(site.gallery.folder, porch if is_box else None, None)
    watcher = GalleryWatcher(galleries, None, STRIPS, Health(), heard)

    def settle(people):
        porch.sync()
        wait_for(lambda: heard.people == set(watcher.index.records) == people, "the index")

    require(site)
    site.enrol("Ana")
    site.remove("Ana")
    site.enrol("Ana")
    site.change("Ana", consent="form 1", gait_notices=True)
    key, since_s = site.gallery.read().people["Ana"].key, time.time()
    watcher.start()
    try:
        settle({"Ana"})
        site.change("Ana", **details)
        settle(set())
        assert not held(porch.gallery)
        assert "Ana" in heard.kept
        assert heard.kept.erased_s("Ana") < since_s
        assert heard.kept.has_history(key)
        site.change("Ana", suspended=False, consent="form 1")
        settle({"Ana"})
        site.change("Ana", **details)
        settle(set())
        site.remove("Ana")
        porch.sync()
        wait_for(lambda: "Ana" not in heard.kept and not heard.kept.has_history(key), "erasure")
    finally:
        watcher.stop()
