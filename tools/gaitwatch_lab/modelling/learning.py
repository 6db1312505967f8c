"""Train the embedding to tell apart people at one site, whatever they wear and wherever they go."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gaitwatch.signatures.population import ANCHORS, EMBEDDING
from gaitwatch_lab.modelling.examples import PASSES, PEOPLE, Examples
from gaitwatch_lab.modelling.network import Embedding
from gaitwatch_lab.muon import Trainer

SITES_A_BATCH = 4
VIEW_SHUFFLE = 0.8  # radians; a batch's sites are those with about the nearest views
RATE, DECAY = 0.01, 0.08
SHARPNESS, STRIP_SHARPNESS = 16, 10  # on the cosines of the whole, and of each strip alone
VIEW_WIDTHS = 0.22, 0.15  # of the anchors that a view is spread over
VIEW_WEIGHT = 0.5
SAMPLED_SITES = 100  # to standardise by
STEPS_A_CHECKPOINT = 250


def trained(
    examples: Examples, steps: int, checkpoint: Path, on_step: Callable[[int], None]
) -> Embedding:
    """It carries on from the checkpoint, if there is one."""
    torch.manual_seed(0)
    waves = torch.from_numpy(examples.waves)
    network = Embedding(waves[:SAMPLED_SITES].flatten(0, 2).float())
    trainer = Trainer(network, steps, RATE, DECAY)
    trainer.resume(checkpoint)
    offsets = (examples.views[..., None, :] - ANCHORS) / VIEW_WIDTHS
    anchors = torch.tensor(-(offsets**2).sum(-1) / 2).float().softmax(-1)
    site_views = examples.views.mean((1, 2))

    for step in range(trainer.steps_done, steps):
        random = np.random.default_rng(step)
        torch.manual_seed(step)
        apart = abs(site_views - random.choice(site_views)).sum(1)
        sites = np.argsort(apart + random.uniform(0, VIEW_SHUFFLE, len(apart)))[:SITES_A_BATCH]
        with torch.autocast("cpu", torch.bfloat16):
            embeddings, views = network(waves[sites].flatten(0, 2).float())
        view_loss = functional.cross_entropy(views, anchors[sites].flatten(0, 2))
        trainer.step(_identity_loss(embeddings) + VIEW_WEIGHT * view_loss)
        if (step + 1) % STEPS_A_CHECKPOINT == 0 or step + 1 == steps:
            trainer.save(checkpoint)
        on_step(step + 1)
    return network.eval()


def _identity_loss(embeddings: Tensor) -> Tensor:
    """Each strip must also do alone, since a coat or a bag may hide the others."""
    by_strip = embeddings.reshape(len(embeddings), -1, EMBEDDING)
    strips = functional.normalize(by_strip, dim=-1).transpose(0, 1)
    cosines = strips @ strips.transpose(1, 2)
    return _contrastive(SHARPNESS * cosines.mean(0)) + _contrastive(STRIP_SHARPNESS * cosines)


def _contrastive(similarities: Tensor) -> Tensor:
    """InfoNCE: each other pass of the same person, against all the passes of other people."""
    owners = torch.arange(SITES_A_BATCH * PEOPLE).repeat_interleave(len(PASSES))
    is_other = owners[:, None] != owners
    is_own = ~is_other & ~torch.eye(len(owners), dtype=torch.bool)
    rivals = similarities.masked_fill(~is_other, -torch.inf).logsumexp(-1, keepdim=True)
    return functional.softplus(rivals - similarities)[..., is_own].mean()
