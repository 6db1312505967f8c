"""A JSON Schema for each MQTT payload, by the level of the topic that names it."""

from typing import Any, Literal

from pydantic import TypeAdapter

from gaitwatch.events import Alert, Change, Event, Fall
from gaitwatch.service.status import LastPerson, LastSeen, Nudge, Presence, Status
from gaitwatch.sync.keys import HostSigned
from gaitwatch.sync.offers import Envelope

PAYLOADS: dict[str, Any] = {
    "pass": Event,
    "cycle": Event,
    "fall": Fall,
    "change": Change,
    "alert": Alert,
    "status": Status,
    "availability": Literal["online", "offline"],
    "last_seen": LastSeen,
    "last_person": LastPerson,
    "presence": Presence,
    "sync": Nudge,
    "collect": HostSigned,
    "offer": Envelope,
}


def schemas() -> dict[str, dict[str, Any]]:
    """The schema of each of PAYLOADS."""
    found: dict[str, dict[str, Any]] = {
        name: {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        | TypeAdapter(kind).json_schema(mode="serialization")
        for name, kind in PAYLOADS.items()
    }
    for name in ("pass", "cycle"):
        found[name]["properties"]["type"] = {"const": name}
    for name in ("availability", "presence"):
        found[name]["description"] = "The payload is this text itself, without quotes."
    return found
