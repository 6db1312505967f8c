"""The gait energy image: Han and Bhanu, "Individual recognition using gait energy image" (2006).

The mean is over the phase of the step, so that a part of a step, or uneven looks, do not tilt it. The paper's synthetic
templates are left out.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.types import Array


def energy(looks: Samples) -> Array:
    return np.asarray(looks.over_step(12).mean(0))


CUE = Cue(shapes.aligned, energy, classifier="canonical")
