"""How an event lies in the history's tables."""

import hashlib
import json
import sqlite3
from typing import Annotated

from pydantic import Field, TypeAdapter

from gaitwatch.events import Alert, Event, Message
from gaitwatch.system import clock

DIGEST_BYTES = 12
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


def parsed(payload: object) -> Message | None:
    """None if it is not a whole event."""
    if not isinstance(payload, str | bytes):
        return None
    try:
        event = MESSAGE.validate_json(payload)
        clock.timestamp(clock.seconds_of(event.time))
    except (ValueError, OverflowError, OSError):
        return None
    return event


def mentioned(event: Message) -> set[str]:
    """Everyone whose id is anywhere in it."""
    people = {event.person}
    if isinstance(event, Event):
        people |= {each.person for each in event.candidates}
        people |= {each.person for each in event.sources}
        people.add(event.claim.person if event.claim else None)
    return set(filter(None, people))


def insert(file: sqlite3.Connection, box: str, event: Message, time_ms: int) -> bool:
    """Says whether it was new."""
    identity = json.dumps([box, event.type, event.id]).encode()
    digest = hashlib.sha256(identity).digest()[:DIGEST_BYTES]
    if file.execute("SELECT 1 FROM events WHERE digest = ?", [digest]).fetchone():
        return False
    row = time_ms, stream_of(file, box, event), digest, event.model_dump_json()
    file.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", row)
    note_names(file, event, time_ms)
    return True


def stream_of(file: sqlite3.Connection, box: str, event: Message) -> int:
    """The number that it shares with the events that no filter but time tells from it."""
    outcome = event.outcome if isinstance(event, Event) else ""
    key = event.person or "", box, event.camera, event.type, outcome
    file.execute("INSERT OR IGNORE INTO streams VALUES (NULL, ?, ?, ?, ?, ?)", key)
    find = "SELECT stream FROM streams WHERE (person, box, camera, type, outcome) = (?, ?, ?, ?, ?)"
    row = file.execute(find, key).fetchone()
    if not row or not isinstance(row[0], int):
        raise sqlite3.DatabaseError("a stream is missing")
    return row[0]


def note_names(file: sqlite3.Connection, event: Message, time_ms: int) -> None:
    """Records that these people are mentioned at this time."""
    shown = event.display_name if isinstance(event, Alert) else None
    file.executemany(
        "INSERT INTO names VALUES (?, ?, ?, ?) ON CONFLICT (person, display_name) DO UPDATE SET"
        " first_ms = min(first_ms, excluded.first_ms), last_ms = max(last_ms, excluded.last_ms)",
        [(person, shown or "", time_ms, time_ms) for person in mentioned(event)],
    )


def drop_unused(file: sqlite3.Connection) -> None:
    """After events are deleted: the streams and names that only they had."""
    file.execute(
        "DELETE FROM streams"
        " WHERE NOT EXISTS (SELECT 1 FROM events WHERE events.stream = streams.stream)"
    )
    file.execute("DELETE FROM names WHERE coalesce(last_ms < (SELECT min(time_ms) FROM events), 1)")
