"""A host, a broker and two boxes on loopback, whose parts can each be killed and started again."""

import os
import subprocess
import sys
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

RESIDENT = "resident"
SIZE, FPS = (384, 216), 10
DISTANCE_M = 5.2
GUEST_WALKS = 6
# Mosquitto keeps only what it has saved, and by default saves every half hour.
MOSQUITTO = """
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
    """The box `porch` is a whole daemon, which only the resident passes. The others only sync."""

    def __init__(self, folder: Path, gaitwatch: Callable[[], None], fault: Fault | None) -> None:
        """`gaitwatch` is the command's entry point. The fault takes effect after `build`."""
        self.folder = folder
        self.gallery = Gallery(folder / "gallery")
        self.log = folder / "log"
        self.broker_log = folder / "broker.log"
        # A line for each event: that the outbox took, the broker took, and the subscriber got.
        self.accepted = folder / "accepted"
        self.confirmed = folder / "confirmed"
        self.heard = folder / "heard"
        self._gaitwatch = gaitwatch
        self._fault = fault
        self._is_built = False
        self._broker_port, self._server_port = rig.free_port(), rig.free_port()

    def build(self) -> None:
        """Enrols the resident, publishes, and provisions the boxes. The broker must be running."""
        # Even drawing is forked, since OpenCV's threads would not survive a later fork.
        self._require(self._fork(lambda _: self._draw()))
        clips = self.folder / "1.mp4", self.folder / "2.mp4"
        self._require(self.command("enrol", "--person", RESIDENT, *clips))
        published = self.folder / "published"
        outlet = "--out", published, "--broker", f"127.0.0.1:{self._broker_port}"
        self._require(self.command("gallery", "publish", *outlet))
        camera = f"loop:{self.folder / '3.mp4'}"
        for box in ("porch", "shed", "checker"):
            url = f"http://127.0.0.1:{self._server_port}" if box == "porch" else published
            options = "--url", url, "--source", camera, "--out", self.folder / box
            self._require(self.command("gallery", "provision", box, *options))
            config = self.folder / box / "gaitwatch.toml"
            config.write_text(f'state = "state"\n{config.read_text()}{RULES}')
        self._is_built = True

    def _draw(self) -> None:
        ready_model(load_config(None).model)
        for take in (1, 2, 3):
            walk = crossing(Walker.random(1), take == 2, z=DISTANCE_M, start_s=0.5, seed=take)
            Scene([walk], SIZE, FPS, seed=take).write(self.folder / f"{take}.mp4")
        for guest in range(GUEST_WALKS):
            walk = crossing(Walker.random(10 + guest), z=DISTANCE_M, start_s=0, seed=guest)
            masks = self.folder / f"guest{guest}"
            masks.mkdir()
            for number, frame in enumerate(Scene([walk], SIZE, FPS).silhouettes()):
                cv2.imwrite(str(masks / f"{number:03}.png"), frame.image)

    def _require(self, victim: Victim) -> None:
        if status := victim.wait():
            raise GaitwatchError(
                f"setting up ended with status {status}: {self.log.read_text()[-500:]}"
            )

    def _fork(self, work: Callable[[Jobs], object]) -> Victim:
        def in_child(jobs: Jobs) -> None:
            os.environ["RUNTIME_DIRECTORY"] = str(self.folder)
            if self._fault and self._is_built:
                self._fault.seed()
            work(jobs)

        return Victim(in_child, self.log)

    def _run(self, *words: object) -> None:
        sys.argv = ["gaitwatch", *map(str, words)]
        self._gaitwatch()

    def command(self, *words: object) -> Victim:
        """Starts a `gaitwatch` command on the host's gallery."""

        def work(jobs: Jobs) -> None:
            jobs.watch_writes()
            self._run(*words, "--gallery", self.gallery.folder)

        return self._fork(work)

    def broker(self) -> "subprocess.Popen[bytes]":
        """Starts Mosquitto, with what it had saved."""
        settings = MOSQUITTO.format(folder=self.folder)
        command = rig.mosquitto_command(self.folder, self._broker_port, settings)
        with self.broker_log.open("a") as log:
            return subprocess.Popen(command, stdout=log, stderr=log)

    def subscriber(self) -> Victim:
        """Starts the subscriber that writes `heard`."""
        return self._fork(lambda _: victims.subscribe(self._broker_port, self.heard))

    def server(self) -> Victim:
        """Starts `gallery serve`."""

        def work(jobs: Jobs) -> None:
            jobs.watch(publishing, "publish")
            options = "--gallery", self.gallery.folder, "--port", self._server_port, "--every", 1
            self._run("gallery", "serve", *options)

        return self._fork(work)

    def daemon(self, deliveries: Jobs, *, ram_only: bool) -> Victim:
        """Starts the box `porch`, which counts each delivery as a job of `deliveries`."""

        def work(jobs: Jobs) -> None:
            victims.note_events(jobs, self.accepted, self.confirmed)
            jobs.watch(OutboxFile, "write")
            jobs.watch(Session, "deliver")
            deliveries.watch(Session, "deliver")
            options = "--config", self.folder / "porch" / "gaitwatch.toml"
            self._run("run", *options, "--set", f"sync.ram_only={str(ram_only).lower()}")

        return self._fork(work)

    def replica(self, box: str) -> Replica:
        """A box's replica, opened as at its start."""
        config = load_config(self.folder / box / "gaitwatch.toml")
        assert config.sync
        config.state.mkdir(exist_ok=True)
        replica = Replica(config.sync, config.state, config.state / "gallery")
        replica.local.tidy()
        replica.open()
        return replica

    def syncing_box(self) -> Victim:
        """Starts one sync of the box `shed`."""

        def work(jobs: Jobs) -> None:
            replica = self.replica("shed")
            jobs.watch_writes()
            replica.sync()

        return self._fork(work)

    def copy_on(self, box: str) -> Gallery:
        """The synced gallery on a box, just as it is on the disk."""
        return Gallery(self.folder / box / "state" / "synced", replica=True)
