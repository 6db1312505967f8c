import json
import shutil
import time
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import RootModel

from gaitwatch.cli.editing import merge
from gaitwatch.gallery.records import PassRecord, PersonRecord, digest_of, pack_bodies
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync import bundle, keys
from gaitwatch.sync.keys import SyncError
from gaitwatch.types import GaitwatchError
from sites import Site, held, noise
from support import bytes_in

DAY_S = 86_400


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def porch(site):
    replica = site.add_box("porch")
    site.enrol("Anastasia", "Bartholomew")
    replica.sync()
    return replica


def traces_of(gallery, person):
    """Their id, and the name and some bytes of each pass."""
    digests = held(gallery)[person]
    return [
        person.encode(),
        *(each.encode() for each in digests),
        *(gallery.content(each, person)[300:340] for each in digests),
    ]


def head_of(site, name="all"):
    return json.loads(json.loads((site.out / name / "head.json").read_bytes())["body"])


def sign_head(site, **changes):
    document = RootModel[dict](head_of(site) | changes)
    (site.out / "all" / "head.json").write_bytes(site.host.read().signed(document, "head"))


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["enrol", "enrol", "remove", "rename", "sync", "reboot"]),
            st.sampled_from("abc"),
        ),
        max_size=10,
    )
)
def test_after_any_changes_a_box_holds_what_the_host_does(tmp_path_factory, steps):
    site = Site(tmp_path_factory.mktemp("site"))
    box = site.add_box("porch")
    for step, person in steps:
        if step == "enrol":
            site.enrol(person)
        elif step == "sync":
            box.sync()
        elif step == "reboot":
            box = site.boot("porch")
        elif person not in held(site.gallery):
            continue
        elif step == "remove":
            site.remove(person)
        else:
            site.change(person, display_name="é/#", groups=["x"])
    box.sync()
    assert box.gallery.read().people == site.gallery.read().people
    assert len(list(box.gallery.folder.rglob("*.npz"))) == sum(
        map(len, held(site.gallery).values())
    )


def test_published_files_show_nothing_and_a_box_gets_only_what_it_needs(site, porch):
    site.change("Anastasia", consent="signed form 12", sites=["annex"], groups=["family"])
    porch.sync()
    published = bytes_in(site.out)
    assert not [
        each
        for each in (*traces_of(site.gallery, "Anastasia"), b"family", b"porch")
        if each in published
    ]
    record = porch.gallery.read().people["Anastasia"]
    assert (record.groups, record.consent, record.sites) == (["family"], None, [])


def test_a_named_site_has_its_own_people_and_keys(site, porch):
    annex = site.add_box("shed", "annex")
    site.change("Anastasia", sites=["annex"])
    annex.sync()
    assert list(held(annex.gallery)) == ["Anastasia"]
    ours, theirs = (
        {path.name for path in (site.out / name / "blobs").iterdir()} for name in ("annex", "all")
    )
    assert not ours & theirs
    with pytest.raises(SyncError, match="no key for this box"):
        site.boot("shed", site="all").sync()
    shutil.copy(site.out / "annex" / "head.json", site.out / "all")
    with pytest.raises(SyncError, match="for the site annex"):
        porch.sync()


def test_adding_one_person_to_a_thousand_moves_under_a_hundredth(site):
    with site.gallery.changing() as manifest:
        for number in range(1000):
            site.gallery.stage(
                content := pack_bodies(
                    [each.bodies[0] for n in range(2) for each in noise(2 * number + n)]
                )
            )
            stored = PassRecord(
                sha256=digest_of(content),
                camera="a",
                date="2030-01-01T00:00:00Z",
                frame_size=(1, 1),
                model=None,
            )
            manifest.people[f"p{number}"] = PersonRecord(
                display_name=f"Person {number}", passes=[stored]
            )
    (box := site.add_box("porch")).sync()
    whole, box.reader.fetcher.fetched_bytes = box.reader.fetcher.fetched_bytes, 0
    before = set(site.out.rglob("*"))
    site.enrol("new")
    box.sync()
    assert len(held(box.gallery)) == 1001
    assert box.reader.fetcher.fetched_bytes < 0.01 * whole
    assert sum(path.stat().st_size for path in set(site.out.rglob("*")) - before) < 0.01 * whole
    box.reader.fetcher.fetched_bytes = 0
    assert not site.publish()[0].changed
    box.sync()
    assert box.reader.fetcher.fetched_bytes == (site.out / "all" / "head.json").stat().st_size


def forge(site):
    (site.folder / "other").mkdir()
    other = Site(site.folder / "other")
    shutil.copy(site.folder / "porch.key", other.folder)
    with other.host.changing() as record:
        record.add_box("porch", "all", (site.folder / "porch.key").read_text())
    other.enrol("Intruder")
    shutil.copytree(other.out, site.out, dirs_exist_ok=True)


def edit_head(site):
    path = site.out / "all" / "head.json"
    path.write_text(path.read_text().replace('\\"version\\":', '\\"version\\":9'))


def each_blob(change):
    return lambda site: [change(path) for path in (site.out / "all" / "blobs").iterdir()]


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (forge, "forged, altered or from another host"),
        (edit_head, "forged, altered or from another host"),
        (
            lambda site: shutil.copy(site.out / "ledger.json", site.out / "all" / "head.json"),
            "signature is wrong",
        ),
        (
            lambda site: (site.out / "all" / "head.json").write_text("<html>Log in</html>"),
            "cannot be parsed",
        ),
        (lambda site: (site.out / "all" / "head.json").write_bytes(bytes(1 << 20)), "oversized"),
        (
            each_blob(
                lambda path: (
                    path.stat().st_size > 9000 and path.write_bytes(bytes(path.stat().st_size))
                )
            ),
            "altered",
        ),
        (each_blob(lambda path: path.write_bytes(path.read_bytes() * 9)), "oversized"),
        (lambda site: sign_head(site, size=10**10), "oversized"),
        (lambda site: sign_head(site, serial=5), "older than one that this box has seen"),
        (
            lambda site: sign_head(site, format=2, release="9.0"),
            "from gaitwatch 9.0: upgrade this box",
        ),
        (lambda site: sign_head(site, format=0), "upgrade the host"),
        (lambda site: shutil.rmtree(site.out), "cannot fetch the head"),
    ],
)
def test_a_bad_bundle_is_refused_and_the_last_good_one_kept(site, porch, tamper, cause):
    good, signed_s = held(porch.gallery), porch.memory.signed_s
    site.enrol("Cornelius")
    tamper(site)
    for box in (porch, site.boot("porch")):
        with pytest.raises(SyncError, match=cause):
            box.sync()
        assert (held(box.gallery), box.has_gallery, box.memory.signed_s) == (good, True, signed_s)


def test_fields_from_a_later_release_are_passed_over(site, porch):
    site.enrol("Cornelius")
    sign_head(site, release="9.0", novelty={"a": 1})
    porch.sync()
    assert "Cornelius" in held(porch.gallery)
    later = {"person": "a", "record": {"display_name": "a", "novelty": 1}, "novelty": 2}
    assert keys.parsed(bundle.Dossier, json.dumps(later), "it").record.display_name == "a"


def test_a_removal_erases_everything_on_host_and_box_and_cannot_be_replayed(site, porch):
    porch.local.add("Anastasia", noise(1))
    porch.local.add("Local", noise(2))
    traces = traces_of(site.gallery, "Anastasia") + traces_of(porch.local, "Anastasia")
    old = shutil.copytree(site.out, site.folder.parent / f"{site.folder.name}-old")
    site.remove("Anastasia")
    porch.sync()
    assert not [each for each in traces if each in bytes_in(site.folder)]
    blobs = list((site.out / "all" / "blobs").iterdir())
    assert len(blobs) == 4  # the listing, the keyring, a record and a pass
    assert (list(held(porch.gallery)), list(held(porch.local))) == (["Bartholomew"], ["Local"])
    with pytest.raises(SyncError, match="older"):
        site.boot("porch", url=str(old)).sync()


def test_a_removal_reaches_the_ids_that_were_merged_into_the_person(site, porch):
    porch.local.add("Anastasia", noise(1))
    merge("Anastasia", "Bartholomew", site.gallery.folder)
    site.publish()
    porch.sync()
    assert list(held(porch.local)) == ["Anastasia"]
    site.remove("Bartholomew")
    porch.sync()
    assert b"Anastasia" not in bytes_in(site.folder)


def test_a_removal_that_a_crash_cut_short_is_finished_with_no_host(site, porch, monkeypatch):
    site.remove("Anastasia")
    monkeypatch.setattr(porch, "_replace", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        porch.sync()
    assert list(held(site.boot("porch").gallery)) == ["Bartholomew"]


def test_a_backup_undoes_what_a_clock_far_ahead_has_expired(site, porch):
    site.change("Anastasia", expires=date(2999, 1, 1))
    backup = shutil.copytree(site.gallery.folder, site.folder / "backup")
    (misled := Gallery(site.gallery.folder, lambda: 1e11)).trusted_clock.confirm()
    misled.tidy()
    site.publish()
    porch.sync()
    assert list(held(porch.gallery)) == ["Bartholomew"]
    shutil.copytree(backup, site.gallery.folder, dirs_exist_ok=True)
    site.publish()
    porch.sync()
    assert list(held(porch.gallery)) == ["Anastasia", "Bartholomew"]


def test_a_box_whose_key_is_replaced_keeps_its_gallery_meanwhile(site, porch):
    renewed = site.add_box("porch")
    site.publish()
    with pytest.raises(SyncError, match="no key for this box"):
        porch.sync()
    assert held(porch.gallery) == held(site.gallery)
    renewed.sync()


def test_someone_enrolled_at_the_box_after_their_removal_stays(site, porch):
    site.remove("Anastasia")
    time.sleep(0.01)
    porch.local.add("Anastasia", noise(1))
    porch.sync()
    assert list(held(porch.local)) == ["Anastasia"]


def test_withholding_a_file_does_not_hold_up_a_removal(site, porch):
    site.enrol("Cornelius")
    site.remove("Anastasia")
    each_blob(lambda path: path.stat().st_size > 9000 and path.unlink())(site)
    with pytest.raises(SyncError, match="cannot fetch a file"):
        porch.sync()
    assert list(held(porch.gallery)) == ["Bartholomew"]
    site.publish()
    porch.sync()
    assert list(held(porch.gallery)) == ["Bartholomew", "Cornelius"]


def test_expiry_works_offline_and_a_wrong_clock_can_be_recovered_from(site, porch, monkeypatch):
    site.change("Anastasia", expires=date.today() + timedelta(2))  # noqa: DTZ011
    porch.sync()
    porch.local.add("Anastasia", noise(1))
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda now_s=time.time(): now_s + 4 * DAY_S)  # noqa: B008
        assert list(held(porch.gallery)) == ["Bartholomew"]
        porch.expire()
        assert b"Anastasia" not in bytes_in(site.folder / "porch")
    porch.sync()
    assert "Anastasia" in held(porch.gallery)


def test_with_its_clock_unset_a_box_goes_by_the_latest_verified_time(site, porch, monkeypatch):
    today_s = time.time()
    porch.local.add("Lapsing", noise(1))
    with porch.local.changing() as manifest:
        manifest.people["Lapsing"].expires = date.today() + timedelta(2)  # noqa: DTZ011
    monkeypatch.setattr(time, "time", lambda: 5.0)
    box = site.boot("porch")
    assert box.now() == pytest.approx(today_s, abs=60)
    assert (box.age_s < 60, list(held(box.local))) == (True, ["Lapsing"])
    with pytest.raises(GaitwatchError, match="clock is not set"):
        site.publish()
    sign_head(site, serial=head_of(site)["serial"] + 1, signed_s=today_s + 4 * DAY_S)
    box.sync()
    assert held(box.local) == {}


def test_a_revoked_box_erases_its_copy_and_could_read_nothing_new_anyway(site, porch):
    (hall := site.add_box("hall")).sync()
    porch.sync()
    head = bundle.Head(**head_of(site))
    keyring = porch.reader.keyring(head)
    listing = porch.reader.listing(head, keyring)
    dossiers = [porch.reader.dossier(entry) for entry in listing.people.values()]
    sealed = keyring.boxes[porch.key.public.id]
    stolen = [
        keys.unsealed(porch.key.opens, sealed, "key").decode(),
        *(entry.key for entry in listing.people.values()),
    ]
    stolen += [file.key for dossier in dossiers for file in dossier.files.values()]
    before = set((site.out / "all" / "blobs").iterdir())
    with site.host.changing() as record:
        record.revoke([record.box("porch").public.id])
    site.enrol("Anastasia", "Cornelius")
    new = set((site.out / "all" / "blobs").iterdir()) - before
    assert len(new) == 6
    for path in new:
        for key in stolen:
            with pytest.raises(SyncError):
                keys.decrypted(path.read_bytes(), key)
    with pytest.raises(SyncError, match="revoked"):
        porch.sync()
    assert (held(porch.gallery), porch.has_gallery) == ({}, False)
    hall.sync()
    assert held(hall.gallery) == held(site.gallery)


def test_after_a_rotation_boxes_follow_and_refuse_the_old_key(site, porch):
    old, blobs = site.host.read(), {path.name for path in (site.out / "all" / "blobs").iterdir()}
    with site.host.changing() as record:
        site.host.rotate(record)
    site.enrol("Cornelius")
    porch.sync()
    assert "Cornelius" in held(porch.gallery)
    assert not blobs & {path.name for path in (site.out / "all" / "blobs").iterdir()}
    (site.out / "all" / "head.json").write_bytes(
        old.signed(bundle.Head(**head_of(site) | {"serial": 1 << 60}), "head")
    )
    with pytest.raises(SyncError, match="older key"):
        porch.sync()


@pytest.mark.parametrize(
    "how", ["over the gallery", "in its place", "with the published files lost"]
)
def test_a_restored_host_publishes_and_brings_no_one_back(site, porch, how):
    thief = site.add_box("thief")
    backup = shutil.copytree(site.gallery.folder, site.folder / "backup")
    with site.host.changing() as record:
        record.revoke([record.box("thief").public.id])
        if how != "with the published files lost":
            site.host.rotate(record)
    site.enrol("Brief")
    site.remove("Brief")
    site.remove("Anastasia")
    porch.sync()
    for lost in {
        "in its place": [site.gallery.folder],
        "with the published files lost": [site.gallery.folder, site.out],
    }.get(how, []):
        shutil.rmtree(lost)
    shutil.copytree(backup, site.gallery.folder, dirs_exist_ok=True)
    site.enrol("Cornelius")
    porch.sync()
    assert list(held(porch.gallery)) == ["Bartholomew", "Cornelius"]
    if how == "with the published files lost":  # only the boxes remember, and they say so
        assert porch.restored == [site.gallery.read().people["Anastasia"].key]
    else:
        assert b"Anastasia" not in bytes_in(site.gallery.folder)
        assert any(removal.is_of("Brief") for removal in site.gallery.history.removals())
        with pytest.raises(SyncError, match="revoked"):
            thief.sync()


def test_a_box_can_keep_the_gallery_in_ram_only(site, porch):
    box = site.boot("porch", ram_only=True)
    try:
        box.sync()
        assert held(box.gallery) == held(site.gallery)
        assert str(box.gallery.folder).startswith("/dev/shm/")
        assert not [
            each
            for each in traces_of(site.gallery, "Anastasia")
            if each in bytes_in(site.folder / "porch")
        ]
    finally:
        box.close()
    assert not box.gallery.folder.exists()


def test_a_damaged_copy_is_fetched_again(site, porch):
    next(porch.gallery.folder.rglob("*.npz")).write_bytes(b"rot")
    box = site.boot("porch")
    assert not box.has_gallery
    box.sync()
    assert held(box.gallery) == held(site.gallery)
