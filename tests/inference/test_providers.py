from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tomli
from onnxruntime.capi.onnxruntime_pybind11_state import EPFail
from packaging.requirements import Requirement

from gaitwatch.inference.blazepose import PROVIDERS, BlazePose
from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.types import Box, Frame
from support import error_of, gaitwatch

AS_A_JETSON_AT_LOW_POWER = """
import os, platform
sysconf, cores = os.sysconf, {"SC_NPROCESSORS_ONLN": 4, "SC_NPROCESSORS_CONF": 6}
os.sysconf = lambda name: cores.get(name) or sysconf(name)
platform.machine = lambda: "aarch64"
"""


@pytest.mark.parametrize(("first", "asked"), [("tensorrt", 3), ("cuda", 2), ("cpu", 1)])
def test_the_best_is_asked_for_and_the_one_that_runs_is_reported(
    model, monkeypatch, tmp_path, first, asked
):
    """As on a Jetson whose GPU libraries are listed but fail to load, so the CPU takes over."""
    requests, real, cache = [], onnxruntime.InferenceSession, ModelSettings().cache

    def session(path, options, providers):
        requests.append(dict(providers))
        return real(path, options, providers=["CPUExecutionProvider"])

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: list(PROVIDERS.values()))
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    assert BlazePose(cache, first).provider == "cpu"
    assert list(requests[0]) == list(PROVIDERS.values())[-asked:]
    assert (tmp_path / "gaitwatch" / "tensorrt").is_dir() == (first == "tensorrt")


class FailingGpu:
    """Behaves as ONNX Runtime's session does when a provider in `broken` fails, on the CPU."""

    real = onnxruntime.InferenceSession
    broken = set()

    def __init__(self, model, options, providers):
        self._open = lambda: self.real(model, options, providers=["CPUExecutionProvider"])
        self._inner, self._names, self._falls_back = self._open(), list(dict(providers)), True

    def __getattr__(self, name):
        return getattr(self._inner, name)

    def get_providers(self):
        return self._names

    def disable_fallback(self):
        self._falls_back = False

    def io_binding(self):
        binding = self._inner.io_binding()
        binding.made_by = self._inner
        return binding

    def run(self, *arguments):
        if self._names[0] in self.broken and self._falls_back:
            self._inner, self._names, self._falls_back = self._open(), self._names[1:], False
        if self._names[0] in self.broken:
            raise EPFail("failed to create the engine")
        return self._inner.run(*arguments)

    def run_with_iobinding(self, binding):
        if binding.made_by is not self._inner:
            pytest.fail("a segmentation fault: the binding's session has been destroyed")
        if self._names[0] in self.broken:
            raise RuntimeError("Error in execution: enqueue failed")
        self._inner.run_with_iobinding(binding)


@pytest.mark.parametrize("has_run", [False, True], ids=["at the start", "later"])
@pytest.mark.parametrize(
    ("broken", "left"), [(["tensorrt"], "cuda"), (["tensorrt", "cuda"], "cpu")]
)
def test_a_provider_that_fails_gives_way_and_no_observation_is_lost(
    model, monkeypatch, tmp_path, has_run, broken, left
):
    cache = ModelSettings().cache
    place = (
        Frame(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), 0),
        Box(24, 8, 40, 56),
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: list(PROVIDERS.values()))
    monkeypatch.setattr(onnxruntime, "InferenceSession", FailingGpu)
    on_gpu = BlazePose(cache, "tensorrt")
    engine = tmp_path / "gaitwatch" / "tensorrt" / "rotten.engine"
    engine.touch()
    if has_run:
        on_gpu.find(*place)
        assert on_gpu.provider == "tensorrt"
    monkeypatch.setattr(FailingGpu, "broken", {PROVIDERS[name] for name in broken})
    assert on_gpu.find(*place)[1] == model.find(*place)[1]
    assert on_gpu.provider == left
    assert not engine.exists()


def test_a_runtime_that_aborts_with_cores_offline_is_named_and_a_sound_one_runs(clips, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AS_A_JETSON_AT_LOW_POWER)
    jetson = {"PYTHONPATH": str(tmp_path)}
    enrol = ["enrol", "--gallery", tmp_path / "gallery", "--person", "Ana", clips / "ana1.mp4"]
    gaitwatch(*enrol, env=jetson)
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    assert "cores are offline; choose a power mode" in error_of(
        "run", "--source", "usb:0", env=jetson
    )
    assert (
        "Ana" in gaitwatch("gallery", "list", "--gallery", tmp_path / "gallery", env=jetson).stdout
    )


@pytest.mark.parametrize(
    ("python", "machine", "allowed"),
    [("3.10", "aarch64", ["1.18.1"]), ("3.11", "aarch64", ["1.18.1", "1.20.1", "1.23.2"])],
)
def test_a_jetsons_python_gets_a_runtime_that_takes_offline_cores(python, machine, allowed):
    project = tomli.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    versions = ["1.18.1", "1.20.1", "1.21.0", "1.23.2"]
    for need in map(Requirement, project["dependencies"]):
        applies = not need.marker or need.marker.evaluate(
            {"python_version": python, "platform_machine": machine}
        )
        if need.name == "onnxruntime" and applies:
            versions = list(need.specifier.filter(versions))
    assert versions == allowed
