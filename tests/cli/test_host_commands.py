"""The commands for consent and for boxes' settings, run in this process."""

from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from gaitwatch.cli.main import app
from gaitwatch.config import load_config
from gaitwatch.gallery.store import Gallery
from gaitwatch.service import live_enrolment
from gaitwatch.service.reviewing import desk_of
from gaitwatch.types import GaitwatchError
from sites import noise
from support import SMALL, drawn_pass, event


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "host.toml").write_text("gallery = 'gallery'\nreview.hours = 1\n")

    def run(words, answer=None):
        line = [*words.split(), "--config", "host.toml"]
        done = CliRunner().invoke(app, line, answer, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    run.gallery = Gallery(tmp_path / "gallery")
    run.gallery.add("Ana", noise(1))
    return run


def test_settings_for_a_box_with_a_named_camera(run, tmp_path):
    run("gallery publish --out published")
    with pytest.raises(GaitwatchError, match="--camera: it becomes part of an MQTT topic"):
        run("gallery provision porch --url /bundle --camera a/b")
    run('gallery provision porch --url /bundle --camera "é.door')
    assert list(load_config(tmp_path / "porch/gaitwatch.toml").cameras) == ['"é.door']
    text = "# at night\nalerts.a.when = 'stranger'\n"
    (tmp_path / "porch.toml").write_text(text)
    assert "published" in run("gallery settings porch.toml --box porch")
    assert run("gallery settings --box porch") == text
    assert "Nothing is set for site all" in run("gallery settings")
    run("gallery settings --box porch --clear")
    assert "settings of box porch cleared" in run("gallery log")


def test_requiring_consent_suspending_and_resuming(run):
    assert "with 1 person" in run("gallery publish --out published")
    said = run("gallery require-consent")
    assert "  Ana" in said
    assert "with 0 people" in said
    run("gallery suspend Ana")
    assert "suspended" in run("gallery list")
    assert "still not named" in run("gallery resume Ana")
    assert "with 1 person" in run("gallery require-consent --off")


def test_teaching_and_live_enrolment_ask_for_consent(run, tmp_path, monkeypatch):
    run("gallery require-consent")
    kept = event(id="abcdef0123456789")
    settings = load_config(tmp_path / "host.toml")
    desk_of(settings, None).keep(kept, drawn_pass(2).bodies, SMALL)
    for words in (f"review teach {kept.id} Bo --yes", "enrol --live --person Bo"):
        with pytest.raises(GaitwatchError, match=r"requires consent.*--consent"):
            run(words)
    assert "How did Bo agree?" in run(f"review teach {kept.id} Bo", "y\nsigned form 12\n")

    sitting = SimpleNamespace(takes=[SimpleNamespace(new_pass=drawn_pass(3))], whole_cycles=2)
    monkeypatch.setattr(live_enrolment, "gather", lambda *_, **__: sitting)
    run("enrol --live --person Cy", "said so\ny\n")
    people = run.gallery.read().people
    assert [each.consent for each in people.values()] == [None, "signed form 12", "said so"]
    assert people["Cy"].consent_date
    run("gallery suspend Cy")
    with pytest.raises(GaitwatchError, match="is suspended"):
        run("enrol --live --person Cy")
