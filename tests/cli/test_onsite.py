"""`doctor` and `enrol --live`."""

import re

import pytest

from gaitwatch.diagnostics.placement import judge
from gaitwatch.gallery.store import Gallery
from gaitwatch.service.control import PassReport
from gaitwatch.synthetic import Scene, Walker, crossing
from sites import held
from support import SMALL, bytes_in, gaitwatch, wait_for


def findings(said):
    return {
        line[8:].partition(":")[0]: line
        for line in said.splitlines()
        if line.startswith(("ok", "warning", "fault"))
    }


def test_doctor_passes_a_good_box_while_the_daemon_runs(gallery, clips, box, broker):
    broker.start()
    box.start(
        f"gallery = 'gallery'\nmqtt.broker = '{broker.address}'\n"
        f"[cameras.porch]\nsource = 'loop:{clips}/ana3.mp4'"
    )
    found = findings(gaitwatch("doctor", "--config", box.config).stdout)
    assert {
        "model",
        "provider",
        "broker",
        "gallery",
        "clock",
        "disk",
        "camera porch",
        "angle",
        "cycles",
    } < found.keys()
    assert all(
        found[subject].startswith("ok")
        for subject in ("broker", "gallery", "disk", "height", "feet")
    )


def test_doctor_says_what_to_do_with_no_daemon(gallery, broker, tmp_path, model):
    Scene([crossing(Walker(), z=3, start_s=4)], SMALL, fps=15).write(tmp_path / "near.mp4")
    next((gallery / "passes").iterdir()).unlink()
    (tmp_path / "a.toml").write_text(
        "[cameras]\ngone.source = 'usb:7'\nnear.source = 'loop:near.mp4'"
    )
    words = ["--config", tmp_path / "a.toml", "--gallery", gallery, "--broker", broker.address]
    found = findings(gaitwatch("doctor", *words, status=1).stdout)
    for subject, advice in [
        ("broker", "cannot connect"),
        ("gallery", "restore a backup"),
        ("camera gone", "no such camera"),
        ("feet", "tilt the camera down"),
    ]:
        assert found[subject].startswith("fault")
        assert advice in found[subject]


@pytest.mark.parametrize(
    ("seen", "verdicts"),
    [
        ({}, "ok ok ok ok"),
        ({"height": 60, "view": "front", "cycles": 1}, "warning ok warning warning"),
        ({"height": 30, "view": None, "cycles": 0}, "fault ok warning fault"),
        ({"share_with_feet": 0.6, "view": "oblique_back"}, "ok warning warning ok"),
    ],
)
def test_placement(seen, verdicts):
    good = {
        "fault": None,
        "had_company": False,
        "height": 120,
        "share_with_feet": 1,
        "view": "side",
        "cycles": 3,
    }
    assert (
        " ".join(each.severity for each in judge(PassReport(**good | seen, frame_size=SMALL)))
        == verdicts
    )


def test_live_enrolment_leaves_out_a_passer_by_and_saves_only_when_confirmed(box, tmp_path):
    walks = []
    for take, person in enumerate([1, 2, 1]):
        start_s = walks[-1].end_s + 0.5 if walks else 0.5
        walks.append(
            crossing(Walker.random(person), leftwards=take == 2, seed=take, start_s=start_s)
        )
    Scene(walks, SMALL, fps=15).write(tmp_path / "hall.mp4")
    (gallery := Gallery(tmp_path / "gallery")).tidy()
    box.start("gallery = 'gallery'\n[cameras.hall]\nsource = 'loop:hall.mp4'")
    live, empty = ["enrol", "--live", "--config", box.config, "--person"], bytes_in(gallery.folder)

    assert "no usable pass" in gaitwatch(*live, "Ana", "--seconds", 1, status=2).stderr
    assert "not confirmed" in gaitwatch(*live, "Ana", "--cycles", 1, status=2).stderr
    assert bytes_in(gallery.folder) == empty
    said = gaitwatch(*live, "Ana", "--cycles", 8, answer="y\n").stdout
    assert " of 8 cycles" in said
    assert "looks like someone other than the earlier passes" in said
    assert {each.camera for each in gallery.read().people["Ana"].passes} == {"hall"}
    saved = gallery.read().people["Ana"].passes
    assert all(each.source.endswith("hall.mp4") and each.recorded < each.date for each in saved)
    assert len({each.recorded for each in saved}) == len(saved)
    counted, total = re.search(
        r"(\d+) cycles, from the passes.*Ana now has \d+ passes, (\d+) cycles", said, re.S
    ).groups()
    assert counted == total
    box.until(lambda status: status.people == 1, "the daemon to notice")
    passes = len(box.events("pass"))
    said = gaitwatch(*live, "Bo", "--cycles", 99, "--seconds", 17, status=2, answer="n\n").stdout
    assert "it looks like Ana, who is enrolled already" in said
    later = wait_for(
        lambda: len(later := box.events("pass")[passes + 1 :]) >= 3 and later[:3], "three passes"
    )
    assert sorted(str(each["person"]) for each in later) == ["Ana", "Ana", "None"]
    assert list(held(gallery)) == ["Ana"]
