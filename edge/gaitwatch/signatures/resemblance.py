"""Scores from how a probe departs from the average person, against how each enrolled person does.

Other clothes or another place add much to every distance, and little to these cosines. But a cosine is also high for
any stranger who shares an oddity with someone, so it is marked down wherever the gallery gives a sign of that.
"""

import numpy as np

from gaitwatch.signatures.method import MATCH_SCORE
from gaitwatch.types import Array

FEWEST_PEOPLE = 5  # with fewer, their mean is no average person
# Two readings of the strips: the same clothes, and another coat or a bag.
# The strips are head, chest, thighs and legs, then the rear and the front shin.
READINGS = np.array(
    [[0.285, 0.285, 0.285, 0, 0.1225, 0.1225], [0.04, 0.04, 0.04, 0.25, 0.415, 0.415]]
)
HARMONICS = np.array(
    [[0.65, 0.25, 0.1]] * 4 + [[0.35, 0.59, 0.06]] * 2
).T  # few looks blur the second
ENOUGH = np.array([0.455, 0.53])  # for each reading, to name someone
SCALE = 10
USUAL_PEOPLE, SIZE_WEIGHT = 7, 0.02
# People who fall into kinds, such as in shorts and in trousers, have cosines with each other that are widely spread.
USUAL_SPREAD, SPREAD_WEIGHT = 0.18, 1.5
# No one's gait takes them this far from the mean, as a log share of the whole body. Their clothes or their masks do.
GROSS, GROSS_WEIGHT = np.array([-2.3, -2.2]), 2
CAUTION_WEIGHT = 0.25  # steady passes raise a stranger's cosine more than they lower their distance
PEOPLE_FOR_AN_OPINION, OPINION_WEIGHTS = (3, 5, 10), (1.7, 1.7, 10)


def readings(by_strip: Array) -> Array:
    """From template, harmonic, strip; to template, reading."""
    return np.asarray((by_strip * HARMONICS).sum(-2) @ READINGS.T)


def scores(
    cosines: Array, oddities: Array, spread: float, people: int, caution: float = 0
) -> Array:
    """`cosines` and `oddities` are by person and reading. Doubts lower everyone alike, and change no order."""
    best = cosines.argmax(0)
    doubt = GROSS_WEIGHT * np.maximum(oddities[best, range(len(best))] / READINGS.sum(1) - GROSS, 0)
    doubt += SPREAD_WEIGHT * max(spread - USUAL_SPREAD, 0) + SIZE_WEIGHT * max(
        np.log(people / USUAL_PEOPLE), 0
    )
    doubt += CAUTION_WEIGHT * caution
    likeness = (cosines - ENOUGH).max(1)
    level = (cosines - ENOUGH - doubt)[likeness.argmax()].max()
    return np.asarray(MATCH_SCORE + SCALE * (likeness - likeness.max() + level))


def second_opinion(cosines: Array, people: int) -> Array:
    """For a score from distances. A cosine always favours someone, so it only ever takes away."""
    likeness = (cosines - ENOUGH).max(1)
    return np.asarray(
        np.interp(people, PEOPLE_FOR_AN_OPINION, OPINION_WEIGHTS) * (likeness - likeness.max())
    )
