"""What the classic methods are built from."""

from gaitwatch.signatures.classic.common.cues import Cue, nearest_of_each
from gaitwatch.signatures.classic.common.samples import Samples, fourier, real

__all__ = ["Cue", "Samples", "fourier", "nearest_of_each", "real"]
