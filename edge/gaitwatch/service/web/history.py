"""What has happened, a page at a time."""

from typing import Literal, get_args

from gaitwatch.events import Event, Outcome
from gaitwatch.history.store import Entry, Filter, History, history_path
from gaitwatch.service.control import RunningBox
from gaitwatch.service.web.exchange import Asked, Reply, Route, query_as
from gaitwatch.service.web.wording import rows_of
from gaitwatch.system.clock import seconds_of

EVENTS_A_PAGE = 50


class Wanted(Asked):
    """The page's filters."""

    since_s: float | None = None
    until_s: float | None = None
    person: str | None = None
    camera: str | None = None
    kind: Literal[Outcome, "fall", "alert"] | None = None
    before: str | None = None


def routes(box: RunningBox) -> list[Route]:
    """It needs the token."""
    return [Route("GET", "/history", lambda: _page(box, query_as(Wanted)))]


def _page(box: RunningBox, wanted: Wanted) -> Reply:
    is_on = bool(box.settings.history.days)
    found = _kept(box, wanted) if is_on else _recent(box, wanted)
    entries = found[:EVENTS_A_PAGE]
    desk = box.desk
    rows = rows_of([entry.event for entry in entries], box.index())
    for row in rows:
        row["can_mark"] = bool(desk and row["kind"] == "match" and desk.can_mark(row["id"]))
    older = entries[-1].cursor if len(found) > EVENTS_A_PAGE else None
    return {"is_on": is_on, "events": rows, "older": older}


def _kept(box: RunningBox, wanted: Wanted) -> list[Entry]:
    """One more than a page, to tell whether there is another."""
    is_outcome = wanted.kind in get_args(Outcome)
    narrowed = Filter(
        **wanted.model_dump(exclude={"kind"}),
        outcome=wanted.kind if is_outcome else None,
        types=[wanted.kind] if wanted.kind and not is_outcome else None,
        limit=EVENTS_A_PAGE + 1,
    )
    return History(history_path(box.settings.state)).query(narrowed)


def _recent(box: RunningBox, wanted: Wanted) -> list[Entry]:
    """The same filters, over the few events that the daemon has in memory."""
    return [
        Entry(box.settings.mqtt.box, event, "")
        for event in reversed(box.recent_passes())
        if (wanted.since_s is None or seconds_of(event.time) >= wanted.since_s)
        and (wanted.until_s is None or seconds_of(event.time) < wanted.until_s)
        and wanted.person in (None, event.person)
        and wanted.camera in (None, event.camera)
        and wanted.kind in (None, event.outcome if isinstance(event, Event) else event.type)
    ]
