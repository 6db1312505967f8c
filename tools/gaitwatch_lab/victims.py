"""Processes to be killed. They are forked, so that kills land in their work and not in imports."""

import logging
import multiprocessing
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from gaitwatch.events import Message
from gaitwatch.gallery import folder
from gaitwatch.recognition.index import Index
from gaitwatch.service import hosting
from gaitwatch.service.daemon import Daemon
from gaitwatch.service.mqtt.outbox import Outbox, Waiting
from gaitwatch.system.files import append_privately
from gaitwatch.types import GaitwatchError

FORK = multiprocessing.get_context("fork")
PATIENCE_S = 120
EMPTY_FOR_S = 10


class Jobs:
    """Tells this process when one that it forks is at work."""

    def __init__(self) -> None:
        self._open = FORK.RawValue("i")
        self._counting = threading.Lock()
        self._alarm, self._bell = socket.socketpair()
        self._alarm.setblocking(False)
        self._bell.setblocking(False)

    @property
    def are_under_way(self) -> bool:
        """Whether any job has begun and not ended. After a kill, whether one had."""
        return bool(self._open.value > 0)

    def await_next(self, patience_s: float) -> None:
        """Waits until another job begins."""
        with suppress(BlockingIOError):
            self._alarm.recv(1 << 16)
        select.select([self._alarm], [], [], patience_s)

    def await_first(self, sentinel: int) -> None:
        """Waits until a job has begun, or the process with that sentinel has ended."""
        select.select([self._alarm.fileno(), sentinel], [], [], PATIENCE_S)

    def begin(self) -> None:
        """Notes that a job begins, and wakes whoever waits for one."""
        with self._counting:
            self._open.value += 1
        with suppress(OSError):
            self._bell.send(b".")

    def end(self) -> None:
        """Notes that a job has ended."""
        with self._counting:
            self._open.value -= 1

    def watch(self, owner: object, name: str) -> None:
        """Counts each call of that function as a job."""
        function = getattr(owner, name)

        def watched(*arguments: object, **options: object) -> object:
            self.begin()
            try:
                return function(*arguments, **options)
            finally:
                self.end()

        setattr(owner, name, watched)

    def watch_writes(self) -> None:
        """Counts one job, from the first file that the process writes."""

        def hear(event: str, _: object) -> None:
            if event == "tempfile.mkstemp" and not self.are_under_way:
                self.begin()

        sys.addaudithook(hear)


class Victim:
    """A process that runs `work`."""

    def __init__(self, work: Callable[[Jobs], object], log: Path) -> None:
        self.jobs = Jobs()
        self._process = FORK.Process(target=self._run, args=(work, log), daemon=True)
        self._process.start()

    def await_first_job(self) -> None:
        """Waits until it is at work, or has ended."""
        self.jobs.await_first(self._process.sentinel)

    def kill(self) -> bool:
        """Sends SIGKILL, and says whether that is what ended it."""
        self._process.kill()
        return self.wait() == -signal.SIGKILL

    def wait(self) -> int:
        """Waits for its end, and gives its exit status."""
        self._process.join(PATIENCE_S)
        if self._process.exitcode is None:
            raise GaitwatchError(f"a command hung for {PATIENCE_S} s")
        return self._process.exitcode

    def _run(self, work: Callable[[Jobs], object], log: Path) -> None:
        with log.open("a") as file:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(file.fileno(), stream.fileno())
        logging.root.handlers.clear()
        try:
            work(self.jobs)
        finally:
            self.jobs.end()  # a kill from here on interrupts nothing


def note_events(jobs: Jobs, accepted: Path, confirmed: Path) -> None:
    """Has the daemon note each event that its outbox accepts, and each that the broker confirms."""
    put, confirm = Outbox.put, Outbox.confirm
    lock = threading.Lock()
    handed: list[str] = []

    def note_once_accepted(outbox: Outbox, event: Message, place: int) -> None:
        while True:
            with lock:
                if len(outbox) - outbox.accepted < len(handed) - place:
                    break
            time.sleep(0.001)
        _note(accepted, event.id)
        jobs.end()

    def noted_put(outbox: Outbox, event: Message) -> None:
        jobs.begin()
        with lock:
            put(outbox, event)
            handed.append(event.id)
            threading.Thread(
                target=note_once_accepted, args=(outbox, event, len(handed) - 1)
            ).start()

    def noted_confirm(outbox: Outbox, sent: Waiting) -> None:
        _note(confirmed, sent.payload()["id"])
        confirm(outbox, sent)

    _replace(Outbox, "put", noted_put)
    _replace(Outbox, "confirm", noted_confirm)


def _note(path: Path, line: str) -> None:
    with path.open("a") as file:
        file.write(f"{line}\n")


def subscribe(port: int, heard: Path) -> None:
    """Notes passes and alerts for ever, in a file that is made once it has subscribed."""
    client = Client(CallbackAPIVersion.VERSION2, "checker", clean_session=False)

    def on_connect(*_: object) -> None:
        client.subscribe([(f"gaitwatch/+/+/{kind}", 1) for kind in ("pass", "alert")])

    client.on_connect = on_connect
    client.on_subscribe = lambda *_: heard.touch()
    client.on_message = lambda _client, _data, message: _note(heard, message.payload.decode())
    client.reconnect_delay_set(1, 1)
    client.connect_async("127.0.0.1", port)
    client.loop_forever(retry_first_connection=True)


class Fault(str, Enum):
    """Ways to break the product: one for each check, to show that it can fail."""

    FORGETFUL_OUTBOX = "forgetful-outbox"
    TORN_WRITES = "torn-writes"
    EMPTY_AT_START = "empty-at-start"
    NO_REPUBLISHING = "no-republishing"

    def seed(self) -> None:
        """Breaks the product, in this process."""
        if self is Fault.FORGETFUL_OUTBOX:
            _replace(Outbox, "_load", lambda *_: None)
        elif self is Fault.TORN_WRITES:
            _replace(folder, "write_atomically", _write_in_place)
        elif self is Fault.NO_REPUBLISHING:
            _replace(hosting, "is_published", lambda _: True)
        else:
            index = Daemon.index
            until_s = time.monotonic() + EMPTY_FOR_S

            def empty_at_first(box: Daemon) -> Index:
                return index(box) if time.monotonic() > until_s else Index(box.settings.method)

            _replace(Daemon, "index", empty_at_first)


def _write_in_place(path: Path, content: bytes) -> None:
    sys.audit("tempfile.mkstemp", path)  # as the real one does, for `watch_writes`
    path.unlink(missing_ok=True)
    for start in range(0, len(content), 256):
        append_privately(path, content[start : start + 256])


def _replace(owner: object, name: str, function: Callable[..., Any]) -> None:
    getattr(owner, name)  # it must exist
    setattr(owner, name, function)
