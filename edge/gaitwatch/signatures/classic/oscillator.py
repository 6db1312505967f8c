"""The leg as coupled oscillators: Yam, Nixon and Carter, "Automated person recognition by walking
and running via model-based approaches" (2004).

The thigh swings freely and forces the shin, in walking and in running alike. The signature is the
spectra of both, weighted by phase as in `pendulum`, with the gain and the lag of the forcing. The
angles are from joints, so the oscillators describe the legs and are not used to find them.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, legs, real
from gaitwatch.types import Array

HARMONICS = 4


def spectra(samples: Samples) -> Array:
    """The amplitudes over a stride, by harmonic, and thigh or shin."""
    return legs.stride_spectrum(samples, samples.rows, HARMONICS)


def forcing(spectrum: Array) -> complex:
    """The shin's gain and lag, against the thigh."""
    thigh, shin = spectrum[1]
    return complex(shin * thigh.conj() / (abs(thigh) ** 2 + 1e-4))


def signature(samples: Samples) -> Array:
    """The spectra, the forcing and the frequency."""
    spectrum = spectra(samples)
    response = forcing(spectrum)
    return np.append(real(spectrum), [response.real, response.imag, 1 / samples.step_s])


CUE = Cue(signature, legs.angles_in, mixed_units=True)
