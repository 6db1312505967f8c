"""Fit the weights of the cues to trials."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gaitwatch.signatures.likelihood import ALTERED, Cues, Design, combined
from gaitwatch.types import Array
from gaitwatch_lab.modelling.households import Group, Trial

# The loss is taken at two prior odds of a resident, to suit the two thresholds.
PRIORS = 0.03, 0.75
# Where each explanation's weights start, by term of the likeness.
START = np.array(
    [
        [1, 1, 1, 1, 1, 1, 1, 1],  # the whole body
        [2, 0.2, 2, 0.2, 2, 0.2, 1, 1],  # the upper body
        [0.2, 2, 0.2, 2, 0.2, 2, 2, 1],  # the legs, as they are learnt
        [1, 2, 0.5, 0.2, 0.5, 1, 0.5, 1],  # the legs, as they are whitened
    ]
).T
RIDGE = 2e-4  # less fits these sites better, and names more strangers at one that is left out
ITERATIONS = 100
# Most impostors are so unlike that they teach nothing, and only a sample of those is used.
HARD, EASY_SAMPLE = 0.93, 0.05


def weights_of(
    trials: Sequence[Trial], absent: set[str], emphasis: dict[Group, float]
) -> dict[str, Any]:
    """By logistic regression, in which each site counts alike.

    In naming, a group's impostors count more by its `emphasis`. Gives the scale's fields, and the
    credit of stature.
    """
    rows = [(trial, each) for trial in trials for each in trial.comparisons]
    cues = Cues(*map(np.concatenate, zip(*(each.cues for _, each in rows), strict=True)))
    fits = np.concatenate([each.stature_fits for _, each in rows])
    pairs = [(trial, person) for trial, each in rows for person in each.people]
    is_own = np.array([trial.person == person for trial, person in pairs])
    likeness = cues.cosines.mean(1)
    sampled = np.where(is_own | (likeness > np.quantile(likeness[~is_own], HARD)), 1, EASY_SAMPLE)
    is_used = np.random.default_rng(0).uniform(size=len(pairs)) < sampled
    is_used &= np.array([person not in absent for _, person in pairs])

    sites = np.array([trial.site.name for trial, _ in pairs])
    shares = is_used / sampled
    names = np.unique(sites)
    for name, side in product(names, (is_own, ~is_own)):
        chosen = side & (sites == name)
        shares[chosen] /= len(names) * shares[chosen].sum()
    stress = np.where(is_own, 1, [emphasis.get(trial.group, 1) for trial, _ in pairs])

    def used(values: Array) -> Tensor:
        return torch.tensor(values[is_used])

    remoteness = round(float(np.median(cues.remoteness)), 3)
    design = Design(*map(used, Design.of(cues, remoteness)))
    signs = used(np.where(is_own, -1, 1))
    found = _regressed(design, used(fits), signs, (used(shares * stress), used(shares)))
    fields = dict(zip(("likeness", "setting", "doubt", "credit"), found, strict=True))
    return fields | {"remoteness": remoteness}


def _regressed(design: Design, fits: Tensor, signs: Tensor, shares: Sequence[Tensor]) -> list[Any]:
    """The terms are standardised for the search, and the weights are given for the plain ones."""
    terms = design.likeness[:, :-1]
    means, deviations = terms.mean(0), terms.std(0)[:, None] + 1e-6
    setting_means, setting_deviations = design.setting.mean(0), design.setting.std(0) + 1e-6

    # A term that is seldom there, such as blur, has few trials to hold it up against the ridge.
    presence, setting_presence = ((each != 0).double().mean(0) for each in (terms, design.setting))

    def parameter(values: object) -> Tensor:
        return torch.tensor(np.ascontiguousarray(values, float), requires_grad=True)

    roots = parameter(np.sqrt(START) / 2)  # squared, so that nearness never counts against anyone
    biases = parameter([-3] * START.shape[1])
    setting = parameter(np.zeros(len(setting_means)))
    doubt_roots = parameter([0.7] * (design.doubt.shape[1] - 1))
    usual_doubt = parameter([1])
    credit = parameter([0])  # its log odds

    def weights() -> tuple[Tensor, Tensor, Tensor]:
        slopes = roots**2 / deviations
        setting_slopes = setting / setting_deviations
        constants = biases - means @ slopes - setting_means @ setting_slopes
        return (
            torch.cat([slopes, constants[None]]),
            setting_slopes,
            torch.cat([doubt_roots**2, usual_doubt]),
        )

    def loss() -> Tensor:
        optimiser.zero_grad()
        stature = (ALTERED + (1 - ALTERED) * credit.sigmoid() * fits.nan_to_num()).log()
        ratios = combined(design, weights(), torch) + torch.where(fits.isnan(), 0, stature)
        size = presence @ (roots**4).sum(1) + setting_presence @ setting**2 + (doubt_roots**4).sum()
        errors = [_cross_entropy(ratios, signs, *each) for each in zip(shares, PRIORS, strict=True)]
        total: Tensor = torch.stack(errors).sum() + RIDGE * size
        torch.autograd.backward(total)
        return total

    free = roots, biases, setting, doubt_roots, usual_doubt, credit
    optimiser = torch.optim.LBFGS(free, max_iter=ITERATIONS, line_search_fn="strong_wolfe")
    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return [each.detach().numpy().round(3).tolist() for each in (*weights(), credit.sigmoid()[0])]


def _cross_entropy(ratios: Tensor, signs: Tensor, shares: Tensor, prior: float) -> Tensor:
    """As a share of what it would be with no evidence. A person's own passes have the sign -1."""
    losses = functional.softplus(signs * (ratios + np.log(prior / (1 - prior))))
    entropy = float(-prior * np.log(prior) - (1 - prior) * np.log(1 - prior))
    return (shares * torch.where(signs < 0, prior, 1 - prior)) @ losses / entropy
