"""That the worked example's three parts fit one another."""

import json
import re
import time
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from gaitwatch.config import load_config
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.external_evidence import ExternalEvidence
from gaitwatch.service.mqtt.home_assistant import entities

DOCS = Path(__file__).resolve().parents[2] / "docs"


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def entity_id(topic, config):
    name = f"{config['device']['name']} {config['name']}"
    return f"{topic.split('/')[1]}.{name.lower().replace(' ', '_')}"


def test_the_settings_load_and_fit_frigate_and_home_assistant(tmp_path):
    (tmp_path / "gaitwatch.toml").write_text(block("frigate.md", "toml"))
    settings = load_config(tmp_path / "gaitwatch.toml")
    frigate = yaml.safe_load(block("frigate.md", "yaml"))
    porch = settings.cameras["porch"]
    assert urlsplit(porch.source).path[1:] in frigate["go2rtc"]["streams"]
    assert porch.username == frigate["go2rtc"]["rtsp"]["username"]
    assert settings.mqtt.broker == frigate["mqtt"]["host"]

    people = {"Ana": PersonRecord(display_name="Ana")}
    (camera,) = frigate["cameras"]
    face = {"type": "face", "id": "1", "name": "Ana", "score": 0.95, "camera": camera}
    payload = json.dumps(face | {"timestamp": time.time()}).encode()
    evidence = ExternalEvidence()
    evidence.configure(settings.fusion, settings.cameras.keys())
    evidence.hear("frigate/tracked_object_update", payload, False)
    span = time.monotonic() - 30, time.monotonic()
    (report,) = evidence.about("porch", span, people, alone=True, ended=True)
    assert report.person == "Ana"

    configs = entities(settings, people)
    made = {entity_id(topic, json.loads(config)) for topic, config in configs.items()}
    pages = (DOCS / "frigate.md").read_text() + (DOCS / "home-assistant.md").read_text()
    named = set(re.findall(r"\w+\.gaitwatch_home_\w+", pages))
    assert len(named) == 3
    assert named <= made
