"""What the default method keeps of a cycle. Every array adds up from one cycle to the next."""

from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.signatures import shapes, waves
from gaitwatch.signatures.method import Arrays
from gaitwatch.signatures.upright import upright
from gaitwatch.types import Array, Cycle

LEAST_SOFTNESS = 0.01


class Summary(NamedTuple):
    """How much of a segment was seen, and its pace."""

    quality: float  # a well-seen cycle adds 1
    observations: float
    log_step_s: float
    haze: float  # the log of the masks' softness, which blur, noise and compression all raise
    is_run: bool
    is_head_on: bool  # so that its steps were timed by the sway, and not by the legs' spread


def described(cycle: Cycle) -> Arrays:
    """The two sides of the fit of waves to its gradient histograms, and its totals.

    The histograms are of the whole body, and then of the shins in more detail.
    """
    stood = upright(cycle)
    rows = [waves.histograms(shapes.aligned(stood)), waves.histograms(shapes.shins(stood))]
    basis = waves.terms(cycle.phases)
    manner = cycle.gait == "run", cycle.facing != "side"
    totals = cycle.quality * np.array([1, np.log(cycle.step_s), _haze(cycle), *manner])
    return {"gram": basis @ basis.T, "moments": basis @ np.hstack(rows), "totals": totals}


def _haze(cycle: Cycle) -> float:
    """A model gives middling levels where it cannot tell the body from the background."""
    masks = np.concatenate([body.silhouette for body in cycle.bodies])
    crispness = cv2.norm(masks, cv2.NORM_L2SQR) / cv2.norm(masks, cv2.NORM_L1) / 255
    return float(np.log(1 - crispness + LEAST_SOFTNESS))


def added(one: Arrays, other: Arrays) -> Arrays:
    """The description of both together."""
    return {name: one[name] + other[name] for name in one}


def waves_in(description: Arrays) -> Array:
    """The histograms' mean and harmonics, by term and feature."""
    return waves.solved(description["gram"], description["moments"])


def summary_of(description: Arrays) -> Summary:
    """Its totals, as means."""
    quality, *totals = description["totals"].tolist()
    log_step_s, haze, running, head_on = (total / quality for total in totals)
    observations = float(description["gram"][0, 0])
    return Summary(quality, observations, log_step_s, haze, running > 0.5, head_on > 0.5)
