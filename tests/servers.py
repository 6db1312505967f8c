"""Real servers on loopback, and a running box, as fixtures."""

import base64
import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from gaitwatch.config import load_config
from gaitwatch.service.control import NotRunningError, status_of
from gaitwatch.service.dispatch import Dispatcher
from gaitwatch.service.health import Health
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.trends import Trends
from gaitwatch_lab import rig
from gaitwatch_lab.rig import listens
from support import GAITWATCH, free_port, wait_for

FAKE_CAMERA = Path(__file__).resolve().parent / "capture" / "fake_camera"
TOOLS = Path(__file__).resolve().parents[1] / ".tools" / "bin"


def program(name):
    """The path of a program that .ci/run installs."""
    return rig.program(name, TOOLS)


def kill(process):
    process.kill()
    process.wait()


def lines_of(path):
    return path.read_text().split("\n")[:-1]


@pytest.fixture
def start(tmp_path):
    """Starts a process, with its output in the files `out` and `err`, until the test ends."""
    processes = []

    def start(*command, env=None, **options):
        out, err = (tmp_path / f"{len(processes)}.{stream}" for stream in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [*map(str, command)],
                stdout=stdout,
                stderr=stderr,
                env={**os.environ, **(env or {})},
                **options,
            )
        process.out, process.err = out, err
        processes.append(process)
        return process

    yield start
    for process in processes:
        kill(process)
    for process in processes:
        assert "Traceback" not in process.err.read_text()
        assert "internal error" not in process.err.read_text()


class Mosquitto:
    """A real broker, with its own clients to talk to it."""

    def __init__(self, folder, start):
        self.folder = folder
        self._start = start
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._at = ["-h", "127.0.0.1", "-p", str(self.port)]

    def start(self, settings="allow_anonymous true"):
        self.process = self._start(*rig.mosquitto_command(self.folder, self.port, settings))
        wait_for(lambda: listens(self.port), "the broker")
        return self

    def refusing(self, *filters):
        """Settings under which it refuses these subscriptions, where an `acl_file` grants them."""
        rights = ["publishClientSend", "publishClientReceive", "subscribe", "unsubscribe"]
        denials = [
            {"acltype": "subscribeLiteral", "topic": each, "allow": False} for each in filters
        ]
        security = {
            "defaultACLAccess": dict.fromkeys(rights, True),
            "anonymousGroup": "all",
            "groups": [{"groupname": "all", "roles": [{"rolename": "limited"}]}],
            "roles": [{"rolename": "limited", "acls": denials}],
            "clients": [],
        }
        (path := self.folder / "security.json").write_text(json.dumps(security))
        plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"))
        return f"allow_anonymous true\nplugin {plugin}\nplugin_opt_config_file {path}"

    def send(self, topic, payload, *options):
        subprocess.run(
            ["mosquitto_pub", *self._at, "-t", topic, "-m", payload, *map(str, options)], check=True
        )

    def subscribe(self, *options):
        """Gives a function that lists what was heard, under one last topic level or under all."""
        self.send("gaitwatch/ready", "yes", "-r", *options)
        subscriber = self._start(
            "mosquitto_sub", *self._at, *options, "-t", "#", "-q", 1, "-F", "%j"
        )

        def heard(kind=""):
            messages = map(json.loads, lines_of(subscriber.out))
            ending = f"/{kind}" if kind else ""
            pairs = ((each["topic"], each["payload"]) for each in messages)
            return [(topic, payload) for topic, payload in pairs if topic.endswith(ending)]

        wait_for(lambda: heard("ready"), "the subscriber")
        heard.process = subscriber
        heard.events = lambda kind: [json.loads(payload) for _, payload in heard(kind)]
        return heard

    def retained(self, *options):
        command = ["mosquitto_sub", *self._at, *options, "-t", "#", "-W", "1", "-F", "%j"]
        messages = map(json.loads, subprocess.run(command, capture_output=True).stdout.splitlines())
        return {each["topic"]: each["payload"] for each in messages if each["retain"]}


@pytest.fixture
def broker(tmp_path, start):
    return Mosquitto(tmp_path, start)


def _relay(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 18):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def old_broker(broker):
    """An address at which `broker` speaks only MQTT 3.1.1, and duly refuses version 5."""

    class Door(BaseRequestHandler):
        def handle(self):
            greeting = self.request.recv(4096)
            if b"MQTT\x04" not in greeting:
                self.request.sendall(b"\x20\x02\x00\x01")
                return
            with socket.create_connection(("127.0.0.1", broker.port)) as inside:
                inside.sendall(greeting)
                threading.Thread(target=_relay, args=[inside, self.request], daemon=True).start()
                _relay(self.request, inside)

    with ThreadingTCPServer(("127.0.0.1", 0), Door) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


class Dispatch:
    """What the box `home` does with its events, in this process and with no camera running."""

    def __init__(self, folder, address, text):
        mqtt = f"mqtt = {{ broker = '{address}', box = 'home' }}\n" if address else ""
        (folder / "dispatch.toml").write_text(f"{mqtt}cameras.porch.source = 'usb:7'\n{text}")
        settings = load_config(folder / "dispatch.toml")
        outbox = Outbox(folder / "outbox.db", 100)
        self._health = Health()
        self.printed = []
        self.events = Dispatcher(
            outbox, self.printed.append, self._health, self.status, lambda *_: None, Trends(None)
        )
        self.events.configure(settings, Broker(settings.mqtt) if address else None)

    @property
    def problems(self):
        return self._health.problems

    def status(self):
        return rig.bare_status("home", self.problems, **self.events.status())


@pytest.fixture
def dispatch(tmp_path):
    made = []

    def dispatch(address, text=""):
        made.append(Dispatch(tmp_path, address, text))
        return made[-1]

    yield dispatch
    for each in made:
        each.events.stop(0)


class Rtsp:
    """mediamtx, with ffmpeg playing a clip to it round and round."""

    def __init__(self, folder, start):
        self._folder = folder
        self._start = start
        self.port = free_port()
        self.url = f"rtsp://127.0.0.1:{self.port}/cam"

    def start(self, clip, password=None):
        reader = {"user": "any"}
        if password:  # hashed, since mediamtx takes few characters in a plain one
            digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
            reader = {"user": "admin", "pass": f"sha256:{digest}"}
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {**reader, "permissions": [{"action": "read"}]},
        ]
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": users,
        }
        settings |= dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {"paths": {"cam": {}}}
        (self._folder / "mediamtx.yml").write_text(json.dumps(settings))
        self.server = self._start(
            program("mediamtx"), self._folder / "mediamtx.yml", cwd=self._folder
        )
        wait_for(lambda: listens(self.port), "mediamtx", 20)
        stream = self._folder / f"{clip.stem}-h264.mp4"
        if not stream.exists():
            encoding = [
                "-c:v",
                "libx264",
                "-crf",
                "18",
                "-g",
                "8",
                "-bf",
                "0",
                "-preset",
                "ultrafast",
            ]
            subprocess.run(["ffmpeg", "-v", "error", "-i", clip, *encoding, stream], check=True)
        reading = ["-re", "-stream_loop", -1, "-i", stream]
        sending = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.url]
        self.player = self._start("ffmpeg", "-nostdin", "-v", "error", *reading, *sending)
        wait_for(lambda: "is publishing" in self.server.out.read_text(), "the stream", 20)
        return self

    def kill(self):
        kill(self.server)
        kill(self.player)


@pytest.fixture
def rtsp(tmp_path, start):
    return Rtsp(tmp_path, start)


class Box:
    """`gaitwatch run`, with a config file."""

    def __init__(self, folder, start):
        self.config = folder / "gaitwatch.toml"
        self.state = folder / "state"
        self._start = start

    def start(self, text=None, *, under=(), ready=True, **options):
        if text is not None:
            self.config.write_text(text)
        self.process = self._start(*under, *GAITWATCH, "run", "--config", self.config, **options)
        if ready:
            self.until(lambda status: True, "the start")
        return self

    def reload(self, text):
        self.config.write_text(text)
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log

    @property
    def log(self):
        return self.process.err.read_text()

    @property
    def status(self):
        assert self.process.poll() is None, self.log
        with suppress(NotRunningError):
            return status_of(self.state)

    def until(self, condition, what, patience_s=90):
        def wanted_status():
            status = self.status
            return status if status and condition(status) else None

        return wait_for(wanted_status, what, patience_s)

    def events(self, kind):
        return [
            event for event in map(json.loads, lines_of(self.process.out)) if event["type"] == kind
        ]


@pytest.fixture
def box(tmp_path, start, model):
    return Box(tmp_path, start)


def fake_camera(clip, end="loop", **more):
    """The environment in which usb:0, picamera:0 and jetson:0 play this clip."""
    settings = {
        f"FAKE_CAMERA_{name.upper()}": str(value)
        for name, value in {"video": clip, "end": end, "python": sys.executable, **more}.items()
    }
    return {
        "PYTHONPATH": str(FAKE_CAMERA),
        "PATH": f"{FAKE_CAMERA / 'bin'}:{os.environ['PATH']}",
        **settings,
    }
