"""Static body and stride parameters: Bobick and Johnson, "Gait recognition using static,
activity-specific parameters" (2001).

At full stride, it measures from head to pelvis, from pelvis to foot, and between the feet. With no
calibrated camera there is no height, so lengths are shares of it. To make up for that, it adds the
cadence and stride of BenAbdelkader, Cutler and Davis (2002), the same lengths at mid-stance, and
the lean of the head and trunk.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, legs
from gaitwatch.types import Array


def lengths(points: Array) -> Array:
    """For each skeleton: four lengths, and how far its head and its shoulder lean."""
    head, shoulder, pelvis = (points[:, each] for each in (legs.HEAD, legs.SHOULDER, legs.HIP))
    front, rear = points[:, legs.ANKLES].T
    between = abs(np.array([head - pelvis, pelvis - front, pelvis - rear, front - rear]))
    return np.column_stack([*between, (head - shoulder).real, (shoulder - pelvis).real])


def parameters(samples: Samples) -> Array:
    """The lengths at full stride and at mid-stance, the cadence and the stride."""
    return np.append(
        samples.over_step(2), [60 / samples.step_s, 2 * samples.speed * samples.step_s]
    )


CUE = Cue(parameters, lambda masks: lengths(legs.from_masks(masks)), mixed_units=True, caution=1)
