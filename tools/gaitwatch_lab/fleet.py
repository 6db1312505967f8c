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
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from gaitwatch.config import load_config
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.inference.loading import open_estimator
from gaitwatch.recognition.index import Index
from gaitwatch.service import hosting
from gaitwatch.service.alerts import Alerter
from gaitwatch.service.daemon import TICK_S
from gaitwatch.service.followed_settings import FollowedSettings
from gaitwatch.service.health import Health, log
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.mqtt.publisher import MqttPublisher
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.shared_settings import set_shared
from gaitwatch.service.status import Status
from gaitwatch.service.syncer import Syncer
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.method import describe_all
from gaitwatch.sync import keys
from gaitwatch.sync.host import Host, Outlet, Scope
from gaitwatch.sync.replica import Replica
from gaitwatch.sync.server import bundle_server
from gaitwatch.synthetic import Scene
from gaitwatch.types import Box, Frame
from gaitwatch_lab import population, rig

BOXES_A_PROCESS = 100  # paho waits with select(), which takes descriptors under 1024 only

PATIENCE_S = 1800
SETTLING_S = 5  # between the boxes' first sync and the change that is timed
MOST_PROBES = 50
# It names someone who is not enrolled, so a box lists it in its status once the rule is running.
RULE_NAME = "visitor"
RULE = f'alerts.{RULE_NAME} = {{ when = "match", people = "Visitor" }}'
CONFIG = """
state = "."
mqtt = {{ broker = "{broker}", box = "{name}" }}
sync = {{ url = "{url}", host_key = "{root}", key.file = "box.key" }}
cameras.porch.source = "loop:../empty.mp4"
"""


@contextmanager
def site_of(people: int, boxes: int) -> Iterator[tuple[Host, list[Path], str]]:
    """A host that is served but not yet published, its boxes' folders, and the broker."""
    with rig.site() as (folder, broker):
        host = Host(Gallery(folder / "host"))
        population.populate(host.gallery, range(people))
        published = folder / "published"
        server = bundle_server(published, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        states = [folder / f"box{n}" for n in range(boxes)]
        with host.changing() as record:
            record.outlet = Outlet(
                folder=published, gallery=host.gallery.folder, mqtt={"broker": broker}
            )
            for state in states:
                key = keys.new_key()
                config = CONFIG.format(broker=broker, name=state.name, url=url, root=record.root)
                state.mkdir()
                (state / "box.key").write_text(key)
                (state / "box.toml").write_text(config)
                record.add_box(state.name, "all", key)
        try:
            yield host, states, broker
        finally:
            server.stop()


def replica_at(state: Path) -> Replica:
    settings = load_config(state / "box.toml")
    assert settings.sync
    replica = Replica(settings.sync, state, state / "gallery")
    replica.local.tidy()
    return replica


class _SimulatedBox:
    """A daemon's sync, settings, rules and MQTT parts, without its cameras and its index."""

    def __init__(self, state: Path) -> None:
        settings = load_config(state / "box.toml")
        self._name = state.name
        self._health = Health()
        self._syncer = Syncer(replica_at(state), self._health, lambda _: None)
        self._followed = FollowedSettings(settings)
        self._alerter = Alerter()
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

    def tick(self) -> None:
        """Takes the host's settings, as the daemon's main thread does."""
        if self._followed.follow(self._syncer.replica.offered, self._apply):
            self._followed.save()

    def _apply(self, settings: ServiceSettings) -> None:
        self._alerter.configure(settings.alerts, settings.timezone)

    def _status(self) -> Status:
        gallery = self._syncer.replica.gallery
        stamp = gallery.stamp()
        if stamp != self._stamp:
            self._version = gallery.read().version
            self._stamp = stamp
        return rig.bare_status(
            self._name,
            self._health.problems,
            sync=self._syncer.status(),
            gallery_version=self._version,
            unmatched_rules=self._alerter.unmatched({}),
        )


def _simulate(states: list[Path]) -> None:
    log.disabled = True
    # Or hundreds of threads, each polling for the interpreter, leave no time for work.
    sys.setswitchinterval(0.5)
    os.nice(19)  # real boxes do not take the host's and the broker's processor
    boxes = [_SimulatedBox(state) for state in states]
    while boxes:
        time.sleep(TICK_S)
        for box in boxes:
            box.tick()


def convergence(boxes: int, people: int) -> dict[str, float]:
    """The time from enrolling one more person until every box's status has the new version.

    And then from setting a rule on the host until every box's status shows that it runs.
    """
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    with site_of(people, boxes) as (host, states, broker), ExitStack() as stack:
        (published,) = hosting.publish(host)
        first = replica_at(states[0])
        first.open()
        first.sync()
        for state in states[1:]:
            shutil.copytree(first.gallery.folder, state / "synced", copy_function=os.link)
            shutil.copy(states[0] / "sync.json", state)
        heard: dict[str, tuple[int, float]] = {}
        with_rule: set[str] = set()

        def listen(topic: str, payload: bytes, _retained: bool) -> None:
            status = json.loads(payload)
            heard[topic] = status["gallery_version"], status["sync"]["confirmed_s"]
            if RULE_NAME in status["unmatched_rules"]:
                with_rule.add(topic)

        def all_have(version: int, since_s: float) -> bool:
            statuses = heard.copy().values()
            return sum(has == version and at_s >= since_s for has, at_s in statuses) == boxes

        listener = Broker(MqttSettings(broker=broker)).connect(listen)
        stack.callback(listener.close)
        listener.subscribe(["gaitwatch/+/status"])
        # Signed again, so that a box which has not yet synced can be told from one that has.
        signed_s = time.time()
        hosting.publish(host)
        for start in range(0, boxes, BOXES_A_PROCESS):
            some = states[start : start + BOXES_A_PROCESS]
            process = multiprocessing.get_context("spawn").Process(target=_simulate, args=[some])
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        rig.wait_for(partial(all_have, published.version, signed_s), "the boxes", PATIENCE_S)
        time.sleep(SETTLING_S)
        started_s = time.monotonic()
        population.populate(host.gallery, range(people, people + 1))
        (published,) = hosting.publish(host)
        rig.wait_for(partial(all_have, published.version, signed_s), "the boxes", PATIENCE_S)
        converged_s = time.monotonic() - started_s
        time.sleep(SETTLING_S)
        started_s = time.monotonic()
        set_shared(host, Scope("site", "all"), RULE)
        hosting.publish(host)
        rig.wait_for(lambda: len(with_rule) == boxes, "the rule", PATIENCE_S)
        rule_s = time.monotonic() - started_s
        figures = {"boxes": boxes, "people": people, "converged_s": converged_s}
        return figures | {"rule_live_s": rule_s, "rule_per_person": rule_s / converged_s}


def scale(people: int) -> dict[str, float]:
    """Times and memory of a host and one real daemon, whose camera sees an empty scene."""
    with site_of(people, 1) as (host, (state,), _):
        peak = 0.0

        def publish() -> float:
            return _timed(partial(hosting.publish, host))

        def wait(condition: Callable[[], bool]) -> float:
            return _timed(partial(rig.wait_for, condition, "the box", PATIENCE_S))

        def knows(count: int) -> bool:
            nonlocal peak
            peak = max(peak, rig.megabytes(daemon))
            status = rig.status_or_none(state)
            return bool(status and status.gallery_available and status.people == count)

        def has_erased() -> bool:
            return knows(people) and not any(state.rglob(f"{erased}*"))

        Scene([], population.SIZE, population.FPS, duration_s=5).write(state.parent / "empty.mp4")
        figures = {"people": people, "first_publish_s": publish()}
        with rig.started(*rig.GAITWATCH, "run", "--config", state / "box.toml") as daemon:
            figures["first_sync_and_index_s"] = wait(partial(knows, people))
            population.populate(host.gallery, range(people, people + 1))
            figures["enrolment_reaches_box_s"] = publish() + wait(partial(knows, people + 1))
            status = rig.status_or_none(state)
            figures["frames_dropped"] = status.cameras["porch"].frames_dropped if status else np.nan
            erased = host.gallery.read().people["person 0"].passes[0].sha256
            host.gallery.remove("person 0")
            figures["removal_erased_on_box_s"] = publish() + wait(has_erased)
        return figures | {"peak_mb": peak} | _matching(Gallery(state / "synced"), people)


def _matching(gallery: Gallery, people: int) -> dict[str, float]:
    index = Index.load([gallery], STRIPS)
    model = open_estimator(ModelSettings())
    frame = Frame(np.zeros((360, 640, 3), np.uint8), 0)
    box = Box(300, 80, 360, 280)
    match_s, model_s = [], []
    right = 0
    probed = range(1, people + 1, max(1, people // MOST_PROBES))
    for person in probed:
        description = describe_all(STRIPS, cycles_of(population.walk_of(person, 2)))
        model_s.append(_timed(partial(model.outlines, frame, [box])))
        match_s.append(_timed(partial(index.rank, description)))
        right += index.rank(description)[0].person == f"person {person}"
    match = statistics.median(match_s)
    return {
        "match_ms": 1000 * match,
        "match_per_model_run": match / statistics.median(model_s),
        "rank_1": right / len(probed),
    }


def _timed(action: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    action()
    return time.perf_counter() - started_s
