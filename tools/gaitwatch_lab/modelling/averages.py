"""The average walker in each view, and the ways in which a whole site may depart from it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.description import described, waves_in
from gaitwatch.signatures.method import describe_all
from gaitwatch.signatures.population import ANCHORS, BLOCK_SIZES, Averages, Population, by_block
from gaitwatch.types import Array
from gaitwatch_lab.evaluation.tracks import Tracked
from gaitwatch_lab.evaluation.work import in_parallel
from gaitwatch_lab.modelling.params import EVERYDAY
from gaitwatch_lab.modelling.sites import MaskErrors, Viewpoint
from gaitwatch_lab.modelling.walkers import Generator

WALKERS_A_JOB = 100
NEIGHBOURS = 0.3, 0.2  # radians of azimuth and pitch, over which the average changes little
OFFSETS = 18
SMOOTHING = 2.0  # in walkers


def averages(
    generator: Generator, staged: list[list[Tracked]], folder: Path, jobs: int
) -> Averages:
    """For the graph in `folder`. `staged` are the passes at some odd sites."""
    plain = replace(generator, fashion=EVERYDAY)
    found = in_parallel("Averaging", _vectors, [(plain, folder, job) for job in range(jobs)])
    vectors, weights = (np.concatenate(each) for each in zip(*found, strict=True))
    # A regression, so that any blend of anchors is right.
    nearness = np.exp(-(((ANCHORS[:, None] - ANCHORS) / NEIGHBOURS) ** 2).sum(-1) / 2)
    roughness = np.diag(nearness.sum(1)) - nearness
    by_anchor = np.linalg.solve(weights.T @ weights + SMOOTHING * roughness, weights.T @ vectors)

    population = Population(folder)

    def departure(track: Tracked) -> Array:
        vector, own = population.vector(waves_in(describe_all(STRIPS, track.cycles)))
        return np.asarray(vector - own @ by_anchor)

    sites = np.array([np.mean([*map(departure, tracks)], 0) for tracks in staged if tracks])
    units = np.sqrt(by_block((vectors - weights @ by_anchor).var(0))).repeat(BLOCK_SIZES)
    axes = np.linalg.svd(sites / units, full_matrices=False)[2][:OFFSETS]
    return Averages(*(each.astype(np.float16) for each in (by_anchor, axes / units, axes * units)))


def _vectors(generator: Generator, folder: Path, job: int) -> tuple[Array, Array]:
    population = Population(folder)
    random = np.random.default_rng([2, job])
    found = []
    for person_seed, outfit_seed in random.integers(2**40, size=(WALKERS_A_JOB, 2)).tolist():
        person = generator.person(person_seed)
        figure = generator.outfit(person, outfit_seed)
        viewpoint = Viewpoint.random(random, generator.siting)
        errors = MaskErrors.random(random, generator.siting)
        (cycle,) = generator.walk(person, figure, viewpoint, errors, random)
        found.append(population.vector(waves_in(described(cycle))))
    vectors, weights = zip(*found, strict=True)
    return np.array(vectors), np.array(weights)
