import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from gaitwatch.config import load_config
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system.settings import Secret

FOLDER = Path(__file__).parents[2] / "systemd"
EXAMPLE = (FOLDER / "gaitwatch.toml").read_text()
COMMENTED_OUT = re.compile(r"^#(?=\S)", re.MULTILINE)  # prose has a space after its #


@pytest.fixture
def load(tmp_path):
    shutil.copy(FOLDER.parent / "models/energy-cnn.onnx", tmp_path / "site.onnx")
    (tmp_path / "types.json").write_text(
        '{"trait": "flight", "limit": 0.5, "under": "walk", "over": "run"}'
    )

    def load(text):
        (tmp_path / "gaitwatch.toml").write_text(text)
        return load_config(tmp_path / "gaitwatch.toml")

    return load


def keys_of(kind, prefix=""):
    if BaseModel not in getattr(kind, "__mro__", ()):
        return {key for inner in get_args(kind) for key in keys_of(inner, prefix)}
    fields = {} if kind is Secret else kind.model_fields
    return {
        key
        for name, field in fields.items()
        for key in {prefix + name, *keys_of(field.annotation, f"{name}.")}
    }


def given(value, prefix=""):
    """Each key that the file sets, with its value and its field."""
    if isinstance(value, dict):
        for inner in value.values():
            yield from given(inner, prefix)
    elif isinstance(value, BaseModel) and not isinstance(value, Secret):
        for name in value.model_fields_set:
            yield prefix + name, getattr(value, name), type(value).model_fields[name]
            yield from given(getattr(value, name), f"{name}.")


def test_as_shipped_it_has_one_camera_and_talks_to_no_one(load):
    config = load(EXAMPLE)
    assert [camera.is_live for camera in config.cameras.values()] == [True]
    assert config.gallery == Path("/var/lib/gaitwatch/gallery")
    assert not any([config.mqtt.broker, config.sync, config.web.enabled, config.alerts])


def test_uncommented_it_loads_and_sets_every_key(load):
    assert {key for key, _, _ in given(load(COMMENTED_OUT.sub("", EXAMPLE)))} == keys_of(
        ServiceSettings
    )


def test_it_shows_the_real_defaults(load):
    for key, value, field in given(load(COMMENTED_OUT.sub("", EXAMPLE))):
        if isinstance(field.default, str | int | float):
            assert value == field.default, key


def first_config(source, broker=""):
    command = [sys.executable, FOLDER / "installer/first_config.py", source, broker]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_installer_fills_in_a_camera_and_a_broker(load):
    source = r'rtsp://viewer:a"\1&b@yard.example/stream'
    config = load(first_config(source, "localhost").stdout)
    assert (config.cameras["camera"].source, config.mqtt.broker) == (source, "localhost")


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["usb:x"], "usb:N"), (["walk.mp4"], "loop:FILE"), (["usb:0", "far.example"], "TLS")],
)
def test_the_installer_writes_no_config_that_would_not_run(words, cause):
    done = first_config(*words)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
