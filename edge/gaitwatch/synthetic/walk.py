"""Where a walker is, and when their feet land."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from gaitwatch.synthetic.camera import FOCAL_LENGTH
from gaitwatch.synthetic.style import STYLES
from gaitwatch.synthetic.walker import Walker
from gaitwatch.types import Array

NEAREST_M = 1.5  # any nearer, and a limb could pass behind the camera
_TICK_S = 0.02
_EASING = np.hanning(61) / np.hanning(61).sum()  # a turn, a stop or a start takes about a second
_MARGIN_TICKS = 200  # footprints are laid a little before the start and after the end
_MARGIN_STEPS = 8  # likewise
_MIN_STRIDE = 0.05  # of the usual; under it, a foot has stayed down
# Deviations between one person's walks: shares of their own, and degrees.
_PACE_SIGMA = 0.015
_SWING_SIGMA = 0.05
_LEAN_SIGMA = 0.6


class Walk:
    """One walker following (x, z) floor points, in the scene from `start_s` to `end_s`.

    `pauses` maps a waypoint's index to the seconds lost there, slowing down and setting off
    included. Floor positions are complex numbers, x + iz, so that a heading is a multiplication.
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
        self.walker = walker
        self.path = tuple(path)
        self.start_s = start_s
        self.gait = gait
        self.pauses = dict(pauses or {})
        self._check()
        self.style = STYLES[gait]

        rng = np.random.default_rng(seed)
        cadence, stride, swing, lean = np.clip(rng.normal(size=4), -2, 2).tolist()
        steps_a_minute = walker.cadence * (1 + _PACE_SIGMA * cadence) * self.style.cadence
        self.cycle_s = 120 / steps_a_minute
        usual_m = walker.stride * walker.height_m
        self.stride_m = usual_m * (1 + _PACE_SIGMA * stride) * self.style.stride
        self.speed_m_s = self.stride_m / self.cycle_s
        self.arm_swing = walker.arm_swing * (1 + _SWING_SIGMA * swing)
        self.lean = walker.lean + _LEAN_SIGMA * lean
        self.left_strike_s = start_s - rng.random() * self.cycle_s  # the origin of the gait's clock
        self._lay_route()
        self._lay_strikes(rng)

    def _check(self) -> None:
        if self.gait not in STYLES:
            raise ValueError(f"gait must be 'walk' or 'run', not {self.gait!r}")
        if len(self.path) < 2 or any(a == b for a, b in pairwise(self.path)):
            raise ValueError("a path needs two or more points, each different from the one before")
        if not all(math.isfinite(x + z) and z >= NEAREST_M for x, z in self.path):
            raise ValueError(f"a path must be finite and keep z at {NEAREST_M} m or more")
        for index, seconds in self.pauses.items():
            if not (0 <= index < len(self.path) and seconds >= 0):
                raise ValueError("a pause needs the index of a waypoint and a time of zero or more")

    def _lay_route(self) -> None:
        """Go at a constant speed, smoothed in time to round corners and ease stops."""
        points = np.array([complex(x, z) for x, z in self.path])
        legs = np.diff(points)
        spans = np.zeros(2 * len(points))  # arrive, leave, arrive, leave, ...
        spans[1::2] = [self.pauses.get(index, 0.0) for index in range(len(points))]
        spans[2::2] = np.abs(legs) / self.speed_m_s
        knots = self.start_s + np.cumsum(spans)
        self.end_s = float(knots[-1])

        count = math.ceil((self.end_s - self.start_s) / _TICK_S) + 1
        ticks, tick_s = np.linspace(self.start_s, self.end_s, count, retstep=True)
        positions = np.interp(ticks, knots, points.repeat(2))
        positions = np.pad(positions, _MARGIN_TICKS, "reflect", reflect_type="odd")
        headings = np.unwrap(np.angle(legs))[np.searchsorted(knots[3:-2:2], ticks)]
        margin = _MARGIN_TICKS - len(_EASING) // 2  # what the smoothing leaves
        self._times = self.start_s + tick_s * np.arange(-margin, count + margin)
        self._positions = np.convolve(positions, _EASING, "valid")
        self._headings = np.convolve(np.pad(headings, _MARGIN_TICKS, "edge"), _EASING, "valid")

    def _lay_strikes(self, rng: np.random.Generator) -> None:
        walker = self.walker
        step_s = self.cycle_s / 2
        steps = math.ceil((self.end_s - self.left_strike_s) / step_s)
        counts = np.arange(-_MARGIN_STEPS, steps + _MARGIN_STEPS)
        late = walker.limp / (2 - walker.limp) * (counts % 2 - 0.5)
        late += walker.unsteadiness * np.clip(rng.normal(size=len(counts)), -2, 2)
        self._strike_phases = counts / 2
        self._strikes_s = self.left_strike_s + step_s * (counts + late)

    def phase(self, time_s: float) -> float:
        """The gait's clock: cycles since a strike of the left heel."""
        return float(np.interp(time_s, self._strikes_s, self._strike_phases))

    def times_of(self, phases: Array) -> Array:
        """When the gait's clock shows these phases."""
        return np.asarray(np.interp(phases, self._strike_phases, self._strikes_s))

    def position(self, times_s: Array) -> Array:
        """Where the body is on the floor."""
        return np.asarray(np.interp(times_s, self._times, self._positions))

    def heading(self, times_s: Array) -> Array:
        """The way that they face, in radians from +x towards +z."""
        return np.asarray(np.interp(times_s, self._times, self._headings))

    @property
    def heel_strikes_s(self) -> list[float]:
        """When either heel lands. Through a pause the clock runs on, but the feet stay down."""
        steps = self._strikes_s[self._strikes_s < self.end_s]
        over = steps + self.style.planted * self.cycle_s
        strides_m = np.abs(self.position(over) - self.position(over - self.cycle_s))
        moved = strides_m > _MIN_STRIDE * self.stride_m
        return [float(time_s) for time_s in steps[moved & (steps >= self.start_s)]]


def crossing(walker: Walker, leftwards: bool = False, z: float = 6.0, **walk_options: Any) -> Walk:
    """One side-on pass from out of view to out of view."""
    style = STYLES["run" if walk_options.get("gait") == "run" else "walk"]
    edge = z / (2 * FOCAL_LENGTH) + style.reach_m
    path = [(-edge, z), (edge, z)]
    return Walk(walker, path[::-1] if leftwards else path, **walk_options)
