"""How someone walks, in numbers."""

import math

import numpy as np

from gaitwatch.events import Measures
from gaitwatch.gait.rhythm import fit_rhythm
from gaitwatch.gait.trace import Trace
from gaitwatch.geometry.floor import Ground
from gaitwatch.types import Array

UPRIGHT = 0.8  # the quantile of a walker's height at which they stand straight
CROUCHES = {"run": 0.975}  # a runner never stands at full height
SIDE_ON_GROWTH = 0.05  # a second; with more, much of the walk is towards or away, and the picture does not show it
STEPS_FOR_SYMMETRY, STEPS_FOR_VARIABILITY = 3.5, 4.5
HUMAN_HEIGHTS_M = 0.6, 2.5
SHARPNESS = 7  # a strike is timed by the top of its peak: the tip alone is unsteady, and the whole hides a limp
CLEAR_BOUNCE = 0.6
TEMPOS = np.geomspace(0.93, 1.07, 29)
STRIDE = np.linspace(-0.5, 1.5, 401)  # in steps


def measures_of(trace: Trace, ground: Ground | None) -> Measures:
    times = trace["time_s"] - trace["time_s"][0]
    heights = upright_heights(trace)
    step_s, phases = _beat(trace)
    travel = np.append(0, np.cumsum(np.diff(trace["x"]) / heights[1:]))
    speed, height_m = None, None
    if trace.facing == "side" and abs(np.log(heights[-1] / heights[0])) <= SIDE_ON_GROWTH * max(
        times[-1], 1
    ):
        speed = abs(_slope(times, travel))
    if ground:
        places = ground.places(np.column_stack([trace["x"], trace["bottom"]]))
        found = float(np.quantile(ground.heights(places, trace["top"]), UPRIGHT))
        if (
            HUMAN_HEIGHTS_M[0] < found < HUMAN_HEIGHTS_M[1]
        ):  # or else their feet are not on the marked floor
            height_m, speed = found, math.hypot(*(_slope(times, each) for each in places.T)) / found
    stride = speed and 2 * step_s * speed
    return Measures(
        cadence=60 / step_s,
        speed=speed,
        stride=stride,
        symmetry=_symmetry(trace, phases) if trace.steps >= STEPS_FOR_SYMMETRY else None,
        variability=_variability(trace, phases) if trace.steps >= STEPS_FOR_VARIABILITY else None,
        sway=float(_residuals(times, travel, 1 + (trace.steps > 3)).std()),
        height_m=height_m,
        speed_m_s=height_m and speed and speed * height_m,
        stride_m=height_m and stride and stride * height_m,
    )


def upright_heights(trace: Trace) -> Array:
    """In pixels, at each look, without the rise and fall of the step."""
    logs = np.log(trace["bottom"] - trace["top"])
    errors = _residuals(trace["time_s"] - trace["time_s"][0], logs, int(trace.steps > 1.5))
    return np.asarray(
        np.exp(logs - errors + np.quantile(errors, UPRIGHT)) / CROUCHES.get(trace.gait, 1)
    )


def _slope(times: Array, values: Array) -> float:
    centred = times - times.mean()
    return float(centred @ values / (centred @ centred + 1e-12))


def _residuals(times: Array, values: Array, degree: int) -> Array:
    terms = times[:, None] ** np.arange(degree + 1)
    return np.asarray(values - terms @ np.linalg.lstsq(terms, values, rcond=None)[0])


def _waves(phases: Array, per_step: tuple[float, ...]) -> Array:
    angles = 2 * np.pi * np.outer(phases, per_step)
    return np.hstack([np.ones((len(phases), 1)), np.cos(angles), np.sin(angles)])


def _fit(terms: Array, values: Array) -> Array:
    return np.linalg.solve(
        terms.T @ terms + 1e-3 * len(terms) * np.eye(terms.shape[1]), terms.T @ values
    )


def _beat(trace: Trace) -> tuple[float, Array]:
    """The time of a step over the whole walk, more finely than one cycle gives it, and the phases at that beat."""
    times = trace["time_s"] - trace["time_s"].mean()
    if trace.steps < 2:
        return trace.step_s, trace["phase"]
    rough, signal = _slope(times, trace["phase"]), trace["beat"] - trace["beat"].mean()
    # At a slant, one step can hide in the legs' beat. The head rises with every one.
    bounce = fit_rhythm(times, _residuals(times, trace["top"], 2), steps_per_wave=1)
    if bounce.regularity > CLEAR_BOUNCE and bounce.step_s * rough < 0.85:
        return bounce.step_s, (times - bounce.strike_s) / bounce.step_s
    harmonics = (1, 2) if trace.facing == "side" else (0.5,)

    def misfit(rate: float) -> float:
        terms = _waves(rate * times, harmonics)
        return float(((signal - terms @ _fit(terms, signal)) ** 2).sum())

    rate = min(rough * TEMPOS, key=misfit)
    return float(1 / rate), rate * times + trace["phase"].mean()


def _symmetry(trace: Trace, phases: Array) -> float | None:
    """The shorter step's time over the longer's. Head-on, the strikes are too hard to time."""
    if trace.facing != "side":
        return None
    harmonics = 0.5, 1, 1.5, 2
    wave = _waves(STRIDE, harmonics) @ _fit(
        _waves(phases, harmonics), trace["beat"] - trace["beat"].mean()
    )
    peaks = [np.maximum(wave, 0) * (abs(STRIDE - strike) < 0.5) + 1e-9 for strike in (0, 1)]
    peaks = [(each / each.max()) ** SHARPNESS for each in peaks]
    first, second = (each @ STRIDE / each.sum() for each in peaks)
    shorter, longer = sorted([second - first, 2 - (second - first)])
    return float(shorter / longer)


def _variability(trace: Trace, phases: Array) -> float | None:
    """The deviation of a stride's time over its mean, from how early or late each step is against the usual one."""
    if trace.facing != "side":
        return None
    harmonics, signal = (0.5, 1, 1.5, 2), trace["beat"] - trace["beat"].mean()
    weights = _fit(terms := _waves(phases, harmonics), signal)
    slopes = (_waves(phases + 0.01, harmonics) - _waves(phases - 0.01, harmonics)) @ weights / 0.02
    steps = np.round(phases - round(phases[0])).astype(int)
    seen = np.bincount(steps, slopes**2)
    early = np.bincount(steps, slopes * (signal - terms @ weights)) / (seen + 1e-12)
    whole = seen > 0.6 * np.median(seen)
    strides = (early[2:] - early[:-2])[whole[2:] & whole[:-2]]
    return float(strides.std(ddof=1) / 2) if len(strides) > 1 else None
