"""`gaitwatch watch`."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from queue import Empty, Full, Queue
from typing import Annotated

import typer
from pydantic import BaseModel

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.service.health import log
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt.session import BrokerError, RefusedError, Session
from gaitwatch.system import clock
from gaitwatch.system.text import counted, printable

REMEMBERED = 10_000


class _Said(BaseModel):
    """What is shown of a pass, an alert or a status. Nothing more is asked of it, since any release may send it."""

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


def watch(
    broker: common.BrokerAddress = None,
    box: Annotated[
        str, typer.Option(metavar="NAME", help="Follow one box only.", show_default=False)
    ] = "+",
    cycles: Annotated[bool, typer.Option("--cycles", help="Show cycle events too.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each event as a line of JSON, with its box.")
    ] = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Follow the events, alerts and health of every box on a broker."""
    settings = load_config(
        config,
        [*common.with_options(overrides, broker=broker), *[f"mqtt.box={box}"] * (box != "+")],
    )
    topics = [
        f"gaitwatch/{box}/+/{kind}"
        for kind in ("pass", "fall", "change", "alert", *["cycle"] * cycles)
    ]
    topics += (
        [] if as_json else [f"gaitwatch/{box}/{level}" for level in ("availability", "status")]
    )
    latest: dict[tuple[str, str], str] = {}  # by topic and event
    for topic, payload in _messages(Broker(settings.mqtt), topics):
        _, name, *_, kind = topic.split("/")
        with suppress(ValueError, TypeError, OverflowError):  # not everything on a broker is ours
            event, text = _described(kind, payload.decode())
            if (
                latest.get((topic, event)) != text
            ):  # an event may come twice, and a status says the same again
                latest[topic, event] = text
                late = " (late)" * bool(event and json.loads(payload).get("late"))
                line = (
                    json.dumps({"box": name, **json.loads(payload)})
                    if as_json
                    else f"{name}: {text}{late}"
                )
                print(printable(line), flush=True)
        if len(latest) > REMEMBERED:
            del latest[next(iter(latest))]


def _messages(broker: Broker, topics: list[str]) -> Iterator[tuple[str, bytes]]:
    heard: Queue[tuple[str, bytes]] = Queue(REMEMBERED)

    def listen(topic: str, payload: bytes, _retained: bool) -> None:
        with suppress(Full):
            heard.put_nowait((topic, payload))

    broker.connect().close()  # a wrong address is an error; a broker that goes away later is waited for
    for session in broker.sessions(
        threading.Event(), lambda error: log.warning("%s", error), listen
    ):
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
                yield heard.get(timeout=0.5)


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
        return "", payload[:20]
    said = _Said.model_validate_json(payload)
    if kind == "status":
        return "", "; ".join(map(": ".join, said.problems.items())) or "no problems"
    if kind == "alert":
        what = f"ALERT {said.rule}: {said.display_name or said.fault or said.when}"
    elif kind == "fall":
        what = f"FALL of {said.person or 'someone'}"
    elif kind == "change":
        what = f"change in the {said.measure} of {said.person or 'someone'}, from {said.usual:g} to {said.today:g}"
    else:
        who = said.person or (f"{said.outcome} ({said.reason})" if said.reason else said.outcome)
        what = (
            f"{kind} {who}, {counted(said.cycles, 'cycle')}"
            + ", overturns its alert" * said.overturned
        )
    moment = datetime.fromtimestamp(clock.seconds_of(said.time)).astimezone()
    when = f"{moment:%Y-%m-%d %H:%M:%S}" if said.clock_set else "clock not set"
    return said.id, ", ".join(
        filter(None, [f"{when} {said.camera} {what}", *said.zones, said.direction])
    )
