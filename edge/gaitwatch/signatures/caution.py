"""Where enrolled passes are unusually steady, everyone scores higher, strangers too. The caution takes that back."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gaitwatch.signatures.method import Enrolled
from gaitwatch.signatures.parts import BODY
from gaitwatch.signatures.waves import histograms, waves_of
from gaitwatch.types import Array, Cycle

# Log distances that real people seldom go under: between the halves of a pass, two passes, and two people.
USUAL_WITHIN, USUAL_BETWEEN, USUAL_APART = -3.4, -4.3, -2.4
SLOPE, MAX_CAUTION = 2.2, 5.5


def _disagreement(first: Array, second: Array) -> float:
    return float(
        np.log((((first - second) ** 2).sum(1) + 1e-6) / ((first * second).sum(1) + 1e-6)).mean()
    )


def unsteadiness(cycles: Sequence[Cycle]) -> float:
    """How far the two halves of a pass disagree."""
    rows = histograms(np.concatenate([BODY.masks(cycle) for cycle in cycles]))
    phases = np.concatenate([cycle.phases for cycle in cycles])
    halves = zip(np.array_split(rows, 2), np.array_split(phases, 2), strict=True)
    return _disagreement(*(waves_of(*half)[0].reshape(BODY.strips, -1) for half in halves))


def caution(within_passes: Sequence[float], enrolled: Sequence[Enrolled]) -> float:
    """Halves can differ by perspective alone, so whole passes are compared too: one person's, or else people's."""
    groups = [
        (first, passes[:, 0].copy()) for batch in BODY.batches(enrolled) for first, passes in batch
    ]
    if own := [_disagreement(*pair) for _, passes in groups for pair in pairwise(passes)]:
        steadiness = USUAL_BETWEEN - np.median(own)
    else:
        pairs = pairwise(sorted(groups, key=lambda group: group[0].cohort))
        others = [
            _disagreement(a[0], b[0])
            for (one, a), (other, b) in pairs
            if one.cohort == other.cohort
        ]
        steadiness = 2 * (USUAL_APART - np.median(others or [0]))
    return float(
        np.clip(SLOPE * max(steadiness, USUAL_WITHIN - np.median(within_passes)), 0, MAX_CAUTION)
    )
