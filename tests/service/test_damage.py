"""Whatever happens to a box's files, it runs, calls no resident a stranger, and erases nothing."""

import json
import os
import random
import shutil
import threading
import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from functools import cache
from pathlib import Path

import pytest

from gaitwatch.config import load_config
from gaitwatch.events import Measures
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference import model_cache
from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.recognition.index import Snapshot
from gaitwatch.recognition.probe import Probe
from gaitwatch.service import daemon as daemon_module
from gaitwatch.service.daemon import Daemon
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.trends import Trends
from gaitwatch.sync.fetching import Fetcher
from sites import Site
from support import drawn_pass, event, free_port, wait_for

RESIDENTS = {"Ana": 1, "Bo": 3}  # on a box that syncs, Bo is enrolled at the box
WALKED = Measures(**dict.fromkeys(Measures.model_fields) | {"cadence": 110, "sway": 0.005})
GALLERY_FILES = [
    "manifest.json",
    "changes.log",
    "passes/*",
    "removed/*",
    "cache/*-strips-*",
    "cache/trusted-time",
]
STATE_FILES = ["outbox.db", "trends/*", "*.has-people", "retained.txt"]
SYNC_FILES = [
    "sync.json",
    "sync.spare.json",
    "synced/manifest.json",
    "synced/passes/*",
    "synced/cache/*",
]
FILES = {
    "alone": [
        *(f"gallery/{each}" for each in GALLERY_FILES),
        *(f"state/{each}" for each in STATE_FILES),
    ],
    "synced": [
        *(f"state/{each}" for each in SYNC_FILES),
        "gallery/manifest.json",
        "gallery/passes/*",
    ],
}
MODEL_FILES = ["model/*.tflite", "model/*.onnx", "model/*.sha256"]
ONLY_COPIES = "gallery/manifest.json", "gallery/passes/*"


def flip_bits(path):
    content, chance = bytearray(path.read_bytes() or b"\0"), random.Random(0)
    for _ in range(3):
        content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    path.write_bytes(content)


DAMAGES = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "halved": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "flipped": flip_bits,
}


@pytest.fixture(autouse=True)
def _log_as_a_new_process_would(monkeypatch):
    model_cache._warn.cache_clear()
    monkeypatch.setattr(daemon_module.log, "filters", [])


@cache
def new_walk(person):
    return cycles_of(drawn_pass(RESIDENTS[person], 2).bodies)


def decisions(daemon):
    """What a camera would say of each resident at this moment."""
    index, found = daemon.index(), {}
    for person in RESIDENTS:
        evidence = Probe()
        for cycle in new_walk(person):
            evidence.add(index, cycle)
        decision = evidence.verdict(index, daemon.settings.matching, None).decision
        found[person] = decision.person or decision.reason or decision.outcome
    return found


def names_everyone(daemon):
    found = decisions(daemon)
    assert all(said in (person, "gallery_unavailable") for person, said in found.items()), found
    return all(said == person for person, said in found.items())


@contextmanager
def running(folder, model, *overrides, check=True):
    """The real daemon, on a thread. Its broker is away, and `decisions` stands for its camera."""
    daemon = Daemon(lambda: load_config(folder / "gaitwatch.toml", overrides), print)
    thread = threading.Thread(target=daemon.run)
    with pytest.MonkeyPatch.context() as patch:
        if model:  # loaded once, for speed
            patch.setattr(daemon_module, "_warm_model", lambda _: model)
        patch.setattr(daemon_module, "FAREWELL_S", 0)
        patch.setattr(daemon_module.CameraWorker, "run", lambda worker: worker._ending.wait())
        thread.start()
        try:
            while thread.is_alive() and not daemon.workers:
                if check:
                    names_everyone(daemon)
                time.sleep(0.05)
            assert thread.is_alive()
            yield daemon
            assert thread.is_alive()
        finally:
            daemon.stop()
            thread.join()


def enrol(gallery, person):
    gallery.add(person, [drawn_pass(RESIDENTS[person], take) for take in (0, 1)])
    with gallery.changing() as manifest:
        manifest.people[person].gait_notices = True
    return manifest.people[person]


@pytest.fixture(scope="module")
def used_boxes(tmp_path_factory, model):
    """Gives the folder of a box as it was after a run, with waiting matches and gait histories."""
    saved = {}

    def make(kind):
        folder = tmp_path_factory.mktemp(kind)
        own = Gallery(folder / "gallery")
        text = f"gallery = 'gallery'\nstate = 'state'\nmqtt.broker = '127.0.0.1:{free_port()}'\n"
        text += "cameras.porch.source = 'usb:7'\n"
        site = Site(folder) if kind == "synced" else None
        records = {"Ana": enrol(site.gallery if site else own, "Ana"), "Bo": enrol(own, "Bo")}
        own.add("Gone", [drawn_pass(5)])
        own.remove("Gone")
        if site:
            site.add_box("porch")
            text += "[sync]\nurl = 'published'\n"
            text += f"host_key = '{site.host.read().root}'\nkey.file = 'porch.key'\n"
        (folder / "gaitwatch.toml").write_text(text)
        with running(folder, model) as daemon:
            wait_for(lambda: names_everyone(daemon), "the index")
        outbox, trends = (
            Outbox(folder / "state" / "outbox.db", 10),
            Trends(folder / "state" / "trends"),
        )
        for person, record in records.items():
            outbox.put(seen := event(person=person, measures=WALKED))
            trends.add(seen, record)
        outbox.save()
        trends.save()
        (folder / "state" / "retained.txt").write_text(
            f"{records['Ana'].key}\n"
        )  # as Home Assistant's topics leave
        return folder, shutil.copytree(folder, tmp_path_factory.mktemp("saved") / kind)

    def restore(kind):
        if kind not in saved:
            saved[kind] = make(kind)
        folder, copy = saved[kind]
        shutil.rmtree(folder)
        return shutil.copytree(copy, folder)

    return restore


def waiting(folder):
    outbox, people = Outbox(folder / "state" / "outbox.db", 10), []
    while first := outbox.first():
        people.append(json.loads(first.text)["person"])
        outbox.confirm(first)
    return people


def irreplaceable(folder):
    patterns = "state/trends/*", "gallery/passes/*", "gallery/removed/*", "gallery/manifest.json"
    return {path: path.read_bytes() for pattern in patterns for path in folder.glob(pattern)}


def test_the_table_has_every_file(used_boxes):
    for kind in FILES:
        folder = used_boxes(kind)
        files = {
            path
            for top in ("state", "gallery")
            for path in (folder / top).rglob("*")
            if path.is_file()
        }
        listed = {
            path for patterns in FILES.values() for each in patterns for path in folder.glob(each)
        }
        assert files <= listed


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        *((kind, each) for kind in FILES for each in FILES[kind]),
        *(("alone", each) for each in MODEL_FILES),
    ],
)
def test_a_damaged_file_is_healed_or_its_remedy_is_named(
    used_boxes, model, kind, pattern, damage, caplog
):
    folder, overrides = used_boxes(kind), []
    if pattern in MODEL_FILES:
        (folder / "model").mkdir()
        for path in (
            path for each in MODEL_FILES for path in ModelSettings().cache.glob(Path(each).name)
        ):
            shutil.copy(path, folder / "model")
        model, overrides = None, [f"model.cache={folder / 'model'}", "model.download=false"]
    paths = list(folder.glob(pattern))
    assert paths
    for path in paths:
        DAMAGES[damage](path)
    before = irreplaceable(folder)
    with running(folder, model, *overrides) as daemon:
        if pattern in ONLY_COPIES:
            wait_for(
                lambda: "restore a backup" in daemon.status().problems.get("gallery", ""),
                "the remedy",
            )
            assert set(decisions(daemon).values()) == {"gallery_unavailable"}
            assert not [name for name in RESIDENTS if name in daemon.status().model_dump_json()]
        else:
            wait_for(
                lambda: names_everyone(daemon) and "gallery" not in daemon.status().problems,
                "the mending",
            )
    if pattern in MODEL_FILES:
        assert model_cache.is_ready(folder / "model") or "gaitwatch model fetch" in caplog.text
    assert irreplaceable(folder) == before
    people = waiting(folder)
    assert (
        set(people) <= set(RESIDENTS) if pattern == "state/outbox.db" else people == list(RESIDENTS)
    )


@pytest.mark.parametrize("leaves", ["an empty folder", "an unused gallery", "nothing"])
@pytest.mark.parametrize("kind", FILES)
def test_a_drive_that_did_not_mount_is_waited_for(used_boxes, model, kind, leaves):
    folder = used_boxes(kind)
    gallery, before = folder / "gallery", irreplaceable(folder)
    gallery.rename(folder / "drive")
    if leaves != "nothing":
        gallery.mkdir()
    if leaves == "an unused gallery":
        Gallery(gallery).tidy()
    with running(folder, model) as daemon:
        wait_for(lambda: str(gallery) in daemon.status().problems.get("gallery", ""), "the cause")
        assert set(decisions(daemon).values()) == {"gallery_unavailable"}
        shutil.rmtree(gallery, ignore_errors=True)
        (folder / "drive").rename(gallery)
        wait_for(lambda: names_everyone(daemon), "the drive")
    assert (irreplaceable(folder), waiting(folder)) == (before, list(RESIDENTS))


@pytest.mark.parametrize("ram_only", [False, True])
def test_a_box_with_no_copy_says_what_it_waits_for_and_calls_no_one_a_stranger(
    used_boxes, model, ram_only
):
    folder = used_boxes("synced")
    shutil.rmtree(folder / "state" / "synced")
    (folder / "published").rename(folder / "away")
    with running(folder, model, f"sync.ram_only={ram_only}") as daemon:
        status = daemon.status()
        assert (status.gallery_available, status.healthy) == (False, False)
        assert "waiting for the host" in status.problems["gallery"]
        (folder / "away").rename(folder / "published")
        wait_for(lambda: names_everyone(daemon), "the index")
    assert waiting(folder) == list(RESIDENTS)


def test_only_a_recorded_removal_erases(used_boxes, model):
    folder = used_boxes("alone")
    gallery = Gallery(folder / "gallery")
    ana = gallery.read().people["Ana"]
    gallery.remove("Bo")
    older = gallery.read().model_copy(
        update={"people": {}}
    )  # as in a backup from before her enrolment
    gallery.manifest_path.write_text(older.model_dump_json())
    with running(folder, model, check=False) as daemon:
        wait_for(lambda: daemon.index().available, "the index")
    assert waiting(folder) == ["Ana", None]
    assert [path.stem for path in (folder / "state" / "trends").iterdir()] == [ana.key]


def test_someone_newly_enrolled_is_no_stranger_while_the_index_is_built(
    used_boxes, model, monkeypatch
):
    folder = used_boxes("alone")
    gallery = Gallery(folder / "gallery")
    gallery.remove("Bo")
    with running(folder, model, check=False) as daemon:
        wait_for(lambda: decisions(daemon) == {"Ana": "Ana", "Bo": "unknown"}, "the index")
        began, go_on, real = threading.Event(), threading.Event(), Snapshot.index
        monkeypatch.setattr(
            Snapshot, "index", lambda self: began.set() or (go_on.wait() and real(self))
        )
        enrol(gallery, "Bo")
        began.wait()
        found = decisions(daemon)
        go_on.set()
        assert found == {"Ana": "Ana", "Bo": "gallery_unavailable"}
        wait_for(lambda: names_everyone(daemon), "the new index")


def set_expiry(folder, days):
    """As a backup that is restored after that day has it."""
    gallery = Gallery(folder / "gallery")
    manifest = gallery.read()
    manifest.people["Bo"].expires = datetime.now(timezone.utc).date() + timedelta(days)
    gallery.manifest_path.write_text(manifest.model_dump_json())
    return gallery


def test_someone_who_had_expired_before_the_start_is_erased(used_boxes, model, caplog):
    folder = used_boxes("alone")
    gallery = set_expiry(folder, -1)
    with running(folder, model, check=False) as daemon:
        wait_for(lambda: daemon.index().available, "the index")
    assert b"Bo" not in gallery.manifest_path.read_bytes()
    assert (waiting(folder), len(list(folder.glob("state/trends/*")))) == (["Ana", None], 1)
    assert "erased as expired: 1" in caplog.text


def test_a_clock_far_ahead_stops_the_naming_and_erases_nothing(used_boxes, model, monkeypatch):
    folder = used_boxes("alone")
    set_expiry(folder, 30)
    before, real, ahead_s = irreplaceable(folder), time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + ahead_s[0])
    with running(folder, model) as daemon:
        wait_for(lambda: names_everyone(daemon), "the index")
        ahead_s[0] = 10 * 365 * 86_400
        wait_for(lambda: "leapt ahead" in daemon.status().problems.get("expiry", ""), "the problem")
        assert list(daemon.index().people) == ["Ana"]
        daemon._events.check()
        ahead_s[0] = 0
        wait_for(
            lambda: decisions(daemon)["Bo"] == "Bo" and "expiry" not in daemon.status().problems,
            "his return",
        )
    assert (irreplaceable(folder), waiting(folder)) == (before, list(RESIDENTS))


def test_a_sync_that_outlives_a_reload_writes_nothing_more(used_boxes, model, monkeypatch):
    folder = used_boxes("synced")
    shutil.rmtree(folder / "state" / "synced")
    began, go_on, real = threading.Event(), threading.Event(), Fetcher.blob
    monkeypatch.setattr(
        Fetcher, "blob", lambda *given: began.set() or (go_on.wait() and real(*given))
    )
    with running(folder, model) as daemon:
        began.wait()
        old, config = daemon._watcher, folder / "gaitwatch.toml"
        config.write_text(config.read_text().partition("[sync]")[0])
        daemon.reload()
        wait_for(lambda: daemon._watcher is not old and daemon.index().available, "the reload")
        go_on.set()
        old.syncer.join()
        old.join()
        assert not {"sync", "freshness", "gallery"} & daemon.status().problems.keys()
    assert not (folder / "state" / "synced").exists()


@pytest.mark.parametrize("exists", [True, False])
def test_a_box_whose_disk_is_read_only_starts_and_names_people(gallery, clips, box, exists):
    disk = box.config.parent / "disk"
    disk.mkdir()
    shutil.move(gallery, disk)
    box.state = disk / "state"
    if exists:
        box.state.mkdir()
    # Root may write whatever the mode says, so it gets a read-only mount.
    mounting = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', disk]
    for path in (box.state, disk)[not exists :]:
        path.chmod(0o500)
    text = "gallery = 'disk/gallery'\nstate = 'disk/state'\n"
    text += f"cameras.a.source = 'loop:{clips}/ana3.mp4'"
    box.start(text, under=mounting if os.geteuid() == 0 else ())
    box.until(
        lambda status: "cannot be written to" in status.problems.get("disk", ""), "the problem"
    )
    wait_for(lambda: "Ana" in [each["person"] for each in box.events("cycle")], "a name")
    box.stop()
