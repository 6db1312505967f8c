"""Rules that turn sightings and camera faults into alerts."""

import re
import threading
import time
import unicodedata
import uuid
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gaitwatch.events import Alert, Change, Direction, Event, Fall, Fault, Trigger
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.system import clock
from gaitwatch.system.settings import Settings
from gaitwatch.types import GaitType

HOURS = re.compile(r"\s*([01]?\d|2[0-4]):([0-5]\d)\s*[-–]\s*([01]?\d|2[0-4]):([0-5]\d)\s*")
MINUTES_A_DAY = 24 * 60


def _minutes(text: Any) -> tuple[int, int]:
    if found := isinstance(text, str) and HOURS.fullmatch(text):
        start, end = (60 * int(found[n]) + int(found[n + 1]) for n in (1, 3))
        if start != end and start < MINUTES_A_DAY and end <= MINUTES_A_DAY:
            return start, end
    raise ValueError('write two different times of day, such as "22:00-06:30"')


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


Text = Annotated[str, AfterValidator(lambda text: unicodedata.normalize("NFC", text).strip())]
Names = Annotated[tuple[Text, ...], BeforeValidator(_listed)]


class Rule(Settings):
    when: Trigger
    people: Names = ()
    groups: Names = ()
    cameras: Names = ()
    zones: Names = ()
    direction: Direction | None = None
    gaits: Annotated[tuple[GaitType, ...], BeforeValidator(_listed)] = ()
    faults: tuple[Fault, ...] = ()
    hours: Annotated[tuple[int, int], BeforeValidator(_minutes)] | None = None
    cooldown_s: float = Field(default=60, ge=0)

    @model_validator(mode="after")
    def _can_fire(self) -> "Rule":
        if (self.people or self.groups) and self.when not in ("match", "change"):
            raise ValueError('people and groups go with when = "match" or "change"')
        if (self.gaits or self.direction) and self.when in ("fall", "change"):
            raise ValueError(f"a {self.when} has no gait or direction")
        if self.faults and self.when != "fault":
            raise ValueError('faults goes with when = "fault"')
        if (self.zones or self.direction or self.gaits) and self.when == "fault":
            raise ValueError("a fault has no zone or direction, and no gait")
        return self

    def is_on(self, camera: str, zone: ZoneInfo | None) -> bool:
        if self.cameras and camera not in self.cameras:
            return False
        if not self.hours or not clock.is_set():  # with no clock, better an alert too many
            return True
        now, (start, end) = datetime.fromtimestamp(time.time(), zone), self.hours
        minute = 60 * now.hour + now.minute
        return start <= minute < end if start < end else not end <= minute < start

    def lacks(self, people: Mapping[str, PersonRecord]) -> list[str]:
        """The people and groups that it names, and that no one with an enrolled pass answers to."""
        if not (self.people or self.groups):
            return []
        ids, groups = set(), set()
        for person, record in people.items():
            if record.passes:
                ids |= _ids_of(person, people)
                groups.update(record.groups)
        return sorted((set(self.people) - ids) | (set(self.groups) - groups))

    def _is_about(self, person: str | None, records: Mapping[str, PersonRecord]) -> bool:
        if person is None or person not in records:
            return False
        return bool(
            set(self.people) & _ids_of(person, records)
            or set(self.groups) & set(records[person].groups)
        )

    def fits(self, event: Event | Fall | Change, records: Mapping[str, PersonRecord]) -> bool:
        if self.zones and not set(self.zones) & set(event.zones):
            return False
        if (self.people or self.groups) and not self._is_about(event.person, records):
            return False
        if not isinstance(event, Event):
            return self.when == event.type
        if (self.direction and self.direction not in event.crossed) or (
            self.gaits and event.gait not in self.gaits
        ):
            return False
        met = {
            "match": event.person in records,
            "anyone": True,
            "stranger": event.outcome == "unknown",
        }
        return met.get(self.when, False)


def _ids_of(person: str, records: Mapping[str, PersonRecord]) -> set[str]:
    """With those that were merged into theirs, unless someone else has taken one since."""
    return {person, *(former for former in records[person].former_ids if former not in records)}


class Alerter:
    """`now_s` may be on any clock that does not jump: a clip's own, for a clip."""

    def __init__(self) -> None:
        self._rules: Mapping[str, Rule] = {}
        self._zone: ZoneInfo | None = None
        self._lock = threading.Lock()
        self._met: dict[
            str, dict[str, Alert | None]
        ] = {}  # for each open pass, the rules that it has met
        self._quiet_until_s: dict[tuple[str, str], float] = {}

    def configure(self, rules: Mapping[str, Rule], zone: ZoneInfo | None) -> None:
        with self._lock:
            self._rules, self._zone = rules, zone

    def unmatched(self, people: Mapping[str, PersonRecord]) -> list[str]:
        """The rules that name a person or group that is not enrolled."""
        return [name for name, rule in self._rules.items() if rule.lacks(people)]

    def sighting(
        self, event: Event, records: Mapping[str, PersonRecord], now_s: float
    ) -> list[Alert]:
        record, alerts = records.get(event.person or ""), []
        with self._lock:
            met = self._met.setdefault(event.id, {})
            for name, rule in self._rules.items():
                if name in met or not (
                    rule.is_on(event.camera, self._zone) and rule.fits(event, records)
                ):
                    continue
                met[name] = alert = self._fire(
                    name,
                    now_s,
                    camera=event.camera,
                    pass_id=event.id,
                    person=event.person if record else None,
                    display_name=record.display_name if record else None,
                    zones=event.zones,
                    direction=rule.direction or event.direction,
                    gait=event.gait,
                )
                alerts += [alert] if alert else []
        return alerts

    def incident(
        self, event: Fall | Change, records: Mapping[str, PersonRecord], now_s: float
    ) -> list[Alert]:
        record = records.get(event.person or "")
        who = {"person": record and event.person, "display_name": record and record.display_name}
        with self._lock:
            alerts = [
                self._fire(
                    name,
                    now_s,
                    camera=event.camera,
                    pass_id=event.pass_id,
                    zones=event.zones,
                    **who,
                )
                for name, rule in self._rules.items()
                if rule.is_on(event.camera, self._zone) and rule.fits(event, records)
            ]
        return list(filter(None, alerts))

    def join(self, event: Event) -> None:
        """The rules that any view of a fused pass has met count as met by it."""
        with self._lock:
            for other in (
                each.pass_id for each in event.sources if each.pass_id not in (None, event.id)
            ):
                self._met[event.id] = self._met.pop(other or "", {}) | self._met.get(event.id, {})

    def concluded(self, event: Event) -> Event:
        """Call last for each pass. Marks it if an alert has named someone whom the whole pass does not."""
        with self._lock:
            alerts = filter(None, self._met.pop(event.id, {}).values())
            wrong = [alert for alert in alerts if alert.person not in (None, event.person)]
            for alert in wrong:  # the real one must not be silenced by it
                self._quiet_until_s.pop((alert.rule, f"person {alert.person}"), None)
        return event.model_copy(update={"overturned": bool(wrong)})

    def fault(
        self, camera: str, fault: Fault, now_s: float, earlier: Collection[Fault] = ()
    ) -> list[Alert]:
        """A rule that an `earlier` fault of the same outage has met is not met again."""

        def is_first(rule: Rule) -> bool:
            return (
                fault in rule.faults and not set(earlier) & set(rule.faults)
                if rule.faults
                else not earlier
            )

        with self._lock:
            alerts = [
                self._fire(name, now_s, camera=camera, fault=fault)
                for name, rule in self._rules.items()
                if rule.when == "fault" and rule.is_on(camera, self._zone) and is_first(rule)
            ]
        return list(filter(None, alerts))

    def _fire(self, name: str, now_s: float, **details: Any) -> Alert | None:
        rule = self._rules[name]
        subject = name, _subject(rule, details)
        self._quiet_until_s = {
            each: until_s for each, until_s in self._quiet_until_s.items() if until_s > now_s
        }
        if subject in self._quiet_until_s:
            return None
        self._quiet_until_s[subject] = now_s + rule.cooldown_s
        return Alert(id=str(uuid.uuid4()), rule=name, when=rule.when, **details)


def _subject(rule: Rule, details: Mapping[str, Any]) -> str:
    """Whom or what a cool-down is for."""
    if rule.when == "fall" and not details["person"]:  # any other pass may be someone else
        return f"pass {details['pass_id']}"
    if rule.when in ("match", "change", "fall"):
        return f"person {details['person']}"
    return f"camera {details['camera']}"
