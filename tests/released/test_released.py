"""What release 0.1.0 wrote, by `make.py`, still opens whole. Its keys guard nothing else."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gaitwatch.cli.main import gallery_app
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.index import Snapshot
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.signatures import STRIPS
from gaitwatch.sync.host import Host
from gaitwatch.sync.replica import Replica
from gaitwatch.sync.settings import SyncSettings
from gaitwatch.synthetic import Scene, Walker, crossing
from sites import held
from support import SMALL, passes, watch

WRITTEN = Path(__file__).parent / "0.1.0"
MANIFEST = json.loads((WRITTEN / "gallery" / "manifest.json").read_bytes())
PASSES = {
    person: [each["sha256"] for each in record["passes"]]
    for person, record in MANIFEST["people"].items()
}
YEAR_S = 365 * 86_400


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(WRITTEN, tmp_path / "old")


@pytest.fixture(params=[0, 20], ids=["today", "in 20 years"])
def _any_date(request, monkeypatch):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + request.param * YEAR_S)


def box_of(old, state):
    root = json.loads((old / "gallery" / "host" / "host.json").read_bytes())["root"]
    settings = SyncSettings(
        url=str(old / "published"), host_key=root, key={"file": old / "box.key"}
    )
    state.mkdir(exist_ok=True)
    replica = Replica(settings, state, state / "gallery")
    replica.local.tidy()
    replica.open()
    return replica


def command(old, *words):
    done = CliRunner().invoke(gallery_app, [*map(str, words), "--gallery", str(old / "gallery")])
    assert done.exit_code == 0, (done.output, done.exception)


@pytest.mark.usefixtures("_any_date")
def test_the_gallery_opens_whole_and_a_change_loses_nothing(old):
    gallery = Gallery(old / "gallery")
    command(old, "set", "Bo Ünal", "--groups", "staff")
    assert held(gallery) == PASSES
    assert {person: len(each) for person, each in PASSES.items()} == {"Ana": 2, "Bo Ünal": 1}
    manifest = gallery.read()
    ana = manifest.people["Ana"]
    assert (ana.display_name, ana.former_ids, ana.groups, ana.gait_notices) == (
        "Ana K.",
        ["ana k"],
        ["family"],
        True,
    )
    assert (ana.consent, ana.consent_date, ana.expires) == (
        "signed form 12",
        date(2026, 1, 31),
        date(2999, 12, 31),
    )
    assert ana.key == MANIFEST["people"]["Ana"]["key"]
    assert manifest.model_dump(mode="json")["calibrations"] == MANIFEST["calibrations"] != {}
    assert sorted(each.is_of("Cy") for each in gallery.history.removals()) == [False, True]
    assert len(list(gallery.history.changes())) == 1 + (
        WRITTEN / "gallery" / "changes.log"
    ).read_text().count("\n")
    assert list(Host(gallery).read().boxes) == ["porch"]


@pytest.mark.usefixtures("_any_date")
def test_a_new_box_takes_the_bundle(old, tmp_path):
    (box := box_of(old, tmp_path / "new")).sync()
    assert held(box.gallery) == PASSES
    assert box.gallery.read().model_dump(mode="json")["calibrations"] == MANIFEST["calibrations"]


@pytest.mark.usefixtures("_any_date")
def test_an_upgraded_box_keeps_its_copy_and_follows_an_upgraded_host(old):
    box = box_of(old, old / "state")
    assert box.has_gallery
    assert held(box.gallery) == PASSES
    assert len(box.memory.removed) == 2
    command(old, "publish", "--out", old / "published")
    command(old, "remove", "Bo Ünal")
    box.sync()
    assert held(box.gallery) == {"Ana": PASSES["Ana"]}
    assert box.reader.fetcher.fetched_bytes < 10_000  # no pass again


def test_the_outbox_gives_every_event_in_order(old):
    with closing(sqlite3.connect(old / "state" / "outbox.db")) as database:
        written = [
            json.loads(text)
            for (text,) in database.execute("SELECT payload FROM events ORDER BY number")
        ]
    outbox, sent = Outbox(old / "state" / "outbox.db", 100), []
    while waiting := outbox.first():
        sent.append(waiting.payload())
        outbox.confirm(waiting)
    assert sent == [event | {"late": True} for event in written]
    assert {("alert", "Ana"), ("pass", "Ana")} <= {
        (event["type"], event["person"]) for event in sent
    }
    assert not outbox.was_damaged


@pytest.mark.parametrize(("walker", "person"), [(1, "Ana"), (3, "Bo Ünal"), (2, None)])
def test_the_gallery_and_the_bundle_name_the_drawn_walkers_and_not_the_removed_one(
    old, model, walker, person
):
    (box := box_of(old, old / "new")).sync()
    frames = list(
        Scene([crossing(Walker.random(walker), z=5.2, seed=7)], SMALL, fps=10, seed=7).frames()
    )
    for gallery in (Gallery(old / "gallery"), box.gallery):
        events, _ = watch(frames, model, Snapshot([gallery], STRIPS).index())
        assert [event.person for event in passes(events)] == [person]
