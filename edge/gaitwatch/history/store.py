"""Adding to a history, and asking it."""

import os
import re
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from gaitwatch.events import Message
from gaitwatch.history import rows
from gaitwatch.history.database import connected, fact, format_of, set_fact, writing
from gaitwatch.system import clock
from gaitwatch.system.files import runtime_folder
from gaitwatch.types import GaitwatchError

TYPES = "pass", "alert", "fall", "change"
FILE_NAME = "history.db"
PAGE = 1000  # events that are read in one go, so that no reader holds up the writer
FURTHEST_S = 1e12  # either side of 1970; SQLite's integers hold it


def history_path(state: Path) -> Path:
    """Where a box's own is now. It is in RAM if the box keeps people off its card."""
    in_ram = runtime_folder(state, create=False) / FILE_NAME
    return in_ram if os.access(in_ram, os.R_OK) else state / FILE_NAME


def fleet_history_path(state: Path) -> Path:
    """Where a host keeps every box's."""
    return state / "fleet-history.db"


@dataclass(frozen=True)
class Filter:
    """Each field narrows a query. `person` is who was named, never who was only nearest."""

    since_s: float | None = None
    until_s: float | None = None  # not included
    person: str | None = None
    camera: str | None = None
    outcome: str | None = None  # only passes have one
    types: Collection[str] | None = None
    before: str | None = None  # an entry's cursor
    limit: int | None = None
    box: str | None = None


class Entry(NamedTuple):
    """An event, and the box that it is from."""

    box: str
    event: Message
    cursor: str


class History:
    """It holds nothing open, so any thread or process may use it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def query(self, wanted: Filter | None = None) -> list[Entry]:
        """Newest first. Only what is safely on the disk, and is not past its time."""
        return list(self.entries(wanted))

    def entries(self, wanted: Filter | None = None) -> Iterator[Entry]:
        """As `query`, a page at a time."""
        wanted = wanted or Filter()
        left = wanted.limit
        while self.path.exists() and (left is None or left > 0):
            size = PAGE if left is None else min(left, PAGE)
            with connected(self.path) as file:
                page = _page(file, wanted, size) if format_of(file) else []
            for box, payload, cursor in page:
                if event := rows.parsed(payload):
                    yield Entry(box, event, cursor)
                    left = left and left - 1
            if len(page) < size:
                return
            wanted = replace(wanted, before=page[-1][2])

    def add(self, events: Iterable[tuple[str, Message]]) -> int:
        """Saves events, each with its box, in one write. Gives how many were new."""
        now_s = time.time()
        with writing(self.path) as file:
            added = sum(
                rows.insert(file, box, event, _ms(filed_s(event, now_s))) for box, event in events
            )
            set_fact(file, "events", fact(file, "events") + added)
        return added


def filed_s(event: Message, now_s: float) -> float:
    """When it happened. A wrong clock must neither keep it for ever nor end it at once."""
    return min(clock.seconds_of(event.time), now_s) if event.clock_set else now_s


def _ms(seconds: float) -> int:
    return round(1000 * max(-FURTHEST_S, min(FURTHEST_S, seconds)))


def _page(file: sqlite3.Connection, wanted: Filter, size: int) -> list[tuple[str, bytes, str]]:
    since_ms = _ms(-FURTHEST_S if wanted.since_s is None else wanted.since_s)
    if days := fact(file, "days"):
        since_ms = max(since_ms, _ms(time.time() - days * clock.DAY_S))
    end = _ms(FURTHEST_S if wanted.until_s is None else wanted.until_s), 0
    if wanted.before:
        end = min(end, _place_of(wanted.before))
    tests, values = _stream_tests(wanted)
    source = "by_time WHERE"
    if tests:
        source = f"by_stream WHERE stream IN (SELECT stream FROM streams WHERE {tests}) AND"
    # The inner query reads only an index, and leaves each stream once it has nothing newer.
    found = file.execute(
        "SELECT box, CAST(payload AS BLOB), time_ms || '-' || number"
        " FROM events CROSS JOIN streams USING (stream) WHERE number IN ("
        f" SELECT number FROM events INDEXED BY {source}"
        " time_ms BETWEEN ? AND ? AND (time_ms < ? OR number < ?)"
        " ORDER BY time_ms DESC, number DESC LIMIT ?"
        ") ORDER BY time_ms DESC, number DESC",
        [*values, since_ms, end[0], *end, size],
    )
    return found.fetchall()


def _stream_tests(wanted: Filter) -> tuple[str, list[str]]:
    equal = {key: getattr(wanted, key) for key in ("person", "box", "camera", "outcome")}
    tests = [f"{key} = ?" for key, value in equal.items() if value]
    values = list(filter(None, equal.values()))
    if wanted.types:
        tests.append(f"type IN ({', '.join('?' * len(wanted.types))})")
        values += wanted.types
    # An argument need not be valid in any encoding.
    return " AND ".join(tests), [each.encode(errors="replace").decode() for each in values]


def _place_of(cursor: str) -> tuple[int, int]:
    found = re.fullmatch("(-?[0-9]{1,18})-([0-9]{1,18})", cursor)
    if not found:
        raise GaitwatchError(f"{cursor!r} is not a place in the history")
    return int(found[1]), int(found[2])
