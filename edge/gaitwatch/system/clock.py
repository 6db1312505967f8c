"""The wall clock, on boxes that have no battery for it."""

import time
from datetime import datetime, timezone
from pathlib import Path

DAY_S = 86_400
EARLIEST_S = datetime(2025, 1, 1, tzinfo=timezone.utc).timestamp()
TIMESYNC = Path("/run/systemd/timesync")  # there while systemd-timesyncd runs
HARDWARE_CLOCKS = Path("/sys/class/rtc")
HARDWARE_TOLERANCE_S = 120


def is_plausible() -> bool:
    """Whether the clock has at least left 1970."""
    return time.time() >= EARLIEST_S


def is_synchronised() -> bool:
    """Whether a time server has set the clock since the boot."""
    return (TIMESYNC / "synchronized").exists()


def is_set() -> bool:
    """Whether the clock can be believed.

    A Pi boots with the last time that it saved, which is wrong until a time server answers.

    """
    if not is_plausible():
        return False
    return is_synchronised() or not TIMESYNC.exists() or _has_kept_time()


def _has_kept_time() -> bool:
    """Whether a hardware clock agrees. One with no battery starts again from 1970."""
    try:
        readings = [int(path.read_text()) for path in HARDWARE_CLOCKS.glob("*/since_epoch")]
    except (OSError, ValueError):
        return False
    return any(abs(seconds - time.time()) < HARDWARE_TOLERANCE_S for seconds in readings)


def timestamp(seconds: float | None = None) -> str:
    """A Unix time, or else now, as ISO 8601 in UTC."""
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def seconds_of(stamp: str) -> float:
    """The Unix time of an ISO 8601 timestamp."""
    return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()
