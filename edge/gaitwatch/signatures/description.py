"""What the default method keeps of a cycle. Every array adds up from one cycle to the next."""

from typing import NamedTuple

import numpy as np

from gaitwatch.signatures import shapes, waves
from gaitwatch.signatures.method import Arrays
from gaitwatch.signatures.upright import upright
from gaitwatch.types import Array, Cycle


class Summary(NamedTuple):
    """How much of a segment was seen, and its pace."""

    quality: float  # a well-seen cycle adds 1
    observations: float
    log_step_s: float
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
    totals = cycle.quality * np.array([1, np.log(cycle.step_s), *manner])
    return {"gram": basis @ basis.T, "moments": basis @ np.hstack(rows), "totals": totals}


def added(one: Arrays, other: Arrays) -> Arrays:
    """The description of both together."""
    return {name: one[name] + other[name] for name in one}


def waves_in(description: Arrays) -> Array:
    """The histograms' mean and harmonics, by term and feature."""
    return waves.solved(description["gram"], description["moments"])


def summary_of(description: Arrays) -> Summary:
    """Its totals, as means."""
    quality, *totals = description["totals"].tolist()
    log_step_s, running, head_on = (total / quality for total in totals)
    return Summary(
        quality, float(description["gram"][0, 0]), log_step_s, running > 0.5, head_on > 0.5
    )
