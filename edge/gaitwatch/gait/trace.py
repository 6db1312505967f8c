"""A few numbers for each look at a walk, from which it is measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaitwatch.gait.rhythm import spread, sway
from gaitwatch.types import Array, Body, Cycle, Facing, Gait

MAX_GAP_S = 0.6
COLUMNS = ("time_s", "phase", "x", "top", "bottom", "beat", "lift", "sole")


@dataclass(frozen=True)
class Trace:
    """One unbroken walk in one direction."""

    rows: Array
    gait: Gait
    facing: Facing
    leftwards: bool
    step_s: float

    @classmethod
    def of(cls, cycle: Cycle) -> "Trace":
        beat = spread if cycle.facing == "side" else sway
        rows = [
            (body.time_s, phase, body.x, body.box.top, body.box.bottom, beat(body), *_feet(body))
            for body, phase in zip(cycle.bodies, cycle.phases, strict=True)
        ]
        return cls(
            np.array(rows),
            cycle.gait,
            cycle.facing,
            cycle.leftwards and cycle.facing == "side",
            cycle.step_s,
        )

    def __getitem__(self, column: str) -> Array:
        return self.rows[:, COLUMNS.index(column)]

    @property
    def steps(self) -> float:
        return float(np.ptp(self["phase"]))

    def joined(self, later: "Trace") -> "Trace | None":
        gap_s = later["time_s"][0] - self["time_s"][-1]
        if gap_s > MAX_GAP_S or (self.facing, self.leftwards) != (later.facing, later.leftwards):
            return None
        rows = later.rows.copy()
        rows[:, COLUMNS.index("phase")] += round(
            self["phase"][-1] + gap_s / later.step_s - later["phase"][0]
        )
        step_s = np.average([self.step_s, later.step_s], weights=[len(self.rows), len(rows)])
        return Trace(
            np.concatenate([self.rows, rows]), self.gait, self.facing, self.leftwards, float(step_s)
        )


def extend(traces: list[Trace], later: Trace) -> None:
    if longer := traces and traces[-1].joined(later):
        traces.pop()
    traces.append(longer or later)


def longest_trace(cycles: Sequence[Cycle]) -> Trace:
    """Of cycles in one manner."""
    traces: list[Trace] = []
    for cycle in cycles:
        extend(traces, Trace.of(cycle))
    return max(traces, key=lambda each: len(each.rows))


def _feet(body: Body) -> tuple[float, float]:
    """In body heights: how far one foot's lowest point is above the other's, and how much sole is near the ground."""
    box = body.outline
    low = body.silhouette[round(box.top + 0.75 * box.height) : round(box.bottom) + 1] / np.float32(
        255
    )
    mass = low.sum(0) + 1e-6
    middle = round(float(mass @ np.arange(len(mass)) / mass.sum()) + 0.5)
    rear, front = (
        np.minimum(half.sum(1) / 3, 1)[::-1] for half in (low[:, :middle], low[:, middle:])
    )
    lift = abs(np.maximum.accumulate(rear).sum() - np.maximum.accumulate(front).sum())
    sole = low[-round(0.03 * box.height) - 1 :].max(0).sum()
    return float(lift / box.height), float(sole / box.height)
