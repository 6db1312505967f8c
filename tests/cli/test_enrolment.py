"""What `enrol` and `collect` refuse and keep, and the commands that look at a box's galleries."""

import os
import pty
import shutil
import subprocess
from dataclasses import replace

import cv2
import pytest
from typer.testing import CliRunner

from gaitwatch.cli.main import app
from gaitwatch.gallery.store import Gallery
from gaitwatch.service import collecting
from gaitwatch.sync.offers import answer
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.system import clock
from gaitwatch.types import GaitwatchError
from sites import Site, held
from support import GAITWATCH, SMALL, bytes_in, drawn_pass

MASKS = ["--silhouettes", "--fps", "10"]
WRITTEN_S = 1_750_000_000


@pytest.fixture(scope="module")
def masks(tmp_path_factory):
    """Folders of masks, by the walkers who cross in turn. Every second one goes leftwards."""
    folder = tmp_path_factory.mktemp("masks")
    for seed, (name, people) in enumerate(
        {"ana": [1, 1], "again": [1], "bo": [2], "mixed": [1, 1, 3]}.items()
    ):
        walks = []
        for take, person in enumerate(people):
            start_s = walks[-1].end_s + 1 if walks else 0.5
            walks.append(
                crossing(
                    Walker.random(person),
                    leftwards=take == 1,
                    seed=9 * seed + take,
                    start_s=start_s,
                )
            )
        (folder / name).mkdir()
        for number, frame in enumerate(Scene(walks, SMALL, fps=10).silhouettes()):
            cv2.imwrite(str(path := folder / name / f"{number}.png"), frame.image)
            os.utime(path, (WRITTEN_S, WRITTEN_S + frame.time_s))
    return folder


def run(*words, status=0):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


@pytest.fixture
def enrol(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return lambda *words, **options: run("enrol", "--gallery", tmp_path / "g", *words, **options)


def counts(folder):
    return {person: len(passes) for person, passes in held(Gallery(folder)).items()}


def test_two_in_turn_are_refused_unless_chosen_or_forced(enrol, masks, tmp_path):
    words = "--person", "Ana", masks / "mixed", *MASKS
    said = enrol(*words, status=2)
    assert said.index("track 3 (") < said.index(" unlike track 1 (")
    assert not (tmp_path / "g").exists()
    enrol(*words, "--track", 1, "--track", 2)
    assert counts(tmp_path / "g") == {"Ana": 2}
    enrol(*words, "--force")
    assert counts(tmp_path / "g") == {"Ana": 3}
    assert "already enrolled" in enrol(*words)


def test_two_real_people_in_turn_are_refused_and_a_new_outfit_is_not(enrol, data, model, tmp_path):
    said = enrol("--person", "Ana", data.parent / "faults" / "two-people-in-turn.mp4", status=2)
    assert "more than one person, with track 3 (" in said
    enrol(
        "--person",
        "Ana",
        *(data / "kth" / f"person01-{outfit}-walk.mp4" for outfit in ("outdoor", "clothes")),
    )
    sources = [each.source for each in Gallery(tmp_path / "g").read().people["Ana"].passes]
    assert (
        min(sources.count(f"person01-{outfit}-walk.mp4") for outfit in ("outdoor", "clothes")) >= 4
    )


def test_someone_enrolled_is_refused_under_another_name(enrol, masks, tmp_path):
    enrol("--person", "Ana", masks / "ana", *MASKS)
    enrol("--person", "Bo", masks / "bo", *MASKS)
    assert "it looks like Ana in track 1" in enrol(
        "--person", "Cy", masks / "again", *MASKS, status=2
    )
    assert "it looks like Ana in track 1" in enrol(
        "--person", "Bo", masks / "again", *MASKS, status=2
    )
    assert counts(tmp_path / "g") == {"Ana": 2, "Bo": 1}
    enrol("--person", "Cy", masks / "again", *MASKS, "--force")
    assert counts(tmp_path / "g") == {"Ana": 2, "Bo": 1, "Cy": 1}


def test_one_list_cannot_give_someone_two_names(enrol, masks, tmp_path):
    (tmp_path / "list.csv").write_text(
        f"file,person\n{masks}/ana,Ana\n{masks}/bo,Bo\n{masks}/again,Cy\n"
    )
    assert "again: it looks like Ana" in enrol("--from", tmp_path / "list.csv", *MASKS, status=1)
    assert counts(tmp_path / "g") == {"Ana": 2, "Bo": 1}


def test_a_pass_keeps_its_source_and_its_own_time(enrol, masks, tmp_path):
    enrol("--person", "Ana", f"{masks}/ana/", *MASKS)
    first, second = Gallery(tmp_path / "g").read().people["Ana"].passes
    assert (first.source, second.source) == ("ana", "ana")
    assert (
        0
        < clock.seconds_of(first.recorded) - WRITTEN_S
        < 2
        < clock.seconds_of(second.recorded) - WRITTEN_S
        < 20
    )
    assert first.date > "2026"
    assert f"2025-06-15 {first.recorded[11:19]}  ana " in run(
        "gallery", "show", "Ana", "--gallery", tmp_path / "g"
    )


@pytest.mark.parametrize(
    ("typed", "people"), [(b"y\n", {"Ana": 2}), (b"n\n", {"Ana": 1, "ANA": 1}), (b"\4", {"Ana": 1})]
)
def test_a_terminal_is_asked_about_case(masks, tmp_path, typed, people):
    Gallery(tmp_path / "g").add("Ana", [drawn_pass(1)])
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    words = ["enrol", "--gallery", tmp_path / "g", "--person", "ANA", masks / "bo", *MASKS]
    done = subprocess.run(
        [*GAITWATCH, *words], stdin=terminal, capture_output=True, text=True, timeout=120
    )
    os.close(keyboard)
    os.close(terminal)
    assert "'ANA' differs from 'Ana' only by case" in done.stderr
    assert counts(tmp_path / "g") == people


def test_a_script_is_not_asked_about_case(enrol, masks, tmp_path):
    Gallery(tmp_path / "g").add("Ana", [drawn_pass(1)])
    enrol("--person", "ANA", masks / "bo", *MASKS)
    assert counts(tmp_path / "g") == {"Ana": 1, "ANA": 1}


def unread(*words):
    """The status and the errors of a command whose output no one reads."""
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*GAITWATCH, *words], stdout=writer, stderr=subprocess.PIPE, text=True, timeout=120
    )
    os.close(writer)
    return done.returncode, done.stderr


def test_with_its_output_closed_enrol_still_saves_and_publishes(masks, tmp_path):
    box = (site := Site(tmp_path.resolve())).add_box("home")
    (tmp_path / "list.csv").write_text(f"file,person\n{masks}/again,Ana\n{masks}/bo,Bo\n")
    assert unread(
        "enrol", "--gallery", site.gallery.folder, "--from", tmp_path / "list.csv", *MASKS
    ) == (0, "")
    box.sync()
    assert list(held(box.gallery)) == ["Ana", "Bo"]
    assert unread("gallery", "list", "--gallery", site.gallery.folder) == (0, "")
    assert unread("identify", "--json", masks / "ana", *MASKS) == (141, "")


def test_with_its_output_closed_the_daemon_stops(clips):
    status, said = unread("run", "--source", f"loop:{clips}/ana1.mp4")
    assert (status, "Broken" in said) == (0, False)


@pytest.fixture
def synced(tmp_path):
    """A host that has Ana, a box that has synced and has enrolled Bo, and the box's config file."""
    site = Site(tmp_path.resolve())
    site.gallery.add("Ana", [drawn_pass(1, 0), drawn_pass(1, 1)])
    box = site.add_box("home")
    box.sync()
    box.local.add(
        "Bo", [replace(drawn_pass(2), source="bo.mp4", recorded="2025-03-04T05:06:07.000Z")]
    )
    sync = (
        f"url = '{site.out}'\nhost_key = '{box.settings.host_key}'\nkey = {{ file = 'home.key' }}"
    )
    (config := tmp_path / "home.toml").write_text(
        f"state = 'home'\nmqtt.box = 'home'\n[sync]\n{sync}"
    )
    return site, box, config


def test_a_synced_box_shows_everyone_whom_it_names(synced, masks):
    _, box, config = synced
    box.local.add("Ana", [drawn_pass(1, 2)])
    copy = bytes_in(box.gallery.folder)
    listed = run("gallery", "list", "--config", config).splitlines()
    assert [line.split()[:2] for line in listed[1:]] == [["Ana", "3"], ["Bo", "1"]]
    assert "Ana: 3 passes" in run("gallery", "show", "Ana", "--config", config)
    assert "Ana has no record of consent" in run("gallery", "check", "--config", config, status=1)
    found = run("gallery", "search", "--config", config, "--clip", masks / "again", *MASKS)
    assert found.splitlines()[1].startswith("Ana")
    assert "it looks like Ana" in run(
        "enrol", "--config", config, "--person", "Cy", masks / "again", *MASKS, status=2
    )
    assert bytes_in(box.gallery.folder) == copy

    shutil.rmtree(box.gallery.folder)
    assert "only the people who were enrolled here" in run("gallery", "list", "--config", config)
    shutil.rmtree(box.local.folder)
    with pytest.raises(GaitwatchError, match="no copy of the host's gallery"):
        run("gallery", "list", "--config", config)


def test_collect_shows_the_source_and_doubts_a_mixed_recording(synced, broker, monkeypatch):
    site, box, _ = synced
    minute = Gallery(box.local.folder, lambda: WRITTEN_S)
    minute.add("Cy", [replace(drawn_pass(person, 2), source="hall.mp4") for person in (3, 4)])

    def ask(_broker, _box, collection):
        for message in answer(box, collection.request):
            collection.take(message)
        return collection.by_person()

    monkeypatch.setattr(collecting, "ask", ask)
    options = "--gallery", site.gallery.folder, "--broker", broker.address, "--yes"
    said = run("gallery", "collect", "home", *options, status=1)
    assert "2025-03-04T05:06 UTC at test, from bo.mp4" in said
    assert "from the same recording" in said
    people = site.gallery.read().people
    assert list(people) == ["Ana", "Bo"]
    assert [(each.source, each.recorded) for each in people["Bo"].passes] == [
        ("bo.mp4", "2025-03-04T05:06:07.000Z")
    ]
