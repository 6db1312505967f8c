import json
import threading
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from gaitwatch.events import Fall
from gaitwatch.gallery.records import PassRecord, PersonRecord
from gaitwatch.service.alerts import Alerter, Rule
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.synthetic import Scene, Walker, crossing
from support import SMALL, event, gaitwatch

PEOPLE = {
    "ana": PersonRecord(display_name="Ana K.", groups=["family"]),
    "bo": PersonRecord(display_name="Bo"),
}
UNUSABLE = {"outcome": "unusable", "reason": "uncertain"}


def alerter(**rule):
    made = Alerter()
    made.configure({"rule": Rule(**rule)}, ZoneInfo("Europe/Paris"))
    return made


@pytest.mark.parametrize(
    ("rule", "seen", "fires"),
    [
        ({"when": "match"}, {"person": "bo"}, True),
        ({"when": "match"}, {}, False),
        ({"when": "match"}, {"person": "just removed"}, False),
        ({"when": "match", "people": "ana"}, {"person": "ana"}, True),
        ({"when": "match", "people": ["ana"]}, {"person": "bo"}, False),
        ({"when": "match", "groups": ["family"]}, {"person": "ana"}, True),
        ({"when": "match", "groups": ["family"]}, {"person": "bo"}, False),
        ({"when": "match", "groups": ["family"], "people": ["bo"]}, {"person": "bo"}, True),
        ({"when": "stranger"}, {}, True),
        ({"when": "stranger"}, UNUSABLE, False),
        ({"when": "stranger"}, {"person": "ana"}, False),
        ({"when": "anyone"}, UNUSABLE, True),
        ({"when": "anyone", "cameras": ["gate"]}, {}, False),
        ({"when": "anyone", "zones": ["path"]}, {"zones": ["lawn"]}, False),
        ({"when": "anyone", "zones": ["path", "door"]}, {"zones": ["lawn", "path"]}, True),
        ({"when": "anyone", "direction": "in"}, {"crossed": ["out"], "direction": "out"}, False),
        (
            {"when": "stranger", "direction": "in"},
            {"crossed": ["in", "out"], "direction": "out"},
            True,
        ),
        ({"when": "fault"}, {}, False),
    ],
)
def test_rules(rule, seen, fires):
    assert len(alerter(**rule).sighting(event(**seen), PEOPLE, 0)) == fires


@pytest.mark.parametrize(
    ("hours", "utc", "fires"),
    [
        ("22:00-06:00", "2030-01-15 20:59", False),
        ("22:00-06:00", "2030-01-15 21:00", True),
        ("22:00-06:00", "2030-01-16 04:59", True),
        ("22:00-06:00", "2030-01-16 05:00", False),
        ("22:00-06:00", "2030-07-15 20:00", True),
        ("9:00 – 24:00", "2030-01-15 22:59", True),
        ("9:00 – 24:00", "2030-01-15 23:00", False),
    ],
)
def test_hours_follow_the_zone_through_midnight_and_summer(monkeypatch, hours, utc, fires):
    monkeypatch.setattr(time, "time", datetime.fromisoformat(f"{utc}+00:00").timestamp)
    assert len(alerter(when="anyone", hours=hours).sighting(event(), PEOPLE, 0)) == fires


def test_one_alert_a_pass_and_a_cool_down_for_each_person():
    rules = alerter(when="match", cooldown_s=60)
    steps = [
        ("1", "ana", 0),
        ("1", "ana", 70),
        ("2", "ana", 70),
        ("3", "ana", 100),
        ("4", "bo", 100),
        ("5", "ana", 131),
    ]
    counts = [
        len(rules.sighting(event("cycle", person, id=id_), PEOPLE, now_s))
        for id_, person, now_s in steps
    ]
    assert counts == [1, 0, 1, 0, 1, 1]


def test_a_pass_that_disagrees_overturns_its_alert_and_lifts_the_cool_down():
    rules = alerter(when="match")
    (alert,) = rules.sighting(event("cycle", "ana"), PEOPLE, 0)
    assert (alert.rule, alert.pass_id, alert.person, alert.display_name) == (
        "rule",
        "1",
        "ana",
        "Ana K.",
    )
    assert rules.concluded(event(**UNUSABLE)).overturned
    assert rules.sighting(event("cycle", "ana", id="2"), PEOPLE, 5)
    assert not rules.concluded(event(person="ana", id="2")).overturned


def test_one_fall_does_not_hide_anothers():
    rules = alerter(when="fall")
    steps = [("1", None), ("2", None), ("2", None), ("3", "ana"), ("4", "bo"), ("5", "ana")]
    falls = [
        Fall(id="f", camera="hall", source="usb:0", start_s=0, pass_id=id_, person=who)
        for id_, who in steps
    ]
    assert [len(rules.notice(fall, PEOPLE, now_s)) for now_s, fall in enumerate(falls)] == [
        1,
        1,
        0,
        1,
        1,
        0,
    ]


def test_rules_do_not_change_under_a_sighting(dispatch, monkeypatch):
    box = dispatch(None, "alerts.old.when = 'anyone'")
    reload = threading.Thread(target=box.events.configure, args=[ServiceSettings(), None])

    def is_on(*_):
        reload.start()
        reload.join(0.1)
        return True

    monkeypatch.setattr(Rule, "is_on", is_on)
    box.events.sightings([event("cycle")], [], {}, 0)
    reload.join()
    assert [each.rule for each in box.printed] == ["old"]


def test_a_rule_follows_a_merged_id_until_someone_else_takes_it():
    people = {"ana": PersonRecord(display_name="Ana", former_ids=["anna"])}
    assert alerter(when="match", people="anna").sighting(event(person="ana"), people, 0)
    people["anna"] = PersonRecord(display_name="Anna")
    assert not alerter(when="match", people="anna").sighting(event(person="ana"), people, 0)


def test_a_rule_that_names_no_one_enrolled_is_in_the_status_once_the_gallery_is_known(
    dispatch, caplog
):
    rules = {"typo": "people = 'Zelda'", "merged": "people = 'anna'", "club": "groups = 'golf'"}
    rules |= {"home": "groups = 'family'", "listed": "people = 'bo'"}
    box = dispatch(
        None,
        "".join(f"alerts.{name} = {{ when = 'match', {who} }}\n" for name, who in rules.items()),
    )
    box.events.check()
    assert box.status().unmatched_rules == []
    walk = PassRecord(
        sha256="0" * 64, camera="porch", date="2030-01-01T00:00:00Z", frame_size=(4, 3), model=None
    )
    ana = PersonRecord(display_name="Ana", former_ids=["anna"], groups=["family"], passes=[walk])
    box.events.announce({"ana": ana, "bo": PEOPLE["bo"]})
    box.events.check()
    assert box.status().unmatched_rules == ["typo", "club", "listed"]
    assert "Zelda" not in box.status().model_dump_json() + caplog.text


def test_faults():
    rules = alerter(when="fault", faults=["lost", "moved"])
    steps = [
        ("a", "dark", 0),
        ("a", "lost", 1),
        ("a", "lost", 2),
        ("b", "moved", 3),
        ("a", "lost", 99),
    ]
    assert [len(rules.fault(*step)) for step in steps] == [0, 1, 0, 1, 1]
    assert len(rules.fault("c", "lost", 200, earlier={"stalled"})) == 1
    assert rules.fault("d", "lost", 200, earlier={"stalled", "lost"}) == []
    assert alerter(when="fault").fault("c", "lost", 200, earlier={"stalled"}) == []


def test_a_walk_behind_a_post_is_one_pass_and_each_rule_alerts_once_as_soon_as_it_can(
    gallery, tmp_path
):
    Scene([crossing(Walker.random(1), seed=5)], SMALL, fps=15, posts=[(0.8, 4.5, 0.5)]).write(
        tmp_path / "post.mp4"
    )
    (tmp_path / "gaitwatch.toml").write_text(
        "gallery = 'gallery'\n[cameras.porch]\nsource = 'post.mp4'\nline = [[0.8, 0], [0.8, 1]]\n"
        "inside = [1, 0.5]\n"
        "[alerts]\nana = { when = 'match', people = ['Ana'], cooldown_s = 0 }\n"
        "someone = { when = 'anyone', cooldown_s = 0 }\n"
        "home = { when = 'match', direction = 'in' }\n"
        "away = { when = 'anyone', direction = 'out' }\n"
        "intruder = { when = 'stranger' }"
    )
    events = list(
        map(
            json.loads,
            gaitwatch("run", "--config", tmp_path / "gaitwatch.toml").stdout.splitlines(),
        )
    )
    assert [each.get("rule", "pass") for each in events if each["type"] != "cycle"] == [
        "someone",
        "ana",
        "home",
        "pass",
    ]
    first_name = next(number for number, each in enumerate(events) if each["person"])
    assert [each["type"] for each in events[first_name : first_name + 2]] == ["cycle", "alert"]
    assert (events[0]["rule"], events[-1]["direction"], events[-1]["overturned"]) == (
        "someone",
        "in",
        False,
    )
    assert {each.get("pass_id", each["id"]) for each in events} == {events[-1]["id"]}
