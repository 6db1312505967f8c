"""Where enrolled passes are unusually steady, everyone scores higher, strangers too.

The caution takes that back.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gaitwatch.signatures.method import Enrolled
from gaitwatch.signatures.params import CautionParams
from gaitwatch.signatures.parts import BODY
from gaitwatch.signatures.waves import histograms, waves_of
from gaitwatch.types import Array, Cycle


def unsteadiness(cycles: Sequence[Cycle]) -> float:
    """How far the two halves of a pass disagree."""
    rows = histograms(np.concatenate([BODY.masks(cycle) for cycle in cycles]))
    phases = np.concatenate([cycle.phases for cycle in cycles])
    halves = zip(np.array_split(rows, 2), np.array_split(phases, 2), strict=True)
    return _disagreement(*(waves_of(*half)[0].reshape(BODY.strips, -1) for half in halves))


def caution(
    within_passes: Sequence[float], enrolled: Sequence[Enrolled], params: CautionParams
) -> float:
    """What to take from every score, given the `unsteadiness` of some passes.

    Halves can differ by perspective alone, so whole passes are compared too: one person's, or else
    different people's.
    """
    groups = [
        (first.cohort, passes[:, 0].copy())
        for batch in BODY.batches(enrolled)
        for first, passes in batch
    ]
    between_passes = [_disagreement(*pair) for _, means in groups for pair in pairwise(means)]
    if between_passes:
        shortfall = params.between_passes - np.median(between_passes)
    else:
        groups.sort(key=lambda group: group[0])
        between_people = [
            _disagreement(means[0], next_means[0])
            for (cohort, means), (next_cohort, next_means) in pairwise(groups)
            if cohort == next_cohort
        ]
        apart = np.median(between_people or [0])
        shortfall = params.people_weight * (params.between_people - apart)
    shortfall = max(shortfall, params.within_pass - np.median(within_passes))
    return float(np.clip(params.slope * shortfall, 0, params.max_caution))


def _disagreement(first: Array, second: Array) -> float:
    """The mean over the strips of the log distance, with no whitening."""
    apart = ((first - second) ** 2).sum(1) + 1e-6
    shared = (first * second).sum(1) + 1e-6
    return float(np.log(apart / shared).mean())
