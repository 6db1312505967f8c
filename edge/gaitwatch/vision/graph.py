"""An ONNX graph that runs on one thread, and allocates nothing after its first run at each size."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from gaitwatch.types import Array

ARENA_BYTES = 32 << 20  # in one piece, so that freed parts join up; only what is touched takes memory
_thread = threading.local()


@cache
def _share_one_arena() -> None:
    """Or each graph would keep its own peak."""
    kinds = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo("Cpu", *kinds), onnxruntime.OrtArenaCfg(0, 0, ARENA_BYTES, -1)
    )


def session_options() -> onnxruntime.SessionOptions:
    np.finfo(np.float32), np.finfo(np.float64)  # numpy 1 warns if it first looks once denormals are off
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # so there is no pool of threads to spin
    options.log_severity_level = 3
    options.enable_mem_pattern = False
    _share_one_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return options


class Bound:
    """Fill `input`, and run. The next run writes over the arrays that this one returned."""

    def __init__(self, session: onnxruntime.InferenceSession, shape: tuple[int, ...]) -> None:
        self.input = np.zeros(shape, np.float32)
        self._session, self._binding, self._name = session, session.io_binding(), session.get_inputs()[0].name
        self.outputs: list[Array] = session.run(None, {self._name: self.input})
        for output, array in zip(session.get_outputs(), self.outputs, strict=True):
            self._binding.bind_output(output.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)

    def run(self) -> list[Array]:
        self._binding.bind_cpu_input(self._name, self.input)  # each time, since this is what copies it to a GPU
        self._session.run_with_iobinding(self._binding)
        vars(_thread).setdefault("used", set()).add(self)
        return self.outputs


def wipe() -> None:
    """This thread's runs have left someone's picture and silhouette behind, which must not outlive their pass."""
    for bound in vars(_thread).pop("used", ()):
        for array in (bound.input, *bound.outputs):
            array.fill(0)


class Graph:
    def __init__(self, model: Path, providers: Sequence[Any] = ("CPUExecutionProvider",)) -> None:
        self.session = onnxruntime.InferenceSession(model, session_options(), providers=providers)
        self._own = threading.local()  # cameras share a graph

    def bound(self, *shape: int) -> Bound:
        own: dict[Any, Bound] = vars(self._own)
        if shape not in own:
            own[shape] = Bound(self.session, shape)
        return own[shape]
