"""How sync scales: with the number of boxes, and with the number of people."""

import json
import multiprocessing
import os
import resource
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gaitwatch.service import hosting
from gaitwatch.config import load_config
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.inference.loading import open_estimator
from gaitwatch.recognition.index import Index
from gaitwatch.service.health import Health, log
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.mqtt.publisher import MqttPublisher
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.service.status import Status
from gaitwatch.service.syncer import Syncer
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.method import describe_all
from gaitwatch.sync import keys
from gaitwatch.sync.host import Host, Outlet
from gaitwatch.sync.replica import Replica
from gaitwatch.sync.server import bundle_server
from gaitwatch.synthetic import Scene
from gaitwatch.system.release import RELEASE
from gaitwatch.types import Box, Frame
from gaitwatch_lab import population, rig

BOXES_A_PROCESS = 100  # paho waits with select(), which takes descriptors under 1024 only
CONFIG = """
state = "."
mqtt = {{ broker = "{broker}", box = "{name}" }}
sync = {{ url = "{url}", host_key = "{root}", key.file = "box.key" }}
cameras.porch.source = "loop:../empty.mp4"
"""


@contextmanager
def _site(people: int, boxes: int) -> Iterator[tuple[Host, list[Path], str]]:
    """A host that is served but not yet published, its boxes' folders, and the broker."""
    with TemporaryDirectory() as scratch, rig.mosquitto() as broker:
        folder = Path(scratch).resolve()
        population.populate((host := Host(Gallery(folder / "host"))).gallery, range(people))
        server = bundle_server(folder / "published", "127.0.0.1", 0).start()
        url, states = (
            f"http://127.0.0.1:{server.server_address[1]}",
            [folder / f"box{n}" for n in range(boxes)],
        )
        with host.changing() as record:
            record.outlet = Outlet(
                folder=folder / "published", gallery=host.gallery.folder, mqtt={"broker": broker}
            )
            for state in states:
                state.mkdir()
                (state / "box.key").write_text(key := keys.new_key())
                (state / "box.toml").write_text(
                    CONFIG.format(broker=broker, name=state.name, url=url, root=record.root)
                )
                record.add_box(state.name, "all", key)
        try:
            yield host, states, broker
        finally:
            server.stop()


def _replica(state: Path) -> Replica:
    settings = load_config(state / "box.toml")
    assert settings.sync
    replica = Replica(settings.sync, state, state / "gallery")
    replica.local.tidy()
    return replica


class _SimulatedBox:
    """A daemon's sync and MQTT parts, without its cameras and its index."""

    def __init__(self, state: Path) -> None:
        settings, self._health = load_config(state / "box.toml"), Health()
        self._syncer, self._name = Syncer(_replica(state), self._health, lambda _: None), state.name
        self._version = 0
        self._stamp: object = None
        self._syncer.start()
        self._syncer.opened.wait()
        MqttPublisher(
            Broker(settings.mqtt),
            settings,
            Outbox(None, 1),
            self._health,
            self._status,
            self._syncer.hear,
        ).start()

    def _status(self) -> Status:
        gallery = self._syncer.replica.gallery
        if (stamp := gallery.stamp()) != self._stamp:
            self._version, self._stamp = gallery.read().version, stamp
        problems, absent = (
            self._health.problems,
            dict.fromkeys(["last_error", "temperature_c", "outbox"]),
        )
        zeros = dict.fromkeys(["uptime_s", "people", "people_enrolled_here"], 0)
        own = {
            "box": self._name,
            "problems": problems,
            "healthy": not problems,
            "sync": self._syncer.status(),
        }
        rest = {"release": RELEASE, "provider": "none", "cameras": {}, "gallery_available": True}
        return Status.model_validate(
            {**absent, **zeros, **own, **rest, "gallery_version": self._version}
        )


def _simulate(states: list[Path]) -> None:
    log.disabled = True
    sys.setswitchinterval(
        0.5
    )  # or hundreds of threads, each polling for the interpreter, leave no time for work
    os.nice(19)  # real boxes do not take the host's and the broker's processor
    boxes = [_SimulatedBox(state) for state in states]
    while boxes:
        time.sleep(1)


def convergence(boxes: int, people: int) -> dict[str, float]:
    """From the start of enrolling one more person until every box's status, at the broker, has the new version."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    with _site(people, boxes) as (host, states, broker), ExitStack() as stack:
        (published,) = hosting.publish(host)
        (first := _replica(states[0])).open()
        first.sync()
        for state in states[1:]:
            shutil.copytree(first.gallery.folder, state / "synced", copy_function=os.link)
            shutil.copy(states[0] / "sync.json", state)
        heard: dict[str, tuple[int, float]] = {}

        def listen(topic: str, payload: bytes, _retained: bool) -> None:
            status = json.loads(payload)
            heard[topic] = status["gallery_version"], status["sync"]["confirmed_s"]

        def all_have(version: int, since_s: float) -> bool:
            return (
                sum(has == version and at_s >= since_s for has, at_s in heard.copy().values())
                == boxes
            )

        stack.enter_context(closing(Broker(MqttSettings(broker=broker)).connect(listen))).subscribe(
            ["gaitwatch/+/status"]
        )
        signed_s = time.time()
        hosting.publish(
            host
        )  # so that a box which has not yet synced can be told from one that has
        for start in range(0, boxes, BOXES_A_PROCESS):
            process = multiprocessing.get_context("spawn").Process(
                target=_simulate, args=[states[start:][:BOXES_A_PROCESS]]
            )
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        rig.seconds_until(partial(all_have, published.version, signed_s))
        time.sleep(5)
        started_s = time.monotonic()
        population.populate(host.gallery, range(people, people + 1))
        (published,) = hosting.publish(host)
        rig.seconds_until(partial(all_have, published.version, signed_s))
        return {"boxes": boxes, "people": people, "converged_s": time.monotonic() - started_s}


def scale(people: int) -> dict[str, float]:
    """One real daemon, with a camera on an empty scene."""
    with _site(people, 1) as (host, (state,), _):
        Scene([], population.SIZE, 15, duration_s=5).write(state.parent / "empty.mp4")
        figures = {"people": people, "first_publish_s": _timed(partial(hosting.publish, host))}
        with rig.started(*rig.GAITWATCH, "run", "--config", state / "box.toml") as daemon:
            peak = 0.0

            def knows(count: int) -> bool:
                nonlocal peak
                peak = max(peak, rig.megabytes(daemon))
                return bool(
                    (status := rig.status_or_none(state))
                    and status.gallery_available
                    and status.people == count
                )

            figures["first_sync_and_index_s"] = rig.seconds_until(partial(knows, people))
            population.populate(host.gallery, range(people, people + 1))
            figures["enrolment_reaches_box_s"] = _timed(
                partial(hosting.publish, host)
            ) + rig.seconds_until(partial(knows, people + 1))
            status = rig.status_or_none(state)
            figures["frames_dropped"] = status.cameras["porch"].frames_dropped if status else np.nan
            erased = host.gallery.read().people["person 0"].passes[0].sha256
            host.gallery.remove("person 0")
            figures["removal_erased_on_box_s"] = _timed(
                partial(hosting.publish, host)
            ) + rig.seconds_until(lambda: knows(people) and not any(state.rglob(f"{erased}*")))
        return figures | {"peak_mb": peak} | _matching(Gallery(state / "synced"), people)


def _matching(gallery: Gallery, people: int) -> dict[str, float]:
    index, model = Index.load([gallery], method := STRIPS), open_estimator(ModelSettings())
    frame, box = Frame(np.zeros((360, 640, 3), np.uint8), 0), Box(300, 80, 360, 280)
    match_s, model_s, right = [], [], 0
    for person in (probed := range(1, people + 1, max(1, people // 50))):
        description = describe_all(method, cycles_of(population.walk_of(person, 2)))
        model_s.append(_timed(partial(model.outlines, frame, [box])))
        match_s.append(_timed(partial(index.rank, description)))
        right += index.rank(description)[0].person == f"person {person}"
    match, run = statistics.median(match_s), statistics.median(model_s)
    return {
        "match_ms": 1000 * match,
        "match_per_model_run": match / run,
        "rank_1": right / len(probed),
    }


def _timed(action: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    action()
    return time.perf_counter() - started_s
