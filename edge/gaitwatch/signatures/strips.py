"""Gradient histograms of the silhouette, as a mean and two harmonics of the step, compared strip by strip.

The histograms follow Hofmann and Rigoll's gradient histogram energy image. Each strip is whitened by how one person
varies. A person's score is the better of two: from the strips' distances, and from their cosines within the gallery.
"""

from collections.abc import Sequence
from statistics import mode

import numpy as np

from gaitwatch.signatures import resemblance
from gaitwatch.signatures.caution import caution, unsteadiness
from gaitwatch.signatures.cohort import crowding, normalised
from gaitwatch.signatures.method import Arrays, Enrolled, under
from gaitwatch.signatures.parts import PARTS, Variation
from gaitwatch.signatures.templates import Products, Templates, built
from gaitwatch.signatures.waves import histograms, terms
from gaitwatch.types import Array, Cycle

DRESSINGS = 60  # sets of them, spread over the gallery
SHORTLISTS = 8, 2  # in a large gallery, the people whom each part puts forward
SPREAD_FROM = 24  # people
SMALL_MODELS_NOISE = 0.2  # it sees the background, so its outlines are the steadier


class Strips:
    version = "strips-3"

    def describe(self, cycle: Cycle) -> Arrays:
        basis = terms(cycle.phases)
        return {"gram": basis @ basis.T} | {
            part.name: basis @ histograms(part.masks(cycle)) for part in PARTS
        }

    def combine(self, one: Arrays, other: Arrays) -> Arrays:
        return {name: one[name] + other[name] for name in one}

    def fit(self, enrolled: Sequence[Enrolled], earlier: Arrays | None = None) -> Arrays:
        metric = earlier or _metric(enrolled)
        fitted = {"caution": metric["caution"]}
        for part, own in zip(PARTS, _templates(metric), strict=True):
            arrays = built(part, own.arrays, enrolled)
            fitted |= {f"{part.name}.{name}": array for name, array in arrays.items()}
        parts = _templates(fitted)
        crowdings = [_crowding(parts[0], person) for person in range(enrolled[-1].person + 1)]
        spreads = [_spread(parts, cohort) for cohort in range(len(fitted["body.sizes"]))]
        head_on = np.isin(range(len(spreads)), [each.cohort for each in enrolled if each.head_on])
        return fitted | {
            "crowding": np.array(crowdings),
            "spreads": np.array(spreads),
            "head_on": head_on,
        }

    def score(self, fitted: Arrays, description: Arrays, hidden: Array) -> Array:
        parts = body, shins = _templates(fitted)
        probes = [
            each.probe(part.waves(description)) for each, part in zip(parts, PARTS, strict=True)
        ]
        near, far = body.likeliest(probes[0], hidden, SHORTLISTS[0])
        near = np.array(
            sorted({*near.tolist(), *shins.likeliest(probes[1], hidden, SHORTLISTS[1])[0].tolist()})
        )
        rows, places = body.rows_of(near)
        products = [each.products(probe, rows) for each, probe in zip(parts, probes, strict=True)]
        distances, people = body.distances(products[0]), int((~hidden).sum())
        nearest = np.minimum.reduceat(distances, np.searchsorted(places, np.arange(len(near))))
        found = normalised(nearest, fitted["crowding"][near], people)
        if (
            large := np.flatnonzero(fitted["body.sizes"] >= resemblance.PEOPLE_FOR_AN_OPINION[0])
        ).size:
            cohort = body.nearest_cohort(probes[0], large)
            if (inside := fitted["body.cohorts"][rows] == cohort).any():
                centred = _about_cohort(parts, products, probes, rows, cohort)
                members, cosines, oddities = _best_of_each(fitted, centred, cohort, places, inside)
                size = min(people, fitted["body.sizes"][cohort])
                if inside[distances.argmin()]:
                    found[members] += resemblance.second_opinion(cosines, size)
                if size >= resemblance.FEWEST_PEOPLE and not fitted["head_on"][cohort]:
                    spread, steadiness = fitted["spreads"][cohort], float(fitted["caution"])
                    by_cosine = resemblance.scores(cosines, oddities, spread, people, steadiness)
                    found[members] = np.maximum(found[members], by_cosine)
        scores = np.full(len(hidden), -np.inf)
        scores[far] = found.min() - np.arange(1, len(far) + 1) / len(hidden)
        scores[near] = found
        return np.asarray(scores - fitted["caution"])


def _templates(fitted: Arrays) -> list[Templates]:
    return [Templates(under(part.name, fitted)) for part in PARTS]


def _about_cohort(
    parts: list[Templates], products: list[Products], probes: list[Array], rows: Array, cohort: int
) -> Products:
    """With the strips of all the parts side by side."""
    centred = (
        parts[n].about_cohort(products[n], probes[n], rows, cohort) for n in range(len(parts))
    )
    return Products(*(np.concatenate(same, -1) for same in zip(*centred, strict=True)))


def _best_of_each(
    fitted: Arrays, centred: Products, cohort: int, places: Array, inside: Array
) -> tuple[Array, Array, Array]:
    """The places of those who are in the cohort, their best cosines, and how far their mean is from the cohort's."""
    members, firsts = np.unique(places[inside], return_index=True)
    bulk = np.concatenate([fitted[f"{part.name}.bulks"][cohort] for part in PARTS], -1)
    oddities = resemblance.readings(
        np.log(np.maximum(centred.theirs[inside][firsts], 1e-9) / (bulk + 1e-9))
    )
    return (
        members,
        np.maximum.reduceat(resemblance.readings(centred.cosines[inside]), firsts),
        oddities,
    )


def _spread(parts: list[Templates], cohort: int) -> float:
    """Of the cosines between different people."""
    rows = np.flatnonzero(parts[0].arrays["is_mean"] & (parts[0].arrays["cohorts"] == cohort))
    rows, cosines = rows[np.linspace(0, len(rows) - 1, min(len(rows), SPREAD_FROM)).astype(int)], []
    for number in range(len(rows) - 1):
        probes, others = [each.unpacked(rows[number]) for each in parts], rows[number + 1 :]
        products = [each.products(probe, others) for each, probe in zip(parts, probes, strict=True)]
        cosines.append(
            resemblance.readings(_about_cohort(parts, products, probes, others, cohort).cosines)
        )
    return float(np.concatenate(cosines).std(0).max()) if cosines else 0


def _crowding(body: Templates, person: int) -> float:
    is_mean, (own, _) = body.arrays["is_mean"], body.rows_of(np.array([person]))
    means = body.unpacked(own[is_mean[own]])
    rivals, _ = body.likeliest(
        means[0], np.arange(len(body.arrays["starts"]) - 1) == person, sum(SHORTLISTS)
    )
    rows, places = body.rows_of(rivals)
    rows, places = rows[~is_mean[rows]], places[~is_mean[rows]]
    distances = np.min([body.distances(body.products(mean, rows)) for mean in means], axis=0)
    return crowding(np.bincount(places, distances) / np.bincount(places))


def _metric(enrolled: Sequence[Enrolled]) -> Arrays:
    variations, within_passes, origins = [Variation(part, enrolled) for part in PARTS], [], []
    for number in (chosen := np.random.default_rng(0).permutation(len(enrolled))[:DRESSINGS]):
        cycles = enrolled[number].cycles()[:3]
        within_passes.append(unsteadiness(cycles))
        origins += [body.origin for cycle in cycles for body in cycle.bodies]
        for variation in variations:
            variation.dress(
                cycles, outfits=1 + (2 * len(chosen) <= DRESSINGS), weight=1 / len(chosen)
            )
    named, noise = (
        zip(PARTS, variations, strict=True),
        SMALL_MODELS_NOISE if mode(origins) == "foreground" else 1,
    )
    whitenings = {
        f"{part.name}.{name}": array
        for part, each in named
        for name, array in each.whitening(noise).items()
    }
    return whitenings | {"caution": np.array(caution(within_passes, enrolled))}
