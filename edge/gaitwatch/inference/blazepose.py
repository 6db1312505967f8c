"""The silhouette and pose model, run on a crop around one person."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from platformdirs import user_cache_path

from gaitwatch.inference.crops import Crop, fill, peaks
from gaitwatch.inference.estimator import HOPELESS, Provider
from gaitwatch.inference.model_cache import load_parts
from gaitwatch.inference.runtime import onnx_runtime
from gaitwatch.inference.session import ExecutionProvider, Graph
from gaitwatch.types import JOINTS, Array, Body, Box, Frame

HEATMAP_STRIDE = 4
FRAME_JOINTS = [
    n for n, name in enumerate(JOINTS) if name.endswith(("shoulder", "hip", "knee", "ankle"))
]
MIN_CONFIDENCE = 0.38

# The crop's rows and columns, and the person's height in it. The model fails on crops narrower than 160.
WHOLE_CROP = (256, 256), 176
NARROW_CROP = (224, 160), 172
GPU_BATCH = 4  # always one or this many, since TensorRT builds an engine for each size
BANDS, OVERLAP = 4, 2  # for the mask's last layers, which would otherwise set the peak of memory

cv2.setNumThreads(1)  # the images are too small to gain from more

PROVIDERS: dict[Provider, str] = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}


class BlazePose:
    def __init__(self, cache: Path, provider: Provider = "cpu") -> None:
        self._graphs = {
            part: Graph(model, _wanted(provider)) for part, model in load_parts(cache).items()
        }
        self.is_batched = self.provider != "cpu"  # a processor gains nothing by it

    @property
    def provider(self) -> Provider:
        """The one that really runs: ONNX Runtime falls back without a word, even after it has started."""
        running = {graph.session.get_providers()[0] for graph in self._graphs.values()}
        return next(name for name in reversed(PROVIDERS) if PROVIDERS[name] in running)

    def warm_up(self) -> None:
        """TensorRT builds its engines in the first runs, which can take minutes."""
        frame, box = Frame(np.zeros((64, 64, 3), np.uint8), 0), Box(24, 8, 40, 56)

        def run() -> None:
            self._masks(self._judged(frame, box)[1])
            for count in (1, 2):
                self.outlines(frame, [box] * count)

        with ThreadPoolExecutor(1) as passing:  # whose buffers go with it
            passing.submit(run).result()

    def find(self, frame: Frame, box: Box) -> tuple[Body | None, float]:
        crop, half_size, joints, presence = self._judged(frame, box)
        if presence <= HOPELESS:
            return None, presence
        return crop.body(frame, box, self._masks(half_size)[0], joints, "model"), presence

    def presence(self, frame: Frame, box: Box) -> float:
        return self._judged(frame, box)[3]

    def outlines(self, frame: Frame, boxes: Sequence[Box]) -> list[Body | None]:
        size, bodies = GPU_BATCH if self.is_batched and len(boxes) > 1 else 1, []
        for batch in (boxes[start : start + size] for start in range(0, len(boxes), size)):
            crops = [Crop.around(box, *NARROW_CROP) for box in batch]
            half_size, heatmaps, _ = self._trunk(frame, crops, size)
            for box, crop, logits, own in zip(
                batch, crops, self._masks(half_size), heatmaps, strict=False
            ):
                bodies.append(crop.body(frame, box, logits, peaks(own, HEATMAP_STRIDE), "model"))
        return bodies

    def _judged(self, frame: Frame, box: Box) -> tuple[Crop, Array, Array, float]:
        """Only in the whole crop can the model say whether it sees a person."""
        half_size, heatmaps, deepest = self._trunk(
            frame, [crop := Crop.around(box, *WHOLE_CROP)], 1
        )
        head = self._graphs["presence"].bound(*deepest.shape)
        head.input[:] = deepest
        presence, joints = (
            head.run()[0].item(),
            peaks(heatmaps[0], HEATMAP_STRIDE),
        )  # regressed joints swap the legs
        if (
            joints[FRAME_JOINTS, 2].mean() < MIN_CONFIDENCE
        ):  # presence alone takes a leg for a person
            presence = min(presence, 0.25)
        return crop, half_size, joints, presence

    def _trunk(self, frame: Frame, crops: Sequence[Crop], batch: int) -> list[Array]:
        trunk = self._graphs["trunk"].bound(batch, 3, *crops[0].shape)
        for planes, crop in zip(trunk.input, crops, strict=False):
            fill(planes[::-1], crop.of(frame))  # it takes RGB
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
            np.concatenate(
                [half_size[:, :, start : start + tall] for start in starts], 1, out=head.input
            )
            for top, skipped, band in zip(
                tops, tops - starts, head.run()[0].swapaxes(0, 1), strict=True
            ):
                logits[:, 2 * top : 2 * (top + step)] = band[:, 2 * skipped : 2 * (skipped + step)]
        return logits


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
