"""Put any method's similarities, or a fusion of several, on the one scale of scores.

Some of the enrolled people at a time play strangers to the rest. What they score sets the scale.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol

import numpy as np

from gaitwatch.events import Candidate
from gaitwatch.gait.segments import Segment
from gaitwatch.signatures.classic.common.fusion import RULES, likelihood_weights
from gaitwatch.signatures.classic.common.margins import margins_for
from gaitwatch.signatures.method import (
    MATCH_SCORE,
    Arrays,
    Enrolled,
    Enrolments,
    Local,
    Margins,
    prefixed,
    tuned,
    under,
)
from gaitwatch.types import Array, Cycle

MAD_TO_DEVIATION = 1.4826  # of a Gaussian
CALIBRATION = "usual", "spread", "weights", "scale"  # the arrays that the trials give


@dataclass(frozen=True)
class ScaleParams:
    """How trials set the scale. A deviation is that of strangers' best fused scores."""

    min_people: int = 5
    folds: int = 4
    trials_per_fold: int = 16
    match_deviations: float = 2.9  # above the usual stranger's best
    few_deviations: float = 11  # more, divided by the number of people
    prior_variance: float = 0.5
    # With too few people, scores stay in this reach of this, between the two thresholds.
    undecided_score: float = 2.25
    undecided_reach: float = 0.7
    half_reach_similarity: float = 2


class Unscaled(Protocol):
    """Like a `Method`, but it gives each person a similarity on a scale of its own."""

    @property
    def version(self) -> str: ...

    @property
    def caution(self) -> float: ...

    def describe(self, cycle: Cycle) -> Arrays: ...

    def combine(self, one: Arrays, other: Arrays) -> Arrays: ...

    def summarised(self, description: Arrays) -> Arrays:
        """A finished description, in the form that is quickest to fit and to compare."""

    def fit(self, enrolled: Sequence[Enrolled]) -> Arrays: ...

    def similarities(self, fitted: Arrays, description: Arrays) -> Array: ...


@dataclass(frozen=True)
class Calibrated:
    """A `Method` made of one or more unscaled ones, which are fused by a rule."""

    parts: tuple[Unscaled, ...]
    rule: str = "sum"
    params: ScaleParams = ScaleParams()

    @property
    def version(self) -> str:
        version = "+".join(part.version for part in self.parts)
        if len(self.parts) > 1:
            version += f"-{self.rule}"
        return tuned(version, self.params, ScaleParams())

    def describe(self, cycle: Cycle) -> Arrays:
        return prefixed(enumerate(part.describe(cycle) for part in self.parts))

    def combine(self, one: Arrays, other: Arrays) -> Arrays:
        return prefixed(
            (n, part.combine(under(n, one), under(n, other))) for n, part in enumerate(self.parts)
        )

    def fit(self, enrolled: Sequence[Enrolled], earlier: Arrays | None = None) -> Arrays:
        # Every fold takes each pass again.
        enrolled = [replace(one, description=self._summarised(one.description)) for one in enrolled]
        fitted = self._fit_parts(enrolled)
        people = enrolled[-1].person + 1
        if people < self.params.min_people:
            return fitted
        if earlier and "scale" in earlier:
            return fitted | {name: earlier[name] for name in CALIBRATION}
        trials = list(self._trials(enrolled))
        strangers = [found for found, own in trials if own is None]
        impostors = np.hstack(strangers)
        usual = np.median(impostors, 1, keepdims=True)
        spread = MAD_TO_DEVIATION * np.median(abs(impostors - usual), 1, keepdims=True) + 1e-6
        owners = [found[:, own] for found, own in trials if own is not None]
        genuine = np.reshape(owners, (-1, len(usual))).T
        weights = likelihood_weights((genuine - usual) / spread, (impostors - usual) / spread)
        fitted |= {"usual": usual, "spread": spread, "weights": weights}
        best = np.array([self._fused(fitted, found).max() for found in strangers])
        return fitted | {"scale": self._scale(best, people)}

    def score(
        self, fitted: Arrays, description: Arrays, hidden: Array, local: Local = Local()
    ) -> Array:
        found = self._similarities(fitted, description)
        if "scale" in fitted:
            typical, bar = fitted["scale"]
            scores = MATCH_SCORE * (self._fused(fitted, found) - typical) / (bar - typical)
        else:  # people are put in order, but nothing says how high a stranger would come
            params = self.params
            mean = found.mean(0)
            offsets = params.undecided_reach * mean / (abs(mean) + params.half_reach_similarity)
            scores = params.undecided_score + offsets
        return np.where(hidden, -np.inf, scores)

    def margins(
        self, segment: Segment, ranking: Sequence[Candidate], people: Enrolments
    ) -> Margins:
        return margins_for(segment, ranking, people)

    def _scale(self, best: Array, people: int) -> Array:
        """The fused scores that stand for 0 and for a match, from each stranger's best."""
        typical = np.median(best)
        # Poor passes widen only the low side, and a few strangers may be alike by chance.
        variance = np.mean((best[best >= typical] - typical) ** 2)
        deviation = np.sqrt((variance + self.params.prior_variance) / 2)
        caution = min(part.caution for part in self.parts) + self.params.few_deviations / people
        bar = typical + (self.params.match_deviations + caution) * deviation
        return np.array([typical, max(bar, best.max() + deviation / 2)])

    def _summarised(self, description: Arrays) -> Arrays:
        return prefixed(
            (n, part.summarised(under(n, description))) for n, part in enumerate(self.parts)
        )

    def _fit_parts(self, enrolled: Sequence[Enrolled]) -> Arrays:
        def own(number: int) -> list[Enrolled]:
            return [replace(each, description=under(number, each.description)) for each in enrolled]

        return prefixed((n, part.fit(own(n))) for n, part in enumerate(self.parts))

    def _similarities(self, fitted: Arrays, description: Arrays) -> Array:
        """By part and person."""
        found = [
            part.similarities(under(n, fitted), under(n, description))
            for n, part in enumerate(self.parts)
        ]
        return np.array(found)

    def _fused(self, fitted: Arrays, found: Array) -> Array:
        return RULES[self.rule]((found - fitted["usual"]) / fitted["spread"], fitted["weights"])

    def _trials(self, enrolled: Sequence[Enrolled]) -> Iterator[tuple[Array, int | None]]:
        """Similarities of passes that a fit has not seen, each with its owner's number in it."""
        folds = self.params.folds
        for fold in range(folds):
            rest = [each for each in enrolled if each.person % folds != fold]
            spare = {}
            if self.rule == "likelihood":  # the only rule that needs genuine trials
                seconds = (b for a, b in pairwise(rest) if a.group == b.group)
                spare = {each.person: each for each in seconds if (each.person + 1) % folds == fold}
                rest = [each for each in rest if each is not spare.get(each.person)]
            people = {person: n for n, person in enumerate(sorted({each.person for each in rest}))}
            fitted = self._fit_parts([replace(each, person=people[each.person]) for each in rest])
            strangers = [each for each in enrolled if each.person not in people]
            for some in (strangers, list(spare.values())):
                for each in some[:: len(some) // self.params.trials_per_fold + 1]:
                    yield self._similarities(fitted, each.description), people.get(each.person)
