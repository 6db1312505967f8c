"""A host, a broker and two boxes on loopback, whose parts can each be killed and started again."""

import getpass
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import cv2

from gaitwatch.config import load_config
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.loading import ready_model
from gaitwatch.service.mqtt.outbox_file import OutboxFile
from gaitwatch.service.mqtt.session import Session
from gaitwatch.sync import publishing
from gaitwatch.sync.replica import Replica
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import GaitwatchError
from gaitwatch_lab import rig, victims
from gaitwatch_lab.victims import Fault, Jobs, Victim

RESIDENT, SIZE, FPS = "resident", (384, 216), 10
GUEST_WALKS = 6
# Mosquitto keeps only what it has saved, and by default saves every half hour.
MOSQUITTO = """
user {user}
listener {port} 127.0.0.1
allow_anonymous true
persistence true
persistence_location {folder}/
autosave_on_changes true
autosave_interval 1
"""
RULES = """interval_s = 1
[alerts]
known = { when = "match", cooldown_s = 0 }
anyone = { when = "anyone", cooldown_s = 0 }
stranger = { when = "stranger", cooldown_s = 0 }
"""


class Site:
    """The box `porch` is a whole daemon, and the resident alone walks past it. The box `shed` only syncs."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.gallery, self.log = folder, Gallery(folder / "gallery"), folder / "log"
        self.accepted, self.confirmed, self.heard = (
            folder / "accepted",
            folder / "confirmed",
            folder / "heard",
        )
        self.broker_log = folder / "broker.log"
        self.fault: Fault | None = None
        self._broker_port, self._server_port = rig.free_port(), rig.free_port()

    def build(self) -> None:
        """With the broker running."""
        # Even drawing is forked, since OpenCV's threads would not survive a later fork.
        self._require(self.fork(lambda _: self._draw()))
        self._require(
            self.command(
                "enrol", "--person", RESIDENT, self.folder / "1.mp4", self.folder / "2.mp4"
            )
        )
        outlet = "--out", self.folder / "published", "--broker", f"127.0.0.1:{self._broker_port}"
        self._require(self.command("gallery", "publish", *outlet))
        served, camera = f"http://127.0.0.1:{self._server_port}", f"loop:{self.folder / '3.mp4'}"
        for box in ("porch", "shed", "witness"):
            url = served if box == "porch" else self.folder / "published"
            options = "--url", url, "--source", camera, "--out", self.folder / box
            self._require(self.command("gallery", "provision", box, *options))
            config = self.folder / box / "gaitwatch.toml"
            config.write_text(f'state = "state"\n{config.read_text()}{RULES}')

    def _draw(self) -> None:
        ready_model(load_config(None).model)
        for take in (1, 2, 3):
            walk = crossing(Walker.random(1), take == 2, z=5.2, start_s=0.5, seed=take)
            Scene([walk], SIZE, FPS, seed=take).write(self.folder / f"{take}.mp4")
        for guest in range(GUEST_WALKS):
            walk = crossing(Walker.random(10 + guest), z=5.2, start_s=0, seed=guest)
            (masks := self.folder / f"guest{guest}").mkdir()
            for number, frame in enumerate(Scene([walk], SIZE, FPS).silhouettes()):
                cv2.imwrite(str(masks / f"{number:03}.png"), frame.image)

    def _require(self, victim: Victim) -> None:
        if status := victim.wait():
            raise GaitwatchError(
                f"setting up ended with status {status}: {self.log.read_text()[-500:]}"
            )

    def fork(self, work: Callable[[Jobs], object]) -> Victim:
        def in_child(jobs: Jobs) -> None:
            os.environ["RUNTIME_DIRECTORY"] = str(self.folder)
            if self.fault:
                self.fault.seed()
            work(jobs)

        return Victim(in_child, self.log)

    def command(self, *words: object) -> Victim:
        def work(jobs: Jobs) -> None:
            jobs.watch_writes()
            victims.run_gaitwatch(*words, "--gallery", self.gallery.folder)

        return self.fork(work)

    def broker(self) -> "subprocess.Popen[bytes]":
        config = self.folder / "mosquitto.conf"
        config.write_text(
            MOSQUITTO.format(user=getpass.getuser(), port=self._broker_port, folder=self.folder)
        )
        with self.broker_log.open("a") as log:
            return subprocess.Popen(
                [rig.program("mosquitto"), "-c", config], stdout=log, stderr=log
            )

    def subscriber(self) -> Victim:
        return self.fork(lambda _: victims.subscribe(self._broker_port, self.heard))

    def server(self) -> Victim:
        def work(jobs: Jobs) -> None:
            jobs.watch(publishing, "publish")
            options = "--gallery", self.gallery.folder, "--port", self._server_port, "--every", 1
            victims.run_gaitwatch("gallery", "serve", *options)

        return self.fork(work)

    def daemon(self, deliveries: Jobs, *, ram_only: bool) -> Victim:
        def work(jobs: Jobs) -> None:
            victims.note_events(jobs, self.accepted, self.confirmed)
            jobs.watch(OutboxFile, "write")
            jobs.watch(Session, "deliver")
            deliveries.watch(Session, "deliver")
            options = "--config", self.folder / "porch" / "gaitwatch.toml"
            victims.run_gaitwatch(
                "run", *options, "--set", f"sync.ram_only={str(ram_only).lower()}"
            )

        return self.fork(work)

    def replica(self, box: str) -> Replica:
        """As a box opens it at its start."""
        config = load_config(self.folder / box / "gaitwatch.toml")
        assert config.sync
        config.state.mkdir(exist_ok=True)
        replica = Replica(config.sync, config.state, config.state / "gallery")
        replica.local.tidy()
        replica.open()
        return replica

    def syncing_box(self) -> Victim:
        def work(jobs: Jobs) -> None:
            replica = self.replica("shed")
            jobs.watch_writes()
            replica.sync()

        return self.fork(work)

    def copy_on(self, box: str) -> Gallery:
        return Gallery(self.folder / box / "state" / "synced", replica=True)
