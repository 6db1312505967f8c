"""What the classic methods are built from."""

from gaitwatch.signatures.classic.common.cues import Cue, nearest_of_each
from gaitwatch.signatures.classic.common.samples import Samples, fourier, fourier_terms, real

__all__ = ["Cue", "Samples", "fourier", "fourier_terms", "nearest_of_each", "real"]
