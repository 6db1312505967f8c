"""The time by which it is safe to erase."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gaitwatch.system import clock
from gaitwatch.system.files import make_private_subfolder, write_atomically

# A gallery may lie unused for this long. A clock that is further ahead needs a time server's word.
LONGEST_GAP_DAYS = 90
UNTRUSTED_EXPIRY = (
    "some people have expired by a clock that has leapt ahead, so they are not named, and not yet "
    "erased; set the clock, or if it is right run `gaitwatch gallery erase-expired`"
)


class TrustedClock:
    """Follows a clock until it leaps ahead, and from then counts only the time that it has run.

    It is saved at `path` once a day, while `manifest` exists, and starts from that file's age.
    """

    def __init__(self, now: Callable[[], float], path: Path, manifest: Path) -> None:
        self._now = now
        self._path = path
        self._manifest = manifest
        self._at_boot_s = -float("inf")  # the trusted time, less the monotonic clock

    def now(self) -> float:
        """The trusted time, which is never later than the clock that it follows."""
        now_s = self._now()
        saved_s = self._read()
        counted_s = self._at_boot_s + time.monotonic()
        known_s = max(counted_s, saved_s or self._last_change_s(now_s))
        if clock.is_synchronised():
            known_s = max(known_s, time.time())
        if now_s - known_s < LONGEST_GAP_DAYS * clock.DAY_S:
            known_s = max(known_s, now_s)
        self._at_boot_s = known_s - time.monotonic()
        if saved_s is None or known_s - saved_s > clock.DAY_S:
            self._save(known_s)
        return min(known_s, now_s)

    def confirm(self) -> None:
        """The operator has said that the clock is right."""
        self._at_boot_s = self._now() - time.monotonic()
        self._save(self._now())

    def _read(self) -> float | None:
        try:
            return clock.seconds_of(self._path.read_text())
        except (OSError, ValueError):
            return None

    def _last_change_s(self, otherwise_s: float) -> float:
        try:
            return self._manifest.stat().st_mtime
        except OSError:
            return otherwise_s

    def _save(self, time_s: float) -> None:
        with suppress(OSError):  # on a read-only disk nothing can be erased anyway
            if self._manifest.exists():
                make_private_subfolder(self._path.parent)
                write_atomically(self._path, clock.timestamp(time_s).encode())
