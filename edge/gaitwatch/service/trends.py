"""A few numbers a day on the gait of each person who has opted in, and notices of change."""

import statistics
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from gaitwatch.events import Change, Event, Trend
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.health import log
from gaitwatch.system.clock import DAY_S
from gaitwatch.system.files import PARTIAL_SUFFIX, make_private_subfolder, write_atomically

KEPT_DAYS = 90
LEAST_DAYS = 5  # of history, before a notice
QUIET_DAYS = 14  # after one
LEAST_PASSES = 3  # today, before a notice
DEVIATIONS = 4  # from the usual, in standard deviations
SIGMA_PER_MAD = 1.4826  # of a normal distribution
# The least change that is worth a notice, and which way is the worse.
LEAST_CHANGES: dict[Trend, float] = {
    "cadence": -10,
    "stride": -0.09,
    "symmetry": -0.06,
    "sway": 0.008,
}


class _Series(BaseModel):
    days: dict[int, tuple[int, float]] = {}  # by the day since 1970: passes, and their mean
    noticed: int | None = None


History = dict[str, dict[Trend, _Series]]  # by camera
_FILE = TypeAdapter(History)


class Trends:
    """People's gait histories, in a folder or only in memory. `trusted_now` ages them."""

    def __init__(self, folder: Path | None, trusted_now: Callable[[], float] | None = None) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._disk_lock = threading.Lock()  # the other is never held while a file is written
        self._unsaved: set[str] = set()
        self._trusted_now = trusted_now or time.time
        self._histories: dict[str, History] = {}  # by key
        self._is_allowed: Callable[[str], bool] = lambda _: True
        self._expired_on: int | None = None

    def today(self) -> int:
        """The day since 1970."""
        return int(time.time() // DAY_S)

    def keep_only(self, is_allowed: Callable[[str], bool]) -> None:
        """Erase the history of every other key, now and later."""
        with self._lock:
            self._is_allowed = is_allowed
            self._histories = {
                key: each for key, each in self._histories.items() if is_allowed(key)
            }
        with self._disk_lock:
            for path in self._files():
                if path.suffix == PARTIAL_SUFFIX or not is_allowed(path.stem):
                    with suppress(OSError):
                        path.unlink()

    def expire(self) -> None:
        """Erase old days, even of those who no longer walk by, once a day. It always saves."""
        today = int(self._trusted_now() // DAY_S)
        with self._lock:
            if self._expired_on != today:
                self._expired_on = today
                for key in {*self._histories, *(path.stem for path in self._files())}:
                    if _trimmed(self._history(key), today):
                        self._unsaved.add(key)
        self.save()

    def save(self) -> None:
        """Write what has changed. It is apart from `add`, so that no camera waits for the disk."""
        with self._disk_lock:
            with self._lock:
                keys = self._unsaved & self._histories.keys()
                self._unsaved = set()
                files = {key: _FILE.dump_json(self._histories[key]) for key in keys}
            for key, content in files.items():
                with suppress(OSError):  # on a full disk it lives on in memory
                    if self._folder:
                        make_private_subfolder(self._folder)
                        write_atomically(self._folder / f"{key}.json", content)

    def add(self, event: Event, record: PersonRecord | None) -> list[Change]:
        """Add a pass to its person's history, and give any changes that it shows."""
        walked = event.gait not in ("jog", "run", "sprint", "other")
        if not (record and record.gait_notices and event.measures and event.clock_set and walked):
            return []
        with self._lock:
            if not self._is_allowed(record.key):  # erased while they walked
                return []
            camera = self._history(record.key).setdefault(event.camera, {})
            changes = list(_added(camera, event, self.today()))
            self._unsaved.add(record.key)
        return changes

    def _files(self) -> list[Path]:
        return list(self._folder.glob("*")) if self._folder else []

    def _history(self, key: str) -> History:
        if key not in self._histories:
            self._histories[key] = {}
            try:
                if self._folder:
                    content = (self._folder / f"{key}.json").read_bytes()
                    self._histories[key] = _FILE.validate_json(content)
            except FileNotFoundError:
                pass
            except (OSError, ValidationError):
                log.warning("a gait history cannot be read, so it starts afresh")
        return self._histories[key]


def _trimmed(history: History, today: int) -> bool:
    every = [series for camera in history.values() for series in camera.values()]
    old = [(series, day) for series in every for day in series.days if today - day > KEPT_DAYS]
    for series, day in old:
        del series.days[day]
    return bool(old)


def _added(camera: dict[Trend, _Series], event: Event, today: int) -> Iterator[Change]:
    for measure, least in LEAST_CHANGES.items():
        value = getattr(event.measures, measure)
        if value is None:
            continue
        series = camera.setdefault(measure, _Series())
        count, mean = series.days.get(today, (0, 0.0))
        series.days[today] = count + 1, mean + (value - mean) / (count + 1)
        # Someone who seldom passes is judged on their latest days together.
        days = sorted(series.days.items())
        recent: list[tuple[int, float]] = []
        while days and sum(passes for passes, _ in recent) < LEAST_PASSES:
            recent.append(days.pop()[1])
        if len(days) < LEAST_DAYS or (series.noticed and today - series.noticed < QUIET_DAYS):
            continue
        earlier = [mean for _, (_, mean) in days]
        usual = statistics.median(earlier)
        spread = SIGMA_PER_MAD * statistics.median(abs(each - usual) for each in earlier)
        lately = statistics.median([mean for passes, mean in recent for _ in range(passes)])
        if (lately - usual) / least >= 1 and abs(lately - usual) >= DEVIATIONS * spread:
            series.noticed = today
            yield Change(
                id=str(uuid.uuid4()),
                camera=event.camera,
                pass_id=event.id,
                person=event.person,
                zones=event.zones,
                measure=measure,
                usual=usual,
                today=lately,
                days=len(earlier),
            )
