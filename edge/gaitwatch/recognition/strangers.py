"""A site's average stranger, which `calibrate` keeps as sums over many passes."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from gaitwatch.gallery.records import MIN_PASSES_IN_A_SUM, StrangersSum
from gaitwatch.signatures.comparison import LEVELS
from gaitwatch.signatures.method import Arrays, Average, Method
from gaitwatch.signatures.population import Signature
from gaitwatch.signatures.strips import Strips

PASSES_A_STRANGER = 4  # more of one person's passes say nothing new
MOST_PEOPLE = 8  # that a sum is worth: the scale was fitted with no more
VIEW_STEP = np.pi / 4


def sums_of(method: Method, descriptions: Iterable[Arrays]) -> list[StrangersSum]:
    """One for each view in which enough of them walk. Only the default method has an average."""
    if not isinstance(method, Strips):
        return []
    by_view: dict[int, list[Signature]] = defaultdict(list)
    for signature in map(method.population.signature, descriptions):
        if not signature.summary.is_run:
            by_view[round(signature.view[0] / VIEW_STEP)].append(signature)
    return [
        StrangersSum(
            passes=len(own),
            view=np.mean([each.view for each in own], 0).round(2).tolist(),
            levels=np.rint(LEVELS * np.sum([each.direction for each in own], 0)).tolist(),
        )
        for _, own in sorted(by_view.items())
        if len(own) >= MIN_PASSES_IN_A_SUM
    ]


def average_of(kept: StrangersSum) -> Average:
    """As a method takes it."""
    direction = np.array(kept.levels, np.float32) / (LEVELS * kept.passes)
    people = min(kept.passes / PASSES_A_STRANGER, MOST_PEOPLE)
    return Average(direction, np.array(kept.view), people)
