import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from gaitwatch.gallery.erasures import Erasures, Kept
from gaitwatch.gallery.records import PassRecord, PersonRecord
from gaitwatch.service.notifications.sentences import sentence
from gaitwatch.service.status import CameraStatus
from gaitwatch_lab import rig
from support import bytes_in, event

PARIS = ZoneInfo("Europe/Paris")
STEP_S = 10
PASS = PassRecord.model_construct()
PEOPLE = {
    "gran-id": PersonRecord(display_name="Gran", groups=["family"], passes=[PASS]),
    "bo": PersonRecord(display_name="Bo", groups=["family"], passes=[PASS]),
    "no-pass": PersonRecord(display_name="New", groups=["family"]),
}
SETTINGS = """
timezone = 'Europe/Paris'
mqtt.broker = 'localhost'
home_assistant = { enabled = true, commands = true }
[alerts.up]
when = 'not_seen'
"""
RULE = "people = 'gran-id'\nsince = '09:00'\nby = '10:00'\n"


class Home:
    """A box on a clock that the test moves."""

    def __init__(self, dispatch, monkeypatch, rule, start):
        self._dispatch, self._rule = dispatch, rule
        self.now_s = self._seconds(start)
        monkeypatch.setattr(time, "time", lambda: self.now_s)
        self.state, self.has_gallery, self.printed = "ok", True, []
        self.problems = {}
        self.start()

    def start(self):
        """The one before it is not stopped, as after a kill."""
        self.box = self._dispatch(None, SETTINGS + self._rule)
        self.events = self.box.events
        self.events._output = self.printed.append
        self.events._status = self._status
        self.events.announce(PEOPLE)

    def run_to(self, moment):
        while self.now_s < self._seconds(moment):
            self.now_s += STEP_S
            self.events.check()

    def skip_to(self, moment):
        self.now_s = self._seconds(moment)

    def see(self, kind="pass", person="gran-id", **fields):
        self.events.sightings([], [event(kind, person, **fields)], PEOPLE, 0)

    @property
    def alerts(self):
        return [each for each in self.printed if each.type == "alert"]

    def _seconds(self, moment):
        moment = moment if " " in moment else f"2030-03-29 {moment}"
        return datetime.fromisoformat(moment).replace(tzinfo=PARIS).timestamp()

    def _status(self):
        status = rig.bare_status("home", self.problems, gallery_available=self.has_gallery)
        cameras = {"porch": CameraStatus.model_construct(state=self.state)}
        return status.model_copy(update={"cameras": cameras})


@pytest.fixture
def home(dispatch, monkeypatch, tmp_path):
    (tmp_path / "state").mkdir()
    return lambda rule=RULE, start="08:59": Home(dispatch, monkeypatch, rule, start)


def test_it_fires_once_a_day_for_whoever_was_not_seen(home):
    box = home(RULE.replace("people = 'gran-id'", "groups = 'family'"))
    box.see()  # too early to count
    box.run_to("09:30")
    box.see(person="bo")
    box.run_to("09:59")
    assert not box.alerts
    box.run_to("10:05")
    box.start()
    box.run_to("10:10")
    assert [sentence(each, PARIS) for each in box.alerts] == [
        "Gran was not seen between 09:00 and 10:00."
    ]
    box.skip_to("2030-03-30 08:59")
    box.run_to("2030-03-30 10:01")
    assert [each.person for each in box.alerts] == ["gran-id", "bo", "gran-id"]


def test_it_spans_midnight_and_a_change_of_the_clocks(home):
    box = home("people = 'gran-id'\nsince = '23:30'\nby = '03:30'", "2030-03-30 23:29")
    box.run_to("2030-03-31 03:31")
    (alert,) = box.alerts
    assert (alert.since[11:16], alert.by[11:16], alert.time[11:16]) == ("22:30", "01:30", "01:30")


@pytest.mark.parametrize(
    ("sightings", "fires"),
    [
        ([{"zones": ["door"]}], False),
        ([{"zones": ["lawn"]}], True),
        ([{"zones": ["door"], "kind": "cycle"}], False),
        ([{"zones": ["door"], "kind": "cycle"}, {"zones": ["door"], "person": None}], True),
    ],
)
def test_what_counts_as_seen(home, sightings, fires):
    box = home(f"{RULE}zones = 'door'\n[cameras.porch.zones]\ndoor = [[0,0],[1,0],[1,1]]")
    box.run_to("09:59")
    for each in sightings:
        box.see(**each)
    box.run_to("10:01")
    assert len(box.alerts) == fires


@pytest.mark.parametrize("cause", ["lost", "dark", "paused", "busy", "gallery", "down"])
@pytest.mark.parametrize(("until", "fires"), [("09:32", True), ("09:35", False)])
def test_it_is_silent_if_the_box_could_not_see(home, cause, until, fires):
    box = home()
    box.run_to("09:30")
    if cause == "down":
        box.events.stop(0)
        box.skip_to(until)
        box.start()
    box.state = cause if cause in ("lost", "dark") else "ok"
    box.problems = {"camera porch": "too busy"} if cause == "busy" else {}
    box.has_gallery = cause != "gallery"
    box.events.switches.pause("porch", paused=cause == "paused")
    box.run_to(until)
    box.state, box.has_gallery, box.problems = "ok", True, {}
    box.events.switches.pause("porch", paused=False)
    box.run_to("10:01")
    assert len(box.alerts) == fires
    assert fires or "alert up: not raised" in box.box._health.last_error.message


def test_a_dark_room_need_not_silence_it(home):
    box = home(f"{RULE}faults = ['lost']")
    box.state = "dark"
    box.run_to("10:01")
    assert box.alerts


@pytest.mark.parametrize("is_seen", [False, True])
def test_it_survives_a_kill(home, monkeypatch, is_seen):
    box = home()
    monkeypatch.setattr(time, "monotonic", lambda: box.now_s)
    box.run_to("09:20")
    if is_seen:
        box.see()
    box.run_to("09:59:30")
    box.start()
    box.run_to("10:01")
    assert len(box.alerts) == (not is_seen)
    assert not box.box._health.last_error


def test_it_is_silent_while_disarmed(home):
    box = home()
    box.events.switches.arm(armed=False)
    box.run_to("10:01")
    assert not box.alerts


def test_someone_who_is_removed_is_erased_and_not_missed(home, tmp_path):
    box = home()
    box.run_to("09:10")
    assert b"gran-id" in bytes_in(tmp_path / "state")
    box.events.erase_all_but(Kept({}, Erasures.of(PEOPLE)))
    assert b"gran-id" not in bytes_in(tmp_path / "state")
    box.run_to("10:01")
    assert not box.alerts
