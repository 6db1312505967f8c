"""The gait entropy image: Bashir, Xiang and Gong, "Gait recognition using gait entropy image" (2009).

The masks are soft, so the rim of a still part has some entropy too.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.signatures.classic.gei import energy
from gaitwatch.types import Array


def entropy(looks: Samples) -> Array:
    covered = np.clip(energy(looks), 1e-6, 1 - 1e-6)
    return np.asarray(-covered * np.log2(covered) - (1 - covered) * np.log2(1 - covered))


CUE = Cue(shapes.aligned, entropy, classifier="canonical")
