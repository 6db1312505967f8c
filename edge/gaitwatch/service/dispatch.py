"""Where a box's events go: through the alert rules, and then to the broker or to stdout."""

import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from gaitwatch.events import Change, Event, Fall, Fault, Message
from gaitwatch.gallery.erasures import Kept
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.alerts import Alerter
from gaitwatch.service.external_evidence import ExternalEvidence
from gaitwatch.service.health import Health, log
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.mqtt.publisher import HostListener, MqttPublisher
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.status import OutboxStatus, Status
from gaitwatch.service.trends import Trends

RECENT_PASSES = 25


class Dispatcher:
    def __init__(
        self,
        outbox: Outbox,
        output: Callable[[Message], None],
        health: Health,
        status: Callable[[], Status],
        on_host_message: HostListener,
        trends: Trends,
    ) -> None:
        self.informants, self.trends = ExternalEvidence(), trends
        self.outbox = outbox
        self.publisher: MqttPublisher | None = None
        self.recent: deque[Event] = deque(maxlen=RECENT_PASSES)
        self.failure: OSError | None = None  # whatever read stdout has gone
        self._output, self._health, self._status, self._on_host_message = (
            output,
            health,
            status,
            on_host_message,
        )
        self._alerter = Alerter()
        self._unmatched_rules: list[str] = []
        self._people: Mapping[str, PersonRecord] | None = None

    def configure(self, settings: ServiceSettings, broker: Broker | None) -> None:
        self._alerter.configure(settings.alerts, settings.timezone)
        self.informants.configure(settings.fusion, settings.cameras.keys())
        self._check_rules()
        self.outbox.bound, old = settings.mqtt.max_waiting, self.publisher
        if old and broker and _link(broker, settings) == _link(old.broker, old.settings):
            old.settings, old.broker.tls = (
                settings,
                broker.tls,
            )  # a renewed certificate serves from now on
            return
        parts = (
            settings,
            self.outbox,
            self._health,
            self._status,
            self._on_host_message,
            self.informants.hear,
        )
        self.publisher = new = (
            MqttPublisher(broker, *parts) if broker else None
        )  # first, so no event meanwhile goes astray
        if old:
            old.stop(0)
            self._health.forget("broker")
        if new:
            new.people = self._people
            new.start()

    def stop(self, patience_s: float) -> None:
        if self.publisher:
            self.publisher.stop(patience_s)
        self.outbox.save()
        self.trends.save()

    def check(self) -> None:
        """Call every few seconds."""
        self.outbox.save()
        self.trends.expire()
        self._check_rules()
        full = len(self.outbox) >= self.outbox.bound and any(self.outbox.dropped.values())
        self._health.set(
            "outbox", "it is full, and the oldest events are being dropped" if full else None
        )
        if self.outbox.was_damaged:
            self.outbox.was_damaged = False
            self._health.incident("outbox: it was damaged, and events in it may be lost")

    def _check_rules(self) -> None:
        people = self._people
        unmatched = [] if people is None else self._alerter.unmatched(people)
        for name in unmatched:
            if name not in self._unmatched_rules:
                log.warning("alert %s: it names a person or group that is not enrolled", name)
        self._unmatched_rules = unmatched

    def status(self) -> dict[str, Any]:
        """Its fields of the box's status."""
        passes, alerts = self.outbox.dropped["pass"], self.outbox.dropped["alert"]
        waiting = OutboxStatus(
            waiting=self.outbox.accepted,
            dropped_passes=passes,
            dropped_alerts=alerts,
            damaged=self.outbox.damaged,
        )
        return {
            "outbox": waiting if self.publisher else None,
            "unmatched_rules": self._unmatched_rules,
            "fusion": self.informants.status(),
        }

    def sightings(
        self,
        news: Sequence[Event],
        events: list[Event],
        records: Mapping[str, PersonRecord],
        now_s: float,
    ) -> None:
        for event in events:
            self._alerter.join(event)
            alerts = self._alerter.sighting(event, records, now_s)
            if event.type == "pass":
                self.recent.append(concluded := self._alerter.concluded(event))
                self._publish(*alerts, concluded)
                self.incidents(
                    self.trends.add(event, records.get(event.person or "")), records, now_s
                )
            else:
                self._publish(event, *alerts)
        for event in news:
            self._publish(*self._alerter.sighting(event, records, now_s))

    def incidents(
        self, events: Sequence[Fall | Change], records: Mapping[str, PersonRecord], now_s: float
    ) -> None:
        for event in events:
            self._publish(*self._alerter.incident(event, records, now_s), event)

    def fault(self, camera: str, fault: Fault, earlier: Collection[Fault] = ()) -> None:
        self._publish(*self._alerter.fault(camera, fault, time.monotonic(), earlier))

    def erase_all_but(self, kept: Kept) -> None:
        """Every other name is erased from whatever is still held."""
        self.outbox.name_only(kept)
        recent = (
            event for event in self.recent.copy() if event.person is None or event.person in kept
        )
        self.recent = deque(recent, RECENT_PASSES)
        self.trends.keep_only(kept.has_history)

    def announce(self, people: Mapping[str, PersonRecord]) -> None:
        self._people = people
        if self.publisher:
            self.publisher.people = people

    def send_offer(self, offer: bytes) -> None:
        if (publisher := self.publisher) and (session := publisher.session):
            session.send(f"{publisher.root}/offer", offer)

    def _publish(self, *events: Message) -> None:
        try:
            for event in events:
                (publisher.publish if (publisher := self.publisher) else self._output)(event)
        except OSError as error:
            self.failure = error


def _link(broker: Broker, settings: ServiceSettings) -> object:
    """What a connection depends on."""
    return (
        broker.settings,
        broker.password,
        settings.home_assistant.prefix,
        [each.topic for each in settings.fusion.values()],
    )
