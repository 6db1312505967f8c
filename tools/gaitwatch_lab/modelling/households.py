"""Households drawn from recorded people, and what their scores would decide."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, cycle
from typing import NamedTuple

import numpy as np

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import segments_of
from gaitwatch.recognition.stature import Geometry, Measured, heights_of
from gaitwatch.signatures.comparison import ComparisonParams, cues_of, in_order, packed
from gaitwatch.signatures.description import added, described
from gaitwatch.signatures.likelihood import SHORTLIST, Cues, StatureScale
from gaitwatch.signatures.population import Population, Signature
from gaitwatch.types import Array
from gaitwatch_lab.evaluation.tracks import Tracked

SIZES = 3, 2, 4, 1, 3, 2, 4, 1, 8, 20  # of households, in turn
HOUSEHOLD = 4  # the most people in one; larger galleries must keep to the rates by themselves
UNNAMED_EVERY = 3  # households at a fixed camera, of which one has not named it and has no stature
GLIMPSED, GLIMPSE = "glimpsed", 9  # a kind of pass, and its observations
MAX_STRANGERS = 60  # passes that are tried against one household


class Stage(NamedTuple):
    """A segment of a pass, as it stands after one of its cycles."""

    signature: Signature
    heights: Array
    is_final: bool


@dataclass(frozen=True, eq=False)
class Recorded:
    """One pass, as `enrol` and as `identify` would track it."""

    person: str
    kind: str  # that the figures are broken down by
    to_enrol: list[Tracked]
    to_probe: list[Tracked]
    population: Population
    original: "Recorded | None" = None

    @cached_property
    def enrolled(self) -> list[Stage]:
        return [each for each in self._stages(self.to_enrol) if each.is_final]

    @cached_property
    def stages(self) -> list[Stage]:
        return list(self._stages(self.to_probe))

    def glimpsed(self) -> "Recorded":
        """As a busy box would see it: only the start, and every other observation."""
        tracks = []
        for track in self.to_probe:
            bodies = [body for each in track.cycles for body in each.bodies]
            tracks.append(replace(track, cycles=cycles_of(bodies[: 2 * GLIMPSE : 2])))
        return self.seen_as(GLIMPSED, tracks)

    def seen_as(self, kind: str, tracks: list[Tracked]) -> "Recorded":
        """The same pass, with poorer tracks."""
        return Recorded(self.person, kind, [], tracks, self.population, self)

    def _stages(self, tracks: list[Tracked]) -> Iterator[Stage]:
        for track in tracks:
            for manner in () if track.fault else segments_of(track.cycles):
                cycles = [each for each in track.cycles if each.manner == manner]
                for count, so_far in enumerate(accumulate(map(described, cycles), added), 1):
                    is_final = count == len(cycles)
                    if is_final or cycles[count - 1].steps == 2:
                        heights = heights_of(cycles[:count], track.frame_size)
                        yield Stage(self.population.signature(so_far), heights, is_final)


class Site(NamedTuple):
    """The passes at one camera, or of one group of people."""

    name: str  # the stated rates must hold under each name
    data_set: str  # which is left out whole
    passes: list[Recorded]
    rules: list[list[Recorded]]  # the ways to choose what is enrolled
    is_fixed: bool  # the camera, so that stature can be used
    mixed: float  # the share of households whose people are each enrolled by a rule of their own
    households: int

    @property
    def is_home(self) -> bool:
        """Whether people are enrolled as the docs advise: in their usual clothes, and one way."""
        return len(self.rules) == 1


class Comparison(NamedTuple):
    """One stage against one household's likeliest people."""

    cues: Cues
    people: list[str]
    stature_fits: Array
    is_final: bool


class Trial(NamedTuple):
    """One pass before one household."""

    site: Site
    kind: str
    person: str
    is_resident: bool
    size: int
    comparisons: list[Comparison]

    @property
    def group(self) -> "Group":
        return self.site.name, self.size > HOUSEHOLD


Group = tuple[str, bool]  # a site, and whether the gallery is more than a household
Household = dict[str, list[Recorded]]


def households(site: Site) -> Iterator[Household]:
    """The same site gives the same ones."""
    random = np.random.default_rng(0)
    everyone = sorted({each.person for rule in site.rules for each in rule})
    for _, size in zip(range(site.households), cycle(SIZES)):
        people = random.permutation(everyone)[: min(size, len(everyone) - 1)].tolist()
        is_mixed = random.uniform() < site.mixed
        rules = random.integers(len(site.rules), size=len(people) if is_mixed else 1)
        household = {
            person: [each for each in site.rules[rule] if each.person == person and each.enrolled]
            for person, rule in zip(people, cycle(rules))
        }
        if household := {person: own for person, own in household.items() if own}:
            yield household


def geometry_of(household: Household, scale: StatureScale) -> Geometry | None:
    """None if no one has walked."""
    measured = [
        Measured(number, stage.heights)
        for number, own in enumerate(household.values())
        for each in own
        for stage in each.enrolled
        if len(stage.heights)
    ]
    return Geometry.fit(measured, scale) if measured else None


def trials(site: Site, stature: StatureScale, params: ComparisonParams) -> Iterator[Trial]:
    """Every pass of each household's people that is not enrolled, and some strangers'."""
    random = np.random.default_rng(1)
    for count, household in enumerate(households(site), 1):
        people = list(household)
        rows = [
            (stage.signature, number)
            for number, own in enumerate(household.values())
            for each in own
            for stage in each.enrolled
        ]
        passes = packed(*zip(*rows, strict=True))
        has_stature = site.is_fixed and count % UNNAMED_EVERY > 0
        geometry = geometry_of(household, stature) if has_stature else None
        strangers = [each for each in site.passes if each.person not in household]
        probes = [strangers[n] for n in random.permutation(len(strangers))[:MAX_STRANGERS]]
        residents = (each for each in site.passes if each.person in household)
        probes += [e for e in residents if (e.original or e) not in household[e.person]]
        for probe in probes:
            comparisons = []
            for signature, heights, is_final in probe.stages:
                near = in_order(passes, signature, np.zeros(len(people), bool))[:SHORTLIST]
                fits = np.full(len(people), np.nan)
                if geometry and len(heights):
                    fits = geometry.fits(heights, len(people))
                cues = cues_of(passes, signature, near, (), params)
                names = [people[n] for n in near]
                comparisons.append(Comparison(cues, names, fits[near], is_final))
            is_resident = probe.person in household
            yield Trial(site, probe.kind, probe.person, is_resident, len(people), comparisons)
