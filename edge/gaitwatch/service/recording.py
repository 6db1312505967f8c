"""A host's history of every box, from the broker."""

import hashlib
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty

from gaitwatch.gallery.erasures import Erasures, Kept
from gaitwatch.gallery.store import Gallery
from gaitwatch.history import rows
from gaitwatch.history.keeper import Keeper, Plan
from gaitwatch.history.store import TYPES
from gaitwatch.service.health import log
from gaitwatch.service.mqtt.lasting import MAX_UNCONFIRMED, Delivery, LastingBroker
from gaitwatch.service.mqtt.session import BrokerError, RefusedError, Session
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.system.clock import DAY_S
from gaitwatch.types import GaitwatchError

TOPICS = [f"gaitwatch/+/+/{kind}" for kind in TYPES]
GATHER_S = 1.0  # what comes in this time is one write
ROUND_TRIP_S = 0.1
MIN_WINDOW = 10  # messages; a broker may send no more than this until they are confirmed
MAX_ABSENCE_DAYS = 7  # for which the broker is asked to keep events


class Recorder:
    """Confirms an event to the broker only once it is on the disk, and keeps it once."""

    def __init__(self, gallery: Gallery, mqtt: MqttSettings, plan: Plan) -> None:
        place = socket.gethostname().encode() + os.fsencode(plan.path)
        client_id = f"gaitwatch{hashlib.sha256(place).hexdigest()[:14]}"
        self._broker = LastingBroker(mqtt, client_id, min(plan.days, MAX_ABSENCE_DAYS) * DAY_S)
        self._gallery = gallery
        self._keeper = Keeper(plan, gallery.trusted_clock.now, log.warning)
        self._unconfirmed: list[Delivery] = []
        self._stamp: object = None
        self._fault: str | None = None
        self._read_gallery()

    def run(self, stop: threading.Event, on_ready: Callable[[], None]) -> None:
        """Until `stop` is set. An outage of the broker is waited out."""
        self._save()
        on_ready()
        for session in self._broker.sessions(stop, self._on_outage, lambda *_: None):
            try:
                session.subscribe(TOPICS, qos=1)
            except RefusedError:
                raise
            except BrokerError as error:
                self._on_outage(error)
                continue
            log.info("%s: recording", self._broker.name)
            self._record(session, stop)

    def _on_outage(self, error: BrokerError) -> None:
        self._save(str(error))  # removals and expiry do not wait for the broker

    def _record(self, session: Session, stop: threading.Event) -> None:
        while session.is_open and not stop.is_set():
            if len(self._unconfirmed) < MAX_UNCONFIRMED:
                self._gather()
            else:
                stop.wait(GATHER_S)
            self._save()

    def _gather(self) -> None:
        end_s = time.monotonic() + GATHER_S
        with suppress(Empty):
            while len(self._unconfirmed) < MAX_UNCONFIRMED and time.monotonic() < end_s:
                may_be_held_up = len(self._unconfirmed) >= MIN_WINDOW
                wait_s = ROUND_TRIP_S if may_be_held_up else max(0, end_s - time.monotonic())
                self._take(self._broker.inbox.get(timeout=wait_s))

    def _take(self, delivery: Delivery) -> None:
        self._unconfirmed.append(delivery)
        event = rows.parsed(delivery.payload)
        levels = delivery.topic.split("/")
        if event and levels[2:] == [event.camera, event.type]:  # not all on a broker is ours
            self._keeper.add(levels[1], event)

    def _save(self, fault: str | None = None) -> None:
        try:
            self._read_gallery()
        except (GaitwatchError, OSError):  # it may hold an id, and the log outlives enrolments
            fault = "the gallery cannot be read, so no removal is seen; `gallery list` says why"
        if self._keeper.save():
            for delivery in self._unconfirmed:
                delivery.confirm()
            self._unconfirmed.clear()
        fault = self._keeper.fault or fault
        if fault and fault != self._fault:
            log.warning("%s", fault)
        self._fault = fault

    def _read_gallery(self) -> None:
        gallery = self._gallery
        lapsed = gallery.lapsed() if gallery.may_have_lapsed() else {}
        stamp = gallery.stamp(), lapsed.keys()
        if stamp != self._stamp:
            erasures = gallery.history.erasures() | Erasures.of(lapsed)
            self._keeper.keep_only(Kept(gallery.read().people, erasures))
            self._stamp = stamp
