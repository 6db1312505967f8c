"""Rules that fuse scores: Kittler and others, "On combining classifiers" (1998).

Each takes scores by method and person, in deviations above a stranger's usual one, and the methods'
weights.
"""

from collections.abc import Callable

import numpy as np

from gaitwatch.types import Array

FusionRule = Callable[[Array, Array], Array]

EVEN_CHANCE_DEVIATIONS = 3
RIDGE = 0.1  # on the covariance of the methods' scores
MIN_WEIGHT = 1e-3
TIE_BREAK = 1e-3


def in_order(scores: Array, order: Array) -> Array:
    """The scores, lowered just enough that they fall in this order."""
    lowered = np.empty_like(scores)
    lowered[order] = np.minimum.accumulate(scores[order]) - TIE_BREAK * np.arange(len(order))
    return lowered


def by_sum(scores: Array, weights: Array) -> Array:
    """The mean of the methods."""
    return np.asarray(scores.mean(0))


def by_product(scores: Array, weights: Array) -> Array:
    """The product of the chances that the methods give, as log odds. One doubter can veto."""
    chance = np.minimum(-np.logaddexp(0, EVEN_CHANCE_DEVIATIONS - scores).mean(0), -1e-12)
    return np.asarray(chance - np.log(-np.expm1(chance)))


def by_rank(scores: Array, weights: Array) -> Array:
    """Borda's count gives the order. Someone always comes first, so the level is the sum's."""
    fused = by_sum(scores, weights)
    ranks = (-scores).argsort(1).argsort(1)
    return in_order(fused, np.lexsort((-fused, ranks.sum(0))))


def by_likelihood(scores: Array, weights: Array) -> Array:
    """The sum under `likelihood_weights`."""
    return np.asarray(weights @ scores)


def likelihood_weights(genuine: Array, impostors: Array) -> Array:
    """Weights that give the log-likelihood ratio of two Gaussians with one covariance.

    Both sets of scores are by method and comparison.
    """
    if genuine.shape[1] < 2:
        return np.ones(len(impostors))
    covariance = np.atleast_2d(np.cov(genuine) + np.cov(impostors)) / 2
    separation = genuine.mean(1) - impostors.mean(1)
    weights = np.linalg.solve(covariance + RIDGE * np.eye(len(genuine)), separation)
    return np.asarray(np.maximum(weights, MIN_WEIGHT))


RULES: dict[str, FusionRule] = {
    "sum": by_sum,
    "product": by_product,
    "rank": by_rank,
    "likelihood": by_likelihood,
}
