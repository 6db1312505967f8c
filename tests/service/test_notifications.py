import io
import logging
import re
import subprocess
import sys
import time
from zoneinfo import ZoneInfo

import pytest
import typer

from gaitwatch.cli.notify import send_test
from gaitwatch.config import load_config
from gaitwatch.events import Alert, Fall
from gaitwatch.gallery.erasures import Erasures, Kept
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.notifications import courier
from gaitwatch.service.notifications.sentences import sentence
from gaitwatch.system.backoff import Backoff
from gaitwatch.types import GaitwatchError
from servers import kill, lines_of
from support import bytes_in, event, gaitwatch, wait_for
from webhook import TOKEN, webhook

PEOPLE = {"ana-id": PersonRecord(display_name="Ana K.")}
RULE = "mqtt.box = 'home'\nalerts.home = { when = 'match', notify = 'phone', cooldown_s = 0 }\n"
COMMANDS = "home_assistant = { enabled = true, commands = true }"
BOX = """
import sys, time
from pathlib import Path
from types import SimpleNamespace
from gaitwatch.config import load_config
from gaitwatch.service import daemon
from gaitwatch.service.dispatch import Dispatcher
from gaitwatch.service.notifications import courier

def dispatcher(folder):
    outbox = daemon.Outbox(folder / "outbox.db", 10)
    events = Dispatcher(outbox, lambda _: None, daemon.Health(), None, None, daemon.Trends(None))
    events.configure(load_config(folder / "dispatch.toml"), None)
    return events
"""
# The courier's clock goes on by two minutes whenever it is read.
THROUGH_AN_HOUR = """
real_time, passed_s = time.time, 0
def monotonic():
    global passed_s
    passed_s += 120 * has_begun
    return passed_s
has_begun = False
time.time = lambda: real_time() - 3600 + passed_s
courier.time = SimpleNamespace(monotonic=monotonic, time=time.time)
courier.POLL_S = 0.001
events = dispatcher(Path(sys.argv[1]))
events.fault("porch", "covered")
has_begun = True
while passed_s < 3600:
    time.sleep(0.01)
print("an hour", flush=True)
time.sleep(600)
"""
WITH_NONE_SET = """
import threading
sockets = []
sys.addaudithook(lambda name, _: name.startswith("socket.") and name != "socket.gethostname"
    and sockets.append(name))
events = dispatcher(Path(sys.argv[1]))
events.fault("porch", "covered")
events.check()
threads = threading.active_count()
events.stop(0)
print(sockets, threads, {"apprise", "requests", "urllib3"} & set(sys.modules))
"""


@pytest.fixture
def phone(tmp_path):
    with webhook(tmp_path) as hook:
        yield hook


@pytest.fixture
def log(caplog):
    """What reaches the root logger. `caplog` also hears the loggers that pass nothing on."""
    caplog.set_level(logging.DEBUG)
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(courier, "RETRY", Backoff(0.02, 0.02))
    monkeypatch.setattr(courier, "POLL_S", 0.02)
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)


def see_ana(box, pass_id="1"):
    box.events.sightings([], [event(person="ana-id", id=pass_id)], PEOPLE, time.monotonic())


def test_an_alert_reaches_a_webhook_with_no_broker(dispatch, phone):
    box = dispatch(None, f"{phone.table}{RULE}alerts.quiet.when = 'anyone'")
    see_ana(box)
    box.events.stop(30)
    ((title, body),) = phone.messages
    assert title == "gaitwatch home: home"
    assert re.fullmatch(r"(Late: )?Ana K\. was seen at porch at \d\d:\d\d.*\.", body)
    assert [each.type for each in box.printed] == ["alert", "alert", "pass"]


def test_a_walk_ends_in_a_named_message(clips, gallery, phone, tmp_path):
    (config := tmp_path / "box.toml").write_text(phone.table + RULE)
    done = gaitwatch(
        "run", "--config", config, "--gallery", gallery, "--source", clips / "ana3.mp4"
    )
    ((_, body),) = phone.messages
    assert "Ana was seen at camera at " in body
    assert TOKEN not in done.stdout + done.stderr


def test_it_outlasts_an_hours_outage_and_a_kill(dispatch, phone, start, tmp_path):
    text = f"{phone.table}alerts.broken = {{ when = 'fault', notify = 'phone' }}"
    (tmp_path / "dispatch.toml").write_text(text)
    phone.status = 503
    no_throttle = "import apprise\napprise.url.URLBase.throttle = lambda *_, **__: None\n"
    first = start(sys.executable, "-c", BOX + no_throttle + THROUGH_AN_HOUR, tmp_path)
    wait_for(lambda: lines_of(first.out), "the hour")
    kill(first)
    assert phone.tries > 10
    phone.status = 200
    dispatch(None, text).events.stop(30)
    dispatch(None, text).events.stop(30)
    ((_, body),) = phone.messages
    assert re.fullmatch(r"Late: The camera porch was covered at \d\d:\d\d on \d+ \w+\.", body)


def test_with_none_set_there_is_no_apprise_socket_thread_or_file(tmp_path):
    (tmp_path / "dispatch.toml").write_text("alerts.broken.when = 'fault'")
    command = [sys.executable, "-c", BOX + WITH_NONE_SET, tmp_path]
    assert subprocess.check_output(command, text=True) == "[] 1 set()\n"
    assert not list(tmp_path.glob("notify-*"))


def test_a_service_that_hangs_holds_up_nothing_else(dispatch, phone, broker, tmp_path):
    heard = broker.start().subscribe()
    phone.answering.clear()
    with webhook(tmp_path, "other") as other:
        rule = "alerts.home = { when = 'match', notify = ['phone', 'other'], cooldown_s = 0 }"
        box = dispatch(broker.address, phone.table + other.table + rule)
        see_ana(box, "1")
        wait_for(lambda: phone.tries, "the first try")
        see_ana(box, "2")
        wait_for(lambda: len(heard("alert")) == len(other.messages) == 2, "the others")
    assert not phone.messages


def test_a_waiting_name_is_erased_and_the_address_is_never_told(dispatch, phone, tmp_path, log):
    phone.status = 401
    box = dispatch(None, phone.table + RULE)
    see_ana(box)
    wait_for(lambda: box.problems, "the problem")
    assert box.problems == {"notify phone": "the service answered with HTTP status 401"}
    assert b"Ana K." in bytes_in(tmp_path)
    box.events.erase_all_but(Kept({}, Erasures.of(PEOPLE)))
    assert not re.search(b"Ana K|ana-id", bytes_in(tmp_path))
    tries = phone.tries
    wait_for(lambda: phone.tries > tries + 1, "a try that began after the erasure")
    phone.status = 200
    wait_for(lambda: phone.messages and not box.problems, "the message")
    assert "Someone was seen" in phone.messages[0][1]
    assert "HTTP status 401" in log.getvalue()
    assert not re.search(f"{TOKEN}|{phone.server_port}", log.getvalue() + repr(box.status()))


def test_a_wrong_address_is_a_problem_and_mending_it_is_enough(dispatch, phone):
    phone.secret.write_text(f"nonsense://{TOKEN}")
    box = dispatch(None, phone.table + RULE)
    assert "not one address" in wait_for(lambda: box.problems.get("notify phone"), "the problem")
    see_ana(box)
    phone.secret.write_text(phone.url)
    wait_for(lambda: phone.messages and not box.problems, "the message")


def test_a_destination_that_is_taken_out_leaves_nothing(dispatch, phone, tmp_path):
    phone.status = 500
    box = dispatch(None, phone.table + RULE)
    see_ana(box)
    wait_for(lambda: box.problems, "the problem")
    box.events.configure(load_config(None), None)
    box.events.check()
    assert not box.problems
    assert b"Ana K." not in bytes_in(tmp_path)


def test_a_message_expires(dispatch, phone, monkeypatch, tmp_path):
    phone.status = 500
    box = dispatch(None, phone.table + RULE)
    see_ana(box)
    wait_for(lambda: box.problems, "the problem")
    later_s = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later_s)
    wait_for(lambda: "dropped 1 message" in box._health.last_error.message, "its end")
    assert b"Ana K." not in bytes_in(tmp_path)


def test_disarmed_only_falls_and_faults_alert(dispatch):
    kinds = "match", "stranger", "anyone", "fall", "fault"
    rules = "".join(f"alerts.{kind}.when = '{kind}'\n" for kind in kinds)
    box = dispatch(None, f"{rules}mqtt.broker = 'localhost'\n{COMMANDS}")
    box.events.switches.arm(armed=False)
    see_ana(box)
    box.events.sightings([event(id="2")], [event(id="2")], PEOPLE, 0)
    fall = Fall(id="3", camera="porch", source="", start_s=0, pass_id="3", person=None)
    box.events.notices([fall], PEOPLE, 0)
    box.events.fault("porch", "lost")
    box.events.switches.arm(armed=True)
    see_ana(box, "4")
    fired = [each.rule for each in box.printed if each.type == "alert"]
    assert fired == ["fall", "fault", "match", "anyone"]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"when": "stranger", "zones": ["path"]}, "A stranger was seen at porch (path) at 09:15."),
        ({"display_name": "A\nB", "direction": "in"}, "A B went in at porch at 09:15."),
        ({"when": "fall"}, "Someone seems to have fallen at porch at 09:15."),
        ({"late": True}, "Late: Someone was seen at porch at 09:15 on 5 January."),
        ({"clock_set": False}, "Someone was seen at porch while the clock was not set."),
    ],
)
def test_sentences(fields, said):
    usual = {"id": "1", "rule": "r", "when": "match", "camera": "porch"}
    alert = Alert(**usual | {"time": "2030-01-05T08:15:00Z"} | fields)
    assert sentence(alert, ZoneInfo("Europe/Paris")) == said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("alerts.a = { when = 'anyone', notify = ['phone'] }", "alerts.a.notify: there is no"),
        (f"notify.phone.url = 'ntfys://{TOKEN}'", "say where the secret is"),
        ("alerts.a = { when = 'not_seen', people = 'ana' }", "such as by ="),
        ("alerts.a = { when = 'not_seen', people = 'ana', by = '9:00' }", "needs a time zone"),
        ("alerts.a = { when = 'not_seen', people = 'ana', by = '25:00' }", "a time of day"),
        ("alerts.a = { when = 'match', by = '9:00' }", "since and by go with"),
        ("alerts.a = { when = 'match', boxes = 'home' }", "boxes goes with"),
        ("alerts.a = { when = 'offline' }", "needs notify"),
        ("alerts.a = { when = 'offline', gaits = 'run' }", "gaits does not go with"),
    ],
)
def test_bad_settings_are_refused(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(GaitwatchError, match=cause) as error:
        load_config(tmp_path / "bad.toml")
    assert TOKEN not in str(error.value)


def test_the_command_tests_one_or_all(phone, tmp_path, capsys):
    with webhook(tmp_path, "gone") as gone:
        (config := tmp_path / "box.toml").write_text(phone.table + gone.table)
    for name, status in (("phone", 0), (None, 1), ("gone", 2)):
        with pytest.raises(typer.Exit) as end:
            send_test(name, config)
        assert end.value.exit_code == status
    assert len(phone.messages) == 2
    said = capsys.readouterr()
    assert said.out == "Sent a test to phone.\n" * 2
    assert "notify gone: the service cannot be reached" in said.err
    with pytest.raises(GaitwatchError, match="did you mean phone"):
        send_test("phoen", config)
