"""Making a history follow the gallery, as people are erased, merged and renamed."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from gaitwatch.events import Alert, Event, Message
from gaitwatch.gallery.erasures import Kept
from gaitwatch.history import rows
from gaitwatch.history.database import connected, fact, format_of, set_fact, writing
from gaitwatch.history.retention import scrub

BATCH = 500  # events that are in memory at once


def renamed(event: Message, id_of: Callable[[str], str | None]) -> Message:
    """The event with each id replaced, or left out where `id_of` gives None."""

    def new(person: str | None) -> str | None:
        return id_of(person) if person else None

    changes: dict[str, object] = {"person": new(event.person)}
    if isinstance(event, Event):
        best = {}
        for each in event.candidates:
            if (person := id_of(each.person)) and person not in best:
                best[person] = each.model_copy(update={"person": person})
        changes["candidates"] = tuple(best.values())
        if event.candidates and not id_of(event.candidates[0].person):
            changes |= {"candidates": (), "against": ()}  # the next one was never the nearest
        changes["sources"] = tuple(
            each.model_copy(update={"person": new(each.person)}) for each in event.sources
        )
        if event.claim:
            changes["claim"] = event.claim.model_copy(update={"person": new(event.claim.person)})
    return event.model_copy(update=changes)


def as_kept(event: Message, time_s: float, kept: Kept) -> Message | None:
    """None if it is of someone erased. Otherwise it has today's ids and names, and no others."""

    def id_of(person: str) -> str | None:
        return None if time_s <= kept.erased_s(person) else kept.heir(person)

    if event.person and not id_of(event.person):
        return None
    event = renamed(event, id_of)
    if isinstance(event, Alert) and event.person and event.display_name:
        name = kept.display_name(event.person) or event.display_name
        return event.model_copy(update={"display_name": name})
    return event


def follow(path: Path, kept: Kept) -> None:
    """Leaves no trace of the erased in the file. It writes only if someone in it has changed."""
    if not path.exists():
        return
    with connected(path) as file:
        if not format_of(file):
            return
        is_due = bool(_outdated(file, kept))
        owes_scrub = fact(file, "erased")  # a killed process did not get that far
    if is_due:
        with writing(path) as file:
            _rewrite(file, _outdated(file, kept), kept)
    if is_due or owes_scrub:
        scrub(path)


def mentioning(file: sqlite3.Connection, person: str) -> Iterator[tuple[int, int, str, bytes]]:
    """Number, time, box and payload of each event that may hold this id. It reads them all."""
    text = json.dumps(person, ensure_ascii=False)[1:-1]  # alone, in case of damage around it
    last = 0
    while batch := file.execute(
        "SELECT number, time_ms, box, CAST(payload AS BLOB) FROM events"
        " CROSS JOIN streams USING (stream)"
        " WHERE number > ? AND (instr(payload, ?) OR person = ?) ORDER BY number LIMIT ?",
        [last, text, person, BATCH],
    ).fetchall():
        yield from batch
        last = batch[-1][0]


def _outdated(file: sqlite3.Connection, kept: Kept) -> set[str]:
    names = file.execute(
        "SELECT CAST(person AS TEXT), display_name, CAST(first_ms AS INTEGER) FROM names"
    )
    return {
        person
        for person, shown, first_ms in names
        if (first_ms or 0) / 1000 <= kept.erased_s(person)
        or kept.heir(person) != person
        or (shown and kept.display_name(person) not in (None, shown))
    }


def _rewrite(file: sqlite3.Connection, people: set[str], kept: Kept) -> None:
    if file.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("damage may hide a name")
    deleted = 0
    for person in people:
        file.execute("DELETE FROM names WHERE person = ?", [person])
        for number, time_ms, box, payload in mentioning(file, person):
            old = rows.parsed(payload)
            new = old and as_kept(old, time_ms / 1000, kept)
            if not new:
                deleted += file.execute("DELETE FROM events WHERE number = ?", [number]).rowcount
                continue
            row = rows.stream_of(file, box, new), new.model_dump_json(), number
            file.execute("UPDATE events SET stream = ?, payload = ? WHERE number = ?", row)
            rows.note_names(file, new, time_ms)
    rows.drop_unused(file)
    set_fact(file, "events", fact(file, "events") - deleted)
    set_fact(file, "erased", 1)
