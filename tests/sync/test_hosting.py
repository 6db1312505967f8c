"""The host's commands, in this process: killed, retried, and with damaged files."""

import json
import os
import pty
import shutil
import subprocess
from functools import partial

import pytest
from typer.testing import CliRunner

from gaitwatch.cli.main import gallery_app
from gaitwatch.service import hosting
from gaitwatch.sync import keys
from gaitwatch.sync.keys import SyncError
from gaitwatch.types import GaitwatchError
from kills import run_until
from sites import Site, held
from support import GAITWATCH, wait_for

STEPS = "replace", "unlink"  # the calls that change what other processes see


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "site")
    site.add_box("porch")
    site.enrol("Ana", "Bo", "Cy")
    hosting.publish(site.host)
    site.boot("porch").sync()
    return site


def command(site, *words):
    done = CliRunner().invoke(
        gallery_app, [*map(str, words), "--gallery", str(site.gallery.folder)]
    )
    assert isinstance(done.exception, GaitwatchError | SystemExit | None), repr(done.exception)
    return done


def synced(site, name="porch"):
    (box := site.boot(name)).sync()
    return box.gallery


def after_each_kill(site, *words):
    """Yields with the site as a kill leaves it, for moments all through the command."""
    saved = shutil.copytree(site.folder, site.folder.with_name("saved"))
    action = partial(command, site, *words)
    for last_call in range(1, run_until(action, None, STEPS) + 1):
        shutil.rmtree(site.folder)
        shutil.copytree(saved, site.folder)
        run_until(action, last_call, STEPS)
        yield


def test_a_killed_removal_is_finished_by_its_retry(site):
    statuses = []
    for _ in after_each_kill(site, "remove", "Ana"):
        statuses.append(command(site, "remove", "Ana").exit_code)
        assert list(held(synced(site))) == ["Bo", "Cy"]
        assert len(list((site.out / "all" / "blobs").iterdir())) == 6
    assert set(statuses[:-1]) == {0}  # the last kill comes when all is done


@pytest.mark.parametrize("words", ["merge Ana Bo", "set Ana --groups family", "rotate-keys"])
def test_any_command_publishes_what_a_killed_one_changed(site, words):
    for _ in after_each_kill(site, *words.split()):
        assert command(site, "log").exit_code == 0
        (box := site.boot("porch")).sync()
        assert box.gallery.read().people == site.gallery.read().people
        assert box.memory.generation == site.host.read().signer.generation


def test_any_command_erases_what_a_killed_removal_left_in_a_gallery_with_no_host(site):
    shutil.rmtree(site.gallery.folder / "host")
    for _ in after_each_kill(site, "remove", "Ana"):
        command(site, "list")
        assert len(list(site.gallery.folder.rglob("*.npz"))) == len(held(site.gallery))


def test_a_killed_provision_is_finished_by_its_retry(site):
    words = "provision", "shed", "--url", site.out, "--out", site.folder / "files"
    for _ in after_each_kill(site, *words):
        command(site, *words)
        assert {path.name for path in (site.folder / "files").iterdir()} == {
            "box.key",
            "gaitwatch.toml",
        }
        shutil.copy(site.folder / "files" / "box.key", site.folder / "shed.key")
        assert held(synced(site, "shed")) == held(site.gallery)


def test_boxes_are_nudged_once_even_if_the_kill_came_after_publishing(site, broker):
    site.add_box("shed", "annex")
    broker.start()
    command(site, "publish", "--broker", broker.address)
    heard = broker.subscribe()
    site.change("Ana", groups=["family"])  # it publishes, and nudges no one
    command(site, "list")
    command(site, "list")
    broker.send("gaitwatch/end/sync", "{}")
    wait_for(lambda: ("gaitwatch/end/sync", "{}") in heard("sync"), "the last message")
    assert [topic for topic, _ in heard("sync")] == ["gaitwatch/porch/sync", "gaitwatch/end/sync"]


def damage_a_pass(site, person):
    (site.gallery.folder / "passes" / f"{held(site.gallery)[person][0]}.npz").write_bytes(b"rot")


@pytest.mark.parametrize("first", ["log", "rotate-keys"])
def test_a_damaged_pass_is_mended_from_its_published_copy_and_holds_up_no_removal(site, first):
    others = {person: passes for person, passes in held(site.gallery).items() if person != "Ana"}
    damage_a_pass(site, "Bo")
    assert command(site, first).exit_code == command(site, "remove", "Ana").exit_code == 0
    site.add_box("shed")
    assert held(site.gallery) == held(synced(site)) == held(synced(site, "shed")) == others


def test_with_no_whole_copy_the_removal_is_published_and_the_boxes_keep_the_other_person(site):
    others = {person: passes for person, passes in held(site.gallery).items() if person != "Ana"}
    damage_a_pass(site, "Bo")
    shutil.rmtree(site.out / "all" / "blobs")
    done = command(site, "remove", "Ana")
    assert done.exit_code == 0
    assert "a pass is damaged" in done.stderr
    assert command(site, "set", "Bo", "--groups", "family").exit_code == 0
    assert held(synced(site)) == others
    assert command(site, "publish").exit_code == 1
    with pytest.raises(SyncError):  # or it would call Bo a stranger
        site.add_box("shed").sync()


def with_another_signing_key(text):
    record = json.loads(text)
    record["signer"]["key"] = keys.new_key()
    return json.dumps(record)


@pytest.mark.parametrize(
    "damage", [None, lambda text: "", lambda text: text[:300], with_another_signing_key]
)
def test_a_damaged_host_record_stops_no_removal_and_its_remedy_works(site, damage):
    path, backup = site.host.record_path, site.host.record_path.read_text()
    path.write_text(damage(backup)) if damage else path.unlink()
    done = command(site, "remove", "Ana")
    assert done.exit_code == 1
    assert "restore that one file from a backup" in done.stderr
    assert list(held(site.gallery)) == ["Bo", "Cy"]
    path.write_text(backup)
    assert command(site, "publish").exit_code == 0
    assert list(held(synced(site))) == ["Bo", "Cy"]


def test_the_remedy_for_a_host_with_no_backup_works(site):
    site.host.record_path.unlink()
    shutil.rmtree(site.out)
    assert command(site, "publish", "--out", site.out).exit_code == 0
    done = command(
        site, "provision", "porch", "--replace", "--url", site.out, "--out", site.folder / "keys"
    )
    assert "[sync]" in done.stdout
    shutil.copy(site.folder / "keys" / "box.key", site.folder / "porch.key")
    command(site, "remove", "Ana")
    assert list(held(synced(site))) == ["Bo", "Cy"]


def test_new_keys_come_with_no_config_that_would_replace_the_boxs_own(site):
    out = site.folder / "keys"
    assert (
        command(site, "provision", "porch", "--replace", "--url", site.out, "--out", out).exit_code
        == 0
    )
    assert {path.name for path in out.iterdir()} == {"box.key", "blank-box.toml"}


@pytest.mark.parametrize(
    ("typed", "options", "status"),
    [("n\n", [], 2), ("\n", [], 2), ("\x04", [], 2), ("y\n", [], 0), ("", ["--yes"], 0)],
)
def test_at_a_terminal_a_removal_asks_first(site, typed, options, status):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    words = [*GAITWATCH, "gallery", "remove", "Ana", "--gallery", site.gallery.folder, *options]
    done = subprocess.run(words, stdin=terminal, stdout=terminal, stderr=terminal, timeout=60)
    shown = os.read(keyboard, 4096).decode()
    os.close(terminal)
    os.close(keyboard)
    assert done.returncode == status
    assert ("Erase Ana and their 1 pass?" in shown) == bool(typed)
    assert ("Ana" in held(site.gallery)) == bool(status)
