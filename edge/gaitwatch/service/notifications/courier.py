"""The thread that takes one destination's alerts from its outbox, and sends them."""

import threading
import time
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import Field, TypeAdapter, ValidationError

from gaitwatch.events import Alert, FleetAlert
from gaitwatch.service.health import Health, describe_bug
from gaitwatch.service.mqtt.outbox import Outbox, Waiting
from gaitwatch.service.notifications import sentences
from gaitwatch.service.notifications.address import Address
from gaitwatch.system import clock
from gaitwatch.system.backoff import Backoff
from gaitwatch.system.settings import Secret
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError

RETRY = Backoff(first_s=2.0, longest_s=120.0, growth=2)
MAX_AGE_DAYS = 7
POLL_S = 0.5  # of the time to try again

_ALERT: TypeAdapter[Alert | FleetAlert] = TypeAdapter(
    Annotated[Alert | FleetAlert, Field(discriminator="type")]
)


class Route(NamedTuple):
    """What a courier needs of the settings."""

    url: Secret
    box: str
    zone: ZoneInfo | None


class Courier(threading.Thread):
    """Sends in order, and tries again until the service takes each. Only it waits for that."""

    def __init__(self, name: str, route: Route, outbox: Outbox, health: Health) -> None:
        super().__init__(name=f"notify {name}", daemon=True)
        self.subject = f"notify {name}"  # of its problem
        self.outbox = outbox
        self._route = route
        self._health = health
        self._address: tuple[str, Address] | None = None
        self._wake = threading.Event()
        self._is_ending = False
        self._failures = 0
        self._due_s = 0.0
        self._dropped = outbox.dropped["alert"]

    @property
    def is_sending(self) -> bool:
        """Whether something waits, and nothing has yet gone wrong with it."""
        return bool(len(self.outbox)) and not self._failures

    def reroute(self, route: Route) -> None:
        """Take new settings, and try at once."""
        self._route = route
        self._due_s = 0.0
        self._wake.set()

    def put(self, alert: Alert | FleetAlert) -> None:
        """Returns at once."""
        self.outbox.put(alert)
        self._wake.set()

    def end(self) -> None:
        """Ask it to stop, without waiting."""
        self._is_ending = True
        self._wake.set()

    def run(self) -> None:
        if self.outbox.was_damaged:
            self._health.incident(f"{self.subject}: its outbox was damaged; messages may be lost")
        while not self._is_ending:
            if time.monotonic() >= self._due_s:
                self._try()
            self._wake.wait(POLL_S if self._failures else None)
            self._wake.clear()

    def _try(self) -> None:
        problem = None
        try:
            self._send_all()
        except Exception as error:  # noqa: BLE001  (no service's plugin may end the thread)
            problem = str(error) if isinstance(error, GaitwatchError) else describe_bug(error)
            self._due_s = time.monotonic() + RETRY.wait_s(self._failures)
            self._failures += 1
        else:
            self._failures = 0
        if not self._is_ending:
            self._health.set(self.subject, problem)
        if dropped := self.outbox.dropped["alert"] - self._dropped:
            self._dropped += dropped
            lost = counted(dropped, "message")
            self._health.incident(f"{self.subject}: it dropped {lost}, as too old or too many")

    def _send_all(self) -> None:
        self._next()  # what is too old goes, even while the address is wrong
        address = self._current_address()
        while not self._is_ending and (found := self._next()):
            waiting, alert = found
            route = self._route
            address.send(sentences.title(alert, route.box), sentences.sentence(alert, route.zone))
            self.outbox.confirm(waiting)
            self.outbox.save()
            self._failures = 0

    def _next(self) -> tuple[Waiting, Alert | FleetAlert] | None:
        while waiting := self.outbox.first():
            try:
                alert = _ALERT.validate_python(waiting.payload())
            except ValidationError:  # a later release's, which must not hold up the rest
                alert = None
            if alert and not _is_too_old(alert):
                return waiting, alert
            self.outbox.drop(waiting)
            self.outbox.save()
        return None

    def _current_address(self) -> Address:
        """The secret is read each time, so that mending it is enough."""
        url = self._route.url.read()
        if not self._address or self._address[0] != url:
            self._address = url, Address(url)
        return self._address[1]


def _is_too_old(alert: Alert | FleetAlert) -> bool:
    age_s = time.time() - clock.seconds_of(alert.time)
    return alert.clock_set and clock.is_set() and age_s > MAX_AGE_DAYS * clock.DAY_S
