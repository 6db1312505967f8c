import csv
import io
import json
import signal
import time
import zipfile
from datetime import date, timedelta

import pytest
from typer.testing import CliRunner

from gaitwatch.cli.main import app
from gaitwatch.config import load_config
from gaitwatch.events import Alert
from gaitwatch.gallery.erasures import Kept
from gaitwatch.gallery.store import Gallery
from gaitwatch.history.store import History, fleet_history_path, history_path
from gaitwatch.service.health import Health
from gaitwatch.service.own_history import OwnHistory
from gaitwatch.sync.settings import SyncSettings
from gaitwatch.system.clock import DAY_S, timestamp
from gaitwatch.types import GaitwatchError
from support import GAITWATCH, bytes_in, event, wait_for

NEAR = [{"person": "Anastasia", "score": 2.5}, {"person": "Bo", "score": 1}]


def command(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def ids_in(path):
    return sorted(each.event.id for each in History(path).query())


@pytest.fixture
def people(tmp_path):
    gallery = Gallery(tmp_path / "people")
    gallery.tidy()
    with gallery.changing() as manifest:
        for person in ("Anastasia", "Bo", "=Cy"):
            manifest.record_of(person)
    return gallery


@pytest.fixture
def box(tmp_path, people, dispatch):
    """Makes a box, which has seen four passes."""

    def box(text="history.days = 2"):
        rule = "alerts.home = { when = 'match', people = ['Anastasia'] }"
        made = dispatch(None, f"state = 'state'\ngallery = 'people'\n{rule}\n{text}")
        passes = [
            event(id="ana", person="Anastasia"),
            event("cycle", id="near", candidates=NEAR),
            event(id="near", candidates=NEAR, score=-0.5, against=["legs"]),
            event(id="cy", person="=Cy", camera="yard"),
            event(id="bo", person="Bo", time=timestamp(time.time() - DAY_S)),
        ]
        made.events.sightings([], passes, people.read().people, time.time())
        made.config = "--config", tmp_path / "dispatch.toml"
        return made

    return box


@pytest.mark.parametrize("count", [0, 1])
def test_by_default_nothing_is_kept_and_the_nearest_stays_on_the_box(box, tmp_path, count):
    made = box(f"candidates = {count}" if count else "")
    made.events.stop(0)
    assert [len(each.candidates) for each in made.printed if each.id == "near"] == [count] * 2
    assert made.events.recent[1].candidates[0].person == "Anastasia"
    assert not (tmp_path / "state").exists()
    with pytest.raises(GaitwatchError, match="no history is kept"):
        command("history", *made.config)


def test_it_is_listed_filtered_and_explained(box):
    made = box()
    made.events.stop(0)

    def listed(*words):
        lines = command("history", "--json", *made.config, *words).splitlines()
        return [each.get("rule") or each["id"] for each in map(json.loads, lines)]

    assert sorted(listed()) == ["ana", "bo", "cy", "home", "near"]
    assert listed("--until", "12h") == ["bo"]
    assert listed("--person", "anastasia", "--type", "pass") == ["ana"]
    assert listed("--since", "1h", "--camera", "yard") == ["cy"]
    assert listed("--outcome", "unknown") == ["near"]
    assert listed("--box", "other") == []
    assert "Nearest, but not a match: Anastasia." in command("history", *made.config)
    sheet = io.StringIO(command("history", "--csv", *made.config).removeprefix("\ufeff"))
    rows = {row["id"]: row for row in csv.DictReader(sheet)}
    assert (rows["cy"]["person"], rows["near"]["person"]) == ("'=Cy", "")
    assert rows["near"]["score"] == "-0.5"
    assert "the legs look" in rows["near"]["explanation"]


def test_with_no_daemon_it_is_exported_renamed_merged_and_erased(box, people, tmp_path):
    box().events.stop(0)
    at = "--gallery", people.folder
    history = History(history_path(tmp_path / "state"))
    command("gallery", "export", tmp_path / "ana.zip", "--person", "Anastasia", *at)
    exported = zipfile.ZipFile(tmp_path / "ana.zip").read("history.jsonl")
    assert (len(exported.splitlines()), b'"Bo"' in exported) == (3, False)
    command("gallery", "rename", "Anastasia", "Stasia K.", *at)
    assert b"Stasia K." in history.path.read_bytes()
    command("gallery", "merge", "Anastasia", "Bo", *at)
    assert b"stasia" not in bytes_in(tmp_path / "state").lower()
    assert [each.event.person for each in history.query()].count("Bo") == 3
    command("gallery", "remove", "Bo", *at)
    assert b'"Bo"' not in bytes_in(tmp_path / "state")
    assert ids_in(history.path) == ["cy", "near"]


def test_with_no_daemon_the_expired_are_erased_before_anything_is_shown(box, people, tmp_path):
    made = box()
    made.events.stop(0)
    with people.changing() as manifest:
        manifest.people["Anastasia"].expires = date.fromtimestamp(time.time()) - timedelta(2)  # noqa: DTZ012
    assert "Anastasia" not in command("history", *made.config)
    assert b"Anastasia" not in bytes_in(tmp_path / "state")


def test_a_running_box_erases_a_person_and_then_everything(box, people, tmp_path):
    made = box()
    path = history_path(tmp_path / "state")
    wait_for(lambda: len(ids_in(path)) == 5, "the events")
    people.remove("Anastasia")
    made.events.erase_all_but(Kept(people.read().people, people.history.erasures()))
    made.events.sightings([], [event(id="under-way", candidates=NEAR)], {}, time.time())
    wait_for(lambda: b"Anastasia" not in path.read_bytes(), "the erasure")
    made.events.configure(load_config(made.config[1], ["history.days=3"]), None)
    assert ids_in(path) == ["bo", "cy", "near", "under-way"]
    assert "Anastasia" not in str(made.events.recent)
    made.events.configure(load_config(made.config[1], ["history.days=0"]), None)
    assert not list((tmp_path / "state").iterdir())


def test_a_job_leaves_it_alone_and_ram_only_keeps_it_off_the_card(tmp_path, monkeypatch):
    state = tmp_path / "state"
    monkeypatch.setenv("GAITWATCH_STATE", str(state))
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))
    History(history_path(state)).add([("a", event(id="earlier"))])
    OwnHistory(Health(), time.time).configure(load_config(None))
    assert ids_in(history_path(state)) == ["earlier"]
    own = OwnHistory(Health(), time.time)
    sync = SyncSettings.model_construct(ram_only=True)
    own.configure(load_config(None, ["history.days=1"]).model_copy(update={"sync": sync}))
    own.add(event(id="later"))
    own.stop()
    assert ids_in(history_path(state)) == ["later"]
    assert not list(state.iterdir())


@pytest.mark.parametrize("is_old", [False, True])
def test_a_host_keeps_each_event_once_through_a_kill(
    broker, old_broker, start, people, tmp_path, is_old
):
    broker.start()
    path = fleet_history_path(tmp_path / "state")
    options = "--gallery", people.folder, "--set", f"state={path.parent}"

    def record():
        address = old_broker if is_old else broker.address
        recorder = start(
            *GAITWATCH, "gallery", "record", "--days", 1, "--broker", address, *options
        )
        wait_for(lambda: "recording" in recorder.err.read_text(), "the recorder", 60)
        return recorder

    def send(box, message):
        broker.send(f"gaitwatch/{box}/porch/{message.type}", message.model_dump_json(), "-q", 1)

    recorder = record()
    first = event(id="1", person="Anastasia")
    broker.send("gaitwatch/home/porch/pass", "not json", "-q", 1)
    send("home", first)
    send("shed", Alert(id="2", rule="night", when="stranger", camera="porch"))
    wait_for(lambda: ids_in(path) == ["1", "2"], "the events")
    send("home", event(id="3"))
    recorder.kill()
    recorder.wait()
    assert ids_in(path)[:2] == ["1", "2"]
    send("home", first.model_copy(update={"late": True}))
    send("shed", event(id="4", person="Bo"))
    recorder = record()
    wait_for(lambda: ids_in(path) == ["1", "2", "3", "4"], "what the broker kept")
    assert len(command("history", "--json", "--box", "shed", *options[:2]).splitlines()) == 2
    people.remove("Anastasia")
    send("shed", event(id="5", person="Anastasia"))  # from a box that has not heard yet
    send("shed", event(id="6"))
    wait_for(lambda: ids_in(path) == ["2", "3", "4", "6"], "the erasure")
    assert b"Anastasia" not in bytes_in(path.parent)
    recorder.send_signal(signal.SIGTERM)
    assert recorder.wait(30) == 0
    command("gallery", "record", "--days", 0, *options)
    assert not list(path.parent.iterdir())
