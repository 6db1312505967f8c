"""Falls, other recognisers and second views, through a running box."""

import csv
import json
import time

import jsonschema
import numpy as np
import pytest

from gaitwatch.events import Claim, Source
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.external_evidence import ExternalEvidence
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.report_formats import FusionSettings
from gaitwatch.service.web.metrics import exposition
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.synthetic.falling import toppling
from gaitwatch.system import clock
from gaitwatch_lab.schemas import schemas
from gaitwatch_lab.walkers import floor_of
from support import SMALL, bytes_in, event, gaitwatch, passes_in, wait_for

PEOPLE = {"p1": PersonRecord(display_name="Ana"), "12": PersonRecord(display_name="Bo")}


def frigate(name="ana", age_s=0, **more):
    said = {"type": "face", "id": "1.2-abc", "name": name, "score": 0.95, "camera": "front_door"}
    return json.dumps(said | {"timestamp": time.time() - age_s} | more)


def plain(person=12, age_s=0):
    return json.dumps(
        {"person": person, "camera": "porch", "time": clock.timestamp(time.time() - age_s)}
    )


def listening():
    evidence = ExternalEvidence()
    face = FusionSettings(topic="frigate", format="frigate", cameras={"front_door": "porch"})
    evidence.configure(
        {"face": face, "door": FusionSettings(topic="doors/+", kind="badge")}, ["porch"]
    )
    return evidence


def named(evidence, *payloads, people=PEOPLE):
    """Whom these messages from Frigate say that a pass just now was."""
    for payload in payloads:
        evidence.hear("frigate", payload.encode(), False)
    span = time.monotonic() - 3, time.monotonic()
    return [each.person for each in evidence.about("porch", span, people, alone=True, ended=True)]


@pytest.mark.parametrize(
    ("topic", "payload", "retained", "alone", "heard"),
    [
        ("frigate", frigate, False, True, ["p1"]),
        ("frigate", lambda: frigate("Cy"), False, True, [None]),
        ("frigate", frigate, True, True, []),
        ("frigate", frigate, False, False, []),
        ("frigate", lambda: frigate(age_s=60), False, True, []),
        ("frigate", lambda: frigate(age_s=-60), False, True, []),
        ("frigate", lambda: frigate(age_s=5), False, True, []),
        ("frigate", lambda: frigate(camera="yard"), False, True, []),
        ("frigate", lambda: frigate(type="lpr"), False, True, []),
        ("frigate", lambda: frigate(None), False, True, []),
        ("frigate", lambda: "\xff{", False, True, []),
        ("doors/1", lambda: plain(age_s=5), False, True, ["12"]),
        ("doors/1", lambda: plain(age_s=11), False, True, []),
    ],
)
def test_only_fresh_results_from_the_same_camera_and_time_are_used_and_only_once(
    topic, payload, retained, alone, heard
):
    evidence = listening()
    evidence.hear(topic, payload().encode("latin-1"), retained)
    span = time.monotonic() - 3, time.monotonic()
    assert [
        each.person for each in evidence.about("porch", span, PEOPLE, alone=alone, ended=True)
    ] == heard
    assert evidence.about("porch", span, PEOPLE, alone=alone, ended=True) == []


def test_only_frigates_latest_verdict_on_an_object_stands():
    assert named(listening(), frigate("Bo"), frigate("Ana")) == ["p1"]
    assert named(listening(), frigate("Bo"), frigate(None, score=0)) == []
    assert named(listening(), frigate("Bo"), frigate("unknown")) == []
    assert named(listening(), frigate("Bo"), frigate("Bo", score=0.8)) == []
    assert named(listening(), frigate("Bo"), frigate(None, id="another")) == ["12"]


def test_a_name_may_have_underscores_or_be_a_merged_id():
    people = {
        "p1": PersonRecord(display_name="Ana K", former_ids=["anna"]),
        "bo_b": PersonRecord(display_name="B"),
    }
    people["bo b"] = PersonRecord(display_name="C")
    for name, person in ("Ana_K", "p1"), ("Anna", "p1"), ("Bo_B", "bo_b"), ("Bo B", "bo b"):
        assert named(listening(), frigate(name), people=people) == [person]


def test_every_report_is_accounted_for(dispatch, broker, monkeypatch):
    box = dispatch(broker.address, "fusion.face = { topic = 'frigate', format = 'frigate' }")
    evidence = box.events.external_evidence
    sent = [frigate("Bo", camera="porch"), frigate(camera="porch"), frigate(id="2"), "{"]
    assert named(evidence, *sent, frigate(id="3", camera="porch", age_s=60)) == ["p1"]
    monkeypatch.setattr(clock, "is_set", lambda: False)
    assert named(
        evidence, frigate(id="4", camera="porch", age_s=-600), frigate(camera="porch")
    ) == ["p1"]
    evidence.hear("frigate", frigate(camera="porch").encode(), False)
    monkeypatch.setattr("gaitwatch.service.external_evidence.KEPT_S", -1)
    reasons = [
        "replaced",
        "camera_not_mapped",
        "not_a_report",
        "wrong_time",
        "clock_not_set",
        "no_pass",
    ]
    assert box.status().fusion["face"].model_dump() == {
        "heard": 8,
        "used": 2,
        "ignored": 6,
        "ignored_because": dict.fromkeys(reasons, 1),
        "unmapped_cameras": ["front_door"],
    }
    assert b'gaitwatch_reports_ignored_total{source="face"} 6' in exposition(box.status())


def test_an_erased_name_leaves_the_sources_and_the_claim(tmp_path):
    outbox, source = (
        Outbox(tmp_path / "outbox.db", 9),
        Source(source="face", person="Zelda", score=1, share=0),
    )
    outbox.put(event(sources=[source], claim=Claim(person="Zelda", verdict="refuted", score=0)))
    outbox.name_only({"Ana"})
    assert b"Zelda" not in bytes_in(tmp_path)


def test_a_face_from_frigate_is_fused_and_a_history_is_erased_with_its_person(
    gallery, clips, box, broker
):
    gaitwatch("gallery", "set", "--gallery", gallery, "Ana", "--gait-notices", "yes")
    heard, topic = broker.start().subscribe(), "frigate/tracked_object_update"
    broker.send(topic, frigate("Ana"), "-r")
    box.start(
        f"gallery = 'gallery'\nmqtt.broker = '{broker.address}'\n"
        f"cameras.porch.source = 'loop:{clips}/ana3.mp4'\n"
        f"[fusion.frigate]\ntopic = '{topic}'\nformat = 'frigate'\ncameras.front_door = 'porch'"
    )
    assert wait_for(lambda: heard.events("pass"), "a pass")[0]["sources"] == []

    def fused():
        broker.send(topic, frigate("Ana"))
        time.sleep(0.5)
        return [each for each in heard.events("pass") if each["sources"] and each["person"]]

    found = wait_for(fused, "a fused pass")[0]
    assert [(each["source"], each["person"]) for each in found["sources"]] == [
        ("gait", "Ana"),
        ("frigate", "Ana"),
    ]
    assert 0 < found["sources"][1]["share"] < 0.5
    wait_for(lambda: list(box.state.glob("trends/*.json")), "the history")
    gaitwatch("gallery", "remove", "--gallery", gallery, "Ana")
    wait_for(lambda: not list(box.state.glob("trends/*")), "its erasure")


def test_a_fall_reaches_the_broker_with_its_alert_and_no_gallery(box, broker, tmp_path):
    walk = Walk(Walker(), [(-3.4, 6), (-1, 6), (3, 6)], 0.5, pauses={1: 9})
    Scene([walk], SMALL, 15, figure=toppling(3.6), duration_s=7).write(tmp_path / "fall.mp4")
    heard = broker.start().subscribe()
    rules = "alerts.help.when = 'fall'\nalerts.runner = { when = 'anyone', gaits = 'run' }\n"
    rules += "alerts.walker = { when = 'anyone', gaits = ['walk', 'other'] }"
    box.config.write_text(
        f"mqtt.broker = '{broker.address}'\ncameras.hall.source = 'fall.mp4'\n{rules}"
    )
    gaitwatch("run", "--config", box.config)
    (whole,), (fall,) = (
        wait_for(lambda: heard.events("pass"), "the pass")[:1],
        wait_for(lambda: heard.events("fall"), "it"),
    )
    jsonschema.validate(fall, schemas()["fall"])
    assert {each["rule"]: each["pass_id"] for each in heard.events("alert")} == {
        "walker": whole["id"],
        "help": fall["pass_id"],
    }


@pytest.fixture(scope="module")
def two_views(tmp_path_factory):
    """Ana's walk, as two cameras 45° apart see it. Gives a config file."""
    folder, tables = tmp_path_factory.mktemp("views"), ""
    for name, turn in ("side", 1), ("corner", np.exp(0.25j * np.pi)):

        def turned(points, turn=turn):
            return [((at := complex(x, z - 6.5) * turn).real, at.imag + 6.5) for x, z in points]

        scene = Scene(
            [Walk(Walker.random(1), turned([(-2.2, 6.5), (2.2, 6.5)]), 0.3, seed=3)], (480, 270), 15
        )
        scene.write(folder / f"{name}.mp4")
        corners = [(-1, 5.5), (1, 5.5), (1, 7.5), (-1, 7.5)]
        floor = [
            [*mark[:2], *corner]
            for mark, corner in zip(floor_of(scene, turned(corners)), corners, strict=True)
        ]
        tables += f"[cameras.{name}]\nsource = '{name}.mp4'\nscene = 'hall'\nfloor = {floor}\n"
    (folder / "gaitwatch.toml").write_text(tables)
    return folder / "gaitwatch.toml"


def test_two_cameras_give_one_decision_with_angles_in_space(gallery, two_views):
    (found,) = passes_in(gaitwatch("run", "--config", two_views, "--gallery", gallery).stdout)
    assert (found["person"], found["camera"]) == ("Ana", "side")
    assert {each["source"] for each in found["sources"]} == {"side", "corner"}
    assert 35 < found["measures"]["hip_range"] < 60
    assert 40 < found["measures"]["knee_range"] < 80


def test_joints_are_saved_in_pixels_or_in_metres(two_views, model, tmp_path):
    side, corner = two_views.with_name("side.mp4"), two_views.with_name("corner.mp4")
    gaitwatch("joints", side, "--out", tmp_path / "flat.csv")
    gaitwatch(
        "joints",
        side,
        corner,
        "--camera",
        "side",
        "--camera",
        "corner",
        "--config",
        two_views,
        "--out",
        tmp_path / "3d.csv",
    )
    flat, solid = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        for name in ("flat.csv", "3d.csv")
    )
    true = Walk(Walker.random(1), [(-2.2, 6.5), (2.2, 6.5)], 0.3, seed=3).heel_strikes_s
    strikes = [float(row["heel_strike_s"]) for row in flat if row["heel_strike_s"]]
    assert len(strikes) >= 4
    assert abs(np.subtract.outer(strikes, true)).min(1).max() < 0.1
    for rows in (flat, solid):
        assert (
            40
            < np.quantile(
                [float(row[f"{each}_knee_degrees"]) for row in rows for each in ("left", "right")],
                0.95,
            )
            < 80
        )
    assert np.median([float(row["left_hip_z_m"]) for row in solid]) == pytest.approx(0.9, abs=0.08)
