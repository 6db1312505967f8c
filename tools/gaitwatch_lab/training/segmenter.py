"""Train the segmenter, which turns a crop and its background into a silhouette and joints."""

import io
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gaitwatch.inference.segmenter import CROP, MAPS, STRIDE
from gaitwatch_lab.training.crops import Example

BATCH, FRESH, KEPT = 16, 5, 4000  # examples: in a step, drawn for it, and kept to choose from
JOINT_WEIGHT, JOINT_SPREAD = 1.0, 1.2
WIDTHS, BLOCKS = (16, 32, 64, 96), (1, 2, 2)


class _Layer(nn.Module):
    """A convolution whose kernel is kept as a matrix, which is what Muon takes."""

    def __init__(self, before: int, after: int, stride: int = 1, size: int = 3) -> None:
        super().__init__()
        self.kernel = nn.Parameter(torch.randn(after, size * size * before) / (size * before**0.5))
        self.norm = nn.BatchNorm2d(after)
        self._shape = after, size, size, before
        self._stride = stride

    def forward(self, image: torch.Tensor) -> Any:
        kernel = self.kernel.view(self._shape).permute(0, 3, 1, 2)
        return self.norm(functional.conv2d(image, kernel, None, self._stride, self._shape[1] // 2))


class Network(nn.Module):
    """A small U-Net, with a head for the mask and one for the joints' heatmaps."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.first = _Layer(9, WIDTHS[0], 2)
        self.down = nn.ModuleList(_Layer(a, b, 2) for a, b in steps)
        self.blocks: Any = nn.ModuleList(
            nn.ModuleList(_Layer(b, b) for _ in range(count))
            for b, count in zip(WIDTHS[1:], BLOCKS, strict=True)
        )
        self.narrow = nn.ModuleList(_Layer(b, a, size=1) for a, b in steps)
        self.up = nn.ModuleList(_Layer(a, a) for a, _ in steps)
        self.mask = nn.Conv2d(WIDTHS[0], 4, 3, 1, 1)
        self.heatmaps = nn.Conv2d(WIDTHS[1], len(MAPS), 1)

    def forward(self, pair: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        levels = [
            self.first(torch.cat([pair - 0.5, 2 * (pair[:, :3] - pair[:, 3:]).abs()], 1)).relu()
        ]
        for down, blocks in zip(self.down, self.blocks, strict=True):
            levels.append(down(levels[-1]).relu())
            for block in blocks:
                levels[-1] = (levels[-1] + block(levels[-1])).relu()
        for n in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.narrow[n](levels[n + 1]), scale_factor=2.0)
            levels[n] = self.up[n]((levels[n] + coarse).relu()).relu()
        return functional.pixel_shuffle(self.mask(levels[0]), 2), self.heatmaps(levels[1]) - 4


def _loss(
    mask: torch.Tensor, heatmaps: torch.Tensor, true_mask: torch.Tensor, joints: torch.Tensor
) -> torch.Tensor:
    rows, columns = (torch.arange(size // STRIDE) for size in CROP)
    x, y = (joints[..., axis, None, None].float() / STRIDE for axis in (0, 1))
    across = torch.exp(-((columns - x) ** 2) / (2 * JOINT_SPREAD**2))
    down = torch.exp(-((rows[:, None] - y) ** 2) / (2 * JOINT_SPREAD**2))
    heat = across * down
    paired = torch.cat([heat[:, :1], torch.maximum(heat[:, 1::2], heat[:, 2::2])], 1)
    # The legs say the most, and lie among the shadows.
    by_row = torch.linspace(0.6, 1.8, CROP[0])[:, None]
    entropy = functional.binary_cross_entropy_with_logits
    mask_loss = entropy(mask[:, 0].float(), true_mask / 255, by_row)
    return mask_loss + JOINT_WEIGHT * entropy(heatmaps.float(), paired)


def trained(examples: Iterator[Example], steps: int, on_step: Callable[[], None]) -> bytes:
    """The weights after that many steps, as ONNX in floats."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = Network()
    kept = deque(islice(examples, min(KEPT, FRESH * steps)), KEPT)
    kernels = [each for each in network.parameters() if each.ndim == 2]
    others = [each for each in network.parameters() if each.ndim != 2]
    optimisers = (
        torch.optim.Muon(kernels, 0.02, weight_decay=0.02),
        torch.optim.AdamW(others, 0.006, weight_decay=0),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min(1, (step + 1) / 100, 1.3 * (1 - step / steps))
        )
        for each in optimisers
    ]
    halved = torch.cpu._is_avx512_bf16_supported()
    for _ in range(steps):
        kept.extend(islice(examples, FRESH))
        batch = (kept[n] for n in torch.randint(len(kept), (BATCH,)).tolist())
        pairs, masks, joints = (
            torch.from_numpy(np.array(each)) for each in zip(*batch, strict=True)
        )
        with torch.autocast("cpu", enabled=halved):
            mask, heatmaps = network(pairs.permute(0, 3, 1, 2) / 255)
        network.zero_grad()
        torch.autograd.backward(_loss(mask, heatmaps, masks, joints))
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        on_step()
    return _exported(network.eval())


def _exported(network: Network) -> bytes:
    with warnings.catch_warnings():
        # The newer exporter needs another package.
        warnings.simplefilter("ignore", DeprecationWarning)
        saved: Any = io.BytesIO()
        names: dict[str, Any] = {"input_names": ["pair"], "output_names": ["mask", "heatmaps"]}
        torch.onnx.export(
            network, (torch.zeros(1, 6, *CROP),), saved, dynamo=False, opset_version=17, **names
        )
    return bytes(saved.getvalue())
