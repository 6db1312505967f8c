"""The switches, and the commands that move them."""

import pytest

from gaitwatch.config import load_config
from gaitwatch.service.switches import Switches
from gaitwatch.types import GaitwatchError
from support import wait_for

ON = "home_assistant = { enabled = true, commands = true }\n"
ARM, PAUSE = "gaitwatch/home/set/armed", "gaitwatch/home/set/paused/porch"


def settings(folder, text):
    (folder / "switches.toml").write_text(f"cameras.porch.source = 'usb:7'\n{text}")
    (folder / "state").mkdir(exist_ok=True)
    return load_config(folder / "switches.toml")


def started(folder, text=ON):
    switches = Switches()
    switches.configure(settings(folder, text))
    return switches


def positions(switches):
    return switches.is_armed, switches.is_paused("porch")


def test_positions_last_until_commands_are_turned_off(tmp_path):
    switches = started(tmp_path)
    switches.arm(armed=False)
    switches.pause("porch", paused=True)
    assert positions(started(tmp_path)) == (False, True)
    switches.configure(settings(tmp_path, ""))
    switches.arm(armed=False)
    assert positions(switches) == positions(started(tmp_path)) == (True, False)


def test_a_damaged_file_opens_no_camera(tmp_path):
    started(tmp_path).arm(armed=False)
    (tmp_path / "state/switches.json").write_bytes(b"\0\xff")
    switches = started(tmp_path)
    assert positions(switches) == (True, True)
    assert "every camera is paused" in switches.fault
    switches.pause("porch", paused=False)
    assert (positions(started(tmp_path)), switches.fault) == ((True, False), None)


def test_a_pause_that_cannot_be_saved_holds_and_says_so(tmp_path):
    switches = started(tmp_path)
    (tmp_path / "state/switches.json").mkdir()
    switches.pause("porch", paused=True)
    assert switches.is_paused("porch")
    assert "a restart would undo them" in switches.fault


def test_commands_need_discovery(tmp_path):
    with pytest.raises(GaitwatchError, match="commands needs enabled"):
        settings(tmp_path, "home_assistant.commands = true")


def test_only_a_fresh_and_allowed_command_is_obeyed(broker, dispatch, tmp_path):
    heard = broker.start().subscribe()
    broker.send(ARM, "OFF", "-r")
    box = dispatch(broker.address, ON)
    switches = box.events.switches
    wait_for(lambda: heard("status"), "the connection")
    broker.send(ARM, "OFF", "-r", "-q", 1)  # while it listens
    for junk in ("off", "", '{"state": "OFF"}'):
        broker.send(ARM, junk, "-q", 1)
    broker.send(PAUSE, "ON", "-q", 1)
    wait_for(lambda: switches.is_paused("porch"), "the pause", 20)
    assert switches.is_armed
    broker.send(ARM, "OFF", "-q", 1)
    wait_for(lambda: not switches.is_armed, "the disarming", 20)
    box.events.stop(0)

    told = len(heard("availability"))
    box = dispatch(broker.address, "home_assistant.enabled = true")
    box.events.announce({})
    wait_for(lambda: len(heard("availability")) > told, "the connection")
    wait_for(lambda: heard("problem/config"), "discovery")
    broker.send(PAUSE, "ON", "-q", 1)
    broker.send("homeassistant/status", "online", "-q", 1)
    wait_for(lambda: len(heard("problem/config")) > 1, "an answer to the later message")
    assert positions(box.events.switches) == (True, False)
    assert not [topic for topic, _ in heard() if "/switch/" in topic]
