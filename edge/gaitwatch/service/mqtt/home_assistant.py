"""Home Assistant's MQTT discovery: the entities of one box, as retained messages."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, get_args

from gaitwatch.events import Outcome, Trend
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.system.release import RELEASE

EVENTS = (
    ("pass", "outcome", get_args(Outcome)),
    ("fall", "type", ["fall"]),
    ("change", "measure", get_args(Trend)),
)
DIAGNOSTIC = {"entity_category": "diagnostic"}
ALWAYS_AVAILABLE = {"availability_topic": None}  # Home Assistant's way is to leave the topic out
MEASURES = {"cadence": "steps/min", "speed": "heights/s"}


class _Entity(NamedTuple):
    component: str
    id: str
    name: str
    topic: str  # under the box's
    template: str
    options: Mapping[str, object] = {}


def slug(name: str) -> str:
    """A name in the few characters that an id may have. The hash keeps lookalikes apart."""
    plain = re.sub("[^A-Za-z0-9_-]", "_", name)
    return plain if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def config_topics(prefix: str, box: str) -> str:
    """The filter for all of a box's entities."""
    return f"{prefix}/+/gaitwatch_{slug(box)}/+/config"


def person_topic(prefix: str, box: str, key: str) -> str:
    """Where `entities` puts a person's sensor."""
    return f"{prefix}/sensor/gaitwatch_{slug(box)}/person_{key}/config"


def _number(value: str, given: str = "value_json") -> str:
    """A template that gives a number or nothing. For anything else, a sensor logs the payload."""
    return f"value_json.{value} if {given} and value_json.{value} is number else ''"


def entities(
    prefix: str,
    box: str,
    cameras: Iterable[str],
    rules: Iterable[str],
    people: Mapping[str, PersonRecord],
) -> dict[str, str]:
    """Each entity's config, by topic. A person is in a topic only as their random key."""
    root = f"gaitwatch/{box}"
    node = f"gaitwatch_{slug(box)}"
    device = {
        "identifiers": [node],
        "name": f"gaitwatch {box}",
        "model": "gaitwatch",
        "sw_version": RELEASE,
    }
    wanted = list(_of_box())
    for camera in cameras:
        wanted += _of_camera(camera, list(rules))
    wanted += map(_of_person, people.values())
    configs = {}
    for entity in wanted:
        config = {
            "name": entity.name,
            "unique_id": f"{node}_{entity.id}",
            "device": device,
            "state_topic": f"{root}/{entity.topic}",
            "value_template": "{{ " + entity.template + " }}",
            "availability_topic": f"{root}/availability",
            **entity.options,
        }
        given = {key: value for key, value in config.items() if value is not None}
        configs[f"{prefix}/{entity.component}/{node}/{entity.id}/config"] = json.dumps(given)
    return configs


def _diagnostic(entity: str, name: str, template: str, **options: object) -> _Entity:
    return _Entity("sensor", entity, name, "status", template, DIAGNOSTIC | options)


def _of_box() -> Iterator[_Entity]:
    template = "'OFF' if value_json.healthy else 'ON'"
    options = {"device_class": "problem"}
    yield _Entity("binary_sensor", "problem", "Problem", "status", template, options)
    template = "value_json.last_error.message[:255] if value_json.last_error else 'none'"
    yield _diagnostic("last_error", "Last error", template)
    options = {"device_class": "temperature", "unit_of_measurement": "°C"}
    yield _diagnostic("temperature", "Temperature", _number("temperature_c"), **options)
    yield _diagnostic("gallery_version", "Gallery version", "value_json.gallery_version")


def _of_camera(camera: str, rules: list[str]) -> Iterator[_Entity]:
    own = f"camera_{slug(camera)}"
    status = f"cameras[{json.dumps(camera, ensure_ascii=False)}]"
    yield _diagnostic(f"{own}_state", f"{camera} state", f"value_json.{status}.state")
    template = _number(f"{status}.fps")
    yield _diagnostic(f"{own}_fps", f"{camera} frame rate", template, unit_of_measurement="fps")
    passes = f"{camera}/pass"
    # A pass that shows no step has no reading, and the last one stands.
    template = "value_json.gait if value_json.measures else this.state"
    yield _Entity("sensor", f"{own}_gait", f"{camera} gait", passes, template)
    for name, unit in MEASURES.items():
        template = _number(f"measures.{name}", given="value_json.measures")
        options: dict[str, object] = {"unit_of_measurement": unit}
        yield _Entity("sensor", f"{own}_{name}", f"{camera} {name}", passes, template, options)
    for kind, field, types in (*EVENTS, ("alert", "rule", rules)):
        if types:
            topic = f"{camera}/{kind}"
            template = f"dict(value_json, event_type=value_json.{field}) | tojson"
            # To an automation, an entity that became available again would be a new event.
            options = {"event_types": types, **ALWAYS_AVAILABLE}
            yield _Entity("event", f"{own}_{kind}", f"{camera} {kind}", topic, template, options)


def _of_person(record: PersonRecord) -> _Entity:
    name = f"{record.display_name} last seen"
    topic = f"last_seen/{record.key}"
    options = {"device_class": "timestamp", **ALWAYS_AVAILABLE}
    return _Entity("sensor", f"person_{record.key}", name, topic, "value_json.time", options)
