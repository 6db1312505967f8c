"""Scores from how a probe departs from the average person, against how each enrolled person does.

Other clothes or another place add much to every distance, and little to these cosines. But a cosine
is also high for any stranger who shares an oddity with someone, so it is marked down wherever the
gallery gives a sign of that.
"""

import numpy as np

from gaitwatch.signatures.method import MATCH_SCORE
from gaitwatch.signatures.params import ResemblanceParams
from gaitwatch.signatures.parts import BODY, SHINS
from gaitwatch.types import Array


def readings(by_strip: Array, params: ResemblanceParams) -> Array:
    """Weigh values by template, harmonic and strip into values by template and reading."""
    weights = [params.body_harmonics] * BODY.strips + [params.shins_harmonics] * SHINS.strips
    return np.asarray((by_strip * np.transpose(weights)).sum(-2) @ np.transpose(params.readings))


def scores(
    cosines: Array,
    oddities: Array,
    spread: float,
    people: int,
    caution: float,
    params: ResemblanceParams,
) -> Array:
    """Score cosines by person and reading. Doubts lower everyone alike, and change no order.

    `oddities` are each person's distances from the mean, and `spread` is the deviation of the
    cosines between enrolled people.
    """
    best = cosines.argmax(0)
    oddity = oddities[best, range(len(best))] / np.sum(params.readings, 1)
    kinds = params.spread_weight * max(spread - params.usual_spread, 0)
    chances = params.size_weight * max(np.log(people / params.usual_people), 0)
    doubt = params.oddity_weight * np.maximum(oddity - params.max_oddities, 0)
    doubt += kinds + chances
    doubt += params.caution_weight * caution
    margins = cosines - params.match_cosines
    likeness = margins.max(1)
    level = (margins - doubt)[likeness.argmax()].max()
    return np.asarray(MATCH_SCORE + params.scale * (likeness - likeness.max() + level))


def second_opinion(cosines: Array, people: int, params: ResemblanceParams) -> Array:
    """What to add to scores from distances. Cosines always favour someone, so it is at most 0."""
    likeness = (cosines - params.match_cosines).max(1)
    weight = np.interp(people, params.opinion_people, params.opinion_weights)
    return np.asarray(weight * (likeness - likeness.max()))
