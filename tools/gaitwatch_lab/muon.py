"""Training by Muon, which needs a third of Adam's steps for these small networks."""

import io
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from gaitwatch.system.files import write_atomically

WARM_UP_STEPS = 100
COOLING = 0.75  # the share of the steps over which the rates fall to nothing


class Convolution(nn.Module):
    """With its batch norm. The kernel is kept as a matrix, which is what Muon takes."""

    def __init__(self, before: int, after: int, stride: int = 1, size: int = 3) -> None:
        super().__init__()
        self.kernel = nn.Parameter(torch.randn(after, size * size * before) / (size * before**0.5))
        self.norm = nn.BatchNorm2d(after)
        self._shape = after, size, size, before
        self._stride = stride

    def forward(self, image: torch.Tensor) -> Any:
        kernel = self.kernel.view(self._shape).permute(0, 3, 1, 2)
        return self.norm(functional.conv2d(image, kernel, None, self._stride, self._shape[1] // 2))


class Trainer:
    """Muon for a network's matrices, and Adam for the rest."""

    def __init__(self, network: nn.Module, steps: int, rate: float, decay: float) -> None:
        def share(step: int) -> float:
            return min(1, (step + 1) / WARM_UP_STEPS, (1 - step / steps) / COOLING)

        learnt = [each for each in network.parameters() if each.requires_grad]
        self._network = network
        self._optimisers = (
            torch.optim.Muon([each for each in learnt if each.ndim == 2], rate, decay),
            torch.optim.AdamW(
                [each for each in learnt if each.ndim != 2], rate / 3, weight_decay=0
            ),
        )
        self._schedules = [torch.optim.lr_scheduler.LambdaLR(e, share) for e in self._optimisers]

    @property
    def steps_done(self) -> int:
        return self._schedules[0].last_epoch

    def step(self, loss: torch.Tensor) -> None:
        """Takes one step against this loss."""
        self._network.zero_grad()
        torch.autograd.backward(loss)
        for optimiser, schedule in zip(self._optimisers, self._schedules, strict=True):
            optimiser.step()
            schedule.step()

    def save(self, checkpoint: Path) -> None:
        """A run that is stopped meanwhile leaves the last checkpoint whole."""
        torch.save([part.state_dict() for part in self._parts], saved := io.BytesIO())
        write_atomically(checkpoint, saved.getvalue())

    def resume(self, checkpoint: Path) -> None:
        """If there is one."""
        states = torch.load(checkpoint) if checkpoint.exists() else []
        for part, state in zip(self._parts, states, strict=False):
            part.load_state_dict(state)

    @property
    def _parts(self) -> list[Any]:
        return [self._network, *self._optimisers, *self._schedules]
