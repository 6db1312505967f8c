"""A running box whose cameras are paused, and its count of passes for review."""

import json
import os
import uuid
from urllib.request import urlopen

import psutil

from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.review.desk import Desk
from gaitwatch.review.settings import ReviewSettings
from gaitwatch.synthetic import Scene, Walker, crossing
from servers import kill
from support import SMALL, drawn_pass, event, free_port, gaitwatch, wait_for

SETTINGS = """
mqtt = {{ broker = '{broker}', box = 'home' }}
home_assistant = {{ enabled = true, commands = true }}
web = {{ enabled = true, port = {port} }}
review.hours = 1
alerts.broken = {{ when = 'fault', cameras = ['porch'] }}
cameras.porch.source = 'loop:empty.mp4'
cameras.shed.source = 'usb:7'
"""


def states(status):
    return {name: camera.state for name, camera in status.cameras.items()}


def test_a_paused_camera_is_closed_is_no_fault_and_stays_so(box, broker, tmp_path):
    def send(topic, payload):
        broker.send(f"gaitwatch/home/set/{topic}", payload, "-q", 1)

    def page(path):
        with urlopen(f"http://127.0.0.1:{port}/{path}") as reply:
            return reply.read().decode()

    def children():
        return psutil.Process(box.process.pid).children(recursive=True)

    late = crossing(Walker.random(1), start_s=9)
    Scene([late], SMALL, fps=5, duration_s=1).write(tmp_path / "empty.mp4")
    heard, port = broker.start().subscribe(), free_port()
    # As on a box of two cores, where each camera has a worker process.
    (tmp_path / "sitecustomize.py").write_text("import os\nos.sched_getaffinity = lambda _: {0, 1}")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    box.start(SETTINGS.format(broker=broker.address, port=port), env={"PYTHONPATH": path})
    box.until(lambda status: states(status) == {"porch": "ok", "shed": "lost"}, "the cameras")
    wait_for(lambda: heard("status"), "the connection")
    assert any("gaitwatch.service.worker_process" in each.cmdline() for each in children())

    send("armed", "OFF")
    send("paused/porch", "ON")
    send("paused/shed", "ON")
    paused = {"porch": "paused", "shed": "paused"}
    status = box.until(lambda status: states(status) == paused and not status.armed, "the pause")
    assert (children(), status.problems, status.healthy) == ([], {}, True)
    assert json.loads(page("view/porch"))["picture"] is None
    assert 'gaitwatch_camera_paused{camera="porch"} 1' in page("metrics")

    assert status.review_waiting == 0
    kept = ReviewSettings(hours=1)
    desk = Desk(box.state / "review", kept, Gallery(tmp_path / "none"), None, MatchingSettings())
    desk.keep(event(id=uuid.uuid4().hex), drawn_pass(2).bodies, SMALL, None)
    box.until(lambda status: status.review_waiting == 1, "the count", 40)

    kill(box.process)
    box.start()
    said = gaitwatch("status", "--config", box.config).stdout
    for line in ("camera porch: paused", "alerts: disarmed", "review: 1 waiting"):
        assert line in said
    assert children() == []

    wait_for(lambda: "connected" in box.log, "the connection")
    send("paused/porch", "OFF")
    box.until(lambda status: states(status) == {"porch": "ok", "shed": "paused"}, "the picture")
    assert heard("alert") == []
