"""The last person at each camera, and who is at home, on a real broker."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.mqtt.whereabouts import Whereabouts
from gaitwatch.service.settings import ServiceSettings
from support import event, wait_for

DOOR = """
home_assistant.enabled = true
cameras.porch.line = [[0.5, 0], [0.5, 1]]
cameras.porch.inside = [0.9, 0.5]
"""
SHED = "cameras.shed.source = 'usb:8'"
ANA, BO = PersonRecord(display_name="Ána"), PersonRecord(display_name="Bo")
PEOPLE = {"ana": ANA, "bo": BO}
NO_ONE = {"person": None, "display_name": None}


def latest(heard, topic):
    return dict(heard()).get(f"gaitwatch/home/{topic}")


def last_person(heard, camera):
    return json.loads(latest(heard, f"last_person/{camera}") or "null")


def test_they_follow_the_passes_and_go_with_the_person_where_no_wildcard_is_answered(
    broker, dispatch, tmp_path
):
    filters = [f"gaitwatch/home/{level}/+" for level in ("last_seen", "last_person", "presence")]
    broker.start(broker.refusing(*filters, "homeassistant/+/gaitwatch_home/+/config"))
    heard, box = broker.subscribe(), dispatch(broker.address, DOOR + SHED)
    box.events.announce(PEOPLE)
    for each in (
        event(person="ana", direction="out"),
        event(person="bo", direction="out", clock_set=False),
        event(person="ana", direction="in"),
        event(direction="out"),  # a stranger
        event(person="ana", camera="shed"),
    ):
        box.events.publisher.publish(each)
    ana = {"person": "ana", "display_name": "Ána"}
    wait_for(lambda: last_person(heard, "shed") == ana, "the last pass", 20)
    assert last_person(heard, "porch") == ana
    wait_for(lambda: latest(heard, f"presence/{BO.key}") == "not_home", "his leaving", 20)
    wait_for(lambda: latest(heard, f"presence/{ANA.key}") == "home", "her return", 20)
    box.events.announce(PEOPLE | {"ana": ANA.model_copy(update={"display_name": "Anna"})})
    wait_for(lambda: last_person(heard, "porch")["display_name"] == "Anna", "her new name", 20)
    box.events.stop(0)

    # She is erased while the box is off, and the shed is taken out of its settings.
    box = dispatch(broker.address, DOOR)
    box.events.announce({"bo": BO})
    note = tmp_path / "whereabouts.json"
    wait_for(lambda: ANA.key not in note.read_text(), "the clearing", 20)
    retained = broker.retained()
    assert [each for each in (ANA.key, "Anna", '"ana') if each in json.dumps(retained)] == []
    assert json.loads(retained["gaitwatch/home/last_person/porch"]) == NO_ONE
    assert retained[f"gaitwatch/home/presence/{BO.key}"] == "not_home"
    box.events.stop(0)

    box = dispatch(broker.address)  # discovery is off
    box.events.announce({"bo": BO})
    wait_for(lambda: BO.key not in note.read_text(), "the clearing", 20)
    wait_for(lambda: not latest(heard, f"presence/{BO.key}"), "his topic to go", 20)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("whereabouts")


@given(st.binary(max_size=20), st.integers(0, 120))
def test_a_damaged_note_names_no_one_who_was_not_there(folder, junk, place):
    path = folder / "whereabouts.json"
    Whereabouts("home", path).seen(ANA.key, "porch", "in")
    whole = path.read_bytes()
    path.write_bytes(whole[:place] + junk + whole[place + len(junk) :])
    whereabouts = Whereabouts("home", path)
    whereabouts.load()
    settings = ServiceSettings.model_validate({"cameras": {"porch": {"source": "usb:7"}}})
    (state,) = whereabouts.states(settings, PEOPLE).values()
    assert json.loads(state)["person"] in ("ana", None)
    assert not any(set(topic) & set("+#\0") for topic in whereabouts.topics())
