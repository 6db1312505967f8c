"""Home Assistant's MQTT discovery: the entities of one box, as retained messages."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, get_args

from gaitwatch.events import Outcome, Trend
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.mqtt.commands import ARM_TOPIC, pause_topic
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system.release import RELEASE

EVENTS = (
    ("pass", "outcome", get_args(Outcome)),
    ("fall", "type", ["fall"]),
    ("change", "measure", get_args(Trend)),
)
DIAGNOSTIC = {"entity_category": "diagnostic"}
ALWAYS_AVAILABLE = {"availability_topic": None}  # Home Assistant's way is to leave the topic out
MEASURES = {"cadence": "steps/min", "speed": "heights/s"}
STATE_LEVELS = "last_seen", "last_person", "presence"  # retained, under the box's topic
LONGEST_STATE = 255  # characters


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


def last_person_topic(camera: str) -> str:
    """Under the box's."""
    return f"last_person/{slug(camera)}"


def presence_topic(key: str) -> str:
    """Under the box's."""
    return f"presence/{key}"


def person_topics(prefix: str, box: str, key: str) -> list[str]:
    """Every retained topic that a person may have to themselves."""
    node = f"gaitwatch_{slug(box)}"
    return [
        f"{prefix}/sensor/{node}/person_{key}/config",
        f"{prefix}/device_tracker/{node}/presence_{key}/config",
        f"gaitwatch/{box}/last_seen/{key}",
        f"gaitwatch/{box}/{presence_topic(key)}",
    ]


def _number(value: str, given: str = "value_json") -> str:
    """A template that gives a number or nothing. For anything else, a sensor logs the payload."""
    return f"value_json.{value} if {given} and value_json.{value} is number else ''"


def entities(settings: ServiceSettings, people: Mapping[str, PersonRecord]) -> dict[str, str]:
    """Each entity's config, by topic. A person is in a topic only as their random key."""
    prefix = settings.home_assistant.prefix
    box = settings.mqtt.box
    root = f"gaitwatch/{box}"
    node = f"gaitwatch_{slug(box)}"
    device = {
        "identifiers": [node],
        "name": f"gaitwatch {box}",
        "model": "gaitwatch",
        "sw_version": RELEASE,
    }
    wanted = list(_of_box())
    for camera in settings.cameras:
        wanted += _of_camera(camera, list(settings.alerts))
    wanted += map(_of_person, people.values())
    if any(camera.line for camera in settings.cameras.values()):
        wanted += map(_tracker, people.values())
    if settings.review.hours:
        wanted.append(_review_count())
    if settings.home_assistant.commands:
        wanted += _switches(root, settings)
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
    message = f"value_json.last_error.message[:{LONGEST_STATE}]"
    template = f"{message} if value_json.last_error else 'none'"
    yield _diagnostic("last_error", "Last error", template)
    options = {"device_class": "temperature", "unit_of_measurement": "°C"}
    yield _diagnostic("temperature", "Temperature", _number("temperature_c"), **options)
    yield _diagnostic("gallery_version", "Gallery version", "value_json.gallery_version")


def _of_camera(camera: str, rules: list[str]) -> Iterator[_Entity]:
    own = f"camera_{slug(camera)}"
    status = _status_of(camera)
    yield _diagnostic(f"{own}_state", f"{camera} state", f"value_json.{status}.get('state')")
    template = _number(f"{status}.get('fps')")
    yield _diagnostic(f"{own}_fps", f"{camera} frame rate", template, unit_of_measurement="fps")
    # Home Assistant shows None as unknown.
    template = f"value_json.display_name[:{LONGEST_STATE}] if value_json.person else None"
    topic = last_person_topic(camera)
    name = f"{camera} last person"
    yield _Entity("sensor", f"{own}_last_person", name, topic, template, ALWAYS_AVAILABLE)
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


def _tracker(record: PersonRecord) -> _Entity:
    key = record.key
    options = {"source_type": "router", **ALWAYS_AVAILABLE}  # the kind that needs no coordinates
    topic = presence_topic(key)
    return _Entity(
        "device_tracker", f"presence_{key}", record.display_name, topic, "value", options
    )


def _review_count() -> _Entity:
    options = {"unit_of_measurement": "passes", "state_class": "measurement"}
    template = _number("review_waiting")
    return _Entity("sensor", "review_waiting", "Waiting for review", "status", template, options)


def _switches(root: str, settings: ServiceSettings) -> Iterator[_Entity]:
    """Each shows what the status says, and so only what the box has really done."""

    def switch(entity: str, name: str, template: str, topic: str) -> _Entity:
        options = {"command_topic": f"{root}/{topic}", "qos": 1}
        return _Entity("switch", entity, name, "status", template, options)

    template = "'ON' if value_json.get('armed', true) else 'OFF'"
    yield switch("armed", "Alerts armed", template, ARM_TOPIC)
    for name, camera in settings.cameras.items():
        if camera.is_live:
            state = f"value_json.{_status_of(name)}.get('state')"
            template = f"('ON' if {state} == 'paused' else 'OFF') if {state} else None"
            entity = f"camera_{slug(name)}_paused"
            yield switch(entity, f"{name} paused", template, pause_topic(name))


def _status_of(camera: str) -> str:
    """A camera that has just been added is announced before the status has it."""
    return f"cameras.get({json.dumps(camera, ensure_ascii=False)}, dict())"
