"""How someone walks, in numbers: the spatiotemporal parameters of gait."""

import math

import numpy as np

from gaitwatch.events import Measures
from gaitwatch.gait.params import MeasureParams
from gaitwatch.gait.rhythm import STEPS_PER_S, fit_rhythm, reach_of
from gaitwatch.gait.trace import Trace
from gaitwatch.geometry.floor import Ground
from gaitwatch.types import Array

PARAMS = MeasureParams()
SHORTEST_M, TALLEST_M = 0.6, 2.5  # beyond these, their feet are not on the marked floor
TEMPOS = np.geomspace(0.93, 1.07, 29)  # tried around the cycles' own
STRIDE = np.linspace(-0.5, 1.5, 401)  # phases, in steps
STRIDE_HARMONICS = 0.5, 1, 1.5, 2  # waves a step; the halves are where left and right differ
PHASE_DELTA = 0.01  # of a central difference


def measures_of(trace: Trace, ground: Ground | None) -> Measures:
    """All the measures that this walk and view allow. Those in metres need `ground`."""
    times = trace["time_s"] - trace["time_s"][0]
    heights = upright_heights(trace)
    step_s, phases = _beat(trace)
    travel = _travel(trace, heights)
    speed = stride = symmetry = variability = height_m = speed_m_s = stride_m = None
    if trace.facing == "side":  # head-on, neither the travel nor the strikes show well
        if abs(np.log(heights[-1] / heights[0])) <= PARAMS.max_side_on_growth * max(times[-1], 1):
            speed = abs(_slope(times, travel))
            stride = 2 * step_s * speed
        signal = trace["beat"] - trace["beat"].mean()
        if trace.steps >= PARAMS.steps_for_symmetry:
            symmetry = _symmetry(signal, phases)
        if trace.steps >= PARAMS.steps_for_variability:
            variability = _variability(signal, phases)
    if ground:
        places = ground.places(np.column_stack([trace["x"], trace["bottom"]]))
        found_m = float(np.quantile(ground.heights(places, trace["top"]), PARAMS.upright_quantile))
        if SHORTEST_M < found_m < TALLEST_M:
            height_m = found_m
            speed = math.hypot(*(_slope(times, each) for each in places.T)) / height_m
            stride = 2 * step_s * speed
            speed_m_s = speed * height_m
            stride_m = stride * height_m
    return Measures(
        cadence=60 / step_s,
        speed=speed,
        stride=stride,
        symmetry=symmetry,
        variability=variability,
        sway=sway_of(lurches(trace)),
        height_m=height_m,
        speed_m_s=speed_m_s,
        stride_m=stride_m,
    )


def lurches(trace: Trace) -> Array:
    """How far the trunk is from a smooth path at each observation, in body heights."""
    degree = int(np.clip(trace.steps / PARAMS.steps_a_degree, 1, PARAMS.max_degree))
    times = trace["time_s"] - trace["time_s"].mean()
    return _residuals(times, _travel(trace, upright_heights(trace)), degree)


def sway_of(lurches: Array) -> float:
    """Their deviation. A mask's jitter is new in each frame, so neighbours' products lack it."""
    return math.sqrt(max(float(lurches[1:] @ lurches[:-1]), 0) / max(len(lurches) - 1, 1))


def _travel(trace: Trace, heights: Array) -> Array:
    return np.append(0, np.cumsum(np.diff(trace["x"]) / heights[1:]))


def is_reliable(trace: Trace) -> bool:
    """Whether the beat is sure enough to publish measures that all rest on it."""
    if len(trace.rows) < PARAMS.min_samples:
        return False
    step_s, phases = _beat(trace)
    signal = trace["beat"] - trace["beat"].mean()
    terms = _fourier(phases, (0.5, 1, 2) if trace.facing == "side" else (0.5, 1.5))
    errors = signal - terms @ _ridge(terms, signal)
    spare = max(len(signal) - terms.shape[1], 1)
    if 1 - errors @ errors / spare / (signal.var(ddof=1) + 1e-12) < PARAMS.min_regularity:
        return False
    if trace.facing != "side" or trace.gait == "run":
        return True
    speed = abs(_slope(trace["time_s"], trace["x"])) / np.mean(trace["bottom"] - trace["top"])
    shortest, longest = PARAMS.steps_per_reach
    if speed > PARAMS.brisk_speed:
        shortest = PARAMS.min_brisk_step
    return bool(shortest < speed * step_s / reach_of(trace["beat"]) < longest)


def upright_heights(trace: Trace) -> Array:
    """The height in pixels at each observation, without the rise and fall of the step."""
    logs = np.log(trace["bottom"] - trace["top"])
    degree = 1 if trace.steps > PARAMS.steps_for_growth else 0
    errors = _residuals(trace["time_s"] - trace["time_s"][0], logs, degree)
    heights: Array = np.exp(logs - errors + np.quantile(errors, PARAMS.upright_quantile))
    return heights / PARAMS.running_crouch if trace.gait == "run" else heights


def _slope(times: Array, values: Array) -> float:
    """Of the least-squares line; 0 for a single sample."""
    centred = times - times.mean()
    return float(centred @ values / (centred @ centred + 1e-12))


def _residuals(times: Array, values: Array, degree: int) -> Array:
    """From the least-squares polynomial."""
    terms = times[:, None] ** np.arange(degree + 1)
    return np.asarray(values - terms @ np.linalg.lstsq(terms, values, rcond=None)[0])


def _fourier(phases: Array, harmonics: tuple[float, ...] = STRIDE_HARMONICS) -> Array:
    """The terms of a Fourier series."""
    angles = 2 * np.pi * phases[..., None] * harmonics
    return np.concatenate([np.ones_like(angles[..., :1]), np.cos(angles), np.sin(angles)], -1)


def _ridge(terms: Array, values: Array) -> Array:
    """The weights of a ridge regression."""
    samples, count = terms.shape[-2:]
    gram = terms.swapaxes(-1, -2) @ terms + PARAMS.ridge * samples * np.eye(count)
    return np.linalg.solve(gram, (values @ terms)[..., None])[..., 0]


def _beat(trace: Trace) -> tuple[float, Array]:
    """The step time of the whole walk, finer than one cycle gives it, and the phases at it."""
    if trace.steps < PARAMS.steps_for_tempo:
        return trace.step_s, trace["phase"]
    times = trace["time_s"] - trace["time_s"].mean()
    rough_rate = _slope(times, trace["phase"])
    # At a slant, one step can hide in the legs' beat. The body grows taller with every one.
    heights = _residuals(times, np.log(trace["bottom"] - trace["top"]), degree=2)
    rates = STEPS_PER_S[abs(STEPS_PER_S / rough_rate / 2 - 1) < PARAMS.max_halving_error]
    bounce = fit_rhythm(times, heights, 1, rates)
    if bounce.regularity > PARAMS.min_bounce_regularity:
        return bounce.step_s, (times - bounce.strike_s) / bounce.step_s
    signal = trace["beat"] - trace["beat"].mean()
    harmonics = (1, 2) if trace.facing == "side" else (0.5,)

    terms = _fourier(np.outer(rough_rate * TEMPOS, times), harmonics)
    misfits = ((signal - (terms @ _ridge(terms, signal)[..., None])[..., 0]) ** 2).sum(-1)
    rate = rough_rate * TEMPOS[misfits.argmin()]
    return float(1 / rate), rate * times + trace["phase"].mean()


def _symmetry(signal: Array, phases: Array) -> float:
    """The shorter step's time over the longer's. A strike is the centroid of a sharpened peak."""
    wave = _fourier(STRIDE) @ _ridge(_fourier(phases), signal)

    def strike_near(phase: int) -> float:
        peak = np.where(abs(STRIDE - phase) < 0.5, np.maximum(wave, 0), 0) + 1e-9
        peak = (peak / peak.max()) ** PARAMS.peak_power
        return float(peak @ STRIDE / peak.sum())

    step = strike_near(1) - strike_near(0)
    shorter, longer = sorted([step, 2 - step])
    return shorter / longer


def _variability(signal: Array, phases: Array) -> float | None:
    """The coefficient of variation of the stride time.

    How early each step is comes from one Gauss-Newton shift of the mean wave onto it.
    """
    terms = _fourier(phases)
    weights = _ridge(terms, signal)
    differences = _fourier(phases + PHASE_DELTA) - _fourier(phases - PHASE_DELTA)
    slopes = differences @ weights / (2 * PHASE_DELTA)
    steps = np.round(phases - round(phases[0])).astype(int)
    seen = np.bincount(steps, slopes**2)
    early = np.bincount(steps, slopes * (signal - terms @ weights)) / (seen + 1e-12)
    whole = seen > PARAMS.min_step_weight * np.median(seen)
    strides = (early[2:] - early[:-2])[whole[2:] & whole[:-2]]
    return float(strides.std(ddof=1) / 2) if len(strides) > 1 else None
