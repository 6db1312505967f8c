"""Brokers that refuse things, loudly or not, and what should not be sent through them."""

import json
import re
import signal
import ssl
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.collecting import ask
from gaitwatch.service.mqtt import publisher as publisher_module
from gaitwatch.service.mqtt import session as session_module
from gaitwatch.service.mqtt.broker import RECONNECT, Broker
from gaitwatch.service.mqtt.session import RefusedError
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.sync.fetching import Fetcher
from gaitwatch.sync.keys import SyncError
from support import GAITWATCH, error_of, event, gaitwatch, wait_for


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(publisher_module, "REFUSAL_RETRY_S", 0.2)
    monkeypatch.setattr(session_module, "READ_BACK_S", 1)


def acl(broker, *lines):
    """Gives the broker's settings, or makes a running one read them again."""
    (broker.folder / "acl").write_text(
        "".join(f"topic {line}\n" for line in ("gaitwatch/ready", *lines))
    )
    if hasattr(broker, "process"):
        broker.process.send_signal(signal.SIGHUP)
    return f"allow_anonymous true\nacl_file {broker.folder / 'acl'}"


def connections(broker):
    return re.findall(
        r"New client connected from \S+ as (gaitwatch\w*)", broker.process.err.read_text()
    )


def ids(heard):
    return [each["id"] for each in heard.events("pass")]


def test_each_connection_has_an_id_of_its_own(broker):
    ours = Broker(MqttSettings(broker=broker.start().address))
    with closing(ours.connect()) as first, closing(ours.connect()) as second:
        first.deliver("a", "b")
        second.deliver("a", "b")
    wait_for(lambda: len(set(connections(broker))) == 2, "two ids", 10)
    assert max(map(len, connections(broker))) <= 23


def test_a_refused_availability_is_tried_again_on_the_same_connection(broker, dispatch, impatient):
    heard = broker.start(acl(broker, "gaitwatch/home/porch/#")).subscribe()
    box = dispatch(broker.address)
    wait_for(lambda: "availability" in box.problems.get("broker", ""), "the refusal")
    box.events.publisher.publish(event())
    wait_for(lambda: ids(heard), "the event", 20)
    assert "availability" in box.problems["broker"]
    acl(broker, "gaitwatch/#")
    wait_for(lambda: heard("availability") and not box.problems, "the box to go online")
    assert len(connections(broker)) == 1


def test_a_connection_that_ends_at_once_is_made_ever_less_often(broker):
    class Stop(list):
        wait = list.append

        def is_set(self):
            return len(self) == 12

    ours, waits = Broker(MqttSettings(broker=broker.start().address)), Stop()
    assert len(list(ours.sessions(waits, pytest.fail, print))) == 12
    assert waits[-1] == RECONNECT.longest_s


def test_a_refused_subscription_is_reported_by_the_box_and_by_each_command(
    broker, dispatch, start, model
):
    kinds = [f"gaitwatch/shed/+/{kind}" for kind in ("pass", "fall", "change", "alert")]
    broker.start(broker.refusing("doors", "gaitwatch/+/status", "gaitwatch/shed/offer", *kinds))
    watcher = start(*GAITWATCH, "watch", "--broker", broker.address)
    box = dispatch(broker.address, "fusion.door.topic = 'doors'")
    wait_for(
        lambda: "refused a subscription to doors" in box.problems.get("broker", ""),
        "the refusal",
        20,
    )
    assert "refused a subscription" in error_of("fleet", "--broker", broker.address)
    assert "refused a subscription" in error_of(
        "watch", "--broker", broker.address, "--json", "--box", "shed"
    )
    with pytest.raises(RefusedError, match="refused a subscription to gaitwatch/shed/offer"):
        ask(Broker(MqttSettings(broker=broker.address)), "shed", None)
    wait_for(lambda: "listening" in watcher.err.read_text(), "the watcher")
    assert "refused a subscription to gaitwatch/+/status" in watcher.err.read_text()
    box.events.publisher.publish(event())
    wait_for(lambda: "porch pass" in watcher.out.read_text(), "what is allowed")


def test_what_an_old_broker_drops_is_found_and_kept(broker, old_broker, dispatch, impatient):
    heard = broker.start(acl(broker, "gaitwatch/home/availability")).subscribe()
    box = dispatch(old_broker)
    box.events.publisher.publish(event())
    wait_for(
        lambda: "porch/pass did not come back" in box.problems.get("broker", ""), "the finding", 20
    )
    assert len(box.events.outbox) == 1
    acl(broker, "gaitwatch/home/#")
    wait_for(lambda: ids(heard) and not box.problems and not box.events.outbox, "the event")
    assert {topic.rpartition("/")[2] for topic, _ in heard()} <= {
        "ready",
        "availability",
        "status",
        "pass",
    }


def test_where_nothing_can_be_read_back_events_are_sent_once_and_kept(
    broker, old_broker, dispatch, impatient
):
    settings = acl(broker, "write gaitwatch/home/#")
    with (broker.folder / "acl").open("a") as file:
        file.write("user reader\ntopic gaitwatch/#\n")
    heard = broker.start(settings).subscribe("-u", "reader")
    box = dispatch(old_broker)
    for number in "123":
        box.events.publisher.publish(event(id=number))
    wait_for(lambda: len(ids(heard)) >= 3, "the events")
    assert "availability did not come back" in box.problems["broker"]
    tries = len(heard("availability"))
    wait_for(lambda: len(heard("availability")) > tries, "another try")
    assert (ids(heard), len(box.events.outbox)) == (["1", "2", "3"], 3)
    acl(broker, "gaitwatch/#")
    wait_for(lambda: not box.problems and not box.events.outbox, "the outbox to empty")


def test_doctor_reads_a_message_back_from_an_old_broker(broker, old_broker, model, tmp_path):
    broker.start(acl(broker, "readwrite gaitwatch/home/#"))  # as `gallery provision` writes it

    def finding(name):
        options = [
            "--set",
            f"mqtt.box={name}",
            "--set",
            f"state={tmp_path / 'state'}",
            "--source",
            tmp_path / "no.mp4",
        ]
        lines = gaitwatch(
            "doctor", "--broker", old_broker, "--walk", 0, *options, status=1
        ).stdout.splitlines()
        return next(line for line in lines if "broker:" in line)

    assert finding("home").startswith("ok")
    assert re.match("fault.*did not come back", finding("shed"))


def test_an_erased_person_leaves_a_broker_that_answers_no_wildcards(broker, dispatch, tmp_path):
    broker.start(
        broker.refusing("gaitwatch/home/last_seen/+", "homeassistant/+/gaitwatch_home/+/config")
    )
    people = {"Ana": PersonRecord(display_name="Ana"), "Bo": PersonRecord(display_name="Bo")}
    heard, box = broker.subscribe(), dispatch(broker.address, "home_assistant.enabled = true")
    box.events.announce(people)
    box.events.publisher.publish(event(person="Ana"))
    wait_for(
        lambda: heard(people["Ana"].key) and heard(f"person_{people['Ana'].key}/config"),
        "her topics",
    )
    box.events.stop(0)
    note = tmp_path / "retained.txt"
    assert sorted(note.read_text().split()) == sorted(each.key for each in people.values())
    note.write_bytes(b"\xff#/+\0\n" + note.read_bytes() + b"0123")
    box = dispatch(broker.address, "home_assistant.enabled = true")
    box.events.announce({"Bo": people["Bo"]})
    wait_for(lambda: note.read_bytes().split() == [people["Bo"].key.encode()], "the clearing", 20)
    retained = json.dumps(broker.retained())
    assert (people["Ana"].key in retained, people["Bo"].key in retained, box.problems) == (
        False,
        True,
        {},
    )


def peak_mb(process):
    return (
        int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000
    )


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_message_of_250_mb_is_refused_and_the_connection_lasts(
    broker, old_broker, box, start, tmp_path, version
):
    broker.start()
    address = broker.address if version == "5" else old_broker
    with (huge := tmp_path / "huge").open("wb") as file:
        file.truncate(250_000_000)

    def send_huge(*options):
        at = ["-h", "127.0.0.1", "-p", str(broker.port), "-t", "gaitwatch/shed/status"]
        subprocess.run(["mosquitto_pub", *at, "-f", huge, "-q", "1", *options], check=True)

    send_huge("-r")
    broker.send("gaitwatch/zoo/status", '{"release": "9"}', "-r")
    watcher = start(*GAITWATCH, "watch", "--broker", address)
    box.start(
        f"mqtt.broker = '{address}'\ncameras.porch.source = 'usb:7'\n"
        "fusion.a.topic = 'gaitwatch/shed/+'"
    )
    wait_for(
        lambda: "listening" in watcher.err.read_text() and ": connected" in box.log,
        "both to connect",
    )
    send_huge()
    broker.send("gaitwatch/shed/availability", "hello")
    wait_for(lambda: "shed: hello" in watcher.out.read_text(), "the next message")
    box.until(lambda status: status.fusion["a"].heard == 1, "the next message")
    assert max(peak_mb(box.process), peak_mb(watcher)) < 500
    assert (box.log.count(": connected"), watcher.err.read_text().count("listening")) == (1, 1)
    capped = ["prlimit", "--data=500000000", *GAITWATCH]
    listed = gaitwatch(
        "fleet", "--broker", address, "--json", program=capped, env={"OPENBLAS_NUM_THREADS": "1"}
    )
    assert json.loads(listed.stdout.splitlines()[-1])["release"] == "9"


def test_an_authority_made_by_mosquittos_recipe_is_trusted(broker, tmp_path, monkeypatch):
    def openssl(words):
        subprocess.run(["openssl", *words.split()], cwd=tmp_path, check=True, capture_output=True)

    def as_on_python_3_13(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    openssl(
        "req -new -x509 -days 2 -extensions v3_ca -nodes -subj /CN=ca -keyout ca.key -out ca.crt"
    )
    openssl("req -new -nodes -subj /CN=localhost -keyout server.key -out server.csr")
    openssl(
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 2"
    )
    monkeypatch.setattr(ssl, "create_default_context", as_on_python_3_13)
    broker.start(
        f"allow_anonymous true\ncertfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key"
    )
    address, ca_file = f"localhost:{broker.port}", tmp_path / "ca.crt"
    Broker(MqttSettings(broker=f"mqtts://{address}", ca_file=ca_file)).connect().close()
    for trusted in (ca_file, None):  # the broker is no web server, but it shakes hands like one
        with pytest.raises(SyncError) as failure:
            Fetcher(f"https://{address}", "site", trusted).head()
        assert ("CERTIFICATE_VERIFY_FAILED" in str(failure.value)) == (not trusted)
