"""An ellipse-and-quadrilateral body: Wagg and Nixon, "On automated model-based extraction and analysis of gait" (2004).

The head and the trunk are ellipses, and each thigh and shin a quadrilateral with a width at either end. They are fitted
to the mask by moments and least squares, where the paper gathers evidence from edges. The legs are measured when they
are apart, so that neither hides the other.
"""

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.outlines import FORWARDS, row_at
from gaitwatch.signatures.classic.common.samples import Samples
from gaitwatch.signatures.classic.ellipses import ellipse
from gaitwatch.types import Array

THIGH, SHIN = (0.54, legs.KNEE_AT), (legs.KNEE_AT, 0.89)


def quadrilateral(limb: Array) -> Array:
    """For each mask of one limb: its width at the top and at the bottom, square to its axis, in body heights."""
    mass, down = limb.sum(2), np.linspace(0, 1, limb.shape[1])
    taper, top = np.polyfit(down, mass.T / shapes.HEIGHT, 1)
    lean = (
        np.polyfit(down, (limb @ FORWARDS / (mass + 1e-6)).T, 1)[0]
        * shapes.HEIGHT
        / (len(down) - 1)
    )
    return np.asarray(np.column_stack([top, top + taper]) / np.hypot(1, lean)[:, None])


def body(masks: Array) -> Array:
    found = [ellipse(masks[:, : row_at(0.14)]), ellipse(masks[:, row_at(0.16) : row_at(0.5)])]
    for top, bottom in (THIGH, SHIN):
        both = masks[:, row_at(top) : row_at(bottom)]
        between = legs.across(masks, (top + bottom) / 2, [0.5], reach=4)
        front = np.clip((FORWARDS - between) * shapes.HEIGHT + 0.5, 0, 1)[:, None]
        found += [quadrilateral(both * front), quadrilateral(both * (1 - front))]
    return np.hstack(found)


def parameters(looks: Samples) -> Array:
    return np.append(looks.over_step(10)[[-2, -1, 0, 1, 2]].mean(0), 1 / looks.step_s)


CUE = Cue(lambda cycle: body(shapes.aligned(cycle)), parameters, mixed_units=True)
