"""Rules that make one score of several, after Kittler and others, "On combining classifiers" (1998).

Each takes scores by method and person, in deviations above a stranger's usual one, and the methods' weights.
"""

from collections.abc import Callable

import numpy as np

from gaitwatch.types import Array

FusionRule = Callable[[Array, Array], Array]


def by_sum(scores: Array, weights: Array) -> Array:
    return np.asarray(scores.mean(0))


def by_product(scores: Array, weights: Array) -> Array:
    """Of the chances that each method gives, even at three deviations up; as log odds. One doubter can veto."""
    chance = np.minimum(-np.logaddexp(0, 3 - scores).mean(0), -1e-12)
    return np.asarray(chance - np.log(-np.expm1(chance)))


def by_rank(scores: Array, weights: Array) -> Array:
    """Borda's count gives the order. Someone always comes first in it, so the level is the sum's."""
    fused = by_sum(scores, weights)
    order = np.lexsort((-fused, (-scores).argsort(1).argsort(1).sum(0)))
    fused[order] = np.minimum.accumulate(fused[order]) - 1e-3 * np.arange(len(order))
    return fused


def by_likelihood(scores: Array, weights: Array) -> Array:
    return np.asarray(weights @ scores)


def likelihood_weights(genuine: Array, impostors: Array) -> Array:
    """The log-likelihood ratio of two Gaussians with one covariance. Both are by method and comparison."""
    if genuine.shape[1] < 2:
        return np.ones(len(impostors))
    covariance = np.atleast_2d(np.cov(genuine) + np.cov(impostors)) / 2 + 0.1 * np.eye(len(genuine))
    return np.asarray(
        np.maximum(np.linalg.solve(covariance, genuine.mean(1) - impostors.mean(1)), 1e-3)
    )


RULES: dict[str, FusionRule] = {
    "sum": by_sum,
    "product": by_product,
    "rank": by_rank,
    "likelihood": by_likelihood,
}
