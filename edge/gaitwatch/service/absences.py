"""The rules that expect someone to be seen by a time of day."""

import math
import threading
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import BaseModel, TypeAdapter, ValidationError

from gaitwatch.events import Alert, Event
from gaitwatch.gallery.erasures import Kept
from gaitwatch.service.alerts import People, Rule
from gaitwatch.service.health import Health
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system import clock
from gaitwatch.system.files import runtime_folder, write_atomically
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError

FILE_NAME = "absences.json"
MAX_BLIND_S = 180  # in all: enough for a reboot, with the time since the last save
MAX_BLIND_SHARE = 0.1  # of a short vigil
LONGEST_STEP_S = 15  # between checks; in a longer one, the box was stuck or the clock jumped
SAVE_EVERY_S = 60


class Vigil(BaseModel):
    """One day's wait under one rule."""

    since_s: float
    by_s: float
    watched_s: float = 0  # for which a walker could have been named
    expected: set[str]  # who was enrolled when it began, and has not yet been seen

    @property
    def blind_s(self) -> float:
        """How much of it was not watched."""
        return self.by_s - self.since_s - self.watched_s

    @property
    def was_watched(self) -> bool:
        """Whether nobody is likely to have passed unseen."""
        return self.blind_s <= min(MAX_BLIND_S, MAX_BLIND_SHARE * (self.by_s - self.since_s))


_VIGILS = TypeAdapter(dict[str, Vigil])


class Absences:
    """Counts the time that was watched, not the faults, so a box that was down needs no record."""

    def __init__(self, health: Health) -> None:
        self._health = health
        self._rules: dict[str, Rule] = {}
        self._cameras: list[str] = []
        self._zone: ZoneInfo | None = None
        self._path: Path | None = None
        self._vigils: dict[str, Vigil] = {}
        self._in_view: dict[str, dict[str, str]] = {}  # whom each open pass names, by rule
        self._kept: Kept | None = None
        self._lock = threading.Lock()  # never held while the disk is used
        self._disk_lock = threading.Lock()
        self._checked_s: float | None = None
        self._saved_s = -math.inf
        self._has_news = False

    def configure(self, settings: ServiceSettings) -> None:
        """Take new rules, and the first time, the vigils that an earlier run left."""
        is_live = any(camera.is_live for camera in settings.cameras.values())
        rules = {name: rule for name, rule in settings.alerts.items() if rule.when == "not_seen"}
        stored = self._open(settings) if is_live and not self._path else {}
        with self._lock:
            self._rules = rules if is_live else {}
            self._cameras = list(settings.cameras)
            self._zone = settings.timezone
            self._vigils = {
                name: vigil
                for name, vigil in (stored | self._vigils).items()
                if name in self._rules and self._is_as_ruled(name, vigil)
            }
        if self._kept:
            self.keep_only(self._kept)
        self.save()

    @property
    def has_rules(self) -> bool:
        """Whether there is anything to check."""
        return bool(self._rules)

    def sighting(self, event: Event, records: People) -> None:
        """A cycle's name counts only while its pass is open, since the pass may overturn it."""
        with self._lock:
            for name, vigil in self._vigils.items():
                in_view = self._in_view.setdefault(name, {})
                for pass_id in (event.id, *(view.pass_id for view in event.sources)):
                    in_view.pop(pass_id or "", None)
                rule = self._rules[name]
                if event.person not in vigil.expected or not event.person:
                    continue
                if not (rule.is_on(event.camera, self._zone) and rule.fits(event, records)):
                    continue
                if event.type == "pass":
                    vigil.expected.remove(event.person)
                    self._has_news = True
                else:
                    in_view[event.id] = event.person

    def check(self, people: People, can_see: Callable[[Rule, str], bool]) -> list[Alert]:
        """The alerts that are due. Call it every few seconds, and `save` once they are safe."""
        if not clock.is_set():
            return []
        now_s = time.time()
        step_s = now_s - (self._checked_s or now_s)
        self._checked_s = now_s
        alerts = []
        with self._lock:
            for name, rule in self._rules.items():
                cameras = rule.cameras or self._cameras
                vigil = self._vigils.get(name)
                if vigil and 0 < step_s <= LONGEST_STEP_S:
                    is_watched = all(can_see(rule, camera) for camera in cameras)
                    vigil.watched_s += step_s if is_watched else 0
                if vigil and now_s >= vigil.by_s:
                    alerts += self._conclude(name, people, cameras[0])
                if name not in self._vigils and people:
                    self._begin(name, people, now_s)
        return alerts

    def keep_only(self, kept: Kept) -> None:
        """Erase whoever is erased, and follow merges."""
        with self._lock:
            self._kept = kept
            for vigil in self._vigils.values():
                expected = {kept.heir(person) for person in vigil.expected if person in kept}
                self._has_news |= expected != vigil.expected
                vigil.expected = expected
        if self._has_news:
            self.save()

    def save_if_due(self) -> None:
        """Seldom, for the sake of an SD card."""
        if self._has_news or (self._vigils and time.monotonic() - self._saved_s >= SAVE_EVERY_S):
            self.save()

    def save(self) -> None:
        """With no vigil, there is no file."""
        with self._disk_lock:
            with self._lock:
                content = _VIGILS.dump_json(self._vigils) if self._vigils else None
                self._has_news = False
                self._saved_s = time.monotonic()
            try:
                if self._path and content:
                    write_atomically(self._path, content)
                elif self._path and self._path.exists():
                    self._path.unlink()
            except OSError as error:
                self._health.incident(f"not_seen rules would not last a restart: {error.strerror}")

    def _open(self, settings: ServiceSettings) -> dict[str, Vigil]:
        """A vigil that cannot be read was not watched, as far as anyone knows."""
        try:
            in_ram = settings.sync and settings.sync.ram_only
            folder = runtime_folder(settings.state, create=True) if in_ram else settings.state
            self._path = folder / FILE_NAME
            return _VIGILS.validate_json(self._path.read_bytes())
        except (OSError, GaitwatchError, ValidationError):
            return {}

    def _is_as_ruled(self, name: str, vigil: Vigil) -> bool:
        return self._span(self._rules[name], vigil.since_s) == (vigil.since_s, vigil.by_s)

    def _span(self, rule: Rule, now_s: float) -> tuple[float, float]:
        """When the rule's latest vigil began, and when it ends. Both follow summer time."""
        today = datetime.fromtimestamp(now_s, self._zone)
        midnight = today.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        since = midnight + timedelta(minutes=rule.since)
        if since.timestamp() > now_s:
            since -= timedelta(days=1)
        return since.timestamp(), (since + timedelta(minutes=rule.vigil_minutes)).timestamp()

    def _begin(self, name: str, people: People, now_s: float) -> None:
        rule = self._rules[name]
        since_s, by_s = self._span(rule, now_s)
        if now_s < by_s:
            self._vigils[name] = Vigil(since_s=since_s, by_s=by_s, expected=rule.expects(people))
            self._has_news = True

    def _conclude(self, name: str, people: People, camera: str) -> list[Alert]:
        vigil = self._vigils.pop(name)
        self._has_news = True
        in_view = set(self._in_view.pop(name, {}).values())
        missing = (vigil.expected & self._rules[name].expects(people)) - in_view
        if missing and not vigil.was_watched:
            blind = counted(math.ceil(vigil.blind_s / 60), "minute")
            self._health.incident(f"alert {name}: not raised, as the box could not see for {blind}")
            return []
        return [
            Alert(
                id=str(uuid.uuid4()),
                rule=name,
                when="not_seen",
                camera=camera,
                person=person,
                display_name=people[person].display_name,
                since=clock.timestamp(vigil.since_s),
                by=clock.timestamp(vigil.by_s),
            )
            for person in sorted(missing)
        ]
