"""What `doctor --speed` makes of a box."""

import re

import pytest

from gaitwatch.diagnostics.timing import STAGES, Run, load_of
from support import gaitwatch


def walker(models_ms, other_ms):
    return Run(dict.fromkeys(STAGES, 0) | {"tracking": other_ms, "models": models_ms}, 0, [], [])


def test_cameras_spread_over_the_cores_but_each_keeps_to_one():
    assert load_of(walker(4, 10), [15], 1).usual == pytest.approx(0.25)
    assert load_of(walker(4, 10), [15] * 4, 2).usual == pytest.approx(0.5)
    assert not load_of(walker(4, 10), [90, 5], 4).keeps_up


def test_a_box_keeps_up_if_fewer_model_runs_would_fit():
    load = load_of(walker(36, 10), [15], 1)
    assert load.usual > 1
    assert load.keeps_up
    assert not load_of(walker(80, 10), [15], 1).keeps_up


def test_doctor_times_each_scene_and_says_whether_the_box_keeps_up(model):
    options = "--source", "usb:0", "--set", "cameras.camera.fps=1"
    said = gaitwatch("doctor", "--speed", *options).stdout
    scenes = re.findall(r"^(\w+) +[\d.]+ ", said, re.MULTILINE)
    assert scenes == ["empty", "walker", "stranger", "crowd"]
    assert "This box keeps up" in said
    assert "max_rate" not in said
