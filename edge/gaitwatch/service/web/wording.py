"""Events as the page's lists show them."""

from collections.abc import Sequence

from gaitwatch.events import Alert, Change, Event, Fall, Message
from gaitwatch.explanations import Explanation, explained
from gaitwatch.recognition.index import Index
from gaitwatch.service.web.exchange import Reply

ALERT_CAUSES = {
    "match": "Someone was recognised",
    "stranger": "A stranger passed",
    "anyone": "Someone passed",
    "fault": "The camera had a fault",
    "fall": "Someone fell",
    "change": "Someone's walk has changed",
    "not_seen": "Someone was not seen in time",
}


def name_in(index: Index, person: str) -> str:
    """The name to show. Someone whom the index lacks, as at another box, goes by their id."""
    record = index.records.get(person)
    return record.display_name if record else person


def rows_of(events: Sequence[Message], index: Index) -> list[Reply]:
    """One for each event, in the same order."""
    fallen = {event.pass_id for event in events if isinstance(event, Fall)}
    return [row_of(event, index, fell=event.id in fallen) for event in events]


def row_of(event: Message, index: Index, *, fell: bool = False) -> Reply:
    """The event in words, with its score and what a name needed, if it has them."""
    row = event.model_dump(include={"id", "type", "time", "camera", "zones", "direction"})
    if not isinstance(event, Event):
        return row | {"kind": event.type} | _notice(event, index)._asdict()
    words = explained(event, lambda person: name_in(index, person))
    if fell and event.outcome == "unusable":  # no advice on the camera's aim would be true
        words = Explanation("A pass with a fall", "The walk was not recognised.")
    elif fell:
        words = words._replace(detail=f"They fell during this pass. {words.detail}")
    return (
        row
        | event.model_dump(include={"score", "match_score"})
        | words._asdict()
        | {"kind": event.outcome}
    )


def _notice(event: Fall | Change | Alert, index: Index) -> Explanation:
    name = name_in(index, event.person) if event.person else None
    if isinstance(event, Fall):
        detail = "They dropped quickly, and stayed down."
        return Explanation(f"{name or 'Someone'} fell", detail, "Check that they are all right.")
    if isinstance(event, Change):
        detail = f"Their {event.measure} is {event.today:g} today, and usually {event.usual:g}."
        return Explanation(f"{name or 'Someone'} walks differently", detail)
    cause = ": ".join(filter(None, (ALERT_CAUSES[event.when], name or event.fault)))
    return Explanation(f"Alert: {event.rule}", f"{cause}.")
