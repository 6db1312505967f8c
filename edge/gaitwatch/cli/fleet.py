"""`gaitwatch fleet`."""

import json
import time
from contextlib import closing, suppress
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from gaitwatch.cli import common, hosting
from gaitwatch.config import load_config
from gaitwatch.service.mqtt.broker import MAX_MESSAGE_BYTES, Broker
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.sync.host import Host, HostRecord
from gaitwatch.system import clock

QUIET_S, LONGEST_WAIT_S = 0.5, 15


class _Sync(BaseModel):
    confirmed_s: float = 0
    restored: list[str] = []


class _Report(BaseModel):
    """As little of a status as will do, so that a box of any release can be listed."""

    release: str = "?"
    gallery_version: int | None = None
    people_enrolled_here: int = 0
    cameras: dict[str, dict[str, Any]] = {}
    problems: dict[str, str] = {}
    last_error: dict[str, Any] | None = None
    sync: _Sync | None = None


def fleet(
    folder: common.MaybeGalleryFolder = None,
    broker: common.BrokerAddress = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each box as a line of JSON.")
    ] = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """List every box: those that the gallery knows, and any other on the broker."""
    settings = load_config(config, common.with_options(overrides, gallery=folder, broker=broker))
    host = Host(hosting.open_gallery(settings.gallery, None)) if settings.gallery else None
    record = host.read() if host and host.exists else None
    heard = _retained(hosting.mqtt_of(record, settings.mqtt) if record else settings.mqtt)
    removed = (
        {each.key: clock.seconds_of(each.time) for each in host.gallery.history.removals()}
        if host
        else {}
    )
    boxes, restored = [], set()
    for name in sorted({name for name, _ in heard} | set(record.boxes if record else ())):
        report = _Report()
        with suppress(ValueError):
            report = _Report.model_validate_json(heard.get((name, "status"), b""))
        restored |= set(report.sync.restored if report.sync else ())
        boxes.append(_row(name, heard.get((name, "availability")), report, record, removed))
    if as_json:
        print("".join(f"{json.dumps(box)}\n" for box in boxes), end="")
    elif boxes:
        rows = [[_cell(value) for value in box.values()] for box in boxes]
        common.show_table([column.replace("_", " ") for column in boxes[0]], rows)
    else:
        print("No box is known.")
    for person, each in host.gallery.read().people.items() if host and restored else ():
        if each.key in restored:
            common.complain(
                f"a box reports that {person} was removed, and a backup has brought them back; remove them"
            )


def _row(
    name: str,
    availability: bytes | None,
    report: _Report,
    record: HostRecord | None,
    removed: dict[str, float],
) -> dict[str, object]:
    box = record.boxes.get(name) if record else None
    state = (
        "never seen"
        if availability is None
        else "online"
        if availability == b"online"
        else "offline"
    )
    confirmed_s = report.sync.confirmed_s if report.sync else 0
    held = record.held_by(name) if record and box else None
    return {
        "box": name,
        "site": box and box.site,
        "state": f"revoked, {state}" if box and box.revoked_s else state,
        "release": report.release,
        "gallery_version": report.gallery_version,
        "unconfirmed_removals": None
        if held is None
        else sum(removed.get(key, 0) > confirmed_s for key in held),
        "to_collect": report.people_enrolled_here if report.sync else None,
        "cameras": {camera: each.get("state") for camera, each in report.cameras.items()},
        "problems": list(report.problems),
        "last_error": report.last_error
        and f"{str(report.last_error.get('time'))[:16]} {report.last_error.get('message')}",
    }


def _cell(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{name} {state}" for name, state in value.items()]
    return ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)


def _retained(mqtt: MqttSettings) -> dict[tuple[str, str], bytes]:
    """By box and topic. A broker does not say when it has sent them all, so this waits for a silence."""
    heard: dict[tuple[str, str], bytes] = {}

    def listen(topic: str, payload: bytes, _retained: bool) -> None:
        _, name, level = topic.split("/")
        heard[name, level] = payload

    with closing(Broker(mqtt).connect(listen, max_bytes=MAX_MESSAGE_BYTES)) as session:
        session.subscribe(["gaitwatch/+/availability", "gaitwatch/+/status"])
        count, until_s = -1, time.monotonic() + LONGEST_WAIT_S
        while session.is_busy or (count != len(heard) and time.monotonic() < until_s):
            count = len(heard)
            time.sleep(QUIET_S)
    return heard
