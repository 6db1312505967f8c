"""A box's side of the broker: it sends the outbox, the status and discovery, and hears the host."""

import json
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from gaitwatch.events import Message
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.health import Health, log
from gaitwatch.service.mqtt.announcer import Announcer
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt.commands import Commands
from gaitwatch.service.mqtt.outbox import Outbox, Waiting
from gaitwatch.service.mqtt.session import (
    BrokerError,
    Listener,
    RefusedError,
    Session,
    UnheardError,
)
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.status import LastSeen, Status
from gaitwatch.service.switches import Switches

STATUS_EVERY_S = 30
REFUSAL_RETRY_S = 15
SAVE_EVERY = 100  # confirmed events, while a backlog drains
MAX_REQUEST_BYTES = 1 << 14
SYNC_PATIENCE_S = 10
STOP_PATIENCE_S = 2
STOP_POLL_S = 0.02
IDLE_S = 0.5

# Takes a topic's last level and the payload.
# A box that syncs gives back an event that says when it has tried to.
HostListener = Callable[[str, bytes], threading.Event | None]


class MqttPublisher(threading.Thread):
    """The thread that keeps a box connected, and empties its outbox in order."""

    def __init__(
        self,
        broker: Broker,
        settings: ServiceSettings,
        outbox: Outbox,
        health: Health,
        status: Callable[[], Status],
        on_host_message: HostListener,
        on_report: Listener = lambda *_: None,
        *,
        switches: Switches | None = None,
    ) -> None:
        super().__init__(daemon=True)
        self._broker = broker
        self._settings = settings
        self._people: Mapping[str, PersonRecord] | None = None  # until the gallery has been read
        self._session: Session | None = None
        self._root = f"gaitwatch/{broker.settings.box}"
        self._outbox = outbox
        self._health = health
        self._status = status
        self._on_host_message = on_host_message
        self._on_report = on_report
        self._commands = Commands(self._root, switches or Switches())
        self._commands.configure(settings)
        self._ending = threading.Event()
        self._wake = threading.Event()
        folder = outbox.path.parent if outbox.path else None
        self._announcer = Announcer(broker.settings.box, settings.home_assistant.prefix, folder)
        self._steps: set[str] = set()  # of setting up a connection
        self._done: set[str] = set()
        # When and why, by step or, for events, by camera and kind.
        self._refusals: dict[Any, tuple[float, RefusedError]] = {}
        # Where nothing can be read back, events are sent once and kept: the broker may drop them.
        self._is_deaf = False
        self._unheard: set[tuple[str, str]] = set()  # cameras and kinds
        self._latest_unheard = 0
        self._says_offline = False

    def can_serve(self, broker: Broker, settings: ServiceSettings) -> bool:
        """Whether its connection would be the same under these settings."""
        return _link(broker, settings) == _link(self._broker, self._settings)

    def configure(self, broker: Broker, settings: ServiceSettings) -> None:
        """Take settings that it can serve. A renewed certificate is used from now on."""
        self._settings = settings
        self._commands.configure(settings)
        self._broker.adopt_certificates(broker)

    def set_people(self, people: Mapping[str, PersonRecord] | None) -> None:
        """Say who is enrolled, for Home Assistant."""
        self._people = people

    def publish(self, event: Message) -> None:
        """Put an event in the outbox. A cycle is sent now or never."""
        if event.type != "cycle":
            self._outbox.put(event)
            self._wake.set()
        else:
            self.send(f"{event.camera}/cycle", event.model_dump_json())

    def send(self, subtopic: str, payload: str | bytes) -> None:
        """Publish under the box's topic at most once, if it is connected."""
        if session := self._session:
            session.send(f"{self._root}/{subtopic}", payload)

    def stop(self, patience_s: float) -> None:
        """Go offline, after waiting that long for the broker to take what is in the outbox."""
        until_s = time.monotonic() + patience_s
        while self._outbox and self.is_alive() and time.monotonic() < until_s:
            time.sleep(STOP_POLL_S)
        self._ending.set()
        self._wake.set()
        self.join(STOP_PATIENCE_S)

    def run(self) -> None:
        will = f"{self._root}/availability", "offline"
        self._announcer.load()
        for session in self._broker.sessions(self._ending, self._report, self._hear, will):
            try:
                self._serve(session)
                with suppress(RefusedError):
                    session.deliver(*will, retain=True)
            except BrokerError as error:
                self._report(error)
            finally:
                self._session = None
                self._commands.obey()

    def _report(self, error: BrokerError) -> None:
        if not self._ending.is_set():  # its successor speaks for the broker by then
            self._health.set("broker", str(error).removeprefix("broker "))

    def _begin(self, session: Session) -> None:
        self._done = set()
        self._refusals = {}
        self._announcer.repeat()
        self._set_up(session)
        for topic in (f"{self._root}/availability", *self._announcer.filters):
            with suppress(RefusedError):  # the box can do without these
                session.subscribe([topic])
        self._session = session
        log.info("%s: connected", self._broker.name)
        if not self._refusals:
            self._health.forget("broker")

    def _serve(self, session: Session) -> None:
        self._begin(session)
        # A nudge may have been missed, and with it the removal of someone whom the backlog names.
        tried = self._on_host_message("sync", b"")
        if tried and self._outbox:
            tried.wait(SYNC_PATIENCE_S)
        told = None
        told_s = 0.0
        while True:
            self._wake.clear()
            last_round = self._ending.is_set()
            more = False
            self._commands.obey()
            if not last_round:
                self._set_up(session)
                more = self._drain(session)
            self._announce(session)
            status = self._status()
            if status.gist() != told or time.monotonic() - told_s >= STATUS_EVERY_S or last_round:
                told = status.gist()
                told_s = time.monotonic()
                session.send(f"{self._root}/status", status.model_dump_json(), retain=True)
            if last_round:
                return
            if self._says_offline:  # the will of an earlier connection, only now found dead
                self._says_offline = False
                session.send(f"{self._root}/availability", "online", retain=True)
            if not session.is_open:
                raise BrokerError(f"{self._broker.name}: the connection was lost")
            self._wake.wait(0 if more else IDLE_S)

    def _set_up(self, session: Session) -> None:
        """Whatever the broker refuses is tried again later, on the same connection."""
        steps = {"going online": partial(self._go_online, session)}
        for topic in self._subscriptions():
            steps[topic] = partial(session.subscribe, [topic])
        for topic in self._commands.topics:
            steps[topic] = partial(session.subscribe, [topic], qos=1, as_published=True)
        for unwanted in self._steps - steps.keys():  # since a reload
            self._settle(unwanted)
        self._steps = set(steps)
        for name, step in steps.items():
            if name not in self._done and self._attempt(name, step):
                self._done.add(name)

    def _subscriptions(self) -> list[str]:
        """The topics that the box needs to hear."""
        settings = self._settings
        topics = settings.fusion_topics
        if settings.sync:
            topics += [f"{self._root}/sync", f"{self._root}/collect"]
        if settings.home_assistant.enabled:
            topics.append(f"{settings.home_assistant.prefix}/status")
        return topics

    def _go_online(self, session: Session) -> None:
        try:
            session.deliver_surely(f"{self._root}/availability", "online", retain=True)
        except UnheardError:
            self._is_deaf = True
            raise
        self._is_deaf = False
        self._unheard = set()
        self._latest_unheard = 0

    def _attempt(self, what: object, step: Callable[[], None]) -> bool:
        """Says whether it was done. A refusal is the broker's problem until a later try works."""
        if self._is_resting(what):
            return False
        try:
            step()
        except RefusedError as error:
            self._refusals[what] = time.monotonic(), error
            self._report_refusals()
            return False
        self._settle(what)
        return True

    def _is_resting(self, what: object) -> bool:
        if what not in self._refusals:
            return False
        refused_s, _ = self._refusals[what]
        return time.monotonic() - refused_s < REFUSAL_RETRY_S

    def _settle(self, what: object) -> None:
        if self._refusals.pop(what, None):
            self._report_refusals()

    def _report_refusals(self) -> None:
        if self._refusals:
            _, earliest = next(iter(self._refusals.values()))
            self._report(earliest)
        elif not self._ending.is_set():
            self._health.set("broker", None)

    def _drain(self, session: Session) -> bool:
        """One at a time, which keeps them in order. Says whether there are more."""
        for _ in range(SAVE_EVERY):
            # A refused event waits, without holding up the topics that are allowed.
            resting = set(filter(self._is_resting, self._refusals))
            waiting = self._outbox.first(skipping=resting, after=self._latest_unheard)
            if not waiting or self._ending.is_set():
                break
            stream = waiting.camera, waiting.kind
            if not self._attempt(stream, partial(self._deliver, session, waiting)):
                break  # a refusal may be slow, and the status must not wait for a run of them
        self._outbox.save()
        return waiting is not None

    def _deliver(self, session: Session, waiting: Waiting) -> None:
        event = waiting.payload()
        stream = waiting.camera, waiting.kind
        text = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
        deliver = session.deliver if stream in self._unheard else session.deliver_surely
        try:
            deliver(f"{self._root}/{waiting.camera}/{waiting.kind}", text)
        except UnheardError:
            if not self._is_deaf:
                raise
            self._unheard.add(stream)
        if stream in self._unheard:
            self._latest_unheard = waiting.number
        else:
            self._outbox.confirm(waiting)
        record = (self._people or {}).get(event["person"])
        if record and waiting.kind == "pass" and self._settings.home_assistant.enabled:
            self._announcer.whereabouts.seen(record.key, waiting.camera, event.get("direction"))
            if event["clock_set"]:
                sighting = LastSeen(time=event["time"], camera=waiting.camera)
                self._announcer.seen(session, record, sighting)

    def _announce(self, session: Session) -> None:
        people = self._people
        if people is None:
            return
        try:
            self._announcer.announce(session, self._settings, people)
        except RefusedError as error:
            self._health.incident(f"a retained topic may be left behind: {error}")

    def _hear(self, topic: str, payload: bytes, retained: bool) -> None:
        self._on_report(topic, payload, retained)
        self._commands.hear(topic, payload, retained)
        level = topic.removeprefix(f"{self._root}/")
        home_assistant_status = f"{self._settings.home_assistant.prefix}/status"
        if level == "availability":
            self._says_offline = payload == b"offline"
        elif level in ("sync", "collect") and not retained and len(payload) <= MAX_REQUEST_BYTES:
            self._on_host_message(level, payload)
        elif topic == home_assistant_status and payload == b"online" and not retained:
            self._announcer.repeat()
        elif retained and payload:
            self._announcer.hear_retained(topic)
        self._wake.set()


def _link(broker: Broker, settings: ServiceSettings) -> object:
    """What a connection depends on."""
    return broker.settings, broker.password, settings.home_assistant.prefix, settings.fusion_topics
