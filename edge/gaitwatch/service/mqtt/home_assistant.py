"""Home Assistant's MQTT discovery: the entities of one box, as retained messages."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import get_args

from gaitwatch.events import Outcome, Trend
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.system.release import RELEASE
from gaitwatch.system.settings import Settings, TopicLevel

EVENTS = (
    ("pass", "outcome", get_args(Outcome)),
    ("fall", "type", ["fall"]),
    ("change", "measure", get_args(Trend)),
)
MEASURES = {"cadence": "steps/min", "speed": "heights/s"}


class HomeAssistantSettings(Settings):
    enabled: bool = False
    prefix: TopicLevel = "homeassistant"


def slug(name: str) -> str:
    """Home Assistant takes few characters in an id. The hash keeps apart names that differ only in the others."""
    plain = re.sub("[^A-Za-z0-9_-]", "_", name)
    return plain if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def config_topics(prefix: str, box: str) -> str:
    return f"{prefix}/+/gaitwatch_{slug(box)}/+/config"


def person_topic(prefix: str, box: str, key: str) -> str:
    """Where `entities` puts a person's sensor."""
    return f"{prefix}/sensor/gaitwatch_{slug(box)}/person_{key}/config"


def _number(value: str, given: str = "value_json") -> str:
    """A sensor with a unit ignores an empty value. For any other that is no number, it logs the whole payload."""
    return f"value_json.{value} if {given} and value_json.{value} is number else ''"


def entities(
    prefix: str,
    box: str,
    cameras: Iterable[str],
    rules: Iterable[str],
    people: Mapping[str, PersonRecord],
) -> dict[str, str]:
    """By topic. A person is in a topic only as their random key."""
    root, node, found = f"gaitwatch/{box}", f"gaitwatch_{slug(box)}", {}
    device = {
        "identifiers": [node],
        "name": f"gaitwatch {box}",
        "model": "gaitwatch",
        "sw_version": RELEASE,
    }

    def add(
        component: str, entity: str, name: str, topic: str, template: str, **more: object
    ) -> None:
        config = {
            "name": name,
            "unique_id": f"{node}_{entity}",
            "device": device,
            "state_topic": f"{root}/{topic}",
        }
        config |= {
            "value_template": "{{ " + template + " }}",
            "availability_topic": f"{root}/availability",
        }
        # Home Assistant's own way to say "always available" is to leave the topic out.
        found[f"{prefix}/{component}/{node}/{entity}/config"] = json.dumps(
            {key: value for key, value in (config | more).items() if value is not None}
        )

    def diagnose(entity: str, name: str, template: str, **more: object) -> None:
        add("sensor", entity, name, "status", template, entity_category="diagnostic", **more)

    add(
        "binary_sensor",
        "problem",
        "Problem",
        "status",
        "'OFF' if value_json.healthy else 'ON'",
        device_class="problem",
    )
    diagnose(
        "last_error",
        "Last error",
        "value_json.last_error.message[:255] if value_json.last_error else 'none'",
    )
    diagnose(
        "temperature",
        "Temperature",
        _number("temperature_c"),
        device_class="temperature",
        unit_of_measurement="°C",
    )
    diagnose("gallery_version", "Gallery version", "value_json.gallery_version")
    for camera in cameras:
        own, state = f"camera_{slug(camera)}", f"cameras[{json.dumps(camera, ensure_ascii=False)}]"
        diagnose(f"{own}_state", f"{camera} state", f"value_json.{state}.state")
        diagnose(
            f"{own}_fps", f"{camera} frame rate", _number(f"{state}.fps"), unit_of_measurement="fps"
        )
        # A pass that shows no step has no reading, and the last one stands.
        template = "value_json.gait if value_json.measures else this.state"
        add("sensor", f"{own}_gait", f"{camera} gait", f"{camera}/pass", template)
        for name, unit in MEASURES.items():
            template = _number(f"measures.{name}", given="value_json.measures")
            add(
                "sensor",
                f"{own}_{name}",
                f"{camera} {name}",
                f"{camera}/pass",
                template,
                unit_of_measurement=unit,
            )
        for kind, field, types in (*EVENTS, ("alert", "rule", list(rules))):
            if types:
                # An event entity that became available again would look to an automation like a new event.
                template = f"dict(value_json, event_type=value_json.{field}) | tojson"
                options: dict[str, object] = {"event_types": types, "availability_topic": None}
                add(
                    "event",
                    f"{own}_{kind}",
                    f"{camera} {kind}",
                    f"{camera}/{kind}",
                    template,
                    **options,
                )
    for record in people.values():
        name, options = (
            f"{record.display_name} last seen",
            {"device_class": "timestamp", "availability_topic": None},
        )
        add(
            "sensor",
            f"person_{record.key}",
            name,
            f"last_seen/{record.key}",
            "value_json.time",
            **options,
        )
    return found
