"""Backups, flipped bits and wrong clocks."""

import json
import shutil
import subprocess
import time
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaitwatch.cli.editing import erase_expired, merge
from gaitwatch.cli.gallery import list_people
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync.keys import SyncError
from gaitwatch.system import clock
from sites import Site, held, noise
from support import error_of

DAY_S = 86_400
TODAY = datetime.now(timezone.utc).date()


@pytest.fixture
def site(tmp_path):
    (site := Site(tmp_path)).enrol("Ana", "Anna", "Bo")
    return site


def backup_of(gallery):
    """Gives a function that restores it, as the docs say."""
    archive, place = (
        gallery.folder.parent / "backup.tar.gz",
        {"cwd": gallery.folder.parent, "check": True},
    )
    subprocess.run(["tar", "--exclude=cache", "-czf", archive, gallery.folder.name], **place)
    return lambda: subprocess.run(["tar", "-xzf", archive], **place)


def test_a_backup_from_before_a_merge_brings_both_people_back_on_every_box(site):
    porch, both, restore = site.add_box("porch"), held(site.gallery), backup_of(site.gallery)
    merge("Anna", "Ana", site.gallery.folder)
    porch.sync()
    for _ in range(2):
        restore()
        assert held(site.gallery) == both
        site.publish()
        porch.sync()
        assert (held(site.gallery), held(porch.gallery), porch.restored) == (both, both, [])


@pytest.mark.parametrize("restored_between", [False, True])
def test_a_backup_brings_back_no_part_of_someone_who_was_merged_and_then_removed(
    site, restored_between
):
    restore = backup_of(site.gallery)
    merge("Anna", "Ana", site.gallery.folder)
    if restored_between:
        restore()
        site.remove("Anna")
    site.remove("Ana")
    restore()
    assert list(held(site.gallery)) == ["Bo"]
    site.gallery.tidy()
    assert len(list(site.gallery.folder.glob("passes/*"))) == 1


@pytest.mark.parametrize("how", ["removed", "expired", "removed, and past the expiry since"])
def test_a_restore_keeps_the_date_of_an_old_removal(site, monkeypatch, how):
    site.change("Bo", expires=TODAY + timedelta(2) if how != "removed" else None)
    restore, real = backup_of(site.gallery), time.time
    if how == "expired":
        monkeypatch.setattr(time, "time", lambda: real() + 4 * DAY_S)
        Gallery(site.gallery.folder).tidy()
    else:
        site.remove("Bo")
    (removal,) = site.gallery.history.removals()
    monkeypatch.setattr(time, "time", lambda: real() + 20 * DAY_S)
    restore()
    (gallery := Gallery(site.gallery.folder)).tidy()
    *_, last = gallery.history.changes()
    assert (gallery.history.removals(), last.time, last.what) == ([removal], removal.time, how[:7])
    assert b"Bo" not in gallery.manifest_path.read_bytes()


@settings(max_examples=300)
@given(st.data())
def test_no_flipped_bit_changes_what_a_manifest_says(tmp_path_factory, data):
    gallery = Gallery(tmp_path_factory.getbasetemp() / "flipped")
    if not gallery.folder.exists():
        gallery.add("Ana", noise(1))
    whole, content = gallery.read(), gallery.manifest_path.read_bytes()
    flipped = bytearray(content)
    flipped[data.draw(st.sampled_from(range(len(content))))] ^= 1 << data.draw(st.integers(0, 7))
    gallery.manifest_path.write_bytes(flipped)
    try:
        assert gallery.read() == whole
    except GalleryError as error:
        assert "restore a backup" in str(error)  # noqa: PT017
    finally:
        gallery.manifest_path.write_bytes(content)


def test_a_manifest_may_be_edited_on_purpose(site):
    content = json.loads(site.gallery.manifest_path.read_text())
    content["people"]["Bo"]["groups"] = ["family"]
    site.gallery.manifest_path.write_text(json.dumps(content))
    assert site.gallery.read().people["Bo"].groups == ["family"]


@pytest.mark.parametrize("has_cache", [True, False])
def test_a_clock_far_ahead_erases_no_one_on_the_host_or_a_box(site, monkeypatch, has_cache):
    porch = site.add_box("porch")
    porch.local.add("Bo", noise(1))
    site.change("Bo", expires=TODAY + timedelta(30))
    porch.sync()
    everyone, real = held(site.gallery), time.time
    if not has_cache:
        shutil.rmtree(site.gallery.folder / "cache")
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: real() + 3650 * DAY_S)
        for _ in range(2):  # a change made meanwhile does not vouch for the clock
            (gallery := Gallery(site.gallery.folder)).add("Ana", noise(2))
            assert (list(held(gallery)), list(gallery.withheld())) == (["Ana", "Anna"], ["Bo"])
        site.gallery.now = time.time
        site.publish()
        porch.sync()
        porch.expire()
        assert "Bo" not in held(porch.gallery)
    site.gallery.now = real
    site.publish()
    porch.sync()
    assert held(site.gallery)["Bo"] == held(porch.gallery)["Bo"] == everyone["Bo"]
    assert list(held(porch.local)) == ["Bo"]


def test_after_a_long_rest_a_time_server_vouches_for_the_clock(site, monkeypatch, timesync):
    site.change("Bo", expires=TODAY + timedelta(30))
    monkeypatch.setattr(time, "time", lambda later_s=time.time() + 400 * DAY_S: later_s)  # noqa: B008
    timesync.mkdir()
    (gallery := Gallery(site.gallery.folder)).tidy()
    assert list(gallery.withheld()) == ["Bo"]
    (timesync / "synchronized").touch()
    gallery.tidy()
    assert b"Bo" not in gallery.manifest_path.read_bytes()


def test_the_operator_can_vouch_for_the_clock(site, monkeypatch, capsys):
    site.change("Bo", expires=TODAY + timedelta(30))
    monkeypatch.setattr(time, "time", lambda later_s=time.time() + 400 * DAY_S: later_s)  # noqa: B008
    list_people(site.gallery.folder)
    said = capsys.readouterr()
    assert ("Bo" in said.out, "gallery erase-expired" in said.err) == (False, True)
    assert b"Bo" in site.gallery.manifest_path.read_bytes()
    erase_expired(site.gallery.folder)
    assert "Erased Bo." in capsys.readouterr().out
    assert b"Bo" not in site.gallery.manifest_path.read_bytes()


def test_identify_does_not_take_an_empty_folder_for_a_gallery(clips, tmp_path):
    assert "the gallery is empty" in error_of("identify", "--gallery", tmp_path, clips / "ana3.mp4")


def test_a_pi_that_has_not_heard_from_a_time_server_has_no_set_clock(
    timesync, tmp_path, monkeypatch
):
    monkeypatch.setattr(clock, "HARDWARE_CLOCKS", tmp_path)
    assert clock.is_set()  # with no timesyncd, the time is the owner's business
    timesync.mkdir()
    assert not clock.is_set()
    (hardware := tmp_path / "rtc0").mkdir()
    (hardware / "since_epoch").write_text("40\n")  # a Pi 5 with no battery
    assert not clock.is_set()
    (hardware / "since_epoch").write_text(f"{time.time():.0f}\n")
    assert clock.is_set()
    shutil.rmtree(hardware)
    (timesync / "synchronized").touch()
    assert clock.is_set()


@pytest.mark.parametrize("lost", ["sync.json", "sync*.json"])
@pytest.mark.parametrize("ram_only", [False, True])
def test_a_box_that_has_lost_its_memory_lets_no_older_bundle_in(site, lost, ram_only, caplog):
    porch = site.add_box("porch", ram_only=ram_only)
    old = shutil.copytree(site.out, site.folder / "old")
    site.remove("Bo")
    porch.sync()
    porch.close()
    for path in (site.folder / "porch").glob(lost):
        path.write_bytes(b"")
    for _ in range(2):
        with pytest.raises(SyncError, match="older"):
            site.boot("porch", url=str(old), ram_only=ram_only).sync()
    assert ("sync.json is lost" in caplog.text) == (lost == "sync*.json")
    if ram_only:
        site.publish()
    (porch := site.boot("porch", ram_only=ram_only)).sync()
    assert list(held(porch.gallery)) == ["Ana", "Anna"]
    porch.close()
