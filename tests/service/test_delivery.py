"""Events reach a real broker, whatever dies on the way."""

import json
import random
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from gaitwatch.service.mqtt.outbox import Outbox
from servers import kill
from support import GAITWATCH, event, wait_for

RULES = """[alerts]
seen = { when = 'anyone', cooldown_s = 0 }
broken = { when = 'fault', cooldown_s = 0 }
"""


def settings(broker, source, more=""):
    mqtt = f"[mqtt]\nbroker = '{broker.address}'\nbox = 'home'\n{more}"
    return f"{mqtt}\n[cameras.porch]\nsource = '{source}'\n{RULES}"


def sightings(heard):
    return [
        json.loads(payload) for topic, payload in heard() if topic.endswith(("/pass", "/alert"))
    ]


def test_twenty_rounds_of_kills_lose_nothing_that_reached_the_outbox(clips, box, broker, rtsp):
    box.state.mkdir()
    outbox = Outbox(path := box.state / "outbox.db", 1)
    outbox.put(event())
    outbox.save()

    def sql(statement):
        with closing(sqlite3.connect(path, timeout=30)) as database, database:
            return database.execute(statement).fetchall()

    sql("DELETE FROM events")
    sql("CREATE TABLE written (payload)")
    sql(
        "CREATE TRIGGER copy AFTER INSERT ON events "
        "BEGIN INSERT INTO written VALUES (new.payload); END"
    )
    listeners = [broker.start().subscribe()]

    def restart_broker():
        # Held meanwhile, or it would deliver to a broker that has no one to pass it on to.
        box.process.send_signal(signal.SIGSTOP)
        listeners.append(broker.start().subscribe())
        box.process.send_signal(signal.SIGCONT)

    rtsp.start(clips / "ana3.mp4")
    box.start(settings(broker, rtsp.url))
    chance = random.Random(3)
    victims = chance.sample(["broker", "stream", "daemon"] * 7, 20)
    for victim in victims:
        had = len(sql("SELECT 1 FROM written"))
        wait_for(lambda had=had: len(sql("SELECT 1 FROM written")) > had, "an event")
        time.sleep(chance.choice([0, 0.01, 0.5]) * chance.random())
        if victim == "stream":
            rtsp.kill()
            rtsp.start(clips / "ana3.mp4")
        elif victim == "daemon":
            kill(box.process)
            box.start()
        if broker.process.poll() is not None and (victim == "broker" or chance.random() < 0.5):
            restart_broker()
            time.sleep(chance.random())
        if victim == "broker":
            kill(broker.process)
            time.sleep(0.2)
            kill(listeners[-1].process)
    if broker.process.poll() is not None:
        restart_broker()
    box.until(
        lambda status: "broker" not in status.problems and not status.outbox.waiting,
        "the outbox to drain",
    )
    box.stop()
    wait_for(lambda: listeners[-1]("availability")[-1][1] == "offline", "the farewell")
    written = [json.loads(payload) for (payload,) in sql("SELECT payload FROM written")]
    received = [each for heard in listeners for each in sightings(heard)]
    assert len(written) >= 20
    assert list({each["id"]: each["time"] for each in received}.items()) == [
        (each["id"], each["time"]) for each in written
    ]
    assert {each["late"] for each in received} == {True, False}
    assert sql("SELECT * FROM events") == []


def test_a_box_outlasts_the_broker_reports_what_it_dropped_and_its_death_is_announced(
    clips, box, broker
):
    box.start(settings(broker, f"loop:{clips}/ana3.mp4", "max_waiting = 2"))
    status = box.until(lambda status: "outbox" in status.problems, "the bound")
    assert "cannot connect" in status.problems["broker"]
    assert status.outbox.dropped_passes > status.outbox.dropped_alerts
    box.reload(settings(broker, "usb:7", "max_waiting = 9"))
    box.until(lambda status: status.cameras["porch"].state == "lost", "the last event")
    box.process.send_signal(signal.SIGSTOP)
    heard = broker.start().subscribe()
    box.process.send_signal(signal.SIGCONT)
    wait_for(lambda: any(each.get("fault") for each in sightings(heard)), "the backlog")
    assert [each["rule"] for each in heard.events("alert")][:2] == ["seen", "seen"]
    assert heard("cycle") == []
    assert (
        wait_for(lambda: heard.events("status"), "the status")[-1]["outbox"]["dropped_passes"] >= 1
    )
    kill(box.process)
    wait_for(lambda: heard("availability")[-1][1] == "offline", "the last will")
    assert set(broker.retained()) == {
        "gaitwatch/ready",
        "gaitwatch/home/availability",
        "gaitwatch/home/status",
    }


def test_what_the_brokers_acl_refuses_waits_and_holds_up_nothing_else(clips, box, broker, tmp_path):
    allowed = ["ready", "home/availability", "home/status", "home/porch/alert"]
    (tmp_path / "acl").write_text("".join(f"topic gaitwatch/{topic}\n" for topic in allowed))
    heard = broker.start(f"allow_anonymous true\nacl_file {tmp_path / 'acl'}").subscribe()
    box.start(settings(broker, f"loop:{clips}/ana3.mp4"))
    status = box.until(lambda status: "ACL" in status.problems.get("broker", ""), "the refusal")
    assert status.outbox.waiting
    wait_for(lambda: len(heard("alert")) >= 2, "an alert behind the refused pass")
    (tmp_path / "acl").write_text("topic gaitwatch/#\n")
    broker.process.send_signal(signal.SIGHUP)
    first = wait_for(lambda: heard.events("pass"), "the refused pass")[0]
    assert (first["id"], first["late"]) == (heard.events("alert")[0]["pass_id"], True)
    box.until(lambda status: "broker" not in status.problems, "the problem to clear")


def test_a_full_disk_is_reported_and_loses_no_event(clips, box, broker):
    box.state.mkdir()
    script = 'mount -t tmpfs -o size=30m tmpfs "$0" && '
    script += '{ cat /dev/zero > "$0/filler" 2>/dev/null; exec "$@"; }'
    box.start(
        settings(broker, f"loop:{clips}/ana3.mp4"),
        under=["unshare", "-rm", "sh", "-c", script, box.state],
        ready=False,
    )
    box.state = Path(f"/proc/{box.process.pid}/root{box.state}")
    status = box.until(
        lambda status: "cannot write the outbox" in status.problems.get("disk", ""), "the report"
    )
    assert not status.healthy
    waiting = box.until(lambda status: status.outbox.waiting >= 2, "two events").outbox.waiting
    (box.state / "filler").unlink()
    box.until(lambda status: "disk" not in status.problems, "room")
    assert (box.state / "outbox.db").read_bytes().count(b'"camera":"porch"') >= waiting
    box.process.send_signal(signal.SIGSTOP)
    heard = broker.start().subscribe()
    box.process.send_signal(signal.SIGCONT)
    wait_for(lambda: len(sightings(heard)) >= waiting, "the events")
    assert [each["type"] for each in sightings(heard)[:2]] == ["alert", "pass"]


def test_watch_shows_each_event_once_and_lets_no_text_steer_the_terminal(broker, start, model):
    broker.start().send("gaitwatch/shed/availability", "offline", "-r")
    watcher = start(*GAITWATCH, "watch", "--broker", broker.address)
    as_json = start(*GAITWATCH, "watch", "--broker", broker.address, "--json", "--box", "home")
    wait_for(
        lambda: all("listening" in each.err.read_text() for each in (watcher, as_json)),
        "the watchers",
    )
    sent = event(person="Ana\x1b[2J", zones=["path"], late=True).model_dump_json()
    for payload in ("not json", "[]", sent, sent, event(id="2").model_dump_json()):
        broker.send("gaitwatch/home/porch/pass", payload)
    wait_for(
        lambda: all("unknown" in each.out.read_text() for each in (watcher, as_json)),
        "the last event",
    )
    state, named, why_named, stranger, why_not = watcher.out.read_text().splitlines()
    assert why_named == "    Recognised as Ana [2J. The score was 4.0."
    assert why_not.startswith("    A stranger. The score was 4.0.")
    assert state == "shed: offline"
    assert named.endswith("porch pass Ana [2J, 2 cycles, path (late)")
    assert stranger.endswith("porch pass unknown, 2 cycles")
    assert [
        (each["box"], each["id"]) for each in map(json.loads, as_json.out.read_text().splitlines())
    ] == [
        ("home", "1"),
        ("home", "2"),
    ]
