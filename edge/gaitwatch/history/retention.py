"""How a history is kept within its time and its size, and leaves nothing behind."""

import time
from pathlib import Path

from gaitwatch.history import rows
from gaitwatch.history.database import connected, fact, format_of, set_fact, writing
from gaitwatch.system.clock import DAY_S
from gaitwatch.system.files import PARTIAL_SUFFIX

SCRUB_BYTES_A_DAY = 50 << 20  # that rewriting after expiry may cost the card, or else once a day
MAX_BYTES_IN_MEMORY = 8 << 20  # a larger file is rewritten by way of a temporary one


def set_limits(path: Path, days: int, max_events: int) -> None:
    """The file holds its own limits, so that a command with no settings can apply them."""
    with writing(path) as file:
        set_fact(file, "days", days)
        set_fact(file, "max_events", max_events)


def expire(path: Path, now_s: float) -> None:
    """Erases what is too old, and the oldest of too many. It writes only if there is any."""
    if not path.exists():
        return
    with connected(path) as file:
        if not format_of(file):
            return
        file.execute("BEGIN IMMEDIATE")
        count = before = fact(file, "events")
        if days := fact(file, "days"):
            cutoff_ms = 1000 * (now_s - days * DAY_S)
            count -= file.execute("DELETE FROM events WHERE time_ms < ?", [cutoff_ms]).rowcount
        if 0 < (bound := fact(file, "max_events")) < count:
            oldest = "SELECT number FROM events ORDER BY time_ms LIMIT ?"
            file.execute(f"DELETE FROM events WHERE number IN ({oldest})", [count - bound])
            count = bound
        if count != before:
            rows.drop_unused(file)
            set_fact(file, "events", count)
            set_fact(file, "expired", 1)
        file.execute("COMMIT")
        rest_s = DAY_S * min(1, path.stat().st_size / SCRUB_BYTES_A_DAY)
        has_rested = abs(time.time() - fact(file, "scrubbed_s")) >= rest_s
        is_due = fact(file, "expired") and (has_rested or not count)
    if is_due:
        scrub(path)


def scrub(path: Path) -> None:
    """Rewrites the file. SQLite overwrites a deleted row, but not copies left when it moved."""
    with connected(path) as file:
        if path.stat().st_size > MAX_BYTES_IN_MEMORY:
            file.execute("PRAGMA temp_store = FILE")
        file.execute("VACUUM")
        file.execute("BEGIN IMMEDIATE")
        set_fact(file, "erased", 0)
        set_fact(file, "expired", 0)
        set_fact(file, "scrubbed_s", int(time.time()))
        file.execute("COMMIT")


def erase(path: Path) -> None:
    """Deletes a history, with whatever a crash left beside it."""
    for suffix in ("", "-journal", PARTIAL_SUFFIX, f"{PARTIAL_SUFFIX}-journal"):
        if (each := Path(f"{path}{suffix}")).exists():
            each.unlink(missing_ok=True)
