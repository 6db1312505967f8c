import random
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from gaitwatch.events import Alert, Fall
from gaitwatch.gallery.erasures import Erasures, Kept
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.history import forgetting, retention, store
from gaitwatch.history.keeper import Keeper, Plan
from gaitwatch.history.moments import moment_s
from gaitwatch.history.store import Filter, History
from gaitwatch.system.clock import DAY_S, seconds_of, timestamp
from gaitwatch.types import GaitwatchError
from support import bytes_in, event

NOW_S = int(time.time()) - 10
PEOPLE = "Anastasia", 'Bo "Ø" \\', "Caspian"
PARIS = ZoneInfo("Europe/Paris")


def crowd(count, span_s=100):
    """Out of order, and many at the same time."""
    pick = random.Random(1)
    for number in range(count):
        common = {
            "id": f"event-{number:05}",
            "camera": pick.choice(["porch", "yard"]),
            "time": timestamp(NOW_S - pick.randrange(span_s)),
            "person": pick.choice([None, *PEOPLE]),
            "clock_set": True,
        }
        near = [{"person": common["person"] or pick.choice(PEOPLE), "score": 2}]
        fall = Fall(**common, source="usb:0", start_s=0, pass_id="1")
        yield pick.choice("ab"), fall if number % 5 == 0 else event(**common, candidates=near)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    history = History(tmp_path_factory.mktemp("history") / "history.db")
    events = list(crowd(200))
    assert history.add(events + events[:50]) == 200
    return history, events


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "history.db")


def maybe(*values):
    return st.sampled_from([None, *values])


@seed(1)
@settings(max_examples=60, deadline=None, database=None)
@given(
    st.fixed_dictionaries(
        {
            "since_s": maybe(NOW_S - 70),
            "until_s": maybe(NOW_S - 20),
            "person": maybe(*PEOPLE[:2]),
            "camera": maybe("porch"),
            "outcome": maybe("match", "unknown"),
            "types": maybe(["fall"], ["fall", "pass"]),
            "box": maybe("a"),
        }
    ),
    st.integers(3, 40),
)
def test_pages_of_any_filter_are_what_a_plain_search_gives(filled, asked, size):
    history, events = filled

    def fits(box, each):
        has = {"box": box, **each.model_dump()}
        return (
            (asked["since_s"] or 0) <= seconds_of(each.time) < (asked["until_s"] or 1e11)
            and each.type in (asked["types"] or [each.type])
            and all(
                asked[key] in (None, has.get(key)) for key in ("person", "camera", "outcome", "box")
            )
        )

    expected = sorted((pair for pair in events if fits(*pair)), key=lambda pair: pair[1].time)
    found = []
    while page := history.query(
        Filter(**asked, limit=size, before=found[-1].cursor if found else None)
    ):
        found += page
    assert [(each.box, each.event) for each in found] == expected[::-1]


def test_reading_makes_no_file_and_goes_past_a_page(history, filled, monkeypatch):
    assert history.query() == []
    assert not history.path.exists()
    monkeypatch.setattr(store, "PAGE", 7)
    assert len(filled[0].query()) == 200
    with pytest.raises(GaitwatchError, match="not a place"):
        filled[0].query(Filter(before="1; DROP"))


def test_what_is_too_old_or_too_much_leaves_no_trace(history, tmp_path):
    events = list(crowd(1500, span_s=2 * DAY_S))
    history.add([*events, ("a", event(person="Oldfield", time=timestamp(NOW_S - 2 * DAY_S)))])
    retention.set_limits(history.path, 1, 600)
    assert all(seconds_of(each.event.time) > NOW_S - DAY_S for each in history.query())
    retention.expire(history.path, NOW_S)
    newest = {each.id for _, each in sorted(events, key=lambda pair: pair[1].time)[-600:]}
    assert {each.event.id for each in history.query()} == newest
    left = bytes_in(tmp_path)
    assert {each.id for _, each in events if each.id.encode() in left} == newest
    assert b"Oldfield" not in left
    retention.expire(history.path, NOW_S + 2 * DAY_S)
    assert not any(word in bytes_in(tmp_path) for word in (b"Caspian", b"porch", b"event-"))


@pytest.mark.parametrize(("gone", "trace"), [(PEOPLE[0], "Anastasia"), (PEOPLE[1], "Ø")])
def test_an_erased_person_leaves_no_trace_even_as_the_nearest(history, tmp_path, gone, trace):
    events = list(crowd(1500))
    claim = {"person": gone, "verdict": "refuted", "score": 0}
    sources = [{"source": "face", "person": gone, "score": 1, "share": 1}]
    events.append(("a", event(claim=claim, sources=sources)))
    history.add(events)
    kept = Kept({}, Erasures.of({gone: PersonRecord(display_name=gone)}))
    forgetting.follow(history.path, kept)
    assert trace.encode() not in bytes_in(tmp_path)
    others = {each.id for _, each in events if each.person != gone}
    assert {each.event.id for each in history.query()} == others
    written = history.path.read_bytes()
    forgetting.follow(history.path, kept)
    assert history.path.read_bytes() == written


def test_a_namesake_inherits_nothing(history):
    history.add([("a", event(id="old", person="Ana", time=timestamp(NOW_S)))])
    erasures = Erasures.of({"Ana": PersonRecord(display_name="Ana")})
    time.sleep(0.01)
    history.add([("a", event(id="new", person="Ana"))])
    forgetting.follow(history.path, Kept({"Ana": PersonRecord(display_name="Ana")}, erasures))
    assert [each.event.id for each in history.query()] == ["new"]


@pytest.mark.parametrize(("start", "survivors"), [(0, 0), (40, 300)])
def test_a_damaged_file_is_replaced_by_what_can_be_read(history, tmp_path, start, survivors):
    history.add(crowd(600))
    with history.path.open("r+b") as file:
        file.seek(4096 * start)
        file.write(b"\xff" * 4096 * 3)
    warnings = []
    keeper = Keeper(Plan(history.path, 1, 1000), time.time, warnings.append)
    keeper.keep_only(Kept({}, Erasures.of({"Caspian": PersonRecord(display_name="C")})))
    keeper.add("a", Alert(id="after", rule="any", when="anyone", camera="porch"))
    assert keeper.save()
    assert "damaged" in warnings[0]
    assert history.query()[0].event.id == "after"
    assert len(history.query()) > survivors
    assert b"Caspian" not in bytes_in(tmp_path)


def test_events_wait_for_a_disk_that_refuses_them(tmp_path):
    (tmp_path / "state").touch()
    keeper = Keeper(Plan(tmp_path / "state/history.db", 1, 10), time.time, print)
    keeper.add("a", event())
    assert not keeper.save()
    assert keeper.fault
    (tmp_path / "state").unlink()
    assert keeper.save()
    assert (keeper.fault, len(History(keeper.plan.path).query())) == (None, 1)


@pytest.mark.parametrize(
    ("text", "is_end", "meant"),
    [
        ("12h", False, "2027-03-28T20:00+02:00"),
        ("2 days ago", False, "2027-03-27T07:00+01:00"),
        ("Yesterday", False, "2027-03-28T00:00+01:00"),  # a day of 23 hours
        ("yesterday", True, "2027-03-29T00:00+02:00"),
        ("22:00", False, "2027-03-28T22:00+02:00"),
        ("7:30", True, "2027-03-29T07:30+02:00"),
        ("friday 18:00", False, "2027-03-26T18:00+01:00"),
        ("2027-01-05", True, "2027-01-06T00:00+01:00"),
        ("2027-01-05T10:00:00.120Z", False, "2027-01-05T10:00:00.120+00:00"),
    ],
)
def test_times_as_people_type_them(text, is_end, meant):
    now_s = datetime(2027, 3, 29, 8, tzinfo=PARIS).timestamp()
    assert moment_s(text, now_s, PARIS, is_end=is_end) == seconds_of(meant)


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(st.text("0129-: hdtz.+", max_size=20) | st.dates().map(str) | st.text(max_size=8))
def test_any_text_is_a_time_or_a_clear_error(text):
    try:
        outcome = moment_s(text, NOW_S, PARIS, is_end=True)
    except GaitwatchError as error:
        outcome = str(error)
    assert isinstance(outcome, float) or "is not a time" in outcome
