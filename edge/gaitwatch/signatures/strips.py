"""The default method: gradient histograms of the silhouette over the step, compared strip by strip.

The histograms follow Hofmann and Rigoll's gradient histogram energy image, and are kept as a mean
and two harmonics of the step (`description`). A model of the `population` turns them into how
someone departs from the average walker. Their `comparison` with each person gives cues, and the
cues give a `likelihood` ratio.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from gaitwatch.events import Candidate
from gaitwatch.gait.segments import Segment
from gaitwatch.signatures.comparison import ComparisonParams, cues_of, in_order, packed
from gaitwatch.signatures.description import added, described
from gaitwatch.signatures.likelihood import SHORTLIST
from gaitwatch.signatures.method import Arrays, Enrolled, Enrolments, Local, Margins, is_near, tuned
from gaitwatch.signatures.population import Population, Signature
from gaitwatch.types import Array, Cycle

# `calibrate` and `enrol` try one cycle against several indexes. Each entry ends with its cycle.
_DESCRIPTIONS: WeakKeyDictionary[Cycle, Arrays] = WeakKeyDictionary()


@dataclass(frozen=True)
class Strips:
    """The default `Method`."""

    population: Population = field(default_factory=Population)
    params: ComparisonParams = ComparisonParams()

    @property
    def version(self) -> str:
        return tuned(f"strips-6-{self.population.digest}", self.params, ComparisonParams())

    def describe(self, cycle: Cycle) -> Arrays:
        if cycle not in _DESCRIPTIONS:
            _DESCRIPTIONS[cycle] = described(cycle)
        return _DESCRIPTIONS[cycle]

    def combine(self, one: Arrays, other: Arrays) -> Arrays:
        return added(one, other)

    def fit(self, enrolled: Sequence[Enrolled], earlier: Arrays | None = None) -> Arrays:
        signatures = [self.population.signature(each.description) for each in enrolled]
        return packed(signatures, [each.person for each in enrolled])

    def score(
        self, fitted: Arrays, description: Arrays, hidden: Array, local: Local = Local()
    ) -> Array:
        return self.compare(fitted, self.population.signature(description), hidden, local)

    def compare(
        self, fitted: Arrays, probe: Signature, hidden: Array, local: Local = Local()
    ) -> Array:
        """As `score`, for a probe whose signature is already made."""
        scale = self.population.scale
        order = in_order(fitted, probe, hidden)
        near, far = order[:SHORTLIST], order[SHORTLIST:]
        cues = cues_of(fitted, probe, near, local.averages, self.params)
        log_ratios = scale.log_ratios(cues, is_final=local.is_final)
        if local.log_ratios is not None:
            log_ratios += local.log_ratios[near]
        scores = np.full(len(hidden), -np.inf)
        scores[near] = scale.scores(log_ratios, len(near) + len(far))
        scores[far] = scores[near].min() - np.arange(1, len(far) + 1) / len(hidden)  # only in order
        return scores

    def margins(
        self, segment: Segment, ranking: Sequence[Candidate], people: Enrolments
    ) -> Margins:
        """Only this: there are no strangers in a view near which no one is enrolled."""
        views = (view for own in people.values() for _, view in own)
        return Margins(stranger=0 if is_near(segment.view, views) else np.inf)


STRIPS = Strips()


def score_alone(fitted: Arrays, description: Arrays) -> float:
    """Against a gallery of one person."""
    return float(STRIPS.score(fitted, description, np.zeros(1, bool))[0])
