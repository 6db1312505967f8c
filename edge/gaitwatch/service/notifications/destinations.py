"""A courier and an outbox for each `[notify.NAME]`, as the settings change."""

import hashlib
import threading
import time
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo

from gaitwatch.events import Alert, FleetAlert
from gaitwatch.service.health import Health, log
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.notifications.courier import Courier, Route
from gaitwatch.service.settings import NotifySettings
from gaitwatch.system.text import counted

MAX_WAITING = 1000  # messages for one destination
STOP_POLL_S = 0.02
FILE_PREFIX = "notify-"


class Destinations:
    """Each has an outbox of its own, so that one that is down holds up no other, nor the broker.

    With no `folder`, messages wait only in memory.
    """

    def __init__(self, folder: Path | None, health: Health) -> None:
        self._folder = folder
        self._health = health
        self._couriers: dict[str, Courier] = {}  # replaced whole, so any thread can read it
        self._people: Container[str] | None = None
        self._lock = threading.Lock()  # or a new outbox could miss an erasure

    @property
    def fault(self) -> str | None:
        """Why the disk lacks a waiting message, if it does."""
        return next(filter(None, (each.outbox.fault for each in self._couriers.values())), None)

    def configure(
        self, notify: Mapping[str, NotifySettings], box: str, zone: ZoneInfo | None
    ) -> None:
        """It never fails: a wrong address is a problem in the status, and its messages wait."""
        with self._lock:
            old = self._couriers
            self._couriers = {
                name: self._courier(name, Route(each.url, box, zone))
                for name, each in notify.items()
            }
            for name in old.keys() - notify.keys():
                old[name].end()
                old[name].outbox.close()
                self._health.forget(old[name].subject)
            self._erase_all_files_but(notify)

    def put(self, alert: Alert | FleetAlert, names: Iterable[str]) -> None:
        """Have it sent to these. Returns at once."""
        for name in set(names):
            if courier := self._couriers.get(name):
                courier.put(alert)

    def name_only(self, people: Container[str]) -> None:
        """Erase every other name from the messages that wait."""
        with self._lock:
            self._people = people
            for courier in self._couriers.values():
                courier.outbox.name_only(people)

    def save(self) -> None:
        """Returns once what waits is on disk, or `fault` says why not."""
        for courier in self._couriers.values():
            courier.outbox.save()

    def stop(self, until_s: float) -> None:
        """Give those that work until that monotonic time to send what waits, and save the rest."""
        couriers = self._couriers.values()
        while any(each.is_sending for each in couriers) and time.monotonic() < until_s:
            time.sleep(STOP_POLL_S)
        for courier in couriers:
            courier.end()
            outbox = courier.outbox
            outbox.save()
            if len(outbox) and (outbox.fault or not outbox.path):
                lost = counted(len(outbox), "message")
                log.warning("%s: %s had not been sent, and cannot be kept", courier.subject, lost)

    def _courier(self, name: str, route: Route) -> Courier:
        if courier := self._couriers.get(name):
            courier.reroute(route)
            return courier
        outbox = Outbox(self._folder / _file_name(name) if self._folder else None, MAX_WAITING)
        if self._people is not None:
            outbox.name_only(self._people)
        courier = Courier(name, route, outbox, self._health)
        courier.start()
        return courier

    def _erase_all_files_but(self, names: Iterable[str]) -> None:
        """No removal would reach the names in the others."""
        in_use = tuple(map(_file_name, names))
        with suppress(OSError):  # a disk that cannot be written to is reported as such
            for path in self._folder.glob(f"{FILE_PREFIX}*.db*") if self._folder else ():
                if not path.name.startswith(in_use):
                    path.unlink()


def _file_name(name: str) -> str:
    return f"{FILE_PREFIX}{hashlib.sha256(name.encode()).hexdigest()[:16]}.db"
