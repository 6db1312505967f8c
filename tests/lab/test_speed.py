"""That the timing commands work. No test depends on what they measure."""

import re
from importlib.resources import files

import onnx
import onnxruntime

from gaitwatch.diagnostics.timing import STAGES, Run, best_rate
from support import gaitwatch, lab


def test_the_budget_is_what_fits_beside_the_rest():
    def run(other_ms, look_ms):
        return Run(dict.fromkeys(STAGES, 0) | {"tracking": other_ms, "models": 99}, look_ms, [], [])

    idle = Run(dict.fromkeys(STAGES, 1), 0, [], [])
    assert best_rate(run(1, 5), idle, 25, 1) == 15
    assert best_rate(run(12, 50), idle, 25, 1) == 10
    assert best_rate(run(12, 50), idle, 25, 3) == 6


def test_doctor_times_each_scene_and_picks_a_budget(model):
    said = gaitwatch(
        "doctor", "--speed", "--source", "usb:0", "--set", "cameras.camera.fps=1"
    ).stdout
    assert re.findall(r"^(\w+) +[\d.]+ ", said, re.MULTILINE) == [
        "empty",
        "walker",
        "stranger",
        "crowd",
    ]
    assert re.search(r"set max_rate = \d+", said)


def test_the_small_model_can_be_trained_again(tmp_path):
    lab("train", "model", tmp_path / "small.onnx", "--walkers", 3, "--steps", 20)
    assert [
        each.shape for each in onnxruntime.InferenceSession(tmp_path / "small.onnx").get_outputs()
    ] == [
        [1, 1, 128, 96],
        [1, 9, 32, 24],
    ]
    made, shipped = (
        onnx.load(folder / "small.onnx") for folder in (tmp_path, files("gaitwatch_models"))
    )
    assert {node.op_type for node in made.graph.node} == {
        node.op_type for node in shipped.graph.node
    }
    assert {each.domain for each in made.opset_import} == {"", "com.microsoft"}
