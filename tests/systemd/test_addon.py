"""The add-on's start, outside a container, with a stand-in for the Supervisor."""

import json
import os
import pwd
import re
import runpy
import signal
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest
import yaml

from gaitwatch.gallery.store import Gallery
from gaitwatch.system.http import QuietHandler, Server
from gaitwatch.system.release import RELEASE
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.rig import listens
from support import drawn_pass, free_port, wait_for

FOLDER = Path(__file__).parents[2] / "systemd/container"
START = FOLDER / "addon/start.py"
TOKEN = "the-supervisors-token"
PASSWORD = "the-brokers-password"
GATEWAY = "127.0.0.2"


@pytest.fixture(scope="module")
def addon():
    return runpy.run_path(str(START))


@pytest.fixture
def supervisor():
    """GET /services/mqtt, which gives `service` once that is set."""

    class Handler(QuietHandler):
        def do_GET(self):
            if self.headers["Authorization"] != f"Bearer {TOKEN}":
                status, body = 401, {}
            elif self.path != "/services/mqtt":
                status, body = 404, {"result": "error", "message": "Service does not exist"}
            elif not server.service:
                status, body = 400, {"result": "error", "message": "Service not enabled"}
            else:
                status, body = 200, {"result": "ok", "data": server.service}
            self.reply(status, json.dumps(body).encode(), "application/json")

    server = Server("127.0.0.1", 0, Handler).start()
    server.service = None
    server.url = f"http://127.0.0.1:{server.server_address[1]}"
    yield server
    server.stop()


def get(port, path, source):
    connection = HTTPConnection("127.0.0.1", port, source_address=(source, 0))
    connection.request("GET", path, headers={"X-Ingress-Path": "/api/hassio_ingress/abc"})
    with connection.getresponse() as reply:
        answer = reply.status, reply.read()
    connection.close()
    return answer


def test_it_takes_the_supervisors_broker_and_shows_the_page_to_ingress_alone(
    supervisor, broker, start, model, tmp_path
):
    logins = tmp_path / "logins"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "addons", PASSWORD], check=True)
    heard = broker.start(f"password_file {logins}").subscribe("-u", "addons", "-P", PASSWORD)
    supervisor.service = {
        "addon": "core_mosquitto",
        "host": "127.1",  # it is loopback, and does not look it
        "port": str(broker.port),
        "ssl": False,
        "username": "addons",
        "password": PASSWORD,
        "protocol": "3.1.1",
    }
    Gallery(tmp_path / "state/gallery").add("Ana", [drawn_pass(1)])
    page, ingress = free_port(), free_port()
    options = {
        "box": "hall",
        "cameras": [{"name": "porch", "source": f"loop:{tmp_path}/none.mp4"}],
        "settings": f"web.port = {page}\ncameras.porch.zones.path = [[0, 0], [1, 0], [1, 1]]",
    }
    (tmp_path / "options.json").write_text(json.dumps(options))
    process = start(
        *(sys.executable, START, "--options", tmp_path / "options.json"),
        *("--supervisor", supervisor.url, "--user", pwd.getpwuid(os.geteuid()).pw_name),
        *("--listen", f"127.0.0.1:{ingress}", "--gateway", GATEWAY),
        env={"SUPERVISOR_TOKEN": TOKEN, "GAITWATCH_CONFIG": f"{tmp_path}/run/gaitwatch.toml"},
        start_new_session=True,
    )
    try:
        wait_for(lambda: process.poll() or (listens(page) and listens(ingress)), "the page")
        assert process.poll() is None, process.err.read_text()
        wait_for(lambda: "/gaitwatch_hall/" in str(heard("config")), "discovery")
        wait_for(lambda: get(ingress, "/state", GATEWAY)[0] == 200, "the state")
        state = json.loads(get(ingress, "/state", GATEWAY)[1])
        assert state["is_owner"]
        assert list(state["status"]["cameras"]) == ["porch"]
        assert get(ingress, "/state", "127.0.0.1")[0] == 403
        assert get(page, "/state", GATEWAY)[0] == 401
        assert TOKEN.encode() not in Path(f"/proc/{process.pid}/environ").read_bytes()
        assert PASSWORD not in process.err.read_text()
    finally:
        os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(("token", "cause"), [(TOKEN, "Mosquitto add-on"), ("other", "401")])
def test_it_says_why_there_is_no_broker(addon, supervisor, monkeypatch, token, cause):
    monkeypatch.setenv("SUPERVISOR_TOKEN", token)
    with pytest.raises(GaitwatchError, match=cause):
        addon["supervisors_broker"](supervisor.url, 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs root, to give it up")
def test_it_gives_up_root_and_keeps_its_state(addon, tmp_path):
    (state := tmp_path / "state").mkdir()
    (state / "outbox.db").touch()
    nobody = pwd.getpwnam("nobody")
    if not (child := os.fork()):
        try:
            addon["give_up_root"]("nobody", state)
        finally:
            os._exit(0 in (*os.getresuid(), *os.getresgid(), *os.getgroups()))
    assert os.waitpid(child, 0)[1] == 0
    assert (state / "outbox.db").stat().st_uid == nobody.pw_uid


def test_its_folder_has_all_that_the_build_copies(addon, tmp_path):
    subprocess.run([FOLDER / "make-addon.sh", tmp_path], check=True)
    copies = re.findall(r"^COPY (?!--)(.*) \S+$", (tmp_path / "Dockerfile").read_text(), re.M)
    assert "docs/troubleshooting.md" in copies
    for source in " ".join(copies).split():
        assert (tmp_path / source).exists(), source
    assert not [path for path in tmp_path.rglob("*") if path.is_symlink()]

    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert config["version"] == RELEASE
    assert config["schema"].keys() == addon["Options"].model_fields.keys()
    assert config["schema"]["cameras"][0].keys() == addon["CameraOption"].model_fields.keys()
