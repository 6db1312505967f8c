"""Where a box's events go: through the rules, and then to people, and the broker or stdout."""

import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from gaitwatch.events import Alert, Change, Event, Fall, Fault, Message
from gaitwatch.gallery.erasures import Kept
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.history.forgetting import as_kept
from gaitwatch.service.absences import Absences
from gaitwatch.service.alerts import Alerter, Rule
from gaitwatch.service.external_evidence import ExternalEvidence
from gaitwatch.service.health import Health, log
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.mqtt.publisher import HostListener, MqttPublisher
from gaitwatch.service.notifications.destinations import Destinations
from gaitwatch.service.own_history import OwnHistory
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.status import OutboxStatus, Status
from gaitwatch.service.switches import Switches
from gaitwatch.service.trends import Trends
from gaitwatch.system.clock import seconds_of

RECENT_PASSES = 25


class Dispatcher:
    """Takes every camera's events, raises their alerts, and publishes both."""

    def __init__(
        self,
        outbox: Outbox,
        output: Callable[[Message], None],
        health: Health,
        status: Callable[[], Status],
        on_host_message: HostListener,
        trends: Trends,
        trusted_now: Callable[[], float] = time.time,
    ) -> None:
        self.external_evidence = ExternalEvidence()
        self.trends = trends
        self.outbox = outbox
        self.switches = Switches()
        self.publisher: MqttPublisher | None = None
        self.recent: deque[Event | Fall] = deque(maxlen=RECENT_PASSES)
        self.failure: OSError | None = None  # whatever read stdout has gone
        self._history = OwnHistory(health, trusted_now)
        self._candidates = 0
        self._output = output
        self._health = health
        self._status = status
        self._on_host_message = on_host_message
        self._must_report_damage = outbox.was_damaged
        self._alerter = Alerter()
        self._absences = Absences(health)
        self._destinations = Destinations(outbox.path.parent if outbox.path else None, health)
        self._rules: Mapping[str, Rule] = {}
        self._unmatched_rules: list[str] = []
        self._kept: Kept | None = None
        self._people: Mapping[str, PersonRecord] | None = None

    def configure(self, settings: ServiceSettings, broker: Broker | None) -> None:
        """Take new settings. The connection is made anew only if it depends on what changed."""
        self._candidates = settings.candidates
        self._history.configure(settings)
        self.switches.configure(settings)
        self._destinations.configure(settings.notify, settings.mqtt.box, settings.timezone)
        self._rules = settings.alerts
        self._alerter.configure(settings.alerts, settings.timezone)
        self._absences.configure(settings)
        self.external_evidence.configure(settings.fusion, settings.cameras.keys())
        self._check_rules()
        self.outbox.set_bound(settings.mqtt.max_waiting)
        old = self.publisher
        if old and broker and old.can_serve(broker, settings):
            old.configure(broker, settings)
            return
        new = None
        if broker:
            new = MqttPublisher(
                broker,
                settings,
                self.outbox,
                self._health,
                self._status,
                self._on_host_message,
                self.external_evidence.hear,
                switches=self.switches,
            )
        self.publisher = new  # first, so that no event meanwhile goes astray
        if old:
            old.stop(0)
            self._health.forget("broker")
        if new:
            new.set_people(self._people)
            new.start()

    def stop(self, patience_s: float) -> None:
        """Give the broker and the couriers that long to take what waits, and save the rest."""
        until_s = time.monotonic() + patience_s
        if self.publisher:
            self.publisher.stop(patience_s)
        self.outbox.save()
        self._destinations.stop(until_s)
        self._absences.save()
        self.trends.save()
        self._history.stop()

    def check(self) -> None:
        """Save what has changed, and report what is wrong. Call it every few seconds."""
        self._check_absences()
        self.outbox.save()
        self._destinations.save()
        self._absences.save_if_due()  # after its alerts, so that a kill can only repeat one
        self.trends.expire()
        self._history.check()
        self._check_rules()
        full = len(self.outbox) >= self.outbox.bound and any(self.outbox.dropped.values())
        problem = "it is full, and the oldest events are being dropped" if full else None
        if fault := self._destinations.fault:
            problem = problem or f"notifications cannot be saved, so a restart loses them: {fault}"
        self._health.set("outbox", problem)
        if self._must_report_damage:
            self._must_report_damage = False
            self._health.incident("outbox: it was damaged, and events in it may be lost")

    def _check_absences(self) -> None:
        if not self._absences.has_rules:
            return
        status = self._status()

        def can_see(rule: Rule, name: str) -> bool:
            camera = status.cameras.get(name)
            if not camera or not status.gallery_available or self.switches.is_paused(name):
                return False
            if camera.state == "ok":  # yet it may be too busy, or making nothing of any walk
                return f"camera {name}" not in status.problems
            return not rule.is_blinded_by(camera.state)

        alerts = self._absences.check(self._people or {}, can_see)
        if self.switches.is_armed:
            self._publish(*alerts)

    def _check_rules(self) -> None:
        people = self._people
        unmatched = [] if people is None else self._alerter.unmatched(people)
        for name in unmatched:
            if name not in self._unmatched_rules:
                log.warning("alert %s: it names a person or group that is not enrolled", name)
        self._unmatched_rules = unmatched

    def status(self) -> dict[str, Any]:
        """Its fields of the box's status."""
        waiting = OutboxStatus(
            waiting=self.outbox.accepted,
            dropped_passes=self.outbox.dropped["pass"],
            dropped_alerts=self.outbox.dropped["alert"],
            damaged=self.outbox.damaged,
        )
        return {
            "outbox": waiting if self.publisher else None,
            "unmatched_rules": self._unmatched_rules,
            "fusion": self.external_evidence.status(),
        }

    def sightings(
        self,
        sightings: Sequence[Event],
        events: list[Event],
        records: Mapping[str, PersonRecord],
        now_s: float,
    ) -> None:
        """Publish cycles and passes with their alerts. Of `sightings`, only the alerts go out."""
        for event in events:
            self._alerter.join(event)
            self._absences.sighting(event, records)
            alerts = self._alerts_for(event, records, now_s)
            if event.type == "pass":
                concluded = self._alerter.concluded(event)
                self._remember(concluded)
                self._publish(*alerts, concluded)
                changes = self.trends.add(event, records.get(event.person or ""))
                self.notices(changes, records, now_s)
            else:
                self._publish(event, *alerts)
        for event in sightings:
            self._publish(*self._alerts_for(event, records, now_s))

    def _alerts_for(
        self, event: Event, records: Mapping[str, PersonRecord], now_s: float
    ) -> list[Alert]:
        """While disarmed, no rule is met, so none starts its cool-down."""
        return self._alerter.sighting(event, records, now_s) if self.switches.is_armed else []

    def notices(
        self, events: Sequence[Fall | Change], records: Mapping[str, PersonRecord], now_s: float
    ) -> None:
        """Publish falls and changes of gait, each after its alerts."""
        for event in events:
            self._remember(event)
            self._publish(*self._alerter.notice(event, records, now_s), event)

    def fault(self, camera: str, fault: Fault, earlier: Collection[Fault] = ()) -> None:
        """Raise the alerts for a camera's fault, given the `earlier` ones of the same outage."""
        self._publish(*self._alerter.fault(camera, fault, time.monotonic(), earlier))

    def erase_all_but(self, kept: Kept) -> None:
        """Every other name is erased from whatever is still held."""
        self.outbox.name_only(kept)
        self._destinations.name_only(kept)
        self._absences.keep_only(kept)
        self._kept = kept
        recent = (as_kept(event, seconds_of(event.time), kept) for event in self.recent.copy())
        self.recent = deque(
            (each for each in recent if isinstance(each, Event | Fall)), RECENT_PASSES
        )
        self._history.keep_only(kept)
        self.trends.keep_only(kept.has_history)

    def announce(self, people: Mapping[str, PersonRecord]) -> None:
        """Take note of who is enrolled now."""
        self._people = people
        if self.publisher:
            self.publisher.set_people(people)

    def send_offer(self, offer: bytes) -> None:
        """Send the host someone who was enrolled here, if the broker is there."""
        if publisher := self.publisher:
            publisher.send("offer", offer)

    def _remember(self, event: Message) -> None:
        """A pass may end after the removal of someone whom it was near to."""
        current = as_kept(event, time.time(), self._kept) if self._kept else event
        if isinstance(current, Event | Fall):
            self.recent.append(current)

    def _for_others(self, event: Message) -> Message:
        """Who was only nearest leaves the box no further than the settings say."""
        if isinstance(event, Event) and len(event.candidates) > self._candidates:
            return event.model_copy(update={"candidates": event.candidates[: self._candidates]})
        return event

    def _publish(self, *events: Message) -> None:
        for event in events:
            self._history.add(event)
            if isinstance(event, Alert) and (rule := self._rules.get(event.rule)):
                self._destinations.put(event, rule.notify)
        try:
            for event in map(self._for_others, events):
                if publisher := self.publisher:
                    publisher.publish(event)
                else:
                    self._output(event)
        except OSError as error:
            self.failure = error
