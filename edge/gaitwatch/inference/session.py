"""An ONNX graph that runs on one thread, and allocates nothing after its first run at each size."""

import logging
import os
import shutil
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gaitwatch.inference.runtime import onnx_runtime
from gaitwatch.types import Array

# In one piece, so that freed parts join up. Only what is touched takes memory.
ARENA_BYTES = 32 << 20
# Set in the environment, it holds x86 to the graph that ARM runs, which lacks the blocked layout.
ARM_GRAPH = "GAITWATCH_ARM_GRAPH"
LOG_ERRORS_ONLY = 3
CPU = "CPUExecutionProvider"
INPUT_TYPES = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8}
_thread = threading.local()

# ONNX Runtime's name for what runs a graph, and its options.
ExecutionProvider = tuple[str, dict[str, str]]


@cache
def _share_one_arena() -> None:
    """Or each graph would keep its own peak."""
    onnxruntime = onnx_runtime()
    arena = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, onnxruntime.OrtMemType.DEFAULT)
    config = onnxruntime.OrtArenaCfg(0, 0, ARENA_BYTES, -1)  # only the first chunk's size is set
    onnxruntime.create_and_register_allocator(memory, config)


def _session_options() -> Any:
    for dtype in (np.float32, np.float64):
        np.finfo(dtype)  # numpy 1 warns if it first asks once denormals are off
    options = onnx_runtime().SessionOptions()
    options.intra_op_num_threads = 1  # so there is no pool of threads to spin
    options.log_severity_level = LOG_ERRORS_ONLY
    if os.environ.get(ARM_GRAPH):
        options.graph_optimization_level = onnx_runtime().GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.enable_mem_pattern = False
    _share_one_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return options


def shared_session(path: Path) -> Any:
    """For a small graph on the processor, which any number of threads may run at once."""
    return onnx_runtime().InferenceSession(path, _session_options(), providers=[CPU])


class Bound:
    """A graph's buffers at one size, by ONNX Runtime's I/O binding. Fill `input`, and run."""

    def __init__(self, graph: "Graph", shape: tuple[int, ...]) -> None:
        declared = graph.session.get_inputs()[0]
        self.input: Array = np.zeros(shape, INPUT_TYPES[declared.type])
        self.outputs: list[Array] = []
        self._graph = graph
        self._name = declared.name
        # A binding points into its session without keeping it alive, so it is the first to go.
        self._binding: Any = None
        self._session: Any = None

    def run(self) -> list[Array]:
        """The graph's outputs, which the next run writes over."""
        vars(_thread).setdefault("used", set()).add(self)
        while True:
            session = self._graph.session
            try:
                return self._run_on(session)
            except Exception as error:  # ONNX Runtime's errors share no base
                if session.get_providers()[0] == CPU:
                    raise
                self._graph.fall_back(session, error)

    def _run_on(self, session: Any) -> list[Array]:
        if not self.outputs:  # only a run tells their sizes
            self.outputs = list(session.run(None, {self._name: self.input}))
            return self.outputs
        if session is not self._session:
            self._bind(session)
        # Each time, since this is what copies it to a GPU.
        self._binding.bind_cpu_input(self._name, self.input)
        session.run_with_iobinding(self._binding)
        return self.outputs

    def _bind(self, session: Any) -> None:
        self._binding = session.io_binding()
        self._session = session
        for output, array in zip(session.get_outputs(), self.outputs, strict=True):
            self._binding.bind_output(
                output.name, "cpu", 0, np.float32, array.shape, array.ctypes.data
            )


def wipe() -> None:
    """Zeroes this thread's buffers: a picture or a silhouette must not outlive its pass."""
    for bound in vars(_thread).pop("used", ()):
        for array in (bound.input, *bound.outputs):
            array.fill(0)


class Graph:
    """A model on the first of `providers` that works. One that fails gives way to the next.

    One that `is_lazy`, with only the processor to run on, takes no memory until it is first used.
    """

    def __init__(
        self,
        model: Path | bytes,
        providers: Sequence[ExecutionProvider] = ((CPU, {}),),
        *,
        is_lazy: bool = False,
    ) -> None:
        self._model = model
        self._providers = dict(providers)
        self._own = threading.local()  # cameras share a graph
        self._replacing = threading.RLock()
        self._session = None if is_lazy and list(self._providers) == [CPU] else self._open()

    @property
    def session(self) -> Any:
        with self._replacing:
            self._session = self._session or self._open()
            return self._session

    @property
    def provider(self) -> str:
        """The one that runs it now."""
        return str(self._session.get_providers()[0]) if self._session else CPU

    def fall_back(self, failed: Any, error: Exception) -> None:
        """Replaces a session whose provider failed, unless another thread already has."""
        with self._replacing:
            if failed is not self.session:
                return
            name = failed.get_providers()[0]
            engines = self._providers[name].get("trt_engine_cache_path")
            if engines:  # they may be damaged, and the next start builds them again
                shutil.rmtree(engines, ignore_errors=True)
            names = list(self._providers)
            for dropped in names[: names.index(name) + 1]:
                del self._providers[dropped]
            self._session = self._open()
            successor = self.session.get_providers()[0]
            logging.getLogger("gaitwatch").warning(
                "%s failed, so %s takes over: %s", name, successor, error
            )

    def _open(self) -> Any:
        providers = list(self._providers.items())
        session = onnx_runtime().InferenceSession(
            self._model, _session_options(), providers=providers
        )
        session.disable_fallback()  # its own would destroy the session under our bindings
        return session

    def bound(self, *shape: int) -> Bound:
        """This thread's buffers for an input of that shape."""
        own: dict[Any, Bound] = vars(self._own)
        if shape not in own:
            own[shape] = Bound(self, shape)
        return own[shape]
