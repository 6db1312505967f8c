"""Put any method's similarities, or a fusion of several, on the one scale of scores.

Some of the enrolled people at a time play strangers to the rest. What they score sets the scale.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol

import numpy as np

from gaitwatch.signatures.classic.common.fusion import RULES, likelihood_weights
from gaitwatch.signatures.method import MATCH_SCORE, Arrays, Enrolled, prefixed, under
from gaitwatch.types import Array, Cycle

FEWEST_PEOPLE, FOLDS = 5, 4
TRIALS_A_FOLD = 16
# A name needs this many deviations above the usual stranger's best, and more where few strangers showed that.
DEVIATIONS, DEVIATIONS_FOR_FEW = 2.9, 11
USUAL_VARIANCE = 0.5
UNDECIDED, UNDECIDED_REACH = 2.25, 0.7  # between the two thresholds


class Unscaled(Protocol):
    @property
    def version(self) -> str: ...

    @property
    def caution(self) -> float: ...

    def describe(self, cycle: Cycle) -> Arrays: ...

    def combine(self, one: Arrays, other: Arrays) -> Arrays: ...

    def fit(self, enrolled: Sequence[Enrolled]) -> Arrays: ...

    def similarities(self, fitted: Arrays, description: Arrays) -> Array: ...


@dataclass(frozen=True)
class Calibrated:
    parts: tuple[Unscaled, ...]
    rule: str = "sum"

    @property
    def version(self) -> str:
        return "+".join(part.version for part in self.parts) + f"-{self.rule}" * (
            len(self.parts) > 1
        )

    def describe(self, cycle: Cycle) -> Arrays:
        return prefixed([part.describe(cycle) for part in self.parts])

    def combine(self, one: Arrays, other: Arrays) -> Arrays:
        return prefixed(
            [part.combine(under(n, one), under(n, other)) for n, part in enumerate(self.parts)]
        )

    def fit(self, enrolled: Sequence[Enrolled], earlier: Arrays | None = None) -> Arrays:
        fitted = self._fit_parts(enrolled)
        if enrolled[-1].person + 1 < FEWEST_PEOPLE:
            return fitted
        if earlier and "scale" in earlier:
            return fitted | {
                name: earlier[name] for name in ("usual", "spread", "weights", "scale")
            }
        trials = list(self._trials(enrolled))
        strangers = [found for found, own in trials if own is None]
        impostors = np.hstack(strangers)
        usual = np.median(impostors, 1, keepdims=True)
        spread = 1.4826 * np.median(abs(impostors - usual), 1, keepdims=True) + 1e-6
        genuine = (
            np.array([found[:, own] for found, own in trials if own is not None])
            .reshape(-1, len(usual))
            .T
        )
        weights = likelihood_weights((genuine - usual) / spread, (impostors - usual) / spread)
        fitted |= {"usual": usual, "spread": spread, "weights": weights}
        best = np.array([self._fused(fitted, found).max() for found in strangers])
        typical = np.median(best)
        # Poor passes widen only the low side, and a few strangers may be alike by chance.
        deviation = np.sqrt((np.mean((best[best >= typical] - typical) ** 2) + USUAL_VARIANCE) / 2)
        caution = min(part.caution for part in self.parts) + DEVIATIONS_FOR_FEW / (
            enrolled[-1].person + 1
        )
        bar = typical + (DEVIATIONS + caution) * deviation
        return fitted | {"scale": np.array([typical, max(bar, best.max() + deviation / 2)])}

    def score(self, fitted: Arrays, description: Arrays, hidden: Array) -> Array:
        found = self._similarities(fitted, description)
        if "scale" in fitted:
            typical, bar = fitted["scale"]
            scores = MATCH_SCORE * (self._fused(fitted, found) - typical) / (bar - typical)
        else:  # people are put in order, but nothing says how high a stranger would come
            scores = UNDECIDED + UNDECIDED_REACH * found.mean(0) / (abs(found.mean(0)) + 2)
        return np.where(hidden, -np.inf, scores)

    def _fit_parts(self, enrolled: Sequence[Enrolled]) -> Arrays:
        def own(number: int) -> list[Enrolled]:
            return [replace(each, description=under(number, each.description)) for each in enrolled]

        return prefixed([part.fit(own(n)) for n, part in enumerate(self.parts)])

    def _similarities(self, fitted: Arrays, description: Arrays) -> Array:
        return np.array(
            [
                part.similarities(under(n, fitted), under(n, description))
                for n, part in enumerate(self.parts)
            ]
        )

    def _fused(self, fitted: Arrays, found: Array) -> Array:
        return RULES[self.rule]((found - fitted["usual"]) / fitted["spread"], fitted["weights"])

    def _trials(self, enrolled: Sequence[Enrolled]) -> Iterator[tuple[Array, int | None]]:
        """Similarities of passes that the fit has not seen, each with its owner's number if they are in it."""
        for fold in range(FOLDS):
            rest = [each for each in enrolled if each.person % FOLDS != fold]
            seconds = (b for a, b in pairwise(rest) if a.group == b.group)
            spare = {each.person: each for each in seconds if (each.person + 1) % FOLDS == fold}
            rest = [
                each
                for each in rest
                if each is not spare.get(each.person) or self.rule != "likelihood"
            ]
            people = {person: n for n, person in enumerate(sorted({each.person for each in rest}))}
            cohorts = {cohort: n for n, cohort in enumerate(sorted({each.cohort for each in rest}))}
            fitted = self._fit_parts(
                [replace(e, person=people[e.person], cohort=cohorts[e.cohort]) for e in rest]
            )
            strangers = [each for each in enrolled if each.person not in people]
            genuine = list(spare.values()) if self.rule == "likelihood" else []
            for some in (strangers, genuine):
                for each in some[:: len(some) // TRIALS_A_FOLD + 1]:
                    yield self._similarities(fitted, each.description), people.get(each.person)
