"""Settings that are made on the host: what may travel, who wins, and what a box refuses."""

import json
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.config import load_config, load_shared
from gaitwatch.service.followed_settings import FILE, FollowedSettings
from gaitwatch.service.settings import CameraSettings, ServiceSettings
from gaitwatch.service.shared_settings import joined, set_shared
from gaitwatch.sync import keys
from gaitwatch.sync.host import Scope
from gaitwatch.types import GaitwatchError
from sites import Site, held
from support import bytes_in

ALL, PORCH = Scope("site", "all"), Scope("box", "porch")
AREA, OTHER_AREA = [[0, 0], [1, 0], [1, 1]], [[0, 0], [0, 1], [1, 1]]
NIGHT = "timezone = 'Europe/Paris'\nalerts.night = { when = 'stranger', hours = '22:00-06:00' }\n"
MAY_TRAVEL = {"timezone", "alerts", "matching", "cameras", "zones", "ignore", "line", "inside"}
BOXES_OWN = [
    *(key for key in ServiceSettings.model_fields if key not in MAY_TRAVEL),
    *(f"cameras.door.{key}" for key in CameraSettings.model_fields if key not in MAY_TRAVEL),
]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def give(site, scope, text):
    set_shared(site.host, scope, text)
    site.publish()


def own_file(site, more="", source="usb:7"):
    path = site.folder / "gaitwatch.toml"
    path.write_text(
        f"state = 'state'\ncameras.door.source = '{source}'\n{more}\n"
        f"[sync]\nurl = '{site.out}'\nhost_key = '{site.host.read().root}'\n"
        "key.file = 'porch.key'\ninterval_s = 1\n"
    )
    return path


def own(**tables):
    return ServiceSettings.model_validate({"cameras": {"door": {"source": "usb:7"}}} | tables)


@pytest.mark.parametrize("key", BOXES_OWN)
def test_host_and_box_both_refuse_what_is_the_boxs_alone(tmp_path, key):
    (tmp_path / "site.toml").write_text(f"# a comment\n{key} = 1\n")
    with pytest.raises(GaitwatchError, match=f"line 2: {key}: only the box's own file"):
        load_shared(tmp_path / "site.toml")
    tables = 1
    for part in reversed(key.split(".")):
        tables = {part: tables}
    with pytest.raises(GaitwatchError, match=f"{key}: only the box's own file"):
        joined(own(), [json.dumps(tables)])


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("timezone = 'Europe/Pariss'", "line 1: timezone: no such time zone"),
        ("[alerts.a]\nwhen = 'match'\npeeple = 'Ana'", "line 3: .* did you mean alerts.a.people"),
        ("cameras.door.zones.a = [[0, 0], [640, 0], [1, 1]]", "not in pixels"),
        ("matching.unknown_score = 99", "cannot be above"),
        ("alerts = [", "not valid TOML"),
        ("# nothing", "it sets nothing"),
    ],
)
def test_the_host_names_the_line_of_a_bad_setting(tmp_path, text, error):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(GaitwatchError, match=error):
        load_shared(tmp_path / "site.toml")


def test_the_host_checks_a_box_with_its_site(site):
    site.add_box("porch")
    give(site, ALL, "timezone = 'UTC'")
    give(site, PORCH, "alerts.night = { when = 'anyone', hours = '22:00-06:00' }")
    before = site.host.read()
    for scope, error in (
        (ALL, "for box porch, alerts.night: it needs a time zone"),
        (Scope("box", "shed"), "no box named"),
        (Scope("site", "al"), "did you mean all"),
    ):
        with pytest.raises(GaitwatchError, match=error):
            set_shared(site.host, scope, "")
    assert site.host.read() == before


def test_the_boxs_file_wins_and_then_what_is_set_for_the_box():
    def layer(zone, rules, zones, **rest):
        alerts = {name: {"when": when} for name, when in rules.items()}
        return {"timezone": zone, "alerts": alerts, "cameras": {"door": {"zones": zones}}} | rest

    rules, zones = dict.fromkeys("abc", "anyone"), dict.fromkeys("xy", AREA)
    sites = layer("UTC", rules, zones, matching={"match_score": 9, "unknown_score": 0})
    boxes = layer("Asia/Tokyo", {"b": "match", "c": "match"}, {"z": AREA})
    door = {"source": "usb:7", "zones": {"y": OTHER_AREA}}
    file = own(alerts={"c": {"when": "fall"}}, cameras={"door": door}, matching={"match_score": 7})
    found = joined(file, [json.dumps(sites), json.dumps(boxes)])
    assert found.timezone.key == "Asia/Tokyo"
    assert [found.alerts[name].when for name in "abc"] == ["anyone", "match", "fall"]
    zones = found.cameras["door"].model_dump(mode="json")["zones"]
    assert zones == {"x": AREA, "y": OTHER_AREA, "z": AREA}
    assert found.cameras["door"].source == "usb:7"
    assert (found.matching.match_score, found.matching.unknown_score) == (7, 0)
    # Or a calibration would no longer count.
    assert not joined(own(), [json.dumps(boxes)]).matching.model_fields_set


WORDS = st.sampled_from([*sorted(MAY_TRAVEL), "door", "when", "anyone", "source", "hours", "web"])
JSON = st.recursive(
    st.none() | st.sampled_from([-1, 0.5, 99, float("nan")]) | WORDS | st.text("a/\0é", max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
)


@given(st.dictionaries(WORDS, JSON, max_size=2).map(json.dumps) | st.text('[{"1', max_size=4))
def test_anything_from_a_host_is_refused_or_leaves_the_rest_alone(layer):
    file = own()
    with suppress(GaitwatchError):
        found = joined(file, [layer])
        assert found.cameras["door"].source == "usb:7"
        assert found.model_dump(exclude=MAY_TRAVEL) == file.model_dump(exclude=MAY_TRAVEL)


def test_settings_travel_in_secret_and_leave_the_gallery_alone(site):
    porch, shed = site.add_box("porch"), site.add_box("shed")
    site.enrol("Anastasia")
    porch.sync()
    stamp = porch.gallery.stamp()
    give(site, ALL, f"# the safe is upstairs\n{NIGHT}")
    give(site, PORCH, f"cameras.door.zones.blindspot = {AREA}")
    porch.sync()
    shed.sync()
    assert porch.gallery.stamp() == stamp
    assert (len(porch.offered), shed.offered) == (2, porch.offered[:1])
    assert "upstairs" not in str(porch.offered)
    assert b"Paris" not in bytes_in(site.out)
    assert "blindspot" not in json.dumps(listing_of(shed))
    assert not site.publish()[0].changed
    give(site, ALL, "")
    shed.sync()
    assert shed.offered == ()


def listing_of(replica):
    head, _ = replica.reader.head()
    sealed = replica.reader.keyring(head).boxes[replica.key.public.id]
    key = keys.unsealed(replica.key.opens, sealed, "key").decode()
    content = keys.decrypted(replica.reader.fetcher.blob(head.listing), key)
    return json.loads(zlib.decompress(content))


def test_an_older_box_finds_all_that_it_knows_as_it_was(site):
    """It skips the listing's new keys. A record must not change, since it is stored and hashed."""
    porch = site.add_box("porch")
    site.enrol("Anastasia", "Bartholomew")
    site.change("Anastasia", consent="form 1")
    before = listing_of(porch)
    assert set(before) == {"people", "removals", "calibrations"}
    with site.gallery.changing() as manifest:
        manifest.requires_consent = True
    site.change("Bartholomew", suspended=True)
    give(site, ALL, NIGHT)
    give(site, PORCH, "matching.match_score = 9")
    after = listing_of(porch)
    del before["people"][site.gallery.read().people["Bartholomew"].key]
    assert {key: after[key] for key in before} == before
    assert after.keys() - before.keys() == {"terms", "settings", "box_settings"}
    head, _ = porch.reader.head()
    (entry,) = porch.reader.listing(head, porch.reader.keyring(head)).people.values()
    record = json.loads(keys.decrypted(porch.reader.fetcher.blob(entry), entry.key))["record"]
    known = "key display_name former_ids groups sites consent consent_date expires gait_notices"
    assert (head.format, list(record)) == (1, [*known.split(), "passes"])


def test_settings_that_are_damaged_on_the_host_hold_up_no_removal(site):
    porch = site.add_box("porch")
    site.enrol("Anastasia")
    porch.sync()
    with site.host.changing() as record:
        record.settings[str(ALL)] = "alerts = ["
    site.remove("Anastasia")
    porch.sync()
    assert not held(porch.gallery)
    with pytest.raises(GaitwatchError, match="cannot be parsed"):
        joined(own(), porch.offered)


def test_what_is_remembered_is_of_one_host_and_must_still_fit(site):
    porch = site.add_box("porch")
    give(site, ALL, f"cameras.door.zones.step = {AREA}")
    porch.sync()
    file = load_config(own_file(site))
    file.state.mkdir()
    followed = FollowedSettings(file)
    followed.follow(porch.offered, lambda _: None)
    followed.save()
    assert FollowedSettings(file).start().cameras["door"].zones
    moved = file.model_copy(update={"sync": file.sync.model_copy(update={"site": "annex"})})
    assert not FollowedSettings(moved).start().cameras["door"].zones
    renamed = FollowedSettings(file.model_copy(update={"cameras": {"gate": file.cameras["door"]}}))
    assert renamed.start() is renamed.own
    assert "only the box's own apply: cameras.door: there is no camera" in renamed.problem
    FollowedSettings(file.model_copy(update={"sync": None})).save()
    assert not (file.state / FILE).exists()


def test_a_running_box_takes_rules_in_its_stride_and_keeps_them_if_it_refuses_more(
    site, box, clips
):
    def rule(name, more=""):  # it names no one who is enrolled, so the status shows that it runs
        return f"alerts.{name} = {{ when = 'match', people = 'Nobody'{more} }}"

    site.add_box("porch")
    own_file(site, source=f"loop:{clips}/ana3.mp4")
    box.start().until(lambda now: now.gallery_available and now.cameras["door"].frames, "the sync")
    give(site, ALL, rule("first"))
    box.until(lambda status: status.unmatched_rules == ["first"], "the rule")
    give(site, PORCH, rule("second", ", zones = 'step'"))
    refusing = box.until(lambda status: "config" in status.problems, "the refusal")
    assert "alerts.second.zones: its cameras have no zone 'step'" in refusing.problems["config"]
    assert refusing.unmatched_rules == ["first"]
    assert (box.log.count("watching"), box.log.count("gallery version")) == (1, 1)

    box.stop()
    (site.out / "all" / "head.json").unlink()
    again = box.start().until(lambda status: status.unmatched_rules, "the old rule")
    assert (again.unmatched_rules, again.problems["config"]) == (
        ["first"],
        refusing.problems["config"],
    )
    give(site, ALL, f"matching.match_score = 9\ncameras.door.zones.step = {AREA}")
    mended = box.until(lambda now: "config" not in now.problems, "the mended settings")
    assert (mended.unmatched_rules, mended.cameras["door"].match_score) == (["second"], 9)
