"""What is done with a damaged history."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gaitwatch.events import Message
from gaitwatch.history import retention, rows
from gaitwatch.history.database import DamagedError, connected, fact
from gaitwatch.history.store import History
from gaitwatch.system.files import PARTIAL_SUFFIX

STEP = 100  # events that a bad page can take with it
MAX_BAD_STEPS = 100  # in a row; then nothing more can be read
BATCH = 2000


def salvage(path: Path) -> None:
    """Replaces the file by what can be read of it. No erasure could reach the names in the rest."""
    partial = Path(f"{path}{PARTIAL_SUFFIX}")
    retention.erase(partial)
    limits = 0, 0
    with suppress(DamagedError), connected(path) as file:
        limits = fact(file, "days"), fact(file, "max_events")
    retention.set_limits(partial, *limits)
    batch: list[tuple[str, Message]] = []
    for entry in _readable(path):
        batch.append(entry)
        if len(batch) == BATCH:
            History(partial).add(batch)
            batch.clear()
    History(partial).add(batch)
    Path(f"{path}-journal").unlink(missing_ok=True)  # SQLite would apply it to the new file
    partial.replace(path)


def _readable(path: Path) -> Iterator[tuple[str, Message]]:
    last = bad_steps = 0
    while bad_steps < MAX_BAD_STEPS:
        try:
            with connected(path) as file:
                found = file.execute(
                    "SELECT number, box, CAST(payload AS BLOB) FROM events"
                    " CROSS JOIN streams USING (stream) WHERE number > ? ORDER BY number LIMIT ?",
                    [last, STEP],
                ).fetchall()
        except DamagedError:
            last += STEP
            bad_steps += 1
            continue
        if not found:
            return
        bad_steps = 0
        last = max(last + 1, found[-1][0])
        for _, box, payload in found:
            if isinstance(box, str) and (event := rows.parsed(payload)):
                yield box, event
