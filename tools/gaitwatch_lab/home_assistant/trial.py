"""A day in a home, with a real box, broker and Home Assistant, and the manual's automations."""

import re
import signal
import subprocess
import textwrap
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import psutil

from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import GaitwatchError
from gaitwatch_lab import rig
from gaitwatch_lab.home_assistant import core, environment

SIZE = 384, 216
FPS = 15
PATIENCE_S = 120
NAME = "Ana"
CONFIG = """
gallery = "gallery"
state = "state"
mqtt = {{ broker = "{broker}", box = "home" }}
home_assistant = {{ enabled = true, commands = true }}
review.hours = 1
alerts.family = {{ when = "match", cooldown_s = 0 }}
[cameras.porch]
source = "loop:{clip}.mp4"
line = [[0.5, 0], [0.5, 1]]
inside = [0.9, 0.5]
"""
# Each is a walker, and whether they go leftwards, which is out.
CLIPS = {
    "first": (1, False),
    "second": (1, True),
    "in": (1, False),
    "out": (1, True),
    "stranger": (2, False),
}

ARMED = "switch.gaitwatch_home_alerts_armed"
PAUSED = "switch.gaitwatch_home_porch_paused"
CAMERA = "sensor.gaitwatch_home_porch_state"
PROBLEM = "binary_sensor.gaitwatch_home_problem"
PASS = "event.gaitwatch_home_porch_pass"
LAST_PERSON = "sensor.gaitwatch_home_porch_last_person"
LAST_SEEN = "sensor.gaitwatch_home_ana_last_seen"
TRACKER = "device_tracker.gaitwatch_home_ana"
REVIEW = "sensor.gaitwatch_home_waiting_for_review"


def check(folder: Path, page: Path, say: Callable[[str], None] = print) -> dict[str, object]:
    """Raises GaitwatchError at the first thing that Home Assistant does not show as it should.

    `folder` is its environment, which is made if need be. `page` is docs/home-assistant.md.
    """
    automations = _automations(page)
    python = environment.python_in(folder.resolve())
    with rig.site() as (site, broker), ExitStack() as stack:
        (site / "core").mkdir()
        (site / "core/automations.yaml").write_text(automations)
        home = _Home(python, site, broker, stack, say)
        for step in (_arrive, _arm, _pause, _restart, _leave, _review, _erase):
            step(home)
        home.require_no_complaint()
        entities = [each for each in home.core.view().states if ".gaitwatch_home_" in each]
    return {"home_assistant": environment.RELEASE, "entities": len(entities), "checks": home.checks}


def _automations(page: Path) -> str:
    """The page's YAML blocks, as the items of one list."""
    blocks = re.findall("```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    if not blocks:
        raise GaitwatchError(f"{page} holds no automation")
    return "".join(f"-\n{textwrap.indent(block, '  ')}" for block in blocks)


class _Home:
    """A box with one person enrolled, and Home Assistant."""

    def __init__(
        self, python: Path, site: Path, broker: str, stack: ExitStack, say: Callable[[str], None]
    ) -> None:
        self.checks = 0
        self._python = python
        self._site = site
        self._broker = broker
        self._say = say
        self._config = site / "gaitwatch.toml"
        self._core_stack = stack.enter_context(ExitStack())
        self._box_stack = stack.enter_context(ExitStack())
        self.start_core()
        for seed, (name, (person, leftwards)) in enumerate(CLIPS.items(), 1):
            walk = crossing(Walker.random(person), leftwards=leftwards, seed=seed)
            Scene([walk], SIZE, fps=FPS, seed=seed).write(site / f"{name}.mp4")
        self.gaitwatch("enrol", "--person", NAME, "first.mp4", "second.mp4")
        self._write_config("in")
        self.core.view()  # it is up
        self.start_box()

    def gaitwatch(self, *words: str) -> None:
        command = [*rig.GAITWATCH, *words, "--gallery", "gallery"]
        subprocess.run(command, cwd=self._site, check=True, capture_output=True)

    def start_core(self) -> None:
        self._core_stack.close()
        port = int(self._broker.rpartition(":")[2])
        running = core.running(self._python, self._site / "core", port)
        self.core = self._core_stack.enter_context(running)

    def start_box(self) -> None:
        started = rig.started(*rig.GAITWATCH, "run", "--config", self._config)
        self.box: psutil.Popen = self._box_stack.enter_context(started)

    def play(self, clip: str) -> None:
        self._write_config(clip)
        self.box.send_signal(signal.SIGHUP)

    def expect(self, what: str, holds: Callable[[core.View], object]) -> None:
        try:
            rig.wait_for(lambda: holds(self.core.view()), what, PATIENCE_S)
        except GaitwatchError as error:
            raise GaitwatchError(f"{error}; Home Assistant has {self.core.view()}") from None
        self._passed(what)

    def expect_states(self, what: str, states: dict[str, str]) -> None:
        self.expect(what, lambda view: states.items() <= view.states.items())

    def require(self, what: str, *, holds: bool) -> None:
        if not holds:
            raise GaitwatchError(f"not so: {what}; Home Assistant has {self.core.view()}")
        self._passed(what)

    def require_no_complaint(self) -> None:
        self.require("Home Assistant has logged no warning", holds=not self.core.view().complaints)

    def _passed(self, what: str) -> None:
        self.checks += 1
        self._say(f"ok: {what}")

    def _write_config(self, clip: str) -> None:
        self._config.write_text(CONFIG.format(broker=self._broker, clip=clip))


def _arrive(home: _Home) -> None:
    home.expect_states("the box is discovered", {CAMERA: "ok", PROBLEM: "off", PAUSED: "off"})
    message = f"family: {NAME} at porch"
    home.expect("an alert is sent on", lambda view: message in view.notifications)
    home.require("nothing else is", holds=set(home.core.view().notifications) == {message})
    home.expect_states("she has come home", {LAST_PERSON: NAME, TRACKER: "home"})
    home.expect("she was seen", lambda view: view.states[LAST_SEEN][:4].isdigit())


def _arm(home: _Home) -> None:
    def next_pass(what: str) -> None:
        latest = home.core.view().states[PASS]
        home.expect(what, lambda view: view.states[PASS] != latest)

    home.core.call("switch", "turn_off", ARMED)
    home.expect_states("the alerts are disarmed", {ARMED: "off"})
    next_pass("a pass that began while armed is over")
    sent = home.core.view().notifications
    next_pass("passes go on while disarmed")
    home.require("they raise no alert", holds=home.core.view().notifications == sent)
    home.core.call("switch", "turn_on", ARMED)
    home.expect("armed again, it alerts", lambda view: len(view.notifications) > len(sent))


def _pause(home: _Home) -> None:
    home.core.call("switch", "turn_on", PAUSED)
    paused = {PAUSED: "on", CAMERA: "paused", PROBLEM: "off"}
    home.expect_states("the camera is paused", paused)
    home.require("its decoder has ended", holds=not home.box.children())
    sent = home.core.view().notifications
    home.box.kill()
    home.expect_states("a killed box is unavailable", {PAUSED: "unavailable"})
    home.start_box()
    home.expect_states("it starts paused", paused | {LAST_PERSON: NAME, TRACKER: "home"})
    home.require("no alert is repeated", holds=home.core.view().notifications == sent)


def _restart(home: _Home) -> None:
    home.require_no_complaint()
    home.start_core()
    states = {PAUSED: "on", ARMED: "on", LAST_PERSON: NAME, TRACKER: "home"}
    home.expect_states("Home Assistant knows it all after its own restart", states)
    home.require("its restart repeats no alert", holds=not home.core.view().notifications)


def _leave(home: _Home) -> None:
    home.core.call("switch", "turn_off", PAUSED)
    home.expect_states("the camera is open again", {PAUSED: "off", CAMERA: "ok"})
    home.require("the restart has disarmed nothing", holds=home.core.view().states[ARMED] == "on")
    home.core.call("switch", "turn_off", ARMED)
    home.expect_states("it is disarmed by hand", {ARMED: "off"})
    home.play("out")
    home.expect_states("her leaving arms the alerts", {TRACKER: "not_home", ARMED: "on"})
    home.play("in")
    home.expect_states("her return disarms them", {TRACKER: "home", ARMED: "off"})


def _review(home: _Home) -> None:
    before = int(home.core.view().states[REVIEW])
    home.play("stranger")
    home.expect("a stranger waits for review", lambda view: int(view.states[REVIEW]) > before)


def _erase(home: _Home) -> None:
    home.gaitwatch("gallery", "remove", NAME)
    home.expect_states("erased, she is not the last person", {LAST_PERSON: "unknown"})
    home.expect("her entities are gone", lambda view: not {TRACKER, LAST_SEEN} & view.states.keys())
