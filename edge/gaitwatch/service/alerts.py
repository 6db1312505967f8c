"""Rules that turn sightings and camera faults into alerts."""

import re
import threading
import time
import unicodedata
import uuid
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gaitwatch.events import Alert, Change, Direction, Event, Fall, Fault, FleetTrigger, Trigger
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.system import clock
from gaitwatch.system.settings import Settings
from gaitwatch.types import GaitType

HOURS = re.compile(r"\s*([01]?\d|2[0-4]):([0-5]\d)\s*[-–]\s*([01]?\d|2[0-4]):([0-5]\d)\s*")
TIME_OF_DAY = re.compile(r"\s*([01]?\d|2[0-3]):([0-5]\d)\s*")
MINUTES_A_DAY = 24 * 60
FLEET_TRIGGERS = get_args(FleetTrigger)
FLEET_KEYS = {"boxes", "sites", "after_s"}

People = Mapping[str, PersonRecord]


def _minutes(text: Any) -> tuple[int, int]:
    found = HOURS.fullmatch(text) if isinstance(text, str) else None
    if found:
        start, end = (60 * int(found[n]) + int(found[n + 1]) for n in (1, 3))
        if start != end and start < MINUTES_A_DAY and end <= MINUTES_A_DAY:
            return start, end
    raise ValueError('write two different times of day, such as "22:00-06:30"')


def _minute(text: Any) -> int:
    found = TIME_OF_DAY.fullmatch(text) if isinstance(text, str) else None
    if not found:
        raise ValueError('write a time of day in quotes, from "00:00" to "23:59"')
    return 60 * int(found[1]) + int(found[2])


def listed(names: Any) -> Any:
    """A rule may give one name in place of a list."""
    return [names] if isinstance(names, str) else names


Text = Annotated[str, AfterValidator(lambda text: unicodedata.normalize("NFC", text).strip())]
Names = Annotated[tuple[Text, ...], BeforeValidator(listed)]
Minute = Annotated[int, BeforeValidator(_minute)]  # of the day


class Rule(Settings):
    """An `[alerts.NAME]` table: which events raise an alert, and how often."""

    when: Literal[Trigger, FleetTrigger]
    notify: Names = ()
    people: Names = ()
    groups: Names = ()
    cameras: Names = ()
    zones: Names = ()
    direction: Direction | None = None
    gaits: Annotated[tuple[GaitType, ...], BeforeValidator(listed)] = ()
    faults: tuple[Fault, ...] = ()
    hours: Annotated[tuple[int, int], BeforeValidator(_minutes)] | None = None
    cooldown_s: float = Field(default=60, ge=0)
    since: Minute = 0
    by: Minute | None = None
    boxes: Names = ()
    sites: Names = ()
    after_s: float = Field(default=300, ge=0)

    @model_validator(mode="after")
    def _fits_the_fleet(self) -> "Rule":
        given = self.model_fields_set
        if not self.is_for_fleet:
            if stray := sorted(given & FLEET_KEYS):
                kinds = ", ".join(FLEET_TRIGGERS)
                raise ValueError(f"{stray[0]} goes with a rule of the host's: {kinds}")
        elif stray := sorted(given - FLEET_KEYS - {"when", "notify"}):
            raise ValueError(f'{stray[0]} does not go with when = "{self.when}"')
        elif not self.notify:
            raise ValueError('a rule of the host\'s needs notify = ["NAME"], or no one hears of it')
        return self

    @model_validator(mode="after")
    def _can_wait(self) -> "Rule":
        if self.when != "not_seen":
            if self.by is not None or self.since:
                raise ValueError('since and by go with when = "not_seen"')
        elif self.by is None or not (self.people or self.groups):
            raise ValueError('it needs people or groups, and a time, such as by = "10:00"')
        elif self.hours:
            raise ValueError("it takes since and by, in place of hours")
        return self

    @model_validator(mode="after")
    def _can_fire(self) -> "Rule":
        if (self.people or self.groups) and self.when not in ("match", "change", "not_seen"):
            raise ValueError('people and groups go with when = "match" or "change", or "not_seen"')
        if (self.gaits or self.direction) and self.when in ("fall", "change"):
            raise ValueError(f"a {self.when} has no gait or direction")
        if self.faults and self.when not in ("fault", "not_seen"):
            raise ValueError('faults goes with when = "fault", or "not_seen"')
        if (self.zones or self.direction or self.gaits) and self.when == "fault":
            raise ValueError("a fault has no zone or direction, and no gait")
        return self

    @property
    def is_for_fleet(self) -> bool:
        """Whether a host fires it, and not a box."""
        return self.when in FLEET_TRIGGERS

    @property
    def vigil_minutes(self) -> int:
        """From `since` to `by`, which is a whole day if they are the same."""
        return ((self.by or 0) - self.since) % MINUTES_A_DAY or MINUTES_A_DAY

    def expects(self, people: People) -> set[str]:
        """Those whom it is about, and who have a pass to be named by."""
        return {each for each in people if people[each].passes and self._is_about(each, people)}

    def is_blinded_by(self, state: str) -> bool:
        """Whether a camera in this state may be why someone was not seen."""
        if self.faults and state in get_args(Fault):
            return state in self.faults
        return state != "ok"

    def is_on(self, camera: str, zone: ZoneInfo | None) -> bool:
        """Whether it applies to this camera at this time of day."""
        if self.cameras and camera not in self.cameras:
            return False
        if not self.hours or not clock.is_set():  # with no clock, better an alert too many
            return True
        start, end = self.hours
        now = datetime.fromtimestamp(time.time(), zone)
        minute = 60 * now.hour + now.minute
        if start < end:
            return start <= minute < end
        return not end <= minute < start  # over midnight

    def lacks(self, people: People) -> list[str]:
        """The people and groups that it names, and that have no enrolled pass."""
        if not (self.people or self.groups):
            return []
        ids = set()
        groups: set[str] = set()
        for person, record in people.items():
            if record.passes:
                ids |= _ids_of(person, people)
                groups.update(record.groups)
        return sorted((set(self.people) - ids) | (set(self.groups) - groups))

    def _is_about(self, person: str | None, records: People) -> bool:
        if person is None or person not in records:
            return False
        return bool(
            set(self.people) & _ids_of(person, records)
            or set(self.groups) & set(records[person].groups)
        )

    def fits(self, event: Event | Fall | Change, records: People) -> bool:
        """Whether the event meets its conditions."""
        if self.zones and not set(self.zones) & set(event.zones):
            return False
        if (self.people or self.groups) and not self._is_about(event.person, records):
            return False
        if not isinstance(event, Event):
            return self.when == event.type
        if self.direction and self.direction not in event.crossed:
            return False
        if self.gaits and event.gait not in self.gaits:
            return False
        met = {
            "match": event.person in records,
            "not_seen": event.person in records,
            "anyone": True,
            "stranger": event.outcome == "unknown",
        }
        return met.get(self.when, False)

    def fits_fault(self, fault: Fault, earlier: Collection[Fault]) -> bool:
        """Whether this is the first fault of an outage to meet it."""
        if self.when != "fault":
            return False
        if not self.faults:
            return not earlier
        return fault in self.faults and not set(earlier) & set(self.faults)


def _ids_of(person: str, records: People) -> set[str]:
    """With those that were merged into theirs, unless someone else has taken one since."""
    return {person, *(former for former in records[person].former_ids if former not in records)}


class Alerter:
    """Fires the rules. `now_s` may be on any clock that does not jump, such as a clip's own."""

    def __init__(self) -> None:
        self._rules: Mapping[str, Rule] = {}
        self._zone: ZoneInfo | None = None
        self._lock = threading.Lock()
        self._met: dict[str, dict[str, Alert | None]] = {}  # by open pass, and then by rule
        self._quiet_until_s: dict[tuple[str, str], float] = {}

    def configure(self, rules: Mapping[str, Rule], zone: ZoneInfo | None) -> None:
        """Take new rules. Cool-downs run on."""
        with self._lock:
            self._rules = rules
            self._zone = zone

    def unmatched(self, people: People) -> list[str]:
        """The rules that name a person or group that is not enrolled."""
        return [name for name, rule in self._rules.items() if rule.lacks(people)]

    def sighting(self, event: Event, records: People, now_s: float) -> list[Alert]:
        """The alerts of the rules that this pass meets for the first time."""
        alerts = []
        with self._lock:
            met = self._met.setdefault(event.id, {})
            for name, rule in self._rules.items():
                if name in met or not self._applies(rule, event, records):
                    continue
                met[name] = alert = self._fire(
                    name,
                    now_s,
                    camera=event.camera,
                    pass_id=event.id,
                    zones=event.zones,
                    direction=rule.direction or event.direction,
                    gait=event.gait,
                    **_who(event.person, records),
                )
                if alert:
                    alerts.append(alert)
        return alerts

    def notice(self, event: Fall | Change, records: People, now_s: float) -> list[Alert]:
        """The alerts for a fall, or a change of gait."""
        where = {"camera": event.camera, "pass_id": event.pass_id, "zones": event.zones}
        with self._lock:
            alerts = [
                self._fire(name, now_s, **where, **_who(event.person, records))
                for name, rule in self._rules.items()
                if self._applies(rule, event, records)
            ]
        return list(filter(None, alerts))

    def join(self, event: Event) -> None:
        """Count the rules that any view of a multi-view pass has met as met by it."""
        with self._lock:
            for view in event.sources:
                if view.pass_id and view.pass_id != event.id:
                    met = self._met.pop(view.pass_id, {})
                    self._met[event.id] = met | self._met.get(event.id, {})

    def concluded(self, event: Event) -> Event:
        """Close a pass, and mark it if an alert has named someone whom the whole pass does not."""
        with self._lock:
            alerts = filter(None, self._met.pop(event.id, {}).values())
            wrong = [alert for alert in alerts if alert.person not in (None, event.person)]
            for alert in wrong:  # the real one must not be silenced by it
                self._quiet_until_s.pop((alert.rule, f"person {alert.person}"), None)
        return event.model_copy(update={"overturned": bool(wrong)})

    def fault(
        self, camera: str, fault: Fault, now_s: float, earlier: Collection[Fault] = ()
    ) -> list[Alert]:
        """The alerts for a camera's fault, given the `earlier` ones of the same outage."""
        with self._lock:
            alerts = [
                self._fire(name, now_s, camera=camera, fault=fault)
                for name, rule in self._rules.items()
                if rule.fits_fault(fault, earlier) and rule.is_on(camera, self._zone)
            ]
        return list(filter(None, alerts))

    def _applies(self, rule: Rule, event: Event | Fall | Change, records: People) -> bool:
        if rule.when == "not_seen":  # what fits it keeps it from firing
            return False
        return rule.is_on(event.camera, self._zone) and rule.fits(event, records)

    def _fire(self, name: str, now_s: float, **details: Any) -> Alert | None:
        rule = self._rules[name]
        subject = name, _subject(rule, details)
        self._quiet_until_s = {
            each: until_s for each, until_s in self._quiet_until_s.items() if until_s > now_s
        }
        if subject in self._quiet_until_s:
            return None
        self._quiet_until_s[subject] = now_s + rule.cooldown_s
        return Alert.model_validate(dict(details, id=str(uuid.uuid4()), rule=name, when=rule.when))


def _who(person: str | None, records: People) -> dict[str, str]:
    """An alert names only someone who is still enrolled."""
    if person and person in records:
        return {"person": person, "display_name": records[person].display_name}
    return {}


def _subject(rule: Rule, details: Mapping[str, Any]) -> str:
    """Whom or what a cool-down is for."""
    if rule.when == "fall" and "person" not in details:  # any other pass may be someone else
        return f"pass {details['pass_id']}"
    if rule.when in ("match", "change", "fall"):
        return f"person {details.get('person')}"
    return f"camera {details['camera']}"
