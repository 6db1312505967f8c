"""One part of everyone enrolled, whitened, and kept so that a large gallery costs little more to search than a small.

There is a template for each pass, and one for the mean of each group. All are measured from the gallery's mean.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaitwatch.signatures.method import Arrays, Enrolled
from gaitwatch.signatures.parts import Part, whitened
from gaitwatch.signatures.waves import HARMONIC_OF_TERM
from gaitwatch.types import Array

TERMS_OF_HARMONIC = (np.arange(3)[:, None] == HARMONIC_OF_TERM).astype(np.float32)
HARMONIC_WEIGHTS = np.array([0.654, 0.261, 0.085])
# Past this many people, a short sketch of each mean picks the few who are compared in full.
COMPARE_ALL_UP_TO = 64
SKETCH_LENGTH, SKETCHED_FROM = 48, 256


class Products(NamedTuple):
    """Of a probe with some templates. The axes are template, harmonic, strip."""

    shared: Array
    theirs: Array
    own: Array

    @property
    def cosines(self) -> Array:
        return np.asarray(self.shared / np.sqrt(np.maximum(self.theirs * self.own, 1e-9)))


def log_length(squares: Array) -> Array:
    return np.asarray(np.log(np.maximum(squares, 1e-3)).mean(-1) @ HARMONIC_WEIGHTS)


def _dot(many: Array, one: Array) -> Array:
    return np.asarray(TERMS_OF_HARMONIC @ (many[..., None, :] @ one[..., None])[..., 0, 0])


def built(part: Part, whitening: Arrays, enrolled: Sequence[Enrolled]) -> Arrays:
    sizes = np.bincount([cohort for _, cohort in {(each.group, each.cohort) for each in enrolled}])
    sums = np.zeros((len(sizes), *part.waves(enrolled[0].description).shape), np.float32)
    for first, passes in (group for batch in part.batches(enrolled) for group in batch):
        sums[first.cohort] += passes.mean(0)
    sums = whitened(whitening, sums)
    centre = sums.sum(0) / np.float32(sizes.sum())
    centres = sums / sizes[:, None, None, None].astype(np.float32) - centre
    pieces = []
    for batch in part.batches(enrolled):
        waves = whitened(
            whitening, np.concatenate([[passes.mean(0), *passes] for _, passes in batch])
        )
        labels = [
            (first.person, first.cohort, n == 0)
            for first, passes in batch
            for n in range(len(passes) + 1)
        ]
        owners, cohorts, is_mean = np.array(labels).T
        steps = abs(waves - centre).max(3) / 127 + np.float32(1e-9)
        levels = np.rint((waves - centre) / steps[..., None])  # a quarter of the memory
        kept = levels * steps[..., None]
        piece = {"levels": levels.astype(np.int8), "steps": steps, "energies": _dot(kept, kept)}
        piece |= {"leans": _dot(kept, centres[cohorts]), "lengths": log_length(_dot(waves, waves))}
        pieces.append(piece | {"owners": owners, "cohorts": cohorts, "is_mean": is_mean > 0})
    arrays = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    # Distances are shares of a typical body's own length in this metric, whatever the gallery it was fitted on.
    arrays["scale"] = np.array(arrays.pop("lengths")[arrays["is_mean"]].mean())
    arrays["starts"] = np.searchsorted(arrays["owners"], np.arange(arrays["owners"][-1] + 2))
    arrays |= {
        "damped": whitening["damped"],
        "gains": whitening["gains"],
        "centre": centre,
        "centres": centres,
        "sizes": sizes,
    }
    arrays |= {"offsets": _dot(centres, centres), "bulks": _dot(centres + centre, centres + centre)}
    return arrays | (
        Templates(arrays).sketched() if len(arrays["starts"]) - 1 > COMPARE_ALL_UP_TO else {}
    )


class Templates:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    def probe(self, waves: Array) -> Array:
        return np.asarray(whitened(self.arrays, waves[None])[0] - self.arrays["centre"])

    def unpacked(self, rows: Array) -> Array:
        return np.asarray(self.arrays["levels"][rows] * self.arrays["steps"][rows, ..., None])

    def rows_of(self, people: Array) -> tuple[Array, Array]:
        """The people's templates, and for each template whose it is, as a place in `people`."""
        firsts = self.arrays["starts"][people]
        counts = self.arrays["starts"][people + 1] - firsts
        places = np.repeat(np.arange(len(people)), counts)
        return (firsts - counts.cumsum() + counts)[places] + np.arange(len(places)), places

    def products(self, probe: Array, rows: Array) -> Products:
        levels = self.arrays["levels"][rows].astype(np.float32)
        shared = TERMS_OF_HARMONIC @ (
            (levels[..., None, :] @ probe[..., None])[..., 0, 0] * self.arrays["steps"][rows]
        )
        return Products(shared, self.arrays["energies"][rows], _dot(probe, probe))

    def distances(self, products: Products) -> Array:
        return np.asarray(
            log_length(products.theirs - 2 * products.shared + products.own) - self.arrays["scale"]
        )

    def about_cohort(self, products: Products, probe: Array, rows: Array, cohort: int) -> Products:
        """Measured from a cohort's own mean instead. It holds for those of the rows that are in the cohort."""
        lean, leans = _dot(self.arrays["centres"][cohort], probe), self.arrays["leans"][rows]
        offset = self.arrays["offsets"][cohort]
        shared = products.shared - lean - leans + offset
        return Products(
            shared, products.theirs - 2 * leans + offset, products.own - 2 * lean + offset
        )

    def nearest_cohort(self, probe: Array, among: Array) -> int:
        if len(among) == 1:
            return int(among[0])
        differences = self.arrays["centres"][among] - probe
        return int(among[log_length(_dot(differences, differences)).argmin()])

    def likeliest(self, probe: Array, hidden: Array, count: int) -> tuple[Array, Array]:
        """The people who are not hidden: those worth a full comparison, and the rest."""
        if "basis" not in self.arrays:
            return np.flatnonzero(~hidden), np.zeros(0, int)
        rough = self.arrays["norms"] - 2 * (
            self.arrays["sketches"] @ (self.arrays["basis"] @ probe[0].ravel())
        )
        order = np.argsort(np.minimum.reduceat(rough, self.arrays["firsts"]))
        order = order[~hidden[order]]
        return order[:count], order[count:]

    def sketched(self) -> Arrays:
        """Principal components of the mean over the step, with the strips weighted about as the full distance does."""
        means = np.flatnonzero(self.arrays["is_mean"])
        count, shares = len(means), 1 / self.arrays["energies"][means, 0].mean(0)
        weights = np.sqrt(shares)[:, None]
        sample = (
            self.unpacked(means[np.linspace(0, count - 1, min(count, SKETCHED_FROM)).astype(int)])[
                :, 0
            ]
            * weights
        )
        flat = sample.reshape(len(sample), -1)
        strengths, directions = (
            each[..., -SKETCH_LENGTH:] for each in np.linalg.eigh(flat @ flat.T)
        )
        axes = (directions / np.sqrt(np.maximum(strengths, 1e-6))).T @ flat
        basis = (axes.reshape(-1, *sample.shape[1:]) * weights).reshape(len(axes), -1)
        batches = np.array_split(means, count // 64 + 1)
        sketches = np.concatenate(
            [self.unpacked(rows)[:, 0].reshape(len(rows), -1) @ basis.T for rows in batches]
        )
        norms, firsts = (
            self.arrays["energies"][means, 0] @ shares,
            np.searchsorted(means, self.arrays["starts"][:-1]),
        )
        return {"basis": basis, "sketches": sketches, "norms": norms, "firsts": firsts}
