import json
import multiprocessing
import os
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import pack_bodies, person_id, unpack_bodies
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.recognition.index import Index
from gaitwatch.types import JOINTS, SILHOUETTE_SHAPE, Body, GaitwatchError
from support import STRIPS, drawn_pass, files_of


def seen(number):
    body = Body(number, np.full(SILHOUETTE_SHAPE, 200, np.uint8), (1.5, 2.5), 0.7, None, "given")
    return [NewPass([body], "test", (640, 360))]


def contents(gallery):
    with gallery.reading() as manifest:
        return {
            person: [gallery.bodies(stored.sha256, person)[0].time_s for stored in record.passes]
            for person, record in manifest.people.items()
        }


@pytest.fixture
def store(tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.add("ana", [drawn_pass(1)])
    gallery.add("bo", [drawn_pass(2)])
    return gallery


def test_bodies_come_back_as_they_were():
    bare = drawn_pass(1).bodies[0]
    jointed = replace(bare, joints=np.ones((len(JOINTS), 3), np.float32), origin="model")
    for before, after in zip(
        (bare, jointed), unpack_bodies(pack_bodies([bare, jointed])), strict=True
    ):
        for field in ("time_s", "silhouette", "corner", "scale", "joints", "origin"):
            np.testing.assert_equal(getattr(after, field), getattr(before, field))


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.booleans(), st.sampled_from(["a", "../b", "c/#+", "é", "A"])), max_size=10
    )
)
def test_any_run_of_changes_leaves_what_a_dictionary_would(changes):
    with tempfile.TemporaryDirectory() as folder:
        gallery, expected, version = Gallery(Path(folder)), {}, 0
        for number, (adding, person) in enumerate(changes):
            if adding:
                gallery.add(person, seen(number))
                expected.setdefault(person, []).append(number)
            elif expected.pop(person, None):
                gallery.remove(person)
            else:
                with pytest.raises(GaitwatchError, match="no one is enrolled as"):
                    gallery.remove(person)
                continue
            version += 1
        assert contents(gallery) == expected
        assert len(list(Path(folder).rglob("*.npz"))) == sum(map(len, expected.values()))
        with gallery.reading() as manifest:
            assert manifest.version == version


@given(st.text(max_size=120))
def test_a_name_is_refused_or_stable(text):
    try:
        person = person_id(text)
    except GaitwatchError as error:
        assert len(str(error).splitlines()) == 1  # noqa: PT017
    else:
        assert person_id(person) == person == person.splitlines()[0]


def add_many(folder, first):
    for number in range(first, first + 15):
        Gallery(folder).add(f"p{number % 3}", seen(number))


def test_two_writers_lose_nothing(tmp_path):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.starmap(add_many, [(tmp_path / "new", 0), (tmp_path / "new", 15)])
    assert sorted(
        number for held in contents(Gallery(tmp_path / "new")).values() for number in held
    ) == list(range(30))


def add_until_killed(gallery, syncs):
    real, calls = os.fsync, iter(range(99))
    os.fsync = lambda file: (
        os.kill(os.getpid(), signal.SIGKILL) if next(calls) == syncs else real(file)
    )
    gallery.add("new", seen(2))


@pytest.mark.parametrize("syncs", range(4))
def test_a_writer_killed_at_any_step_leaves_a_whole_gallery(tmp_path, syncs):
    gallery = Gallery(tmp_path)
    gallery.add("old", seen(1))
    writer = multiprocessing.get_context("fork").Process(
        target=add_until_killed, args=(gallery, syncs)
    )
    writer.start()
    writer.join()
    assert writer.exitcode == -signal.SIGKILL
    assert contents(gallery) in ({"old": [1]}, {"old": [1], "new": [2]})
    gallery.add("next", seen(3))
    assert len(files_of(tmp_path)) == 2 + len(contents(gallery))


def test_only_the_owner_can_read_anything(store):
    Index.load([store], STRIPS)
    paths = [store.folder, *store.folder.rglob("*")]
    assert any(path.parent.name == "cache" for path in paths)
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_writes_stays_the_owners(tmp_path):
    os.chown(tmp_path, 1234, 1234)
    Gallery(tmp_path).add("ana", [drawn_pass(1)])
    Index.load([Gallery(tmp_path)], STRIPS)
    assert {path.stat().st_uid for path in tmp_path.rglob("*")} == {1234}


def test_removal_erases_what_was_derived_too(store):
    Index.load([store], STRIPS)
    with store.reading() as manifest:
        kept = manifest.people["bo"].passes[0].sha256
    store.remove("ana")
    assert {path.name[:64] for path in store.folder.rglob("*.npz")} == {kept}
    assert b"ana" not in store.manifest_path.read_bytes()


def test_the_same_walk_is_stored_once_and_never_under_two_names(store):
    before = files_of(store.folder)
    assert store.add("ana", [drawn_pass(1)]) == 0
    with pytest.raises(GaitwatchError, match="already enrolled as 'ana'"):
        store.add("cy", [drawn_pass(3), drawn_pass(1)])
    assert files_of(store.folder) == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda g: g.manifest_path.write_text(g.manifest_path.read_text()[:90]),
            "cannot be parsed",
        ),
        (lambda g: g.manifest_path.write_text("[]"), "cannot be parsed"),
        (lambda g: g.manifest_path.write_bytes(b"\xff" * 9), "cannot be parsed"),
        (lambda g: g.manifest_path.unlink(), "manifest.json is missing"),
        (lambda g: g.manifest_path.write_text(json.dumps({"format": 3})), "format 3; upgrade"),
    ],
)
def test_a_damaged_manifest_is_named_and_never_written_over(store, damage, message):
    damage(store)
    before = files_of(store.folder)
    for action in (
        lambda: Index.load([store], STRIPS),
        lambda: store.add("cy", seen(1)),
        lambda: store.remove("ana"),
    ):
        with pytest.raises(GalleryError, match=message):
            action()
    assert files_of(store.folder) == before


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-1] + b"x")]
)
def test_a_damaged_pass_names_its_person_and_removing_them_mends_it(store, damage):
    Index.load([store], STRIPS)
    with store.reading() as manifest:
        damage(store.folder / "passes" / f"{manifest.people['ana'].passes[0].sha256}.npz")
    with pytest.raises(GalleryError, match="a pass of 'ana'"):
        Index.load([store], STRIPS)
    store.remove("ana")
    assert list(Index.load([store], STRIPS).people) == ["bo"]


def test_a_damaged_cache_is_derived_again(store):
    fitted = Index.load([store], STRIPS).fitted
    for path in (store.folder / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:500])
    np.testing.assert_equal(Index.load([store], STRIPS).fitted, fitted)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "holiday.jpg").write_text("x")
    with pytest.raises(GalleryError, match="not a gallery"):
        Gallery(tmp_path).add("ana", seen(1))
    assert [path.name for path in tmp_path.iterdir()] == ["holiday.jpg"]
