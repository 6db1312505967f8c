"""The silhouette and pose model, run on a crop around one person."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal, Protocol

import cv2
import numpy as np
from platformdirs import user_cache_path
from pydantic import Field

from gaitwatch.settings import Settings, UserPath
from gaitwatch.types import JOINTS, Array, Body, Box, Frame
from gaitwatch.vision.crops import Crop, fill, peaks
from gaitwatch.vision.graph import ExecutionProvider, Graph
from gaitwatch.vision.masks import body_from_mask, pieces_of_one_person, without_specks
from gaitwatch.vision.model_cache import load_parts
from gaitwatch.vision.runtime import onnx_runtime

HEATMAP_STRIDE = 4
FRAME_JOINTS = [n for n, name in enumerate(JOINTS) if name.endswith(("shoulder", "hip", "knee", "ankle"))]
MIN_CONFIDENCE = 0.38
PRESENCE_TO_ENTER, PRESENCE_TO_STAY = 0.6, 0.2
HOPELESS = 0.004  # a presence under which there is not even a hint of where someone might be

# The crop's rows and columns, and the person's height in it. The model fails on crops narrower than 160.
WHOLE_CROP = (256, 256), 176
NARROW_CROP = (224, 160), 172
GPU_BATCH = 4  # always one or this many, since TensorRT builds an engine for each size
BANDS, OVERLAP = 4, 2  # for the mask's last layers, which would otherwise set the peak of memory

MIN_GIVEN_HEIGHT = 0.15  # of the frame's; anything smaller is taken for noise
GIVEN_GIRTHS = 0.06, 0.145  # mean widths, in heights: surely the edge of a post, and surely a person
THINNEST, FOOT = 0.085, 0.17

cv2.setNumThreads(1)  # the images are too small to gain from more

Provider = Literal["tensorrt", "cuda", "cpu"]
PROVIDERS: dict[Provider, str] = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}


class ModelSettings(Settings):
    max_rate: float = Field(default=15, gt=0)
    cache: UserPath = Field(
        default_factory=lambda: Path(os.environ.get("GAITWATCH_MODEL") or user_cache_path("gaitwatch"))
    )
    small: Literal["auto", "never", "decided", "always"] = "auto"  # when the small model takes the looks
    download: bool = True
    provider: Provider = "tensorrt"  # the first to try


class Estimator(Protocol):
    def find(self, frame: Frame, box: Box) -> tuple[Body | None, float]:
        """The figure at about `box`, and how likely it is to be a person."""

    def presence(self, frame: Frame, box: Box) -> float:
        """The second of those alone."""

    def outlines(self, frame: Frame, boxes: Sequence[Box]) -> list[Body | None]:
        """The figures, taken on trust to be people."""


class PoseModel:
    def __init__(self, cache: Path, provider: Provider = "cpu") -> None:
        self._graphs = {part: Graph(model, _wanted(provider)) for part, model in load_parts(cache).items()}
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
            for box, crop, logits, own in zip(batch, crops, self._masks(half_size), heatmaps, strict=False):
                bodies.append(crop.body(frame, box, logits, peaks(own, HEATMAP_STRIDE), "model"))
        return bodies

    def _judged(self, frame: Frame, box: Box) -> tuple[Crop, Array, Array, float]:
        """Only in the whole crop can the model say whether it sees a person."""
        half_size, heatmaps, deepest = self._trunk(frame, [crop := Crop.around(box, *WHOLE_CROP)], 1)
        head = self._graphs["presence"].bound(*deepest.shape)
        head.input[:] = deepest
        presence, joints = head.run()[0].item(), peaks(heatmaps[0], HEATMAP_STRIDE)  # regressed joints swap the legs
        if joints[FRAME_JOINTS, 2].mean() < MIN_CONFIDENCE:  # presence alone takes a leg for a person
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
            np.concatenate([half_size[:, :, start : start + tall] for start in starts], 1, out=head.input)
            for top, skipped, band in zip(tops, tops - starts, head.run()[0].swapaxes(0, 1), strict=True):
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


class GivenMasks:
    """Stands in for the model when the frames are silhouettes already."""

    def presence(self, frame: Frame, box: Box) -> float:
        return self.find(frame, box)[1]

    def outlines(self, frame: Frame, boxes: Sequence[Box]) -> list[Body | None]:
        found = (self.find(frame, box) for box in boxes)
        return [body if presence >= PRESENCE_TO_STAY else None for body, presence in found]

    def find(self, frame: Frame, box: Box) -> tuple[Body | None, float]:
        rows, columns = box.padded(0.5 * box.height, 0.5 * box.height).region()
        if not (crop := frame.image[rows, columns, 1]).size:
            return None, 0
        left, top = columns.start, rows.start
        expected = Box(box.left - left, box.top - top, box.right - left, box.bottom - top)
        # Masks from background subtraction have specks and holes where the model's have none.
        mask = pieces_of_one_person(without_specks(cv2.medianBlur(crop, 3), expected), expected, gap=0.2)
        body = body_from_mask(frame.time_s, mask, (left, top), 1, "given")
        if not body or body.box.height <= max(body.box.width, MIN_GIVEN_HEIGHT * len(frame.image)):
            return body, 0
        girth = body.silhouette.sum() / 255 / body.outline.height**2
        has_feet = girth > THINNEST and body.box.width > FOOT * body.box.height  # someone slim who stands side-on
        return body, float(has_feet or np.interp(girth, GIVEN_GIRTHS, (0, 1)))
