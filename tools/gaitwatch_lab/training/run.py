"""Whole trainings of the two networks, with progress bars."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress, track

from gaitwatch.gallery.store import Gallery
from gaitwatch.signatures.classic.cnn import SHIPPED
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.modelling.walkers import Generator
from gaitwatch_lab.training import crops, examples, sprites

AFRESH = 600, 4000  # synthetic walkers, and steps
FOR_A_GALLERY = 60, 600


def energy_network(
    gallery: Gallery | None, walkers: int | None, steps: int | None, *, anny: bool
) -> bytes:
    """The `cnn` method's weights: trained afresh, or the shipped ones fitted to a gallery."""
    require("torch")
    if anny:
        require("anny")
    from gaitwatch_lab.training.network import trained  # torch takes seconds to load

    people = list(examples.enrolled(gallery)) if gallery else []
    if gallery and not people:
        raise GaitwatchError(f"{gallery.folder}: no one is enrolled")
    usual_walkers, usual_steps = FOR_A_GALLERY if gallery else AFRESH
    steps = steps or usual_steps
    people += [examples.synthetic(n, anny=anny) for n in _drawing(walkers or usual_walkers)]
    with _training(steps) as on_step:
        return trained(people, steps, SHIPPED.read_bytes() if gallery else None, on_step)


def segmenter(generator: Generator, people: int, steps: int, cache: Path) -> bytes:
    """The segmenter's 8-bit weights, trained on synthetic people. It carries on from `cache`."""
    from gaitwatch_lab.training import int8
    from gaitwatch_lab.training.segmenter import trained

    generator = replace(generator, fashion=sprites.FASHION)
    drawn = [each for n in _drawing(people) for each in sprites.of_person(generator, n)]
    cache.mkdir(parents=True, exist_ok=True)
    with _training(steps) as on_step:
        weights = trained(drawn, steps, cache / f"segmenter-{people}-{steps}.pt", on_step)
    random = np.random.default_rng(0)
    return int8.quantised(weights, (crops.example(drawn, random) for _ in range(int8.EXAMPLES)))


def require(*packages: str) -> None:
    """Says which is not installed."""
    for package in packages:
        if not find_spec(package):
            raise GaitwatchError(f"this needs the package {package}; install it with pip")


def _drawing(walkers: int) -> Iterable[int]:
    return track(range(walkers), "Drawing walkers", console=Console(stderr=True))


@contextmanager
def _training(steps: int) -> Iterator[Callable[[int], None]]:
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Training", total=steps)
        yield lambda step: bar.update(task, completed=step)
