"""That the timing commands work. No test depends on what they measure."""

import re
from importlib.resources import files

import onnx
import onnxruntime

from gaitwatch.diagnostics.timing import STAGES, Run, best_rate
from support import gaitwatch, lab


def test_the_budget_is_what_fits_beside_the_rest():
    def run(other_ms, run_ms):
        return Run(dict.fromkeys(STAGES, 0) | {"tracking": other_ms, "models": 99}, run_ms, [], [])

    idle = Run(dict.fromkeys(STAGES, 1), 0, [], [])
    assert best_rate(run(1, 5), idle, 25, 1) == 15
    assert best_rate(run(12, 50), idle, 25, 1) == 10
    assert best_rate(run(12, 50), idle, 25, 3) == 6


def test_doctor_times_each_scene_and_picks_a_budget(model):
    options = "--source", "usb:0", "--set", "cameras.camera.fps=1"
    said = gaitwatch("doctor", "--speed", *options).stdout
    scenes = re.findall(r"^(\w+) +[\d.]+ ", said, re.MULTILINE)
    assert scenes == ["empty", "walker", "stranger", "crowd"]
    assert re.search(r"set max_rate = \d+", said)


def test_the_segmenter_can_be_trained_again(tmp_path):
    path = tmp_path / "small.onnx"
    lab("train", "model", path, "--walkers", 3, "--steps", 20)
    outputs = onnxruntime.InferenceSession(path).get_outputs()
    assert [each.shape for each in outputs] == [[1, 1, 128, 96], [1, 9, 32, 24]]

    def operators(model):
        return {node.op_type for node in model.graph.node}

    made = onnx.load(path)
    assert operators(made) == operators(onnx.load(files("gaitwatch_models") / "small.onnx"))
    assert {each.domain for each in made.opset_import} == {"", "com.microsoft"}
