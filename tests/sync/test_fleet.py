"""The commands, with real Mosquitto, nginx and running boxes."""

import json
import os
import shutil
import signal
import subprocess
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from gaitwatch.gallery.store import Gallery
from servers import kill, listens, program
from sites import held
from support import GAITWATCH, bytes_in, error_of, free_port, gaitwatch, wait_for

NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
http {{
    access_log {folder}/access.log; {temporary}
    server {{ listen 127.0.0.1:{port}; root {folder}/published; }}
}}
"""
PERSON = "Anastasia Ünal"


@pytest.fixture
def nginx(tmp_path, start):
    kinds, port = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"), free_port()
    temporary = "".join(f"{kind}_temp_path {tmp_path}/nginx;" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        NGINX.format(folder=tmp_path, port=port, temporary=temporary)
    )
    process = start(program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf")
    wait_for(lambda: listens(port), "nginx")
    process.url = f"http://127.0.0.1:{port}"
    return process


@pytest.fixture
def host(tmp_path):
    def run(*words, **options):
        group = ["gallery"] if words[0] not in ("enrol", "fleet") else []
        return gaitwatch(*group, *words, "--gallery", tmp_path / "host", cwd=tmp_path, **options)

    run.gallery = Gallery(tmp_path / "host")
    return run


def provisioned(host, box, tmp_path, clip, url, more=""):
    host("provision", "porch", "--url", url, "--source", f"loop:{clip}")
    box.config = tmp_path / "porch" / "gaitwatch.toml"
    return box.config.read_text() + more


def test_enrol_and_remove_on_the_host_and_a_running_box_follows(
    host, box, broker, nginx, clips, tmp_path
):
    (tmp_path / "secret").write_text("host's own")
    subprocess.run(
        ["mosquitto_passwd", "-b", "-c", tmp_path / "passwords", "host", "host's own"], check=True
    )
    login = ["--set", "mqtt.username=host", "--set", "mqtt.password.file=secret"]
    host("publish", "--out", "published", "--broker", broker.address, *login)
    config = provisioned(host, box, tmp_path, clips / "ana3.mp4", nginx.url, "interval_s = 3600\n")
    made = tmp_path / "porch"
    assert {path.stat().st_mode & 0o077 for path in (made, *made.iterdir())} == {0}
    (tmp_path / "passwords").write_text(
        (tmp_path / "passwords").read_text() + (made / "mosquitto.passwd").read_text()
    )
    (tmp_path / "acl").write_text(f"user host\ntopic #\n{(made / 'mosquitto.acl').read_text()}")
    rights, as_host = (
        f"password_file {tmp_path / 'passwords'}\nacl_file {tmp_path / 'acl'}",
        ("-u", "host", "-P", "host's own"),
    )
    heard = broker.start(rights).subscribe(*as_host)
    alerts = "[alerts.known]\nwhen = 'match'\ncooldown_s = 0\n"
    box.start(f"{config}[home_assistant]\nenabled = true\n{alerts}")
    box.until(lambda status: status.gallery_available and not status.problems, "the first sync")

    # The timer is an hour off, so only the nudge can do this.
    assert (
        "published version"
        in host("enrol", "--person", PERSON, clips / "ana1.mp4", clips / "ana2.mp4").stdout
    )
    wait_for(lambda: PERSON in [each["person"] for each in heard.events("pass")], "the name")
    wait_for(lambda: any("last_seen" in topic for topic, _ in heard()), "the retained sighting")
    (row,) = map(json.loads, host("fleet", "--json").stdout.splitlines())
    assert (row["state"], row["gallery_version"], row["cameras"]) == ("online", 3, {"camera": "ok"})

    digests = held(host.gallery)[PERSON]
    traces = [
        b"Anastasia",
        *(each.encode() for each in digests),
        *(host.gallery.content(each, PERSON)[900:940] for each in digests),
    ]
    assert all(each in bytes_in(box.state) for each in traces)
    box.process.send_signal(signal.SIGSTOP)
    host("remove", PERSON)
    assert json.loads(host("fleet", "--json").stdout)["unconfirmed_removals"] == 1
    box.process.send_signal(signal.SIGCONT)
    box.until(lambda status: status.people == 0 and status.gallery_version == 4, "the removal")
    wait_for(
        lambda: json.loads(host("fleet", "--json").stdout)["unconfirmed_removals"] == 0,
        "its confirmation",
    )
    assert not [
        each
        for each in traces
        if each in bytes_in(box.state, tmp_path / "published", tmp_path / "host")
    ]
    assert "Anastasia" not in json.dumps(broker.retained(*as_host)) + box.log
    assert {each["person"] for each in heard.events("pass") if each["gallery_version"] == 4} <= {
        None
    }

    # With no broker, events wait, and the removal is heard of only when it is back.
    host("enrol", "--person", PERSON, clips / "ana1.mp4")
    box.until(lambda status: status.people == 1, "the new enrolment")
    kill(broker.process)
    wait_for(lambda: b"Anastasia" in (box.state / "outbox.db").read_bytes(), "a waiting name")
    assert "not nudged" in host("remove", PERSON).stderr
    box.process.send_signal(signal.SIGSTOP)
    heard = broker.start(rights).subscribe(*as_host)
    box.process.send_signal(signal.SIGCONT)
    wait_for(lambda: heard("alert"), "the backlog")
    assert "Anastasia" not in json.dumps(heard("alert") + heard("pass"))
    box.until(
        lambda status: status.people == 0 and status.gallery_version == 6, "the second removal"
    )
    assert b"Anastasia" not in bytes_in(box.state)
    assert "/all/blobs/" in (tmp_path / "access.log").read_text()


def test_a_box_works_on_without_the_host_then_warns_then_names_no_one(
    host, box, clips, start, tmp_path, gallery
):
    shutil.copytree(gallery, host.gallery.folder)
    host("publish", "--out", "published")
    port, ages = (
        free_port(),
        f"interval_s = 1\nwarn_after_h = {12 / 3600}\nmax_age_h = {24 / 3600}\n",
    )
    box.start(
        provisioned(host, box, tmp_path, clips / "ana3.mp4", f"http://127.0.0.1:{port}", ages)
    )
    assert wait_for(lambda: box.events("pass"), "a pass")[0]["reason"] == "gallery_unavailable"

    def serve():
        return start(
            *GAITWATCH,
            "gallery",
            "serve",
            "--gallery",
            host.gallery.folder,
            "--port",
            port,
            "--every",
            1,
        )

    server = serve()
    box.until(
        lambda status: status.people == 1 and not {"sync", "freshness"} & set(status.problems),
        "the first sync",
    )
    for path in ("/ledger.json", "/all/../../host/host/root.key", "/all/blobs/"):
        with pytest.raises(HTTPError, match="404"):
            build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}")
    kill(server)
    status = box.until(lambda status: "freshness" in status.problems, "the warning")
    assert (status.gallery_available, status.people) == (True, 1)
    assert "cannot fetch the head" in status.problems["sync"]
    box.until(lambda status: not status.gallery_available, "the limit")
    passes = len(box.events("pass"))
    wait_for(lambda: len(box.events("pass")) > passes + 1, "more passes")
    assert box.events("pass")[-1]["reason"] == "gallery_unavailable"
    serve()
    box.until(lambda status: status.people == 1, "the host's return")
    said = host("revoke", "porch").stdout
    assert "It held the data of 1 person:\n  Ana\n" in said
    box.until(
        lambda status: "revoked" in status.problems.get("sync", "") and not status.people,
        "the revocation",
    )
    assert b"Ana" not in bytes_in(box.state)
    assert "--replace" in error_of(
        "gallery", "provision", "porch", "--gallery", host.gallery.folder, "--out", tmp_path / "new"
    )
    host("provision", "porch", "--replace", "--out", "new")
    host("rotate-keys")
    shutil.copy(tmp_path / "new" / "box.key", tmp_path / "porch")
    os.kill(box.process.pid, signal.SIGHUP)
    box.until(lambda status: status.people == 1, "the new key")


def test_people_enrolled_at_a_box_survive_syncs_and_are_collected_when_confirmed(
    host, box, broker, clips, tmp_path
):
    broker.start()
    host("publish", "--out", "published", "--broker", broker.address)
    host(
        "provision",
        "porch",
        "--url",
        tmp_path / "published",
        "--site",
        "annex",
        "--source",
        "usb:7",
    )
    box.config = tmp_path / "porch" / "gaitwatch.toml"
    box.start().until(lambda status: status.gallery_available, "the first sync")
    heard = broker.subscribe()
    gaitwatch(
        "enrol", "--config", box.config, "--person", PERSON, "--camera", "hall", clips / "ana1.mp4"
    )
    gaitwatch("gallery", "set", "--config", box.config, PERSON, "--groups", "trusted")
    host("enrol", "--person", "Bo", clips / "stranger.mp4")
    host("set", "Bo", "--sites", "annex")
    box.until(
        lambda status: (status.people, status.people_enrolled_here) == (2, 1), "both galleries"
    )
    wait_for(
        lambda: json.loads(host("fleet", "--json").stdout)["to_collect"] == 1,
        "the host to hear of it",
    )

    assert "not confirmed" in host("collect", "porch", status=2, answer="n\n").stderr
    assert list(held(host.gallery)) == ["Bo"]
    assert f"{PERSON} (new)" in host("collect", "porch", answer="y\n").stdout
    record = host.gallery.read().people[PERSON]
    assert (record.sites, record.groups, record.passes[0].camera) == (["annex"], [], "porch/hall")
    assert heard("offer")
    assert "Anastasia" not in json.dumps(heard())
    box.until(
        lambda status: (status.people, status.people_enrolled_here) == (2, 0),
        "the host's copy to take over",
    )

    gaitwatch("enrol", "--config", box.config, "--person", "Bo", "--force", clips / "ana2.mp4")
    refused = host("collect", "porch", "--yes", status=2)
    assert f"it looks like {PERSON}" in refused.stdout
    assert len(held(host.gallery)["Bo"]) == 1
