"""Fit the generator until its average walker, and the spread about it, match real people's.

They are compared as silhouettes, and as the present model sees them, since it dwells on details
that a mean silhouette hides.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.description import waves_in
from gaitwatch.signatures.method import describe_all
from gaitwatch.signatures.population import ANCHORS, BLOCK_SIZES, Population, by_block
from gaitwatch.signatures.shapes import COLUMNS, ROWS, aligned
from gaitwatch.signatures.waves import HARMONIC_OF_TERM, waves_of
from gaitwatch.types import Array, Cycle
from gaitwatch_lab.evaluation.work import in_parallel
from gaitwatch_lab.modelling.params import EVERYDAY, Realism
from gaitwatch_lab.modelling.sites import MaskErrors, Viewpoint
from gaitwatch_lab.modelling.walkers import Generator

# By site, person and pass, in one everyday outfit.
Sample = Sequence[Sequence[Sequence[list[Cycle]]]]

QUADRANT, SIDE_ON = np.pi / 4, 2  # views are sorted by the nearest multiple of this
DISTANCE = 6
MIN_PEOPLE = 4  # in one view at one site
SITES = 6  # that are drawn for each view
SIDE_ON_PEOPLE, OTHER_PEOPLE = 5, 2  # at each
MORE_SITES = 4  # times as many sites, when the errors are measured and not their slopes
BANDS = 4
ROUNDS = 4
# The size of a trial step, which is also how far a parameter is expected to move.
STEPS = {
    **dict.fromkeys(["ease", "trunk_profiles", "head_profiles", "leg_profile", "joints"], 0.005),
    **dict.fromkeys(["posture", "limbs_forwards", "limbs_outwards", "limb_waves"], 0.05),
    **dict.fromkeys(["swings", "spreads"], 0.12),
    "sizes": 0.04,
}
# Of errors, where one pixel's has 1.
SPREAD_WEIGHT = 2.0  # in the log of a spread
VECTOR_WEIGHT = 3.0  # in a block, as a share of how far real people are from their own mean
RIDGE = 0.3


class Seen(NamedTuple):
    """One pass."""

    picture: Array  # its waves, by term, row and column
    vector: Array
    view: Array


# By the view's quadrant, site, person and pass.
Sorted = dict[int, list[list[list[Seen]]]]


class Likeness(NamedTuple):
    """How a population looks. All but the vectors are side-on."""

    vectors: Array  # the mean, by view
    picture: Array
    between: Array  # the log of people's deviation, by band, for the mean and for the motion
    within: Array  # and of one person's passes

    @classmethod
    def of(cls, views: Sorted) -> "Likeness":
        """Each person counts alike."""
        vectors = [_mean(sites, lambda seen: seen.vector) for _, sites in sorted(views.items())]
        between, within = [], []
        for site in views[SIDE_ON]:
            people = [np.array([seen.picture for seen in own]) for own in site if len(own) > 1]
            noise = np.mean([passes.var(0, ddof=1) for passes in people], 0)
            means = np.array([passes.mean(0) for passes in people])
            within.append(_by_band(noise))
            between.append(_by_band(means.var(0, ddof=1) - noise / np.mean([*map(len, people)])))
        spreads = (np.log(np.mean(each, 0)) / 2 for each in (between, within))
        return cls(np.array(vectors), _mean(views[SIDE_ON], lambda seen: seen.picture), *spreads)


class Target:
    """Real people, to compare a generator with."""

    def __init__(self, sample: Sample, population: Population) -> None:
        self._folder = population.folder
        views: Sorted = defaultdict(list)
        for site in sample:
            seen = [[_seen(cycles, population) for cycles in own] for own in site]
            for quadrant in range(2 * SIDE_ON + 1):
                people = [
                    [s for s in own if round(s.view[0] / QUADRANT) == quadrant] for own in seen
                ]
                if len(people := [own for own in people if own]) >= MIN_PEOPLE:
                    views[quadrant].append(people)
        self._real = Likeness.of(views)
        self._views = {
            quadrant: [seen.view for site in sites for own in site for seen in own]
            for quadrant, sites in sorted(views.items())
        }
        side_on = np.array([own[0].vector for site in views[SIDE_ON] for own in site])
        self._units = np.sqrt(by_block(side_on.var(0))).repeat(BLOCK_SIZES)
        counts = np.array([sum(map(len, sites)) for _, sites in sorted(views.items())])
        self._shares = counts / counts.sum()

    def likeness(self, generator: Generator, sites: int) -> Likeness:
        """Of the same random walkers each time, in the views that the real ones were seen in."""
        steady = replace(generator.manners, pace_changes=generator.manners.pace_changes[:1])
        generator = replace(generator, manners=steady, fashion=EVERYDAY)
        population = Population(self._folder)
        drawn = {
            quadrant: [self._site(generator, population, quadrant, n) for n in range(sites)]
            for quadrant in self._views
        }
        return Likeness.of(drawn)

    def errors(self, drawn: Likeness) -> Array:
        """All the differences, as one vector."""
        real = self._real
        spreads = SPREAD_WEIGHT * np.array(
            [drawn.between - real.between, drawn.within - real.within]
        )
        parts = VECTOR_WEIGHT * self._gaps(drawn), drawn.picture - real.picture, spreads
        return np.concatenate([each.ravel() for each in parts])

    def compared(self, drawn: Likeness) -> str:
        """In words."""
        real = self._real
        pair = drawn.picture[0], real.picture[0]
        overlap = np.minimum(*pair).sum() / np.maximum(*pair).sum()
        gap = np.sqrt((self._gaps(drawn) ** 2).sum() / len(BLOCK_SIZES))
        between = np.exp((drawn.between - real.between).mean())
        within = np.exp((drawn.within - real.within).mean())
        return (
            f"the mean silhouettes overlap by {overlap:.1%}; the model's means are {gap:.2f} of a "
            f"real person's departure apart; the spread is {between:.2f} of the real one between "
            f"people, and {within:.2f} between passes"
        )

    def _gaps(self, drawn: Likeness) -> Array:
        gaps = (drawn.vectors - self._real.vectors) / self._units
        return np.asarray(gaps * np.sqrt(self._shares)[:, None])

    def _site(
        self, generator: Generator, population: Population, quadrant: int, number: int
    ) -> list[list[Seen]]:
        random = np.random.default_rng([0, quadrant, number])
        errors = MaskErrors.random(random, generator.siting)
        people, passes = (SIDE_ON_PEOPLE, 2) if quadrant == SIDE_ON else (OTHER_PEOPLE, 1)
        site = []
        for person_seed, outfit_seed in random.integers(2**40, size=(people, 2)).tolist():
            person = generator.person(person_seed)
            figure = generator.outfit(person, outfit_seed)
            azimuth, pitch = random.choice(self._views[quadrant])
            viewpoint = Viewpoint(azimuth, pitch, DISTANCE, off_axis=0, roll=0, barrel=0)
            walks = (
                generator.walk(person, figure, viewpoint, errors, random) for _ in range(passes)
            )
            site.append([_seen(cycles, population) for cycles in walks])
        return site


def fitted(generator: Generator, target: Target, report: Callable[[str], None]) -> Realism:
    """Starts from the generator's own, and takes Gauss–Newton steps along the slopes there."""
    start = generator.realism.model_dump()
    steps = np.concatenate([[STEPS[name]] * len(values) for name, values in start.items()])
    ends = np.cumsum([len(values) for values in start.values()])

    def moved(moves: Array) -> Generator:
        values = (np.concatenate(list(start.values())) + moves * steps).round(4)
        groups = (each.tolist() for each in np.split(values, ends[:-1]))
        return replace(generator, realism=Realism(**dict(zip(start, groups, strict=True))))

    trials = [(moved(each), SITES) for each in np.eye(len(steps) + 1, len(steps))]
    *stepped, plain = map(target.errors, in_parallel("Trying each", target.likeness, trials))
    slopes = np.array(stepped) - plain
    normal = slopes @ slopes.T + RIDGE * np.eye(len(steps))
    moves = np.zeros(len(steps))
    current = target.likeness(generator, MORE_SITES * SITES)
    report(f"Before: {target.compared(current)}")
    for _ in range(ROUNDS):
        moves -= np.linalg.solve(normal, slopes @ target.errors(current) + RIDGE * moves)
        current = target.likeness(moved(moves), MORE_SITES * SITES)
        report(f"Now: {target.compared(current)}")
    return moved(moves).realism


def _seen(cycles: list[Cycle], population: Population) -> Seen:
    masks = np.concatenate([aligned(cycle) for cycle in cycles])
    phases = np.concatenate([cycle.phases for cycle in cycles])
    picture = waves_of(masks.reshape(len(masks), -1), phases).reshape(-1, ROWS, COLUMNS)
    vector, weights = population.vector(waves_in(describe_all(STRIPS, cycles)))
    return Seen(picture, vector, weights @ ANCHORS)


def _mean(sites: list[list[list[Seen]]], part: Callable[[Seen], Array]) -> Array:
    return np.asarray(np.mean([np.mean([*map(part, own)], 0) for site in sites for own in site], 0))


def _by_band(variances: Array) -> Array:
    bands = variances.reshape(len(variances), BANDS, -1).sum(-1)
    return np.array([bands[0], bands[HARMONIC_OF_TERM > 0].sum(0)])
