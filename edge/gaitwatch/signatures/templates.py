"""One part of everyone enrolled, whitened, and kept so that a large gallery is cheap to search.

Each group has a template for its mean, and then one for each pass. All are measured from the
gallery's mean. A product is a dot product for each harmonic and strip. The arrays are:

    for each template  levels, steps    its waves in 8 bits, and the size of one level
                       energies, leans  its products with itself, and with its cohort's centre
                       owners, cohorts, is_mean
    for each person    starts           their first template; one more ends the last person's
    for each cohort    centres, sizes   its mean, and its number of groups
                       offsets, bulks   that mean's product with itself; the same, not centred
    for the gallery    centre, damped, gains, scale
    in a large one     basis, sketches, norms, firsts
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaitwatch.signatures.method import Arrays, Enrolled, under
from gaitwatch.signatures.metric import whitened
from gaitwatch.signatures.params import TemplateParams
from gaitwatch.signatures.parts import Part
from gaitwatch.signatures.waves import HARMONIC_OF_TERM, HARMONICS
from gaitwatch.types import Array

TERMS_OF_HARMONIC = (np.arange(HARMONICS)[:, None] == HARMONIC_OF_TERM).astype(np.float32)
MAX_LEVEL = 127  # of int8, which takes a quarter of the memory
SKETCH_BATCH = 64  # templates that are unpacked at once


class Products(NamedTuple):
    """The products of a probe and some templates, by template, harmonic and strip."""

    shared: Array  # of each template with the probe
    theirs: Array  # of each template with itself
    own: Array  # of the probe with itself

    @property
    def cosines(self) -> Array:
        return np.asarray(self.shared / np.sqrt(np.maximum(self.theirs * self.own, 1e-9)))


class Templates:
    """Compares probes with the arrays that `built` made. A row is a template's number."""

    def __init__(self, part: Part, arrays: Arrays, params: TemplateParams) -> None:
        self.arrays = arrays
        self.people = len(arrays["starts"]) - 1
        self._part = part
        self._params = params

    def probe(self, description: Arrays) -> Array:
        """A description's waves, whitened and centred as the templates are."""
        waves = self._part.waves(description)
        return np.asarray(whitened(self.arrays, waves[None])[0] - self.arrays["centre"])

    def unpacked(self, rows: Array) -> Array:
        """The waves of these templates."""
        return np.asarray(self.arrays["levels"][rows] * self.arrays["steps"][rows, ..., None])

    def rows_of(self, people: Array) -> tuple[Array, Array]:
        """The people's templates, and for each template whose it is, as a place in `people`."""
        firsts = self.arrays["starts"][people]
        counts = self.arrays["starts"][people + 1] - firsts
        places = np.repeat(np.arange(len(people)), counts)
        return (firsts - counts.cumsum() + counts)[places] + np.arange(len(places)), places

    def products(self, probe: Array, rows: Array) -> Products:
        """All that distances and cosines between a probe and these templates need."""
        levels = self.arrays["levels"][rows].astype(np.float32)
        shared = TERMS_OF_HARMONIC @ (_dot_by_term(levels, probe) * self.arrays["steps"][rows])
        return Products(shared, self.arrays["energies"][rows], _dot(probe, probe))

    def distances(self, products: Products) -> Array:
        """The probe's log distance to each template."""
        squares = products.theirs - 2 * products.shared + products.own
        return np.asarray(_log_length(squares, self._params) - self.arrays["scale"])

    def about_cohort(self, products: Products, probe: Array, rows: Array, cohort: int) -> Products:
        """The products, measured from a cohort's mean. They hold for the rows in that cohort."""
        lean = _dot(self.arrays["centres"][cohort], probe)
        leans = self.arrays["leans"][rows]
        offset = self.arrays["offsets"][cohort]
        return Products(
            shared=products.shared - lean - leans + offset,
            theirs=products.theirs - 2 * leans + offset,
            own=products.own - 2 * lean + offset,
        )

    def nearest_cohort(self, probe: Array, among: Array) -> int:
        """The one whose mean is nearest to the probe."""
        if len(among) == 1:
            return int(among[0])
        differences = self.arrays["centres"][among] - probe
        return int(among[_log_length(_dot(differences, differences), self._params).argmin()])

    def likeliest(self, probe: Array, hidden: Array, count: int) -> tuple[Array, Array]:
        """The people who are not hidden: those worth a full comparison, and the rest in order."""
        if "basis" not in self.arrays:
            return np.flatnonzero(~hidden), np.zeros(0, int)
        sketch = self.arrays["basis"] @ probe[0].ravel()
        rough = self.arrays["norms"] - 2 * (self.arrays["sketches"] @ sketch)
        order = np.argsort(np.minimum.reduceat(rough, self.arrays["firsts"]))
        order = order[~hidden[order]]
        return order[:count], order[count:]

    def sketched(self) -> Arrays:
        """The arrays that `likeliest` needs: principal components of each group's first term."""
        means = np.flatnonzero(self.arrays["is_mean"])
        energies = self.arrays["energies"][means, 0]
        shares = 1 / energies.mean(0)  # weighs the strips about as the full distance does
        weights = np.sqrt(shares)[:, None]
        sample = self.unpacked(sample_of(means, self._params.sketch_sample))[:, 0] * weights
        flat = sample.reshape(len(sample), -1)
        strengths, directions = np.linalg.eigh(flat @ flat.T)
        kept = slice(-self._params.sketch_length, None)
        axes = (directions[:, kept] / np.sqrt(np.maximum(strengths[kept], 1e-6))).T @ flat
        basis = (axes.reshape(-1, *sample.shape[1:]) * weights).reshape(len(axes), -1)
        sketches = [
            self.unpacked(rows)[:, 0].reshape(len(rows), -1) @ basis.T
            for rows in np.array_split(means, len(means) // SKETCH_BATCH + 1)
        ]
        return {
            "basis": basis,
            "sketches": np.concatenate(sketches),
            "norms": energies @ shares,
            "firsts": np.searchsorted(means, self.arrays["starts"][:-1]),
        }


class Comparison:
    """A probe against the same templates of every part."""

    def __init__(self, parts: list[Templates], probes: list[Array], rows: Array) -> None:
        self._pairs = list(zip(parts, probes, strict=True))
        self._rows = rows
        self.products = [part.products(probe, rows) for part, probe in self._pairs]

    def about_cohort(self, cohort: int) -> Products:
        """The products from a cohort's mean, with the strips of all the parts side by side."""
        centred = (
            part.about_cohort(products, probe, self._rows, cohort)
            for (part, probe), products in zip(self._pairs, self.products, strict=True)
        )
        return Products(*(np.concatenate(same, -1) for same in zip(*centred, strict=True)))


def built(
    part: Part, learnt: Arrays, enrolled: Sequence[Enrolled], params: TemplateParams
) -> Arrays:
    """One part's arrays for a gallery. `learnt` holds the part's whitening."""
    whitening = under(part.name, learnt)
    sizes = np.bincount([cohort for _, cohort in {(each.group, each.cohort) for each in enrolled}])
    sums = np.zeros((len(sizes), *part.waves(enrolled[0].description).shape), np.float32)
    for batch in part.batches(enrolled):
        for first, passes in batch:
            sums[first.cohort] += passes.mean(0)
    sums = whitened(whitening, sums)
    centre = sums.sum(0) / np.float32(sizes.sum())
    centres = sums / sizes[:, None, None, None].astype(np.float32) - centre
    space = {
        "damped": whitening["damped"],
        "gains": whitening["gains"],
        "centre": centre,
        "centres": centres,
        "sizes": sizes,
        "offsets": _dot(centres, centres),
        "bulks": _dot(centres + centre, centres + centre),
    }

    pieces = [_packed(batch, space, params) for batch in part.batches(enrolled)]
    arrays = space | {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    # Distances are shares of a typical body's length, whatever gallery the metric was fitted on.
    arrays["scale"] = np.array(arrays.pop("lengths")[arrays["is_mean"]].mean())
    arrays["starts"] = np.searchsorted(arrays["owners"], np.arange(arrays["owners"][-1] + 2))
    templates = Templates(part, arrays, params)
    if templates.people > params.compare_all_up_to:
        return arrays | templates.sketched()
    return arrays


def sample_of(rows: Array, most: int) -> Array:
    """At most so many of the rows, evenly spaced."""
    return np.asarray(rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)])


def _packed(batch: list[tuple[Enrolled, Array]], space: Arrays, params: TemplateParams) -> Arrays:
    """The arrays that have a row for each template, for some groups."""
    waves = whitened(space, np.concatenate([[passes.mean(0), *passes] for _, passes in batch]))
    labels = [
        (first.person, first.cohort, number)
        for first, passes in batch
        for number in range(len(passes) + 1)
    ]
    owners, cohorts, numbers = np.array(labels).T
    centred = waves - space["centre"]
    steps = abs(centred).max(3) / MAX_LEVEL + np.float32(1e-9)
    levels = np.rint(centred / steps[..., None])
    kept = levels * steps[..., None]
    return {
        "levels": levels.astype(np.int8),
        "steps": steps,
        "energies": _dot(kept, kept),
        "leans": _dot(kept, space["centres"][cohorts]),
        "lengths": _log_length(_dot(waves, waves), params),
        "owners": owners,
        "cohorts": cohorts,
        "is_mean": numbers == 0,
    }


def _log_length(squares: Array, params: TemplateParams) -> Array:
    return np.asarray(np.log(np.maximum(squares, 1e-3)).mean(-1) @ params.harmonic_weights)


def _dot(many: Array, one: Array) -> Array:
    return np.asarray(TERMS_OF_HARMONIC @ _dot_by_term(many, one))


def _dot_by_term(many: Array, one: Array) -> Array:
    return np.asarray((many[..., None, :] @ one[..., None])[..., 0, 0])
