"""The mapping between walking and running: Yam, Nixon and Carter, "On the relationship of human
walking and running" (2002).

The paper's mapping, a change of magnitude and phase at each harmonic, is each person's own, and
needs both gaits of the probe. A pass shows one. So this takes the mean mapping of those who are
enrolled in both, and uses it to carry a walk over to a run, or back, for everyone else.
"""

from collections.abc import Sequence

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, legs, nearest_of_each
from gaitwatch.signatures.classic.oscillator import spectra
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array

SHRINKAGE = 0.1  # of a term's whole variance, added to that within people


def marked_spectra(samples: Samples) -> Array:
    """The legs' spectra, the frequency, and last whether they ran."""
    return np.append(spectra(samples), [1 / samples.step_s, samples.is_running])


def mapping(walks: Array, runs: Array) -> Array:
    """The factor for each term that best takes these walks to the same people's runs."""
    return np.asarray(((runs * walks.conj()).sum(0) + 1e-4) / ((abs(walks) ** 2).sum(0) + 1e-4))


class Mapped:
    """Matches spectra, carried over to the gait of the probe. Its classes are people."""

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        marked = np.array(summaries)
        terms = marked[:, :-1]
        running = marked[:, -1].real > 0
        groups = 2 * classes + running  # even for a walk, and odd for a run
        means = {each: terms[groups == each].mean(0) for each in set(groups.tolist())}
        pairs = [
            (means[each], means[each + 1]) for each in means if each % 2 == 0 and each + 1 in means
        ]
        walks, runs = np.array(pairs).reshape(-1, 2, terms.shape[1]).swapaxes(0, 1)
        within = (terms - [means[each] for each in groups]).var(0)
        scale = np.sqrt(within + SHRINKAGE * terms.var(0) + 1e-8)
        has_both = np.isin(groups ^ 1, groups)[:, None]  # and so needs no mapping
        as_gait = []
        for gait, factors in enumerate((mapping(runs, walks), mapping(walks, runs))):
            mapped = np.where(has_both, np.inf, terms * factors)
            as_gait.append(np.where((running == gait)[:, None], terms, mapped))
        return {"terms": np.array(as_gait), "scale": scale, "classes": classes}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        errors = abs(fitted["terms"][int(summary[-1].real)] - summary[:-1]) / fitted["scale"]
        return nearest_of_each(np.linalg.norm(errors, axis=1), fitted["classes"])


CUE = Cue(marked_spectra, legs.angles_in, Mapped(), across_gaits=True)
