import io
import json
import os
import stat
import subprocess

import pytest
import tomli
import typer
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.cli.setup import setup
from gaitwatch.config import load_config
from gaitwatch.diagnostics import devices
from gaitwatch.diagnostics.draft import Draft
from gaitwatch.diagnostics.toml_text import toml_text
from gaitwatch.diagnostics.trials import readings_of
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import GaitwatchError
from support import SMALL, files_of, free_port

PASSWORD = 'p@ss "w%41rd\\'
MINE = """
gallery = "people"
[cameras.porch]
source = "usb:7"
zones.path = [[0.1, 0.6], [0.9, 0.6], [0.9, 1.0]]
[mqtt]
broker = "far.example"
allow_plaintext = true
username = "old"
password = { file = "mqtt-password" }
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "etc").mkdir()
    return tmp_path / "etc/gaitwatch.toml"


@pytest.fixture
def run(config, monkeypatch):
    app = typer.Typer()
    app.command()(setup)

    def run(*words, answers=()):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{each}\n" for each in answers)))
        app([*map(str, words), "--config", str(config)], standalone_mode=False)
        return load_config(config)

    return run


@pytest.fixture
def stock_broker(broker, tmp_path):
    """As Home Assistant's, at an address that is loopback and does not look it."""
    logins = tmp_path / "logins"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "ana", PASSWORD], check=True)
    broker.start(f"password_file {logins}")
    return f"127.1:{broker.port}"


def test_wrong_answers_are_asked_again(run, config, stock_broker, rtsp, tmp_path, capsys):
    Scene([crossing(Walker.random(1))], SMALL, fps=15).write(tmp_path / "walk.mp4")
    rtsp.start(tmp_path / "walk.mp4", PASSWORD)
    camera = ["usb:x", rtsp.url, "admin", "wrong", rtsp.url, "admin", PASSWORD]
    broker = [stock_broker, "", stock_broker, "y", "ana", "wrong"]
    broker += [stock_broker, "y", "ana", PASSWORD]
    settings = run(answers=[*camera, *broker, "", "", "", "my phone", "json://hook.example/t0ken"])

    said = capsys.readouterr()
    assert "384×216" in said.out
    assert len(said.err.splitlines()) == 5
    assert "refused the connection" in said.err
    assert settings.cameras["camera"].password.read() == settings.mqtt.password.read() == PASSWORD
    assert settings.mqtt.allow_plaintext
    assert settings.home_assistant.enabled
    assert (settings.web.enabled, settings.web.bind) == (True, "127.0.0.1")
    assert settings.gallery.is_dir()
    assert settings.notify["phone"].url.read() == "json://hook.example/t0ken"
    for secret in ("p@ss", "t0ken", settings.web.token.read()):
        assert secret not in said.out + said.err + config.read_text()
    assert {stat.S_IMODE(path.stat().st_mode) for path in config.parent.iterdir()} == {0o600}


def test_a_rule_for_another_destination_does_not_stand_in_for_the_new_one(tmp_path):
    tables = {"alerts": {"mine": {"when": "fall", "notify": "iphone"}}}
    Draft(tmp_path / "gaitwatch.toml", tables).set_notification("json://hook.example/t0ken")
    assert tables["alerts"]["recognised"] == {"when": "match", "notify": ["phone"]}


def test_options_alone_need_consent_and_a_login_that_works(run, config, stock_broker, tmp_path):
    config.write_text(MINE)
    (config.parent / "mqtt-password").write_text("the old one")
    before = files_of(config.parent)
    (file := tmp_path / "password").write_text("wrong\n")
    options = ["--broker", stock_broker, "--username", "ana", "--password-file", file]
    for more, cause in [
        (["--allow-plaintext"], "left as it is"),
        (["--yes"], "--allow-plaintext"),
        (["--yes", "--allow-plaintext"], "refused the connection"),
    ]:
        with pytest.raises(GaitwatchError, match=cause):
            run(*options, *more)
        assert files_of(config.parent) == before

    file.write_text(f"{PASSWORD}\n")
    settings = run(*options, "--yes", "--allow-plaintext")
    assert settings.mqtt.password.read() == PASSWORD
    assert settings.cameras["porch"].zones.keys() == {"path"}
    assert settings.gallery == config.parent / "people"
    old = load_config(config.parent / "gaitwatch.toml.old")
    assert (old.mqtt.broker, old.mqtt.password.read()) == ("far.example", "the old one")

    settings = run("--broker", "mqtts://other.example", "--untested", "--yes")
    assert (settings.mqtt.allow_plaintext, settings.mqtt.password) == (False, None)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "not answered"),
        ("--source walk.mp4", "loop:FILE"),
        ("--source loop:/missing.mp4", "missing.mp4"),
        ("--source usb:0 --untested --camera a/b", "MQTT topic"),
        ("--source usb:0 --username ana", "go with --broker"),
        ("--home-assistant", "--broker too"),
        ("--page everywhere", "takes an address"),
        ("--page 127.0.0.1", "--source"),
        ("--broker ana:secret@localhost", "cannot hold a password"),
        ("--broker 127.0.0.1:PORT", "cannot connect"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, config, words, cause):
    with pytest.raises(GaitwatchError, match=cause):
        run(*words.replace("PORT", str(free_port())).split())
    assert not files_of(config.parent)


def test_a_bad_name_ends_the_questions(run):
    with pytest.raises(GaitwatchError, match="MQTT topic"):
        run("--camera", "a/b", "--untested", answers=["usb:7"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another group")
def test_the_service_can_read_what_root_writes(run, config):
    os.chown(config.parent, 0, 4321)
    config.parent.chmod(0o750)
    run("--source", "rtsp://ana:secret@yard.example/1", "--untested")
    found = [path.stat() for path in config.parent.iterdir()]
    assert [(stat.S_IMODE(each.st_mode), each.st_gid) for each in found] == [(0o640, 4321)] * 2


def test_a_typed_login_is_taken_out_of_the_address():
    readings = readings_of("rtsp://ana:a@b%41@yard.example:554/1?x=y")
    assert [each.password for each in readings] == ["a@bA", "a@b%41"]
    assert {each.source for each in readings} == {"rtsp://yard.example:554/1?x=y"}


def test_attached_cameras_are_found_and_codecs_are_not(tmp_path, monkeypatch):
    for device, name, driver, index in [
        ("v4l-subdev0", "imx219 10-0010", "imx219", 0),
        ("video0", "unicam-image", "unicam", 0),
        ("video1", "HD Webcam", "uvcvideo", 0),
        ("video2", "HD Webcam", "uvcvideo", 1),
        ("video10", "bcm2835-codec-decode", "bcm2835-codec", 0),
    ]:
        (folder := tmp_path / device).mkdir()
        (folder / "name").write_text(f"{name}\n")
        (folder / "index").write_text(f"{index}\n")
        (folder / "device").mkdir()
        (folder / "device/driver").symlink_to(driver)
    monkeypatch.setattr(devices, "VIDEO_DEVICES", tmp_path)
    monkeypatch.setattr(devices, "DEVICE_FILES", tmp_path)
    monkeypatch.setattr(devices, "JETSON_MARK", tmp_path / "none")
    monkeypatch.setattr(devices, "webcams", list)
    assert list(devices.attached_cameras()) == ["picamera:0", str(tmp_path / "video1")]


# ONNX Runtime may have turned subnormal numbers off in this process.
FLOATS = st.floats(allow_nan=False, allow_subnormal=False)
VALUES = st.recursive(
    st.text() | st.booleans() | st.integers() | FLOATS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), VALUES, max_size=4))
def test_any_settings_are_read_back_as_they_were(tables):
    assert json.dumps(tomli.loads(toml_text(tables)), sort_keys=True) == json.dumps(
        tables, sort_keys=True
    )
