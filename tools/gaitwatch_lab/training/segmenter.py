"""Train the segmenter, which turns a crop and its background into a silhouette and joints."""

import io
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gaitwatch.inference.segmenter import CROP, MAPS, STRIDE
from gaitwatch_lab.muon import Convolution, Trainer
from gaitwatch_lab.training.crops import example
from gaitwatch_lab.training.sprites import Sprite

BATCH, FRESH, KEPT = 16, 5, 4000  # examples: in a step, drawn for it, and kept to choose from
JOINT_WEIGHT, JOINT_SPREAD = 1.0, 1.2
PRESENCE_WEIGHT = 0.03
STEPS_A_CHECKPOINT = 1000
RATE, DECAY = 0.02, 0.02
WIDTHS, BLOCKS = (16, 32, 64, 96), (1, 2, 2)


class Network(nn.Module):
    """A small U-Net, with heads for the mask, the joints' heatmaps, and whether it is a person."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.first = Convolution(9, WIDTHS[0], 2)
        self.down = nn.ModuleList(Convolution(a, b, 2) for a, b in steps)
        self.blocks: Any = nn.ModuleList(
            nn.ModuleList(Convolution(b, b) for _ in range(count))
            for b, count in zip(WIDTHS[1:], BLOCKS, strict=True)
        )
        self.narrow = nn.ModuleList(Convolution(b, a, size=1) for a, b in steps)
        self.up = nn.ModuleList(Convolution(a, a) for a, _ in steps)
        self.mask = nn.Conv2d(WIDTHS[0], 4, 3, 1, 1)
        self.heatmaps = nn.Conv2d(WIDTHS[1], len(MAPS), 1)
        self.presence = nn.Conv2d(WIDTHS[-1], 1, 1)

    def forward(self, pair: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """`pair` is bytes, with the channels last."""
        levels = [self.first(pair.permute(0, 3, 1, 2).float() / 255).relu()]
        for down, blocks in zip(self.down, self.blocks, strict=True):
            levels.append(down(levels[-1]).relu())
            for block in blocks:
                levels[-1] = (levels[-1] + block(levels[-1])).relu()
        for n in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.narrow[n](levels[n + 1]), scale_factor=2.0)
            levels[n] = self.up[n]((levels[n] + coarse).relu()).relu()
        mask = functional.pixel_shuffle(self.mask(levels[0]), 2)
        return mask, self.heatmaps(levels[1]) - 4, self.presence(levels[-1]).mean((1, 2, 3))


def _loss(
    outputs: tuple[torch.Tensor, ...], true_mask: torch.Tensor, joints: torch.Tensor
) -> torch.Tensor:
    mask, heatmaps, presence = outputs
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
    joint_loss = entropy(heatmaps.float(), paired)
    presence_loss = entropy(presence.float(), true_mask.flatten(1).any(1).float())
    return mask_loss + JOINT_WEIGHT * joint_loss + PRESENCE_WEIGHT * presence_loss


def trained(
    sprites: Sequence[Sprite], steps: int, checkpoint: Path, on_step: Callable[[int], None]
) -> bytes:
    """The weights after that many steps, as ONNX in floats. It carries on from the checkpoint."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = Network()
    trainer = Trainer(network, steps, RATE, DECAY)
    trainer.resume(checkpoint)
    random = np.random.default_rng(trainer.steps_done)
    kept = deque((example(sprites, random) for _ in range(min(KEPT, FRESH * steps))), KEPT)
    halved = torch.cpu._is_avx512_bf16_supported()
    for step in range(trainer.steps_done + 1, steps + 1):
        kept.extend(example(sprites, random) for _ in range(FRESH))
        batch = (kept[n] for n in random.integers(len(kept), size=BATCH).tolist())
        pairs, masks, joints = (
            torch.from_numpy(np.array(each)) for each in zip(*batch, strict=True)
        )
        with torch.autocast("cpu", enabled=halved):
            outputs = network(pairs)
        trainer.step(_loss(outputs, masks, joints))
        if step % STEPS_A_CHECKPOINT == 0 or step == steps:
            trainer.save(checkpoint)
        on_step(step)
    return _exported(network.eval())


def _exported(network: Network) -> bytes:
    with warnings.catch_warnings():
        # The newer exporter needs another package.
        warnings.simplefilter("ignore", DeprecationWarning)
        saved: Any = io.BytesIO()
        names: dict[str, Any] = {
            "input_names": ["pair"],
            "output_names": ["mask", "heatmaps", "presence"],
        }
        blank = torch.zeros(1, *CROP, 9, dtype=torch.uint8)
        torch.onnx.export(network, (blank,), saved, dynamo=False, opset_version=17, **names)
    return bytes(saved.getvalue())
