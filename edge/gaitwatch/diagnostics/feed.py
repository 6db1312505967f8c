"""What the boxes on a broker publish, as it comes, in a line each."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from queue import Empty, Full, Queue
from typing import Any, NamedTuple

from pydantic import BaseModel

from gaitwatch.events import Event
from gaitwatch.explanations import explained
from gaitwatch.service.health import log
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt.session import BrokerError, RefusedError, Session
from gaitwatch.system import clock
from gaitwatch.system.text import counted

REMEMBERED = 10_000  # messages
POLL_S = 0.5
MAX_AVAILABILITY_LENGTH = 20


class News(NamedTuple):
    """A message from a box, in words and as it was sent."""

    box: str
    text: str
    fields: dict[str, Any]
    explanation: str = ""


class _Said(BaseModel):
    """Only what is shown of a pass, an alert or a status, since any release may send it."""

    time: str
    clock_set: bool = True
    id: str = ""
    camera: str = ""
    zones: list[str] = []
    direction: str | None = None
    outcome: str = ""
    reason: str | None = None
    person: str | None = None
    cycles: int = 0
    overturned: bool = False
    rule: str = ""
    when: str = ""
    display_name: str | None = None
    fault: str | None = None
    measure: str = ""
    usual: float = 0
    today: float = 0
    problems: dict[str, str] = {}


def news_on(broker: Broker, topics: list[str]) -> Iterator[News]:
    """Each message that says something new. An event may come twice, and a status repeats."""
    latest: dict[tuple[str, str], str] = {}  # by topic and event
    for topic, payload in _messages(broker, topics):
        _, box, *_, kind = topic.split("/")
        try:
            event, text = _described(kind, payload.decode())
            fields = {} if kind == "availability" else json.loads(payload)
        except (ValueError, TypeError, OverflowError):  # not everything on a broker is ours
            continue
        if latest.get((topic, event)) != text:
            latest[topic, event] = text
            is_late = event and fields.get("late")
            yield News(box, f"{text} (late)" if is_late else text, fields, _why(payload))
        if len(latest) > REMEMBERED:
            del latest[next(iter(latest))]


def _messages(broker: Broker, topics: list[str]) -> Iterator[tuple[str, bytes]]:
    heard: Queue[tuple[str, bytes]] = Queue(REMEMBERED)

    def listen(topic: str, payload: bytes, _retained: bool) -> None:
        with suppress(Full):
            heard.put_nowait((topic, payload))

    broker.connect().close()  # a wrong address is an error, but a later outage is waited out
    never = threading.Event()
    for session in broker.sessions(never, lambda error: log.warning("%s", error), listen):
        try:
            _subscribe(session, topics)
        except RefusedError:
            raise
        except BrokerError as error:
            log.warning("%s", error)
            continue
        log.info("%s: listening", broker.name)
        while session.is_open or not heard.empty():
            with suppress(Empty):
                yield heard.get(timeout=POLL_S)


def _subscribe(session: Session, topics: list[str]) -> None:
    """It is an error only if the broker refuses them all."""
    refusals = []
    for topic in topics:
        try:
            session.subscribe([topic], qos=1)
        except RefusedError as error:
            refusals.append(error)
    if len(refusals) == len(topics):
        raise refusals[0]
    for refusal in refusals:
        log.warning("%s", refusal)


def _described(kind: str, payload: str) -> tuple[str, str]:
    """The id of the event, if it is one, and a line about it."""
    if kind == "availability":
        return "", payload[:MAX_AVAILABILITY_LENGTH]
    said = _Said.model_validate_json(payload)
    if kind == "status":
        return "", "; ".join(map(": ".join, said.problems.items())) or "no problems"
    moment = datetime.fromtimestamp(clock.seconds_of(said.time)).astimezone()
    when = f"{moment:%Y-%m-%d %H:%M:%S}" if said.clock_set else "clock not set"
    parts = [f"{when} {said.camera} {_what(kind, said)}", *said.zones, said.direction]
    return said.id, ", ".join(filter(None, parts))


def _why(payload: bytes) -> str:
    """Only of a pass, in a form that this release knows."""
    try:
        event = Event.model_validate_json(payload)
    except ValueError:
        return ""
    return str(explained(event)) if event.type == "pass" else ""


def _what(kind: str, said: _Said) -> str:
    who = said.person or "someone"
    if kind == "alert" and said.when == "not_seen":
        return f"ALERT {said.rule}: {said.display_name or who} not seen"
    if kind == "alert":
        return f"ALERT {said.rule}: {said.display_name or said.fault or said.when}"
    if kind == "fall":
        return f"FALL of {who}"
    if kind == "change":
        return f"change in the {said.measure} of {who}, from {said.usual:g} to {said.today:g}"
    outcome = f"{said.outcome} ({said.reason})" if said.reason else said.outcome
    what = f"{kind} {said.person or outcome}, {counted(said.cycles, 'cycle')}"
    return f"{what}, overturns its alert" if said.overturned else what
