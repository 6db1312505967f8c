"""A few numbers for each observation of a walk, from which it is measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gaitwatch.gait.rhythm import SHINS, spread, sway
from gaitwatch.types import Array, Body, Cycle, Facing, Gait

MAX_GAP_S = 0.7  # over a longer one, the steps cannot be counted
SOLE = 0.03  # body heights above the lowest point
FOOT_PX = 3  # of the silhouette; a row with less counts in part
COLUMNS = ("time_s", "phase", "x", "top", "bottom", "beat", "lift", "sole")


@dataclass(frozen=True)
class Trace:
    """One unbroken walk in one direction, with a row of COLUMNS for each body."""

    rows: Array
    gait: Gait
    facing: Facing
    leftwards: bool
    step_s: float

    @classmethod
    def of(cls, cycle: Cycle) -> "Trace":
        """The trace of a single cycle."""
        beat = spread if cycle.facing == "side" else sway
        rows = [
            (body.time_s, phase, body.x, body.box.top, body.box.bottom, beat(body), *_feet(body))
            for body, phase in zip(cycle.bodies, cycle.phases, strict=True)
        ]
        leftwards = cycle.leftwards and cycle.facing == "side"
        return cls(np.array(rows), cycle.gait, cycle.facing, leftwards, cycle.step_s)

    def __getitem__(self, column: str) -> Array:
        return self.rows[:, COLUMNS.index(column)]

    @property
    def steps(self) -> float:
        return float(np.ptp(self["phase"]))

    def joined(self, later: "Trace") -> "Trace | None":
        """Both as one, with the phase counted on; None if the walk broke or turned."""
        gap_s = later["time_s"][0] - self["time_s"][-1]
        if gap_s > MAX_GAP_S or (self.facing, self.leftwards) != (later.facing, later.leftwards):
            return None
        rows = later.rows.copy()
        offset = self["phase"][-1] + gap_s / later.step_s - later["phase"][0]
        rows[:, COLUMNS.index("phase")] += round(offset)
        step_s = np.average([self.step_s, later.step_s], weights=[len(self.rows), len(rows)])
        return replace(self, rows=np.concatenate([self.rows, rows]), step_s=float(step_s))


def extend(traces: list[Trace], later: Trace) -> None:
    """Joins `later` to the last trace, or else appends it."""
    joined = traces[-1].joined(later) if traces else None
    if joined:
        traces[-1] = joined
    else:
        traces.append(later)


def longest(traces: Sequence[Trace]) -> Trace:
    """The one with the most bodies."""
    return max(traces, key=lambda each: len(each.rows))


def longest_trace(cycles: Sequence[Cycle]) -> Trace:
    """The longest unbroken walk in cycles of one manner."""
    traces: list[Trace] = []
    for cycle in cycles:
        extend(traces, Trace.of(cycle))
    return longest(traces)


def _feet(body: Body) -> tuple[float, float]:
    """In body heights: how far one foot is above the other, and how much sole is on the ground."""
    box = body.outline
    knees = round(box.top + SHINS[0] * box.height)
    shins = body.silhouette[knees : round(box.bottom) + 1] / np.float32(255)
    mass = shins.sum(0) + 1e-6
    middle = round(float(mass @ np.arange(len(mass)) / mass.sum()) + 0.5)
    lift = abs(_reach(shins[:, :middle]) - _reach(shins[:, middle:]))
    sole = shins[-round(SOLE * box.height) - 1 :].max(0).sum()
    return float(lift / box.height), float(sole / box.height)


def _reach(leg: Array) -> np.float32:
    """How many rows down it reaches, to a fraction."""
    filled = np.minimum(leg.sum(1) / FOOT_PX, 1)
    return np.float32(np.maximum.accumulate(filled[::-1]).sum())
