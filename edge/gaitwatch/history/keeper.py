"""The thread that writes a history, so that nothing else waits for its disk."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gaitwatch.events import Message
from gaitwatch.gallery.erasures import Kept
from gaitwatch.history import retention
from gaitwatch.history.database import DamagedError, HistoryError
from gaitwatch.history.forgetting import as_kept
from gaitwatch.history.links import Link, tidy
from gaitwatch.history.salvage import salvage
from gaitwatch.history.store import History, filed_s
from gaitwatch.system.clock import DAY_S

GATHER_S = 0.2  # a pass and its alerts go in one write
REST_S = 5  # after a write, which spares the card in a crowd
TIDY_EVERY_S = 60
MAX_WAITING = 2000  # events, while the disk will not take them


@dataclass(frozen=True)
class Plan:
    """Where a history is kept, and how much of it."""

    path: Path
    days: int
    max_events: int
    link: Link | None = None


class Keeper:
    """Saves events in batches, and erases what may no longer be kept."""

    def __init__(
        self, plan: Plan, trusted_now: Callable[[], float], warn: Callable[[str], None]
    ) -> None:
        self.plan = plan
        self.fault: str | None = None
        self._trusted_now = trusted_now
        self._warn = warn
        self._kept: Kept | None = None
        self._waiting: deque[tuple[str, Message]] = deque(maxlen=MAX_WAITING)
        self._unsaved: list[tuple[str, Message]] = []  # taken from those, and refused by the disk
        self._tidy_at_s = 0.0
        self._has_news = threading.Event()
        self._is_urgent = threading.Event()
        self._is_ending = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def add(self, box: str, event: Message) -> None:
        """Returns at once."""
        self._waiting.append((box, event))
        self._has_news.set()

    def keep_only(self, kept: Kept) -> None:
        """Has the file, and whatever comes later, follow the gallery. It returns at once."""
        self._kept = kept
        self._tidy_at_s = 0.0
        self._wake()

    def start(self) -> None:
        """Saves from now on, with no call of `save`."""
        self._thread.start()

    def stop(self) -> None:
        """Saves what waits, and ends the thread."""
        self._is_ending = True
        self._wake()
        self._thread.join()

    def save(self) -> bool:
        """Does all that is due. Says whether every event so far is on the disk."""
        try:
            try:
                self._save()
            except DamagedError:
                salvage(self.plan.path)
                self._warn("the history was damaged, and events in it may be lost")
                self._tidy_at_s = 0.0
                self._save()
        except Exception as error:  # noqa: BLE001  (the thread must live to erase)
            is_known = isinstance(error, HistoryError | OSError)  # another's text may hold a name
            self.fault = str(error) if is_known else f"internal error ({type(error).__name__})"
            self._tidy_at_s = 0.0
        else:
            self.fault = None
        return not self._unsaved

    def _save(self) -> None:
        plan = self.plan
        self._unsaved += [self._waiting.popleft() for _ in range(len(self._waiting))]
        del self._unsaved[:-MAX_WAITING]
        is_due = time.monotonic() >= self._tidy_at_s or not plan.path.exists()
        if is_due:
            self._tidy_at_s = time.monotonic() + TIDY_EVERY_S
            retention.set_limits(plan.path, plan.days, plan.max_events)
            if plan.link:
                with suppress(OSError):  # no one can be removed from a read-only gallery
                    plan.link.save()
            # First, since it makes room on a full disk.
            tidy(plan.path, self._kept, self._trusted_now(), self._warn)
        if self._unsaved:
            History(plan.path).add(self._allowed(self._unsaved))
            self._unsaved = []

    def _allowed(self, events: list[tuple[str, Message]]) -> list[tuple[str, Message]]:
        kept = self._kept
        now_s = time.time()
        cutoff_s = self._trusted_now() - self.plan.days * DAY_S
        allowed = []
        for box, event in events:
            time_s = filed_s(event, now_s)
            current = as_kept(event, time_s, kept) if kept else event
            if current and time_s >= cutoff_s:
                allowed.append((box, current))
        return allowed

    def _wake(self) -> None:
        self._is_urgent.set()
        self._has_news.set()

    def _run(self) -> None:
        while not self._is_ending:
            self._has_news.clear()
            self._is_urgent.clear()
            has_events = bool(self._waiting)
            self.save()
            if self._is_ending:
                break
            if has_events or self.fault:
                self._is_urgent.wait(REST_S)
            if not self.fault:
                self._has_news.wait(max(0, self._tidy_at_s - time.monotonic()))
                self._is_urgent.wait(GATHER_S)
        self.save()
