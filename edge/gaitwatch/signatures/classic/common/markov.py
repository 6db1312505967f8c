"""A left-right hidden Markov model for each person, with Gaussian states.

Sequences are by step, phase and feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array

ROUNDS = 4  # of Baum and Welch
STAYING_LIMITS = 0.1, 0.9  # on the chance of staying in a state
SHRINKAGE = 0.01  # of a feature's whole variance, added to that within people


def emissions(steps: Array, means: Array, variances: Array) -> Array:
    """Log densities, by phase, model, step and state.

    `means` and `variances` are by model, state and feature.
    """
    errors = (steps.swapaxes(0, 1)[:, None, :, None] - means[:, None]) ** 2 / variances[:, None]
    return np.asarray(-0.5 * (errors.sum(-1) + np.log(2 * np.pi * variances).sum(-1)[:, None]))


def forward(emitted: Array, staying: Array) -> Array:
    """The forward algorithm's log chances, shaped as `emitted` is.

    Each sequence starts in the first state, and then stays or moves on one. `staying` is by model
    and state.
    """
    stay = np.log(staying)[:, None]
    move = np.log1p(-staying[:, None, :-1])
    reached = np.full(emitted.shape, -np.inf)
    reached[0, ..., 0] = emitted[0, ..., 0]
    for phase in range(1, len(emitted)):
        reached[phase] = reached[phase - 1] + stay
        moved = reached[phase - 1, ..., :-1] + move
        reached[phase, ..., 1:] = np.logaddexp(reached[phase, ..., 1:], moved)
        reached[phase] += emitted[phase]
    return reached


def _occupancy(emitted: Array, staying: Array) -> Array:
    stay = np.log(staying)[:, None]
    move = np.log1p(-staying[:, None, :-1])
    remaining = np.full(emitted.shape, -np.inf)
    remaining[-1, ..., -1] = 0  # it ends in the last state
    for phase in reversed(range(len(emitted) - 1)):
        later = remaining[phase + 1] + emitted[phase + 1]
        remaining[phase] = later + stay
        remaining[phase, ..., :-1] = np.logaddexp(remaining[phase, ..., :-1], later[..., 1:] + move)
    reached = forward(emitted, staying)
    return np.asarray(np.exp(reached + remaining - reached[-1, ..., -1:]))


def trained(steps: Array, states: int, variance: Array) -> tuple[Array, Array, Array]:
    """One model's means, variances and chances of staying, starting from states of equal length.

    A few steps cannot give a person's own variances, so they have everyone's.
    """
    phases = steps.shape[1]
    variances = np.tile(variance, (states, 1))
    shares = np.repeat(np.eye(states)[np.arange(phases) * states // phases, None], len(steps), 1)
    for _ in range(ROUNDS):
        counts = shares.sum((0, 1))
        means = np.einsum("psk,spn->kn", shares, steps) / counts[:, None]
        staying = np.clip(1 - len(steps) / counts, *STAYING_LIMITS)
        shares = _occupancy(emissions(steps, means[None], variances[None]), staying[None])[:, 0]
    return means, variances, staying


@dataclass(frozen=True)
class Markov:
    """A matcher with one model for each class."""

    states: int

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        people = [
            np.concatenate([summaries[n] for n in np.flatnonzero(classes == each).tolist()])
            for each in np.unique(classes)
        ]
        within = np.mean([steps.var(0) for steps in people], (0, 1))
        variance = within + SHRINKAGE * np.concatenate(people).var((0, 1)) + 1e-6
        models = [trained(steps.astype(float), self.states, variance) for steps in people]
        means, variances, staying = map(np.array, zip(*models, strict=True))
        return {"means": means, "variances": variances, "staying": staying}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        """From the likelihood's shortfall, for each feature: half of a squared distance."""
        emitted = emissions(summary, fitted["means"], fitted["variances"])
        likelihoods = forward(emitted, fitted["staying"])[-1, ..., -1].mean(1) / summary[0].size
        perfect = -0.5 * np.log(2 * np.pi * fitted["variances"]).mean()
        return np.asarray(-np.log(np.maximum(perfect - likelihoods, 1e-6)))
