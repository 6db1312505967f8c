"""Discovery and the payloads' schemas, on what a box really sends."""

import json
import re
from pathlib import Path

import jinja2
import jsonschema
import yaml

from gaitwatch.service.mqtt.home_assistant import entities
from gaitwatch.service.settings import ServiceSettings
from gaitwatch_lab.schemas import schemas
from servers import kill
from support import gaitwatch, wait_for

DOCS = Path(__file__).resolve().parents[2] / "docs"


def rendered(template, **variables):
    return jinja2.Template(template, undefined=jinja2.StrictUndefined).render(**variables)


def test_the_published_schemas_are_current():
    published = {path.stem: json.loads(path.read_text()) for path in (DOCS / "schemas").iterdir()}
    assert published == schemas(), "run: gaitwatch-lab schemas docs/schemas"


def test_a_sensor_with_a_unit_gets_a_number_or_nothing():
    """Home Assistant logs any other value with the whole payload, and so with a name."""
    settings = ServiceSettings.model_validate({"cameras": {"porch": {"source": "usb:7"}}})
    configs = map(json.loads, entities(settings, {}).values())
    templates = {
        each["name"]: each["value_template"] for each in configs if "unit_of_measurement" in each
    }

    def value(name, payload):
        return rendered(templates[name], value_json=payload, this={"state": "unknown"})

    standing = {"measures": {"cadence": 101.5, "speed": None}}
    assert [value("porch cadence", each) for each in (standing, {"measures": None})] == [
        "101.5",
        "",
    ]
    assert [value("porch speed", each) for each in (standing, {"measures": None})] == ["", ""]
    assert [value("Temperature", {"temperature_c": each}) for each in (0, None)] == ["0", ""]


def test_entities_read_what_the_box_sends_and_a_removed_person_leaves_the_broker(
    gallery, clips, box, broker
):
    gaitwatch("gallery", "rename", "--gallery", gallery, "Ana", "Ána/#{{ 1 }}")
    heard = broker.start().subscribe()
    box.start(
        "gallery = 'gallery'\nhome_assistant.enabled = true\n[mqtt]\n"
        f"broker = '{broker.address}'\nbox = 'home é'\n"
        f"[cameras.'front \"door\"']\nsource = 'loop:{clips}/ana3.mp4'\n[alerts.family]\n"
        "when = 'match'"
    )
    wait_for(
        lambda: any("last_person" in topic and "Ana" in said for topic, said in heard()),
        "a sighting",
    )
    latest, states = dict(heard()), {}
    for topic, payload in heard():
        if kind := next(
            (name for name in schemas() if re.match(f"gaitwatch/.*/{name}(/[0-9a-f]+)?$", topic)),
            None,
        ):
            jsonschema.validate(
                payload if kind == "availability" else json.loads(payload), schemas()[kind]
            )
        assert "Ana" not in topic
    for topic, payload in dict(heard("config")).items():
        assert re.fullmatch(
            r"homeassistant/(event|sensor|binary_sensor)/[\w-]+/[\w-]+/config", topic, re.ASCII
        )
        config = json.loads(payload)
        latest.setdefault(
            config["state_topic"], '{"type": "fall", "measure": "sway"}'
        )  # neither has happened
        states[config["name"]] = rendered(
            config["value_template"], value_json=json.loads(latest[config["state_topic"]])
        )
        if "/event/" in topic:
            assert json.loads(states[config["name"]])["event_type"] in config["event_types"]
    assert (
        len({json.loads(payload)["unique_id"] for _, payload in heard("config")})
        == len(states)
        == 15
    )
    assert states["Ána/#{{ 1 }} last seen"] in [event["time"] for event in heard.events("pass")]
    assert states['front "door" last person'] == "Ána/#{{ 1 }}"
    assert (states['front "door" state'], states["Problem"], states["Gallery version"]) == (
        "ok",
        "OFF",
        "3",
    )

    assert (states['front "door" gait'], round(float(states['front "door" cadence']), -1)) == (
        "walk",
        110,
    )

    automation = yaml.safe_load(
        re.search("```yaml\n(.*?)```", (DOCS / "home-assistant.md").read_text(), re.DOTALL)[1]
    )
    alert = {"attributes": json.loads(states['front "door" alert'])}
    trigger = {"from_state": {"state": "unknown"}, "to_state": alert}
    assert rendered(automation["conditions"][0]["value_template"], trigger=trigger) == "True"
    assert "Ána" in rendered(automation["actions"][0]["data"]["message"], trigger=trigger)

    kill(broker.process)
    heard = broker.start().subscribe()
    wait_for(lambda: len(heard("config")) >= 15, "discovery after the broker's restart")
    broker.send("homeassistant/status", "online")
    wait_for(lambda: len(heard("config")) >= 30, "discovery after Home Assistant's restart")
    wait_for(lambda: any("last_seen" in topic for topic, _ in heard()), "another sighting")
    box.stop()
    gaitwatch("gallery", "remove", "--gallery", gallery, "Ana")
    box.start()
    wait_for(
        lambda: not re.search("last_seen|/person_|Ana", json.dumps(broker.retained())),
        "the topics to be cleared",
        20,
    )
    assert sum(topic.endswith("/config") for topic in broker.retained()) == 14
