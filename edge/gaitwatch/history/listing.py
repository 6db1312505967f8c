"""A history's entries as words, cells and lines."""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from gaitwatch.events import Alert, Change, Event, Fall, Message
from gaitwatch.explanations import explained
from gaitwatch.history import rows
from gaitwatch.history.database import connected, format_of
from gaitwatch.history.forgetting import mentioning, renamed
from gaitwatch.history.store import Entry
from gaitwatch.system import clock

COLUMNS = (
    "time",
    "box",
    "camera",
    "type",
    "outcome",
    "person",
    "score",
    "zones",
    "direction",
    "explanation",
    "id",
)
TRIGGERS = {
    "match": "someone was recognised",
    "stranger": "a stranger",
    "anyone": "someone came by",
    "fall": "a fall",
    "change": "a change in someone's walk",
    "not_seen": "someone was not seen in time",
}


def told(event: Message, name_of: Callable[[str], str] = str) -> str:
    """What happened, in plain words."""
    if isinstance(event, Event):
        return str(explained(event, name_of))
    who = name_of(event.person) if event.person else "Someone"
    if isinstance(event, Fall):
        return f"{who} fell, and stayed down."
    if isinstance(event, Change):
        return f"{who}'s {event.measure} changed from {event.usual:g} to {event.today:g}."
    return f"Alert {event.rule}: {_cause(event)}."


def _cause(alert: Alert) -> str:
    if alert.fault:
        return f"the camera is {alert.fault}"
    cause = TRIGGERS.get(alert.when, alert.when)
    return f"{cause} ({alert.display_name})" if alert.display_name else cause


def cells_of(entry: Entry, zone: tzinfo | None, name_of: Callable[[str], str]) -> dict[str, str]:
    """One for each of the columns."""
    event = entry.event
    moment = datetime.fromtimestamp(clock.seconds_of(event.time), zone)
    score = event.score if isinstance(event, Event) else None
    return {
        "time": f"{moment:%Y-%m-%d %H:%M:%S}" if event.clock_set else "clock not set",
        "box": entry.box,
        "camera": event.camera,
        "type": event.type,
        "outcome": event.outcome if isinstance(event, Event) else "",
        "person": event.person or "",
        "score": "" if score is None else str(score),
        "zones": ", ".join(event.zones),
        "direction": (event.direction or "") if isinstance(event, Event | Alert) else "",
        "explanation": told(event, name_of),
        "id": event.id,
    }


def json_line(box: str, event: Message) -> str:
    """The event as it is published, with its box."""
    return json.dumps({"box": box, **event.model_dump(mode="json")}, ensure_ascii=False)


def lines_about(person: str, paths: Sequence[Path]) -> Iterator[str]:
    """Their events, and the unnamed passes that mention them, with no one else's name."""
    seen = set()
    for path in paths:
        with connected(path) as file:
            for _, _, box, payload in mentioning(file, person) if format_of(file) else ():
                event = rows.parsed(payload)
                if not event or event.person not in (None, person):
                    continue
                alone = renamed(event, lambda each: each if each == person else None)
                if person in rows.mentioned(alone) and (box, event.id) not in seen:
                    seen.add((box, event.id))
                    yield json_line(box, alone)
