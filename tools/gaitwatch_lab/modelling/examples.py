"""The synthetic passes that the model learns from, kept on disk in blocks."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaitwatch.gallery.records import pack_arrays
from gaitwatch.signatures.description import described, waves_in
from gaitwatch.system.files import write_atomically
from gaitwatch.types import Array
from gaitwatch_lab.evaluation.work import in_parallel
from gaitwatch_lab.modelling.sites import MaskErrors, Viewpoint
from gaitwatch_lab.modelling.walkers import Generator

SITES_A_BLOCK = 25
PEOPLE = 8  # at a site
# Each person's passes, as a place and an outfit. The first two differ only by chance.
PASSES = (0, 0), (0, 0), (0, 1), (0, 2), (1, 0), (1, 3)
AT_FIRST_PLACE = 4
OUTFITS = 4
FIRST_PERSON = 1000  # earlier seeds are for fitting the generator
FURTHEST_PLACE = 1.5  # as a share of the usual difference between two
OTHER_PATH = 0.25  # likewise, between two passes at one place


class Examples(NamedTuple):
    """By site, person and pass."""

    waves: Array
    views: Array  # the azimuth from 0 to π, and the pitch


def examples(generator: Generator, blocks: int, folder: Path) -> Examples:
    """Draws the blocks that are not yet in `folder`."""
    paths = [folder / f"{block:03}.npz" for block in range(blocks)]
    jobs = [(generator, block, path) for block, path in enumerate(paths) if not path.exists()]
    in_parallel("Drawing walkers", _draw, jobs)
    found = [np.load(io.BytesIO(path.read_bytes())) for path in paths]
    return Examples(*(np.concatenate([each[name] for each in found]) for name in Examples._fields))


def _draw(generator: Generator, block: int, path: Path) -> None:
    sites = [_site(generator, block * SITES_A_BLOCK + n) for n in range(SITES_A_BLOCK)]
    arrays = dict(zip(Examples._fields, map(np.array, zip(*sites, strict=True)), strict=True))
    write_atomically(path, pack_arrays(arrays, compress=False))


def _site(generator: Generator, site: int) -> Examples:
    siting = generator.siting
    random = np.random.default_rng([1, site])
    viewpoints = [Viewpoint.random(random, siting)]
    errors = [MaskErrors.random(random, siting)]
    viewpoints.append(viewpoints[0].nearby(random, siting, random.uniform(0, FURTHEST_PLACE)))
    errors.append(MaskErrors.random(random, siting))
    waves, views = [], []
    for number in range(PEOPLE):
        person = generator.person(FIRST_PERSON + site * PEOPLE + number)
        outfits = [generator.outfit(person, int(random.integers(2**40))) for _ in range(OUTFITS)]
        for place, outfit in PASSES:
            viewpoint = viewpoints[place].nearby(random, siting, OTHER_PATH)
            (cycle,) = generator.walk(person, outfits[outfit], viewpoint, errors[place], random)
            waves.append(waves_in(described(cycle)).astype(np.float16))
            views.append((np.arccos(np.cos(viewpoint.azimuth)), viewpoint.pitch))
    shape = PEOPLE, len(PASSES)
    return Examples(np.reshape(waves, (*shape, *waves[0].shape)), np.reshape(views, (*shape, 2)))
