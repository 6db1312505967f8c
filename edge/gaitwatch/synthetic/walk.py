"""Where a walker is, and when their feet land."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from gaitwatch.synthetic.camera import FOCAL_LENGTH
from gaitwatch.synthetic.walker import Walker
from gaitwatch.types import Array

NEAREST_M = 1.5  # any nearer, and a limb could pass behind the camera
_TICK_S = 0.02
_EASING = np.hanning(61) / np.hanning(61).sum()  # a turn, a stop or a start takes about a second
_MARGIN_TICKS = 200  # footprints are laid a little before the start and after the end


class Walk:
    """One walker following (x, z) floor points, in the scene from `start_s` to `end_s`.

    `pauses` maps a waypoint's index to the seconds lost there, slowing down and setting off included.
    Floor positions are complex numbers, x + iz, so that a heading is a multiplication.
    """

    def __init__(
        self,
        walker: Walker,
        path: Sequence[tuple[float, float]],
        start_s: float = 0.0,
        gait: Literal["walk", "run"] = "walk",
        seed: int = 0,
        pauses: Mapping[int, float] | None = None,
    ) -> None:
        self.walker, self.path, self.start_s, self.gait = walker, tuple(path), start_s, gait
        self.pauses = dict(pauses or {})
        self._check()

        rng = np.random.default_rng(seed)
        cadence, stride, swing, lean = np.clip(rng.normal(size=4), -2, 2).tolist()
        running = gait == "run"
        self.cycle_s = 120 / (walker.cadence * (1 + 0.015 * cadence) * (1.45 if running else 1))
        self.stride_m = (
            walker.stride * walker.height_m * (1 + 0.015 * stride) * (1.5 if running else 1)
        )
        self.speed_m_s = self.stride_m / self.cycle_s
        self.arm_swing = walker.arm_swing * (1 + 0.05 * swing)
        self.lean = walker.lean + 0.6 * lean
        self.left_strike_s = start_s - rng.random() * self.cycle_s  # the origin of the gait's clock
        self._lay_route()
        self._lay_strikes(rng)

    def _check(self) -> None:
        if self.gait not in ("walk", "run"):
            raise ValueError(f"gait must be 'walk' or 'run', not {self.gait!r}")
        if len(self.path) < 2 or any(
            a == b for a, b in zip(self.path, self.path[1:], strict=False)
        ):
            raise ValueError("a path needs two or more points, each different from the one before")
        if not all(math.isfinite(x + z) and z >= NEAREST_M for x, z in self.path):
            raise ValueError(f"a path must be finite and keep z at {NEAREST_M} m or more")
        if not all(
            0 <= index < len(self.path) and seconds >= 0 for index, seconds in self.pauses.items()
        ):
            raise ValueError("a pause needs the index of a waypoint and a time of zero or more")

    def _lay_route(self) -> None:
        """Follow the path at constant speed, then smooth in time: that both rounds corners and eases stops."""
        points = np.array([complex(x, z) for x, z in self.path])
        legs = np.diff(points)
        spans = np.zeros(2 * len(points))  # arrive, leave, arrive, leave, ...
        spans[1::2] = [self.pauses.get(index, 0.0) for index in range(len(points))]
        spans[2::2] = np.abs(legs) / self.speed_m_s
        knots = self.start_s + np.cumsum(spans)
        self.end_s = float(knots[-1])

        count = math.ceil((self.end_s - self.start_s) / _TICK_S) + 1
        ticks, tick_s = np.linspace(self.start_s, self.end_s, count, retstep=True)
        positions = np.pad(
            np.interp(ticks, knots, points.repeat(2)), _MARGIN_TICKS, "reflect", reflect_type="odd"
        )
        headings = np.unwrap(np.angle(legs))[np.searchsorted(knots[3:-2:2], ticks)]
        edge = len(_EASING) // 2
        self._times = self.start_s + tick_s * np.arange(
            edge - _MARGIN_TICKS, count + _MARGIN_TICKS - edge
        )
        self._positions = np.convolve(positions, _EASING, "valid")
        self._headings = np.convolve(np.pad(headings, _MARGIN_TICKS, "edge"), _EASING, "valid")

    def _lay_strikes(self, rng: np.random.Generator) -> None:
        step_s, walker = self.cycle_s / 2, self.walker
        counts = np.arange(-8, math.ceil((self.end_s - self.left_strike_s) / step_s) + 8)
        late = walker.limp / (2 - walker.limp) * (counts % 2 - 0.5)
        late += walker.unsteadiness * np.clip(rng.normal(size=len(counts)), -2, 2)
        self._strike_phases, self._strikes_s = (
            counts / 2,
            self.left_strike_s + step_s * (counts + late),
        )

    def phase(self, time_s: float) -> float:
        """In cycles, from a strike of the left heel."""
        return float(np.interp(time_s, self._strikes_s, self._strike_phases))

    def times_of(self, phases: Array) -> Array:
        return np.asarray(np.interp(phases, self._strike_phases, self._strikes_s))

    def position(self, times_s: Array) -> Array:
        return np.asarray(np.interp(times_s, self._times, self._positions))

    def heading(self, times_s: Array) -> Array:
        """Radians from +x towards +z."""
        return np.asarray(np.interp(times_s, self._times, self._headings))

    @property
    def planted(self) -> float:
        """The share of a cycle from a foot's landing until the body passes over it."""
        return 0.135 if self.gait == "run" else 0.235

    @property
    def heel_strikes_s(self) -> list[float]:
        """When either heel lands. The gait's clock keeps time through a pause, but the feet stay down."""
        steps = self._strikes_s[self._strikes_s < self.end_s]
        over = steps + self.planted * self.cycle_s
        moved = (
            np.abs(self.position(over) - self.position(over - self.cycle_s)) > 0.05 * self.stride_m
        )
        return [float(time_s) for time_s in steps[moved & (steps >= self.start_s)]]


def crossing(walker: Walker, leftwards: bool = False, z: float = 6.0, **walk_options: Any) -> Walk:
    """One side-on pass from out of view to out of view."""
    reach_m = 1.1 if walk_options.get("gait") == "run" else 0.8
    edge = z / (2 * FOCAL_LENGTH) + reach_m
    path = [(-edge, z), (edge, z)]
    return Walk(walker, path[::-1] if leftwards else path, **walk_options)
