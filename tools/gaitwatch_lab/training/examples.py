"""Energy images to learn from, each labelled with whose it is."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.masks import body_from_mask
from gaitwatch.signatures import shapes
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.synthetic.figure import Figure
from gaitwatch.types import Array, Cycle
from gaitwatch_lab.training.augmentation import augmented
from gaitwatch_lab.walkers import on_another_day

FIRST_WALKER = 100_000  # far from those that tests and benchmarks use
TAKES = 4
OUTFITS = 4  # for each take
ENROLLED_OUTFITS = 12  # for each cycle in a gallery
FRAMES_A_STEP = 8
# How much one person varies from day to day, as deviations of the logarithm.
DAILY = {
    "cadence": 0.04,
    "stride": 0.04,
    "arm_swing": 0.2,
    "chest": 0.05,
    "belly": 0.05,
    "shoe": 0.04,
}


def synthetic(person: int, *, anny: bool) -> Array:
    """The energy images of one synthetic walker, on several days and in several outfits."""
    random = np.random.default_rng(person)
    usual = Walker.random(FIRST_WALKER + person)
    figure: Callable[[Walk, Pinhole], Figure] = Figure
    if anny:
        from gaitwatch_lab.training.meshes import Flesh, FleshedFigure  # a large, optional package

        figure = partial(FleshedFigure, Flesh(person))
    images: list[Array] = []
    for take in range(TAKES):
        walker = on_another_day(usual, DAILY, random)
        angle = random.normal(0, 0.2)
        width = int(random.uniform(300, 460))
        blur = random.uniform(0.5, 1.2)
        path = [(way * math.cos(angle), 6 + way * math.sin(angle)) for way in (-0.5, 0.5)]
        walk = Walk(walker, path, seed=TAKES * person + take)
        step_s = walk.cycle_s / 2
        size = width, width * 9 // 16
        scene = Scene([walk], size, FRAMES_A_STEP / step_s, duration_s=step_s, figure=figure)
        masks = (
            (each.time_s, cv2.GaussianBlur(each.image[..., 0], (0, 0), blur))
            for each in scene.silhouettes()
        )
        bodies = tuple(filter(None, (body_from_mask(*each, (0, 0), 1, "given") for each in masks)))
        step = Cycle(
            bodies, np.zeros(len(bodies)), (0, step_s), "side", "walk", False, step_s, 0, 0, 1
        )
        images += _in_outfits(step, random, OUTFITS)
    return np.array(images)


def enrolled(gallery: Gallery) -> Iterator[Array]:
    """The energy images of each person in a gallery."""
    random = np.random.default_rng(0)
    with gallery.reading() as manifest:
        for person, record in manifest.people.items():
            images = []
            for stored in record.passes:
                for cycle in cycles_of(gallery.bodies(stored.sha256, person)):
                    if cycle.steps:
                        images += _in_outfits(cycle, random, ENROLLED_OUTFITS)
            if images:
                yield np.array(images)


def _in_outfits(cycle: Cycle, random: np.random.Generator, count: int) -> list[Array]:
    masks = shapes.aligned(cycle)
    outfits = list(augmented(masks, random))
    chosen = [outfits[n] for n in random.choice(len(outfits), count, replace=False)]
    return [each.mean(0) for each in (masks, *chosen)]
