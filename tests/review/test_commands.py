"""Review as an owner does it: through the daemon, the commands and the real models."""

import json

from gaitwatch.explanations import explained
from support import bytes_in, error_of, event, gaitwatch, passes_in, wait_for


def listed(box):
    text = gaitwatch("review", "list", "--json", "--config", box.config).stdout
    return list(map(json.loads, text.splitlines()))


def test_a_stranger_is_taught_named_at_once_and_then_erased(box, gallery, clips):
    camera = f"gallery = 'gallery'\n[cameras.porch]\nsource = 'loop:{clips}/stranger.mp4'\n"
    box.start(f"{camera}[review]\nhours = 1\npictures = true\n")
    folder, config = box.state / "review", ("--config", box.config)
    wait_for(lambda: list(folder.glob("*.jpg")), "a pass to be kept")
    first = listed(box)[-1]
    assert first["id"] == box.events("pass")[0]["id"]
    assert first["nearest"] == "Ana"
    assert "Nearest, but not a match: Ana" in first["explanation"]
    assert box.events("pass")[0]["candidates"] == []

    assert "not confirmed" in error_of("review", "teach", first["id"], "Cy", *config)
    gaitwatch("review", "teach", "--yes", first["id"][:8], "Cy", *config)
    wait_for(lambda: box.events("pass")[-1]["person"] == "Cy", "the name")
    assert "Cy" in gaitwatch("review", "lessons", *config).stdout
    assert "Cy" in gaitwatch("gallery", "log", *config).stdout

    box.stop()
    gaitwatch("gallery", "remove", "Cy", *config, answer="y\n")
    assert b'"Cy"' not in bytes_in(box.state)
    box.start(camera)
    assert not folder.exists()
    assert "review is off" in error_of("review", "list", *config)


def test_identify_says_why_someone_was_not_named(gallery, clips):
    text = gaitwatch("identify", "--gallery", gallery, clips / "stranger.mp4").stdout
    assert "Nearest, but not a match: Ana" in text
    assert "where a name needs 3.0" in text
    lines = gaitwatch("identify", "--json", "--gallery", gallery, clips / "stranger.mp4").stdout
    assert "Ana" not in lines
    assert passes_in(lines)[0]["against"]


def test_each_kind_of_pass_is_put_in_words():
    near = {"outcome": "unusable", "reason": "uncertain", "score": 2.2, "match_score": 3}
    unsure = explained(
        event(**near, against=["stature"], candidates=[{"person": "a", "score": 2}]), str.upper
    )
    assert unsure.headline == "Not recognised"
    assert unsure.detail == (
        "Nearest, but not a match: A. The score was 2.2, where a name needs 3.0. "
        "Against them: their height differs."
    )
    assert explained(event(person="Ana")).headline == "Recognised as Ana"
    small = explained(event(outcome="unusable", reason="too_small"))
    assert small.advice == "Move the camera closer."
