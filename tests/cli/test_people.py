"""Managing a gallery."""

import csv
import json
import shutil
import time
import zipfile
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from gaitwatch.cli.main import app
from gaitwatch.gallery import roster, store
from gaitwatch.gallery.records import Manifest, person_id
from gaitwatch.gallery.store import Gallery
from gaitwatch.types import GaitwatchError
from sites import held
from support import bytes_in, drawn_pass


def day(offset):
    return str((datetime.now(timezone.utc) + timedelta(offset)).date())


@pytest.fixture
def people(tmp_path):
    gallery = Gallery(tmp_path / "g")
    for name, number in (("Anastasia", 1), ("Bo", 2), ("Cy", 3)):
        gallery.add(name, [drawn_pass(number, take) for take in (0, 1)])
    return gallery


@pytest.fixture
def manage(people):
    def run(*words, status=0):
        done = CliRunner().invoke(
            app, ["gallery", *map(str, words), "--gallery", people.folder], catch_exceptions=False
        )
        assert done.exit_code == status, done.output
        return done.output

    return run


def test_details_are_set_shown_drawn_and_logged_without_names(
    people, manage, tmp_path, monkeypatch
):
    monkeypatch.setenv("SUDO_USER", "operator")
    manage(
        "set",
        "Anastasia",
        "--groups",
        "staff, family",
        "--consent",
        "form signed by Anastasia",
        "--expires",
        day(9),
    )
    manage("rename", "Anastasia", "Anastasia K.")
    listed = manage("list")
    assert "Anastasia K.  family, staff" in listed
    assert f"Anastasia will be erased after {day(9)}" in listed
    shown = manage("show", "Anastasia", "--picture", tmp_path / "a.png")
    assert f"form signed by Anastasia ({day(0)})" in shown
    assert shown.count("@@") > 10
    assert cv2.imread(str(tmp_path / "a.png")).mean() > 10
    assert "operator  Anastasia  consent changed; groups = family, staff" in manage("log")
    manage("remove", "Anastasia")
    assert b"Anastasia" not in bytes_in(people.folder)
    assert manage("log").count("(erased ") == 4


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["set", "Bo", "--expires", "03/04/2099"], "with the year first"),
        (["set", "Bo", "--expires", "2020-01-01"], "is past"),
        (["set", "Bo", "--sites", "../x"], "cannot name a site"),
        (["set", "Bo"], "say what to change"),
        (["merge", "Bo", "Bo"], "the same id"),
        (["remove", "Bo", "--pass", ""], "has no pass"),
        (["export", "/dev/null"], "a new .csv file"),
        (["revoke", "porch"], "first publish"),
        (["publish"], "--out DIR"),
    ],
)
def test_a_mistake_changes_nothing(people, manage, words, cause):
    before = bytes_in(people.folder)
    with pytest.raises(GaitwatchError, match=cause):
        manage(*words)
    assert bytes_in(people.folder) == before


def test_the_keys_are_never_published_and_a_copy_does_not_publish_unasked(people, manage, tmp_path):
    with pytest.raises(GaitwatchError, match="apart from the gallery"):
        manage("publish", "--out", tmp_path)
    manage("publish", "--out", tmp_path / "www")
    published, people.folder = (
        bytes_in(tmp_path / "www"),
        shutil.copytree(people.folder, tmp_path / "copy"),
    )
    assert "moved or copied" in manage("remove", "Bo")
    assert bytes_in(tmp_path / "www") == published


def test_merging_and_removing_one_pass(people, manage):
    manage("set", "Bo", "--groups", "staff", "--expires", day(90))
    before = held(people)
    manage("merge", "Bo", "Cy")
    manage("remove", "Cy", "--pass", before["Cy"][0][:8])
    assert held(people) == {
        "Anastasia": before["Anastasia"],
        "Cy": [before["Cy"][1], *before["Bo"]],
    }
    assert not people.holds(before["Cy"][0])
    assert (people.read().people["Cy"].groups, str(people.read().people["Cy"].expires)) == (
        ["staff"],
        day(90),
    )


def test_the_expired_are_hidden_at_once_and_erased_by_the_next_command(people, manage, monkeypatch):
    manage("set", "Anastasia", "--expires", day(0))
    assert "Anastasia" in held(people)
    monkeypatch.setattr(time, "time", lambda later_s=time.time() + 86_400: later_s)  # noqa: B008
    assert "Anastasia" not in held(Gallery(people.folder))
    assert "expired" in manage("log")
    assert b"Anastasia" not in bytes_in(people.folder)


def test_an_old_list_or_backup_brings_no_one_back(people, manage, tmp_path, clips):
    manage("export", tmp_path / "list.csv")
    backup = shutil.copytree(people.folder, tmp_path / "backup")
    manage("remove", "Anastasia")
    assert "line 2: 'Anastasia' was erased" in manage("import", tmp_path / "list.csv", status=1)
    (tmp_path / "clips.csv").write_text(f"file,person\n{clips}/ana1.mp4,Anastasia")
    done = CliRunner().invoke(
        app, ["enrol", "--gallery", people.folder, "--from", tmp_path / "clips.csv"]
    )
    assert (done.exit_code, "was erased" in done.output) == (2, True)
    shutil.copytree(backup, people.folder, dirs_exist_ok=True)
    assert "Anastasia" not in manage("list")
    assert b"Anastasia" not in bytes_in(people.folder)
    people.add("Anastasia", [drawn_pass(1)])
    assert len(held(people)["Anastasia"]) == 1


def test_a_spreadsheets_list_is_imported_row_by_row(people, manage, tmp_path):
    rows = [
        "Staff list;;",
        "Person;Display Name;Groups;Expires;Desk",
        f"Bo;Bo Ü;a, b;{day(50)};4",
        "New;;;;",
        "Cy;;;5/6/99;",
        "Bo;x;;;",
    ]
    (tmp_path / "list.csv").write_text("\r\n".join(rows), "utf-8-sig")
    said = manage("import", tmp_path / "list.csv", status=1)
    assert "line 5: expires '5/6/99' is not a date" in said
    assert "line 6: 'Bo' is in the list twice" in said
    records = people.read().people
    assert (records["Bo"].display_name, records["Bo"].groups, len(records["Bo"].passes)) == (
        "Bo Ü",
        ["a", "b"],
        2,
    )
    assert records["New"].passes == []
    (tmp_path / "list.csv").write_text("person,End date\nBo,2099-01-01")
    with pytest.raises(GaitwatchError, match="name the column end_date expires"):
        manage("import", tmp_path / "list.csv")


TEXT = st.text(st.sampled_from("=+-@'\",; aé1"), min_size=1, max_size=6)


@given(TEXT, TEXT, TEXT)
def test_a_list_comes_back_as_it_went_and_holds_no_formula(
    tmp_path_factory, name, display_name, consent
):
    with suppress(GaitwatchError):
        person, details = (
            person_id(name),
            {"display_name": display_name, "consent": consent, "groups": consent},
        )
        record = roster.updated(None, person, details)
        (path := tmp_path_factory.mktemp("list") / "a.csv").write_bytes(
            roster.written(Manifest(people={person: record}))
        )
        assert not any(
            cell[:1] in tuple("=+-@")
            for row in csv.reader(path.read_text("utf-8-sig").splitlines())
            for cell in row
        )
        (cells,) = map(roster.cells_of, roster.read(path))
        assert cells["person"] == person
        assert roster.updated(None, person, cells).model_dump(exclude={"key"}) == record.model_dump(
            exclude={"key"}
        )


def test_all_that_is_held_on_one_person_is_exported(people, manage, tmp_path):
    manage("export", "--person", "Bo", tmp_path / "bo.zip")
    with zipfile.ZipFile(tmp_path / "bo.zip") as archive:
        assert list(json.loads(archive.read("person.json"))["people"]) == ["Bo"]
        assert [archive.read(f"passes/{each}.npz") for each in held(people)["Bo"]] == [
            people.content(each, "Bo") for each in held(people)["Bo"]
        ]
        assert len(archive.namelist()) == 5
        assert archive.read("changes.log").count(b"\n") == 1
    assert (tmp_path / "bo.zip").stat().st_mode & 0o077 == 0


def test_check_finds_a_wrong_pass_twins_and_thin_or_old_enrolments(people, manage):
    for person in held(people):
        manage("set", person, "--consent", "yes")
    assert "Nothing needs attention" in manage("check")
    people.add("Anastasia", [drawn_pass(2, 2)])
    people.add("Twin", [drawn_pass(3, 2), drawn_pass(3, 3)])
    people.add("Thin", [drawn_pass(4)])
    Gallery(people.folder, lambda: time.time() - 400 * 86_400).add(
        "Old", [drawn_pass(5), drawn_pass(5, 1)]
    )
    said = manage("check", status=1)
    wrong, twins = (line for line in said.splitlines() if "look" in line or "alike" in line)
    assert wrong.startswith(f"pass {held(people)['Anastasia'][-1][:8]} of Anastasia looks like Bo")
    assert twins.startswith("Cy and Twin are too alike")
    assert "merge" not in said
    table = {line.split()[0]: line.split()[2:] for line in said.splitlines()[2:8]}
    assert (table["Thin"], table["Old"], table["Bo"]) == (["few"], ["old"], [])
    assert "Twin has no record of consent" in said


def test_the_limit_on_people(people, monkeypatch):
    monkeypatch.setattr(store, "MAX_PEOPLE", 3)
    before = held(people)
    with pytest.raises(GaitwatchError, match="3 people at most"):
        people.add("Di", [drawn_pass(4)])
    assert held(people) == before
    assert len(list(people.folder.rglob("*.npz"))) == 6
