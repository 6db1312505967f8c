"""Enrol drawn walkers, for the timings and the lab's benchmarks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.signatures.method import Method

TAKES = 0, 1  # that are enrolled; later ones are free to be probes
# Gives the passes in one take of one walker, with their bodies.
Watch = Callable[[int, int], Iterable[EndedPass]]


@contextmanager
def scratch_gallery() -> Iterator[Gallery]:
    """An empty gallery, which is erased afterwards."""
    with TemporaryDirectory() as folder:
        yield Gallery(Path(folder))


def enrol_passes(gallery: Gallery, person: str, passes: Iterable[EndedPass]) -> None:
    """Enrols those of the passes that can be used."""
    walks = [each.walk for each in passes if not each.walk.fault]
    gallery.add(person, [NewPass(walk.bodies, "drawn", walk.frame_size) for walk in walks])


def enrol_walkers(gallery: Gallery, people: Iterable[int], watch: Watch) -> None:
    """Enrols each walker from two takes, with their number as their id."""
    for person in people:
        for take in TAKES:
            enrol_passes(gallery, str(person), watch(person, take))


def index_of(people: Iterable[int], watch: Watch, method: Method) -> Index:
    """An index of these walkers alone."""
    with scratch_gallery() as gallery:
        enrol_walkers(gallery, people, watch)
        return Index.load([gallery], method)
