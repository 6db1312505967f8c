"""Events that the broker, or a service that notifies, has not yet confirmed, in order."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Container
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from gaitwatch.events import FleetAlert, Message
from gaitwatch.service.mqtt.outbox_file import OutboxFile

LATE_AFTER_S = 10
# What goes with an erased name, by the event's type.
ERASED_WITH_NAME: dict[str, dict[str, object]] = {
    "alert": {"display_name": None},
    "pass": {"outcome": "unusable", "reason": "erased", "measures": None},
}


class Waiting(NamedTuple):
    """An event in the outbox."""

    number: int
    kind: str
    camera: str
    text: str
    queued_s: float | None  # on the monotonic clock; none if it is from before a restart

    def payload(self) -> dict[str, Any]:
        """The event as it is to be sent now."""
        late = self.queued_s is None or time.monotonic() - self.queued_s > LATE_AFTER_S
        return dict(json.loads(self.text), late=late)


class Outbox:
    """Memory holds the truth and the disk follows it, so events still go out on a full disk.

    An event is accepted once it is on disk, or once `fault` says why it cannot be. Only then is it
    sent. `save`, `first` and `name_only` may wait for the disk, and nothing else does.
    """

    def __init__(self, path: Path | None, bound: int) -> None:
        self.path = path
        self.bound = bound
        self.dropped = {"pass": 0, "alert": 0}
        self.damaged = 0  # events that could not be read back
        self.fault: str | None = None  # why the disk is behind
        self.was_damaged = False
        self._file = OutboxFile(path) if path else None
        self._lock = threading.RLock()  # never held while the disk is used
        self._disk_lock = threading.Lock()
        self._waiting: dict[int, Waiting] = {}
        self._people: Container[str] | None = None
        self._latest = self._latest_accepted = 0  # numbers
        self._has_changed = self._has_writer = False
        if self._file:
            self._load(self._file)

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def accepted(self) -> int:
        """How many of the waiting events would survive a kill, unless there is a `fault`."""
        with self._lock:
            unwritten = takewhile(
                lambda number: number > self._latest_accepted, reversed(self._waiting)
            )
            return len(self._waiting) - len(list(unwritten))

    def set_bound(self, bound: int) -> None:
        """Keep at most that many, from the next `put`."""
        self.bound = bound

    def put(self, event: Message | FleetAlert) -> None:
        """Add an event, and return at once. Another thread writes it."""
        with self._lock:
            self._latest += 1
            number = self._latest
            text = _naming_only(event.model_dump_json(), self._people)
            queued_s = time.monotonic()
            camera = "" if isinstance(event, FleetAlert) else event.camera
            self._waiting[number] = Waiting(number, event.type, camera, text, queued_s)
            self._has_changed = True
            while len(self._waiting) > self.bound:
                passes = (each for each in self._waiting.values() if each.kind == "pass")
                self.drop(next(passes, next(iter(self._waiting.values()))))
            if not self._file:
                self._latest_accepted = number
            elif not self._has_writer:
                threading.Thread(target=self._write_behind, daemon=True).start()
                self._has_writer = True

    def first(self, skipping: Container[tuple[str, str]] = (), after: int = 0) -> Waiting | None:
        """The oldest, but for those of some cameras and kinds, and those up to a number."""
        while True:
            with self._lock:
                later = (each for each in self._waiting.values() if each.number > after)
                allowed = (each for each in later if (each.camera, each.kind) not in skipping)
                found = next(allowed, None)
                if not found or found.number <= self._latest_accepted:
                    return found
            self.save()

    def confirm(self, sent: Waiting) -> None:
        """Remove an event. It leaves the disk at the next `save`; a crash only sends it again."""
        with self._lock:
            self._waiting.pop(sent.number, None)
            self._has_changed = True

    def drop(self, unsent: Waiting) -> None:
        """Remove an event, and count it as lost."""
        with self._lock:
            self.dropped["pass" if unsent.kind == "pass" else "alert"] += 1
            self.confirm(unsent)

    def close(self) -> None:
        """Never write the file again, so that it can be erased."""
        with self._disk_lock, self._lock:
            self._file = None
            self._latest_accepted = self._latest

    def name_only(self, people: Container[str]) -> None:
        """Erase every other name, from the events that wait now and from those that come later."""
        with self._lock:
            self._people = people
            for each in list(self._waiting.values()):
                text = _naming_only(each.text, people)
                if text != each.text:
                    self._waiting[each.number] = each._replace(text=text)
                    self._has_changed = True
        self.save()

    def save(self) -> None:
        """Returns once every change so far is on disk, or `fault` says why not."""
        with self._disk_lock:
            with self._lock:
                if not self._file or not (self._has_changed or self.fault):
                    return
                events = {number: each.text for number, each in self._waiting.items()}
                counts = {**self.dropped, "damaged": self.damaged}
                latest = self._latest
                self._has_changed = False
            try:
                self._file.write(events, counts)
            except (sqlite3.Error, OSError) as error:
                self.fault = getattr(error, "strerror", None) or str(error)
            else:
                self.fault = None
            self._latest_accepted = latest

    def _write_behind(self) -> None:
        while True:
            self.save()
            with self._lock:
                if self._latest_accepted == self._latest:
                    self._has_writer = False
                    return

    def _load(self, file: OutboxFile) -> None:
        for number, text in file.read().items():
            event = json.loads(text)
            camera = event.get("camera", "")
            self._waiting[number] = Waiting(number, event["type"], camera, text, None)
        self._latest = self._latest_accepted = max(self._waiting, default=0)
        self.dropped = {kind: file.counts[kind] for kind in self.dropped}
        self.damaged = file.counts["damaged"]
        self.was_damaged = file.is_damaged
        # Writing now mends the file, or shows the fault before an event depends on it.
        self._has_changed = file.needs_writing or not os.access(file.path.parent, os.W_OK)
        self.save()


def _naming_only(text: str, people: Container[str] | None) -> str:
    if people is None:
        return text
    event = json.loads(text)
    is_changed = False
    if event.get("person") is not None and event["person"] not in people:
        event.update(ERASED_WITH_NAME.get(event["type"], {}), person=None)
        is_changed = True
    for part in (*event.get("sources", ()), event.get("claim")):
        if part and part["person"] and part["person"] not in people:
            part["person"] = None
            is_changed = True
    if any(each["person"] not in people for each in event.get("candidates", ())):
        event["candidates"] = [each for each in event["candidates"] if each["person"] in people]
        is_changed = True
    return json.dumps(event, ensure_ascii=False) if is_changed else text
