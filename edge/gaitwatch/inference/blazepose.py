"""BlazePose, which gives a silhouette, joints and a presence from a crop around one person."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from platformdirs import user_cache_path

from gaitwatch.inference.crops import Crop, fill, gain_for, peaks
from gaitwatch.inference.estimator import HOPELESS, Provider
from gaitwatch.inference.model_cache import load_parts
from gaitwatch.inference.runtime import onnx_runtime
from gaitwatch.inference.session import ExecutionProvider, Graph
from gaitwatch.types import JOINTS, Array, Body, Box, Frame

HEATMAP_STRIDE = 4
MAIN_JOINTS = [
    n for n, name in enumerate(JOINTS) if name.endswith(("shoulder", "hip", "knee", "ankle"))
]

# The crop's rows and columns, and the person's height in it. The model needs 160 columns or more.
WHOLE_CROP = (256, 256), 176
NARROW_CROP = (224, 160), 172
GPU_BATCH = 4  # always one or this many, since TensorRT builds an engine for each size
# The mask's last layers run in bands, or they would set the peak of memory.
BANDS = 4
OVERLAP = 2  # rows

cv2.setNumThreads(1)  # the images are too small to gain from more

PROVIDERS: dict[Provider, str] = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}


@dataclass(frozen=True)
class BlazePoseParams:
    """When its presence is doubted: on its own, that takes a leg for a person."""

    min_confidence: float = 0.38  # the mean of the main joints
    doubted_presence: float = 0.25  # the most, with less


PARAMS = BlazePoseParams()


class BlazePose:
    """The `Estimator` for camera pictures. Cameras may share one."""

    def __init__(self, cache: Path, provider: Provider = "cpu", *, is_lazy: bool = False) -> None:
        """If it `is_lazy`, a processor loads each graph when it is first needed."""
        self._graphs = {
            part: Graph(model, _wanted(provider), is_lazy=is_lazy)
            for part, model in load_parts(cache).items()
        }
        self.is_batched = self.provider != "cpu"  # a processor gains nothing by it

    @property
    def provider(self) -> Provider:
        """The one that really runs: ONNX Runtime falls back silently, even after it has started."""
        running = {graph.provider for graph in self._graphs.values()}
        return next(name for name in reversed(PROVIDERS) if PROVIDERS[name] in running)

    def prepare(self) -> None:
        """Gets ready for a camera. On a processor that is for `find` alone, the usual run."""
        if self.provider == "cpu":
            _aside(lambda: self.find(*_blank()))
        else:
            self.warm_up()

    def warm_up(self) -> None:
        """Runs each size once, so that TensorRT builds its engines, which can take minutes."""
        frame, box = _blank()

        def run() -> None:
            self._masks(self._detect(frame, box)[1])
            for count in (1, 2):
                self.outlines(frame, [box] * count)

        _aside(run)

    def find(self, frame: Frame, box: Box) -> tuple[Body | None, float]:
        crop, half_size, joints, presence = self._detect(frame, box)
        if presence <= HOPELESS:
            return None, presence
        return crop.body(frame, box, self._masks(half_size)[0], joints, "model"), presence

    def outlines(self, frame: Frame, boxes: Sequence[Box]) -> list[Body | None]:
        size = GPU_BATCH if self.is_batched and len(boxes) > 1 else 1
        bodies = []
        for start in range(0, len(boxes), size):
            batch = boxes[start : start + size]
            crops = [Crop.around(box, *NARROW_CROP) for box in batch]
            half_size, heatmaps, _ = self._trunk(frame, crops, size)
            logits = self._masks(half_size)
            for n, crop in enumerate(crops):
                joints = peaks(heatmaps[n], HEATMAP_STRIDE)
                bodies.append(crop.body(frame, batch[n], logits[n], joints, "model"))
        return bodies

    def _detect(self, frame: Frame, box: Box) -> tuple[Crop, Array, Array, float]:
        """Only in the whole crop can the model say whether it sees a person."""
        crop = Crop.around(box, *WHOLE_CROP)
        half_size, heatmaps, deepest = self._trunk(frame, [crop], 1)
        head = self._graphs["presence"].bound(*deepest.shape)
        head.input[:] = deepest
        presence = head.run()[0].item()
        joints = peaks(heatmaps[0], HEATMAP_STRIDE)  # its regressed joints swap the legs
        if joints[MAIN_JOINTS, 2].mean() < PARAMS.min_confidence:
            presence = min(presence, PARAMS.doubted_presence)
        return crop, half_size, joints, presence

    def _trunk(self, frame: Frame, crops: Sequence[Crop], batch: int) -> list[Array]:
        trunk = self._graphs["trunk"].bound(batch, 3, *crops[0].shape)
        for planes, crop in zip(trunk.input, crops, strict=False):
            image = crop.of(frame)
            fill(planes[::-1], cv2.convertScaleAbs(image, alpha=gain_for(image)))  # it takes RGB
        return trunk.run()

    def _masks(self, half_size: Array) -> Array:
        """Logits. Two bands at a time, they are the same as all at once."""
        batch, channels, rows, columns = half_size.shape
        step = rows // (2 if self.is_batched else BANDS)
        tall = step + 2 * OVERLAP
        head = self._graphs["mask"].bound(batch, 2 * channels, tall, columns)
        logits = np.empty((batch, 2 * rows, 2 * columns), np.float32)
        for tops in np.arange(0, rows, step).reshape(-1, 2):
            starts = np.clip(tops - OVERLAP, 0, rows - tall)
            bands = [half_size[:, :, start : start + tall] for start in starts]
            np.concatenate(bands, 1, out=head.input)
            results = head.run()[0].swapaxes(0, 1)
            for top, skipped, band in zip(tops, tops - starts, results, strict=True):
                logits[:, 2 * top : 2 * (top + step)] = band[:, 2 * skipped : 2 * (skipped + step)]
        return logits


def _blank() -> tuple[Frame, Box]:
    return Frame(np.zeros((64, 64, 3), np.uint8), 0), Box(24, 8, 40, 56)


def _aside(run: Callable[[], object]) -> None:
    """On another thread, whose buffers go with it."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(run).result()


def _wanted(first: Provider) -> list[ExecutionProvider]:
    names = list(PROVIDERS.values())
    available = onnx_runtime().get_available_providers()
    wanted = [name for name in names[names.index(PROVIDERS[first]) :] if name in available]
    return [(name, _engine_cache() if name == PROVIDERS["tensorrt"] else {}) for name in wanted]


def _engine_cache() -> dict[str, str]:
    """TensorRT's options. With nowhere to keep its engines, it builds them at each start."""
    engines = user_cache_path("gaitwatch") / "tensorrt"
    with suppress(OSError):
        engines.mkdir(parents=True, exist_ok=True)
    if not os.access(engines, os.W_OK):
        return {}
    return {"trt_engine_cache_enable": "True", "trt_engine_cache_path": str(engines)}
