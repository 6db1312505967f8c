"""The leg as coupled oscillators: Yam, Nixon and Carter, "Automated person recognition by walking and running via
model-based approaches" (2004).

The thigh swings freely and forces the shin, in walking and in running alike. The signature is the spectra of both,
weighted by phase as in `pendulum`, with the gain and the lag of the forcing. The angles are from joints, so the
oscillators describe the legs and are not used to find them.
"""

import numpy as np

from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples, real
from gaitwatch.types import Array, Cycle

HARMONICS = 4


def slants(cycle: Cycle) -> Array:
    return legs.angles(legs.skeletons(cycle))


def spectra(looks: Samples) -> Array:
    """Harmonic, and thigh or shin."""
    return legs.stride_spectrum(looks, looks.rows, HARMONICS)


def forcing(spectrum: Array) -> complex:
    thigh, shin = spectrum[1]
    return complex(shin * thigh.conj() / (abs(thigh) ** 2 + 1e-4))


def signature(looks: Samples) -> Array:
    response = forcing(spectrum := spectra(looks))
    return np.append(real(spectrum), [response.real, response.imag, 1 / looks.step_s])


CUE = Cue(slants, signature, classifier="canonical", mixed_units=True)
