"""How every box is, from what the broker retains and what the host has recorded."""

import time
from contextlib import closing, suppress
from typing import Any, NamedTuple

from pydantic import BaseModel

from gaitwatch.events import FleetTrigger
from gaitwatch.gallery.store import Gallery
from gaitwatch.service import hosting
from gaitwatch.service.fleet_alerts import Condition
from gaitwatch.service.mqtt.broker import MAX_MESSAGE_BYTES, Broker
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.sync.host import BoxRecord, Host, HostRecord
from gaitwatch.system import clock

QUIET_S = 0.5  # after which the broker is taken to have sent all that it retains
LONGEST_WAIT_S = 15
SILENT_S = 600  # with no new status; a box sends one every 30 s
STATES = {None: "never seen", b"online": "online"}  # by availability


class _Sync(BaseModel):
    confirmed_s: float = 0
    restored: list[str] = []


class _BoxStatus(BaseModel):
    """As little of a status as will do, so that a box of any release can be listed."""

    release: str = "?"
    time: str = ""
    clock_set: bool = True
    healthy: bool = False
    gallery_version: int | None = None
    people_enrolled_here: int = 0
    cameras: dict[str, dict[str, Any]] = {}
    problems: dict[str, str] = {}
    last_error: dict[str, Any] | None = None
    sync: _Sync | None = None

    @property
    def is_stale(self) -> bool:
        """A broker that was down when a box died has no last will to send, and says `online`."""
        try:
            age_s = time.time() - clock.seconds_of(self.time)
        except (ValueError, OverflowError):
            return False
        return self.clock_set and clock.is_set() and age_s > SILENT_S


class Fleet(NamedTuple):
    """A row for each box, and the people whom a box knows to be removed, yet the gallery has."""

    boxes: list[dict[str, object]]
    restored: list[str]
    conditions: list[Condition]  # of the boxes that are not revoked


def broker_of(gallery: Gallery | None, mqtt: MqttSettings) -> Broker:
    """The one that is given, or else the one that the gallery is published with."""
    record = _record_of(gallery)
    return Broker(hosting.mqtt_of(record, mqtt) if record else mqtt)


def _record_of(gallery: Gallery | None) -> HostRecord | None:
    return Host(gallery).read() if gallery and Host(gallery).exists else None


def survey(gallery: Gallery | None, mqtt: MqttSettings) -> Fleet:
    """The boxes that the gallery knows, and any other on the broker."""
    record = _record_of(gallery)
    heard = _retained(broker_of(gallery, mqtt))
    removals = gallery.history.removals() if gallery else []
    removed_s = {each.key: clock.seconds_of(each.time) for each in removals}
    names = {name for name, _ in heard}.union(record.boxes if record else ())
    boxes = []
    conditions = []
    restored: set[str] = set()
    for name in sorted(names):
        status = _BoxStatus()
        with suppress(ValueError):
            status = _BoxStatus.model_validate_json(heard.get((name, "status"), b""))
        if status.sync:
            restored.update(status.sync.restored)
        state = STATES.get(heard.get((name, "availability")), "offline")
        if state == "online" and status.is_stale:
            state = "silent"
        box = record.boxes.get(name) if record else None
        unconfirmed = None
        if record and box:
            confirmed_s = status.sync.confirmed_s if status.sync else 0
            unconfirmed = sum(removed_s.get(key, 0) > confirmed_s for key in record.held_by(name))
        boxes.append(_row(name, state, status, box, unconfirmed))
        if not (box and box.revoked_s):
            troubles = _troubles(state, status, unconfirmed)
            site = box.site if box else None
            conditions.append(Condition(name, site, troubles, tuple(status.problems)))
    people = gallery.read().people if gallery and restored else {}
    brought_back = [person for person, each in people.items() if each.key in restored]
    return Fleet(boxes, brought_back, conditions)


def _troubles(state: str, status: _BoxStatus, unconfirmed: int | None) -> tuple[FleetTrigger, ...]:
    found: dict[FleetTrigger, bool] = {
        "offline": state != "online",
        "unhealthy": state == "online" and not status.healthy,
        "unconfirmed_removal": bool(unconfirmed),
    }
    return tuple(trouble for trouble in found if found[trouble])


def _row(
    name: str, state: str, status: _BoxStatus, box: BoxRecord | None, unconfirmed: int | None
) -> dict[str, object]:
    last_error = None
    if error := status.last_error:
        last_error = f"{str(error.get('time'))[:16]} {error.get('message')}"
    return {
        "box": name,
        "site": box and box.site,
        "state": f"revoked, {state}" if box and box.revoked_s else state,
        "release": status.release,
        "gallery_version": status.gallery_version,
        "unconfirmed_removals": unconfirmed,
        "to_collect": status.people_enrolled_here if status.sync else None,
        "cameras": {camera: each.get("state") for camera, each in status.cameras.items()},
        "problems": list(status.problems),
        "last_error": last_error,
    }


def _retained(broker: Broker) -> dict[tuple[str, str], bytes]:
    """By box and topic. A broker does not say when it has sent all, so this waits for a silence."""
    heard: dict[tuple[str, str], bytes] = {}

    def listen(topic: str, payload: bytes, _retained: bool) -> None:
        _, name, level = topic.split("/")
        heard[name, level] = payload

    with closing(broker.connect(listen, max_bytes=MAX_MESSAGE_BYTES)) as session:
        session.subscribe(["gaitwatch/+/availability", "gaitwatch/+/status"])
        count = -1
        until_s = time.monotonic() + LONGEST_WAIT_S
        while count != len(heard) and time.monotonic() < until_s:
            count = len(heard)
            time.sleep(QUIET_S)
            session.catch_up()  # a busy broker is silent too
    return heard
