import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.events import Alert
from gaitwatch.service.mqtt import outbox as module
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.mqtt.outbox_file import TABLES, OutboxFile
from support import bytes_in, event, wait_for


def alert(number, **fields):
    return Alert(id=str(number), rule="r", when="match", camera="porch", **fields)


def drained(outbox):
    payloads = []
    while waiting := outbox.first():
        payloads.append(waiting.payload())
        outbox.confirm(waiting)
    return payloads


def filled(path, count):
    """Gives the payloads. Each name is one bit from another."""
    outbox = Outbox(path, 500)
    for number in range(count):
        name = f"person{number % 4}"
        outbox.put(event(person=name, id=str(number)) if number % 3 else alert(number, person=name))
    outbox.save()
    return drained(Outbox(path, 500))


def unsealed(path, count):
    """As the first release wrote it."""
    events = [event(person="Ána", id=str(number)) for number in range(count)]
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"{'; '.join(TABLES)}; PRAGMA user_version = 1")
        database.executemany(
            "INSERT INTO events VALUES (NULL, ?)", [[each.model_dump_json()] for each in events]
        )
        database.execute("INSERT INTO dropped VALUES ('pass', 7)")
    return [each.model_dump(mode="json") | {"late": True} for each in events]


def flipped(content, *bits):
    changed = bytearray(content)
    for bit in bits:
        changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def reopened(path, content):
    """The outbox and its events, once it is seen to work again."""
    path.write_bytes(content)
    outbox = Outbox(path, 500)
    outbox.put(event(id="new"))
    outbox.save()
    again = Outbox(path, 500)
    assert (outbox.fault, again.was_damaged, again.damaged) == (None, False, outbox.damaged)
    again.name_only({f"person{number}" for number in range(4)} | {"Ána", "person01"})
    *kept, new = drained(again)
    assert new["id"] == "new"
    return outbox, kept


@given(
    st.lists(st.sampled_from(["pass", "pass", "alert", "confirm", "restart"]), max_size=25),
    st.integers(1, 5),
)
def test_it_behaves_as_a_list_that_drops_passes_first(steps, bound):
    with tempfile.TemporaryDirectory() as folder:
        outbox, expected, dropped = (
            Outbox(Path(folder, "outbox.db"), bound),
            [],
            {"pass": 0, "alert": 0},
        )
        for number, step in enumerate(steps):
            if step == "restart":
                outbox.save()
                outbox = Outbox(Path(folder, "outbox.db"), bound)
            elif step == "confirm" and expected:
                assert outbox.first().payload()["id"] == expected.pop(0)[1]
                outbox.confirm(outbox.first())
            elif step != "confirm":
                outbox.put(event(id=str(number)) if step == "pass" else alert(number))
                expected.append((step, str(number)))
                if len(expected) > bound:
                    expected.remove(
                        oldest := next(
                            (each for each in expected if each[0] == "pass"), expected[0]
                        )
                    )
                    dropped[oldest[0]] += 1
        assert [(each["type"], each["id"]) for each in drained(outbox)] == expected
        assert outbox.dropped == dropped
        outbox.save()


def test_an_event_is_late_after_a_wait_or_a_restart_and_keeps_its_time(tmp_path, monkeypatch):
    (outbox := Outbox(tmp_path / "outbox.db", 9)).put(sent := event())
    assert outbox.first().payload()["late"] is False
    assert drained(Outbox(tmp_path / "outbox.db", 9)) == [
        sent.model_dump(mode="json") | {"late": True}
    ]
    monkeypatch.setattr(module, "LATE_AFTER_S", 0)
    assert outbox.first().payload()["late"] is True


def test_an_erased_name_leaves_the_events_and_the_file(tmp_path):
    outbox = Outbox(tmp_path / "outbox.db", 500)
    for number in range(60):
        outbox.put(event(person="Anastasia", id=str(number)))
    for _ in range(58):
        outbox.confirm(outbox.first())
    outbox.put(alert(1, person="Anastasia", display_name="Anastasia K."))
    outbox.put(event(person="Bo"))
    outbox.save()
    assert b"Anastasia" in bytes_in(tmp_path)
    outbox.name_only({"Bo"})
    outbox.put(event(person="Anastasia"))  # judged just before the removal
    outbox.save()
    assert b"Anastasia" not in bytes_in(tmp_path)
    assert (tmp_path / "outbox.db").stat().st_mode & 0o077 == 0
    left = [
        (each["person"], each.get("reason"))
        for each in drained(Outbox(tmp_path / "outbox.db", 500))
    ]
    assert left == [
        (None, "erased"),
        (None, "erased"),
        (None, None),
        ("Bo", None),
        (None, "erased"),
    ]


def test_a_damaged_file_gives_what_can_be_read_and_works_again(tmp_path):
    outbox = Outbox(path := tmp_path / "outbox.db", 500)
    for number in range(60):
        outbox.put(event(id=str(number)))
    outbox.save()
    path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096)
    (outbox := Outbox(path, 500)).put(event(id="new"))
    outbox.save()
    assert outbox.was_damaged
    *old, new = (each["id"] for each in drained(Outbox(path, 500)))
    assert (old, new) == ([str(number) for number in range(max(30, len(old)))], "new")


def test_a_later_format_is_left_alone(tmp_path):
    filled(tmp_path / "outbox.db", 1)
    with closing(sqlite3.connect(tmp_path / "outbox.db")) as database:
        database.execute("PRAGMA user_version = 2")
    before = bytes_in(tmp_path)
    outbox = Outbox(tmp_path / "outbox.db", 9)
    assert "format 2; upgrade" in outbox.fault
    outbox.put(event(id="new"))
    assert [each["id"] for each in drained(outbox)] == ["new"]
    assert bytes_in(tmp_path) == before


@pytest.fixture
def in_memory():
    """A path where hundreds of syncs cost nothing."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder, "outbox.db")


def test_one_flipped_bit_costs_one_event_at_most_and_changes_none(in_memory):
    sent, chance = filled(in_memory, 12), random.Random(1)
    whole = in_memory.read_bytes()
    used = [place for place, byte in enumerate(whole) if byte]
    tree = [page + offset for page in range(4096, len(whole), 4096) for offset in range(16)]
    places = [*range(108), *tree, *chance.sample(used, 150), whole.index(b"person1") + 6]
    for bit in [*range(60 * 8, 64 * 8), *(8 * place + chance.randrange(8) for place in places)]:
        outbox, kept = reopened(in_memory, flipped(whole, bit))
        assert kept == [each for each in sent if each in kept], bit
        assert len(sent) - len(kept) == outbox.damaged <= 1, bit


@pytest.mark.parametrize("fill", [filled, unsealed])
def test_no_damage_stops_it(in_memory, fill):
    sent, chance = fill(in_memory, 50), random.Random(2)
    whole = in_memory.read_bytes()
    for _ in range(60):
        bits = chance.sample(
            range(8 * chance.choice([4096, len(whole)])), chance.choice([2, 10, 100])
        )
        _, kept = reopened(in_memory, flipped(whole, *bits))
        assert not any(set(each["camera"]) & set("+#/") for each in kept)
        if fill is filled:
            assert kept == [each for each in sent if each in kept]
    assert len(reopened(in_memory, bytes(4096) + whole[4096:])[1]) == len(sent)
    for content in whole[: len(whole) // 2], b"":
        outbox, kept = reopened(in_memory, content)
        assert outbox.was_damaged
        assert all(each in sent for each in kept)
        assert bool(kept) == bool(content)
        assert outbox.damaged == (len(sent) - len(kept) if content else 0) or fill is unsealed


def test_events_lost_with_the_end_of_the_file_are_counted(in_memory):
    sent = filled(in_memory, 30)
    outbox, kept = reopened(in_memory, in_memory.read_bytes()[:-4096])
    assert outbox.damaged == len(sent) - len(kept) > 0


@pytest.mark.parametrize("name", ["highbit", "keybit", "sector-255"])
def test_damaged_samples_lose_only_the_damaged_event(data, in_memory, name):
    outbox, kept = reopened(in_memory, (data.parent / "faults" / f"outbox-{name}.db").read_bytes())
    assert (len(kept), outbox.damaged) == (5, 1)


def test_an_outbox_with_no_seals_opens_whole_and_gains_them(in_memory):
    sent = unsealed(in_memory, 20)
    outbox, kept = reopened(in_memory, in_memory.read_bytes())
    assert (kept, outbox.dropped["pass"], outbox.was_damaged) == (sent, 7, False)
    outbox, kept = reopened(
        in_memory, in_memory.read_bytes().replace("Ána".encode(), "Ánc".encode())
    )
    assert ([each["id"] for each in kept], outbox.damaged) == (["new"], 20)


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_bytes(b""), lambda path: path.write_text("x")]
)
def test_damage_while_it_runs_is_mended_from_memory(in_memory, damage):
    filled(in_memory, 3)
    outbox = Outbox(in_memory, 9)
    damage(in_memory)
    outbox.put(event())
    outbox.save()
    assert (outbox.fault, len(Outbox(in_memory, 9))) == (None, 4)


def test_in_a_read_only_folder_it_loads_and_carries_on_in_memory(tmp_path):
    filled(tmp_path / "outbox.db", 3)
    program = (
        "import json, pathlib, sys; from gaitwatch.events import Alert\n"
        "from gaitwatch.service.mqtt.outbox import Outbox\n"
        "outbox = Outbox(pathlib.Path(sys.argv[1], 'outbox.db'), 9); fault = outbox.fault\n"
        "outbox.put(Alert(id='1', rule='r', when='match', camera='porch')); outbox.save()\n"
        "print(json.dumps([fault, outbox.fault, outbox.accepted]))"
    )
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@" "$0"'
    command = ["unshare", "-rm", "sh", "-c", script, tmp_path, sys.executable, "-c", program]
    assert json.loads(subprocess.check_output(command)) == ["Read-only file system"] * 2 + [4]


def test_a_stuck_disk_holds_up_no_camera_and_only_what_is_written_counts(tmp_path, monkeypatch):
    write, stuck, freed = OutboxFile.write, threading.Event(), threading.Event()

    def slow(*arguments):
        stuck.set()
        freed.wait()
        write(*arguments)

    monkeypatch.setattr(OutboxFile, "write", slow)
    outbox = Outbox(tmp_path / "outbox.db", 9)
    with ThreadPoolExecutor() as threads:
        try:
            threads.submit(outbox.put, event()).result(30)
            assert stuck.wait(30)
            threads.submit(outbox.name_only, {"Ana"})
            threads.submit(outbox.put, event()).result(30)
            assert (len(outbox), outbox.accepted) == (2, 0)
        finally:
            freed.set()
    wait_for(lambda: outbox.accepted == 2, "the writer")
    assert len(Outbox(tmp_path / "outbox.db", 9)) == 2
