"""An ellipse-and-quadrilateral body: Wagg and Nixon, "On automated model-based extraction and
analysis of gait" (2004).

The head and the trunk are ellipses, and each thigh and shin a quadrilateral with a width at either
end. They are fitted to the mask by moments and least squares, where the paper gathers evidence from
edges. The legs are measured when they are apart, so that neither hides the other.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, legs, outlines
from gaitwatch.signatures.classic.ellipses import ellipse
from gaitwatch.signatures.shapes import FORWARDS, HEIGHT, row_at
from gaitwatch.types import Array

# The top and bottom of each, down from the crown.
HEAD_TO = 0.14
TRUNK = 0.16, 0.5
THIGH = 0.54, legs.KNEE_AT
SHIN = legs.KNEE_AT, 0.89
PHASES = 10
LEGS_APART = [-2, -1, 0, 1, 2]  # the phases around the heel strike


def quadrilateral(limb: Array) -> Array:
    """One limb's widths at the top and the bottom, square to its axis, in body heights."""
    mass = limb.sum(2)
    down = np.linspace(0, 1, limb.shape[1])
    taper, top = np.polyfit(down, mass.T / HEIGHT, 1)
    middles = limb @ FORWARDS / (mass + 1e-6)
    lean = np.polyfit(down, middles.T, 1)[0] * HEIGHT / (len(down) - 1)
    return np.asarray(np.column_stack([top, top + taper]) / np.hypot(1, lean)[:, None])


def body(masks: Array) -> Array:
    """For each mask: the head's and the trunk's ellipses, and the widths of the legs."""
    head = masks[:, : row_at(HEAD_TO)]
    trunk = masks[:, row_at(TRUNK[0]) : row_at(TRUNK[1])]
    found = [ellipse(head), ellipse(trunk)]
    for top, bottom in (THIGH, SHIN):
        both = masks[:, row_at(top) : row_at(bottom)]
        front = outlines.ahead_of(legs.across(masks, (top + bottom) / 2, [0.5], reach=4))
        found += [quadrilateral(both * front), quadrilateral(both * (1 - front))]
    return np.hstack(found)


def parameters(samples: Samples) -> Array:
    """The mean body while the legs are apart, and the frequency."""
    return np.append(samples.over_step(PHASES)[LEGS_APART].mean(0), 1 / samples.step_s)


CUE = Cue(parameters, body, classifier="nearest", mixed_units=True)
