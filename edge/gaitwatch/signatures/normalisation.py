"""Turn distances into scores that mean the same in any gallery, by comparing with rivals."""

import numpy as np

from gaitwatch.signatures.params import NormalisationParams
from gaitwatch.types import Array


def crowding(distances: Array, params: NormalisationParams) -> float:
    """How remote one person is, from each other person's distance to them. Look-alikes lower it."""
    excess = np.sort(distances)[: params.rivals] - params.stranger_distance
    return float(_remoteness(excess.sum(), len(excess), params))


def scores(distances: Array, crowding: Array, people: int, params: NormalisationParams) -> Array:
    """Score a probe's distances to the nearest of all the `people`."""
    order = np.argsort(distances)[: params.rivals + 1]
    excess = distances[order] - params.stranger_distance
    totals = np.full(len(distances), excess[:-1].sum())
    totals[order] = excess.sum() - excess  # no one is their own rival
    credit = (
        params.probe_weight * _remoteness(totals, len(order) - 1, params)
        + params.person_weight * crowding
        - params.size_weight * np.log(people)
    )
    return np.asarray(params.scale * (params.stranger_distance - distances + credit))


def _remoteness(excess: Array, rivals: int, params: NormalisationParams) -> Array:
    """How much further than usual the nearest rivals are, from the sum of that over them."""
    return np.asarray(np.minimum(excess / (rivals + params.prior_rivals), params.max_credit))
