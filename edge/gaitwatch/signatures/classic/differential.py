"""The differential silhouette: Veres, Gordon, Carter and Nixon, "What image information is important in
silhouette-based gait recognition?" (2004).

The differences are between set phases of the step, not between frames, so the frame rate does not change them.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.types import Array


def differences(looks: Samples) -> Array:
    steps = looks.steps(8)
    return np.asarray(abs(steps - np.roll(steps, 1, 1)).mean((0, 1)))


CUE = Cue(shapes.aligned, differences, classifier="canonical")
