"""The default method: gradient histograms of the silhouette over the step, compared strip by strip.

The histograms follow Hofmann and Rigoll's gradient histogram energy image. They are kept as a mean
and two harmonics of the step (`waves`), for two `parts` of the body. Each strip is whitened by how
one person varies (`metric`). A person's score is the better of two: from the distances to their
`templates` (`normalisation`), and from the cosines within their cohort (`resemblance`).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaitwatch.signatures import metric, normalisation, resemblance, templates, waves
from gaitwatch.signatures.method import Arrays, Enrolled, prefixed, tuned, under
from gaitwatch.signatures.params import DEFAULTS, StripsParams
from gaitwatch.signatures.parts import PARTS
from gaitwatch.signatures.templates import Comparison, Templates
from gaitwatch.types import Array, Cycle


@dataclass(frozen=True)
class Strips:
    """The default `Method`."""

    params: StripsParams = DEFAULTS

    @property
    def version(self) -> str:
        return tuned("strips-3", self.params, DEFAULTS)

    def describe(self, cycle: Cycle) -> Arrays:
        basis = waves.terms(cycle.phases)
        moments = {part.name: basis @ waves.histograms(part.masks(cycle)) for part in PARTS}
        return {"gram": basis @ basis.T} | moments

    def combine(self, one: Arrays, other: Arrays) -> Arrays:
        return {name: one[name] + other[name] for name in one}

    def fit(self, enrolled: Sequence[Enrolled], earlier: Arrays | None = None) -> Arrays:
        learnt = earlier or metric.learnt(enrolled, self.params)
        fitted = prefixed(
            (part.name, templates.built(part, learnt, enrolled, self.params.templates))
            for part in PARTS
        )
        parts = self._templates(fitted)
        people = range(enrolled[-1].person + 1)
        cohorts = range(len(fitted["body.sizes"]))
        return fitted | {
            "caution": learnt["caution"],
            "crowding": np.array([self._crowding(parts[0], person) for person in people]),
            "spreads": np.array([self._spread(parts, cohort) for cohort in cohorts]),
            "head_on": np.isin(cohorts, [each.cohort for each in enrolled if each.head_on]),
        }

    def score(self, fitted: Arrays, description: Arrays, hidden: Array) -> Array:
        body, shins = self._templates(fitted)
        probes = [body.probe(description), shins.probe(description)]
        from_body, from_shins = self.params.templates.shortlists
        near, far = body.likeliest(probes[0], hidden, from_body)
        also_near, _ = shins.likeliest(probes[1], hidden, from_shins)
        near = np.array(sorted({*near.tolist(), *also_near.tolist()}))
        found = self._shortlist_scores(fitted, [body, shins], probes, near, int((~hidden).sum()))

        scores = np.full(len(hidden), -np.inf)
        scores[far] = found.min() - np.arange(1, len(far) + 1) / len(hidden)  # only put in order
        scores[near] = found
        return np.asarray(scores - fitted["caution"])

    def _shortlist_scores(
        self, fitted: Arrays, parts: list[Templates], probes: list[Array], near: Array, people: int
    ) -> Array:
        """Compare the probe in full with those who are `near`, out of so many `people`."""
        body = parts[0]
        rows, places = body.rows_of(near)
        comparison = Comparison(parts, probes, rows)
        distances = body.distances(comparison.products[0])
        nearest = np.minimum.reduceat(distances, np.searchsorted(places, np.arange(len(near))))
        crowding = fitted["crowding"][near]
        scores = normalisation.scores(nearest, crowding, people, self.params.normalisation)

        params = self.params.resemblance
        sizes = fitted["body.sizes"]
        large_cohorts = np.flatnonzero(sizes >= params.opinion_people[0])
        if not large_cohorts.size:
            return scores
        cohort = body.nearest_cohort(probes[0], large_cohorts)
        inside = fitted["body.cohorts"][rows] == cohort
        if not inside.any():
            return scores

        centred = comparison.about_cohort(cohort)
        members, firsts = np.unique(places[inside], return_index=True)
        cosines = np.maximum.reduceat(resemblance.readings(centred.cosines[inside], params), firsts)
        size = min(people, sizes[cohort])
        if inside[distances.argmin()]:
            scores[members] += resemblance.second_opinion(cosines, size, params)
        if size < params.min_people or fitted["head_on"][cohort]:
            return scores

        bulk = np.concatenate([part.arrays["bulks"][cohort] for part in parts], -1)
        departures = np.maximum(centred.theirs[inside][firsts], 1e-9)  # of each member's mean
        oddities = resemblance.readings(np.log(departures / (bulk + 1e-9)), params)
        by_cosine = resemblance.scores(
            cosines, oddities, fitted["spreads"][cohort], people, float(fitted["caution"]), params
        )
        scores[members] = np.maximum(scores[members], by_cosine)
        return scores

    def _templates(self, fitted: Arrays) -> list[Templates]:
        return [Templates(part, under(part.name, fitted), self.params.templates) for part in PARTS]

    def _spread(self, parts: list[Templates], cohort: int) -> float:
        """The deviation of the cosines between different people of a cohort."""
        params = self.params.resemblance
        body = parts[0].arrays
        means = np.flatnonzero(body["is_mean"] & (body["cohorts"] == cohort))
        rows = templates.sample_of(means, params.spread_sample)
        cosines = []
        for number, row in enumerate(rows[:-1]):
            probes = [part.unpacked(row) for part in parts]
            centred = Comparison(parts, probes, rows[number + 1 :]).about_cohort(cohort)
            cosines.append(resemblance.readings(centred.cosines, params))
        return float(np.concatenate(cosines).std(0).max()) if cosines else 0

    def _crowding(self, body: Templates, person: int) -> float:
        """How near the other people's passes come to this person's means."""
        is_mean = body.arrays["is_mean"]
        own, _ = body.rows_of(np.array([person]))
        means = body.unpacked(own[is_mean[own]])
        is_self = np.arange(body.people) == person
        rivals, _ = body.likeliest(means[0], is_self, sum(self.params.templates.shortlists))
        rows, places = body.rows_of(rivals)
        is_pass = ~is_mean[rows]
        distances = np.min(
            [body.distances(body.products(mean, rows[is_pass])) for mean in means], axis=0
        )
        by_rival = np.bincount(places[is_pass], distances) / np.bincount(places[is_pass])
        return normalisation.crowding(by_rival, self.params.normalisation)


STRIPS = Strips()
