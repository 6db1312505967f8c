"""The model of the population: how people differ, how one varies, and the average in each view.

`models/README.md` says how it is made.
"""

from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gaitwatch.inference.session import shared_session
from gaitwatch.signatures.description import Summary, summary_of, waves_in
from gaitwatch.signatures.likelihood import Scale
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array

GRAPH, AVERAGES, SCALE = "population.onnx", "population.npz", "population.json"
SHIPPED = Path(str(files("gaitwatch_models") / GRAPH)).parent
# Views in radians: the azimuth, from in front of the walker to behind, and the camera's pitch.
ANCHORS = np.array([(a, pitch) for a in np.linspace(0, np.pi, 9) for pitch in (0.05, 0.35, 0.65)])

STRIPS = 6  # the head, chest, thighs and legs; then the rear shin and the front one
WHITENED, EMBEDDING = 96, 48
# A vector's blocks: each strip's whitened mean and first harmonic, and then each one's embedding.
BLOCK_SIZES = np.array([*[WHITENED, 2 * WHITENED] * STRIPS, *[EMBEDDING] * STRIPS])
# Each block is some whole runs of one length, which a matrix product sums quickly.
_RUN = np.ones(np.gcd.reduce(BLOCK_SIZES), np.float32)
_BLOCK_OF_RUN = np.eye(len(BLOCK_SIZES), dtype=np.float32).repeat(BLOCK_SIZES // len(_RUN), 0)
EMBEDDED = slice(-STRIPS * EMBEDDING, None)


class Signature(NamedTuple):
    """How one segment departs from the average walker in its view."""

    direction: Array  # each block has length 1
    lengths: Array  # that the blocks had
    view: Array  # the azimuth and the pitch
    summary: Summary


class Averages(NamedTuple):
    """What is taken from a vector, to leave what is someone's own."""

    by_anchor: Array
    # A few ways in which all the people at a site may be alike: how to measure each, and each one.
    detectors: Array
    offsets: Array


def by_block(products: Array) -> Array:
    """Sums over each block of the last axis."""
    runs = products.reshape(-1, len(_RUN)).dot(_RUN)
    return np.asarray(runs.reshape(*products.shape[:-1], -1).dot(_BLOCK_OF_RUN))


class Population:
    """The model's files in a folder. They are read when they are first needed."""

    def __init__(self, folder: Path = SHIPPED) -> None:
        self.folder = folder

    @cached_property
    def digest(self) -> str:
        """It changes with any of the files."""
        contents = ((self.folder / name).read_bytes() for name in (GRAPH, AVERAGES, SCALE))
        return sha256(b"".join(contents)).hexdigest()[:8]

    @cached_property
    def scale(self) -> Scale:
        return Scale.model_validate_json((self.folder / SCALE).read_bytes())

    def prepare(self) -> None:
        """Reads the files now, so that no frame waits for them."""
        _ = self.scale, self._averages, self._session

    def vector(self, waves: Array) -> tuple[Array, Array]:
        """What the graph makes of the waves, and the weight of each of `ANCHORS` in their view."""
        (vector,), (weights,) = self._session.run(None, {"waves": waves[None]})
        return vector, weights

    def signature(self, description: Arrays) -> Signature:
        """Of a segment's description."""
        vector, weights = self.vector(waves_in(description))
        averages, detectors, offsets = self._averages
        departure = vector - weights @ averages
        departure -= (detectors @ departure) @ offsets
        lengths = np.sqrt(by_block(departure**2)) + np.float32(1e-6)
        direction = departure / lengths.repeat(BLOCK_SIZES)
        return Signature(direction, lengths, weights @ ANCHORS, summary_of(description))

    @cached_property
    def _averages(self) -> Averages:
        with np.load(self.folder / AVERAGES) as arrays:
            return Averages(*(arrays[name].astype(np.float32) for name in Averages._fields))

    @cached_property
    def _session(self) -> Any:
        return shared_session(self.folder / GRAPH)
