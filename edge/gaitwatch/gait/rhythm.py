"""The beat of the legs, measured on silhouettes alone."""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np

from gaitwatch.gait.params import RhythmParams
from gaitwatch.types import Array, Body

PARAMS = RhythmParams()
STEPS_PER_S = np.geomspace(0.9, 3.8, 97)  # from the slowest walk to a sprint
# Bands of a body, in its heights down from the crown.
LEGS = 0.55, 0.8
SHINS = 0.75, 1
FEET = 0.9, 1


def spread(body: Body) -> float:
    """How far apart the shins are, in body heights. From the side, it peaks at each heel strike."""
    return _band(body, *SHINS)[1]


def sway(body: Body) -> float:
    """How far the lowest foot is to one side of the legs. Head-on, it changes side each step."""
    return _band(body, *FEET)[0] - _band(body, *LEGS)[0]


def _band(body: Body, upper: float, lower: float) -> tuple[float, float]:
    """The centre and standard deviation of the columns between two heights."""
    _, top, _, bottom = body.outline
    height = bottom - top
    centre, deviation = body.columns_of(round(top + upper * height), round(top + lower * height))
    return centre / height, deviation / height


@dataclass(frozen=True)
class Rhythm:
    """A steady beat of steps."""

    step_s: float
    strike_s: float  # the time of any one heel strike
    amplitude: float
    regularity: float  # the share of the signal's variance that the beat explains
    is_clear: bool  # too regular to be chance

    def phase(self, time_s: float) -> float:
        """The steps from `strike_s` to that time."""
        return (time_s - self.strike_s) / self.step_s

    def time_of(self, phase: float) -> float:
        """The inverse of `phase`."""
        return self.strike_s + phase * self.step_s


def reach_of(spreads: Array) -> float:
    """The shins' widest spread, without the part that is only their own width."""
    widest = sorted(spreads.tolist())[int(PARAMS.widest_quantile * len(spreads))]
    return math.sqrt(max(widest**2 - PARAMS.leg_width**2, 1e-4))


def fit_steps(times: Array, spreads: Array, speed: float) -> Rhythm:
    """The beat of the shins' spread, for someone who crosses at that speed.

    How far the legs open says how long a step is, and so about how long it must take. That tells
    the true beat from the false ones that a post, a gap or a slanting view brings.
    """
    rhythm = fit_rhythm(times, spreads, steps_per_wave=1)
    reach = reach_of(spreads)
    if reach < PARAMS.max_hop_reach and speed > PARAMS.min_hop_speed:  # their legs stay together
        return rhythm
    longest = PARAMS.max_step if speed < PARAMS.running_speed else PARAMS.max_running_step
    slowest, fastest = (speed / (step * reach) for step in (longest, PARAMS.min_step))
    if not rhythm.is_clear or slowest < 1 / rhythm.step_s < fastest:
        return rhythm
    rates = STEPS_PER_S[(slowest < STEPS_PER_S) & (fastest > STEPS_PER_S)]
    plausible = fit_rhythm(times, spreads, 1, rates)
    if plausible.is_clear or 1 / rhythm.step_s > slowest:
        return plausible
    # At a slant, every other step hardly shows, so the strongest wave is that of the stride.
    angles = 2 * np.pi * (times - rhythm.strike_s) / rhythm.step_s
    rest = spreads - rhythm.amplitude * np.cos(angles)
    halved = rates[abs(rates * rhythm.step_s / 2 - 1) < PARAMS.max_halving_error]
    steps = fit_rhythm(times, rest, 1, halved)
    is_clear = steps.regularity > PARAMS.clear_second_regularity
    amplitude = float(np.hypot(rhythm.amplitude, steps.amplitude))
    return replace(steps, amplitude=amplitude, regularity=rhythm.regularity, is_clear=is_clear)


def fit_rhythm(
    times: Array, signal: Array, steps_per_wave: int, rates: Array = STEPS_PER_S
) -> Rhythm:
    """The sine wave that fits best: the peak of a floating-mean Lomb-Scargle periodogram.

    Unlike picking peaks in the signal, this holds at three uneven samples a step.
    """
    count = len(times)
    start_s = float(times[0])
    elapsed = times - start_s
    length_s = float(elapsed[-1])
    slow_enough = rates * (length_s / (count - 1)) < PARAMS.max_steps_per_sample
    rates = rates[slow_enough & (rates * length_s > PARAMS.min_steps)]
    centred = signal - sum(signal.tolist()) / count
    variation = float(centred.dot(centred))
    if not len(rates) or not variation:
        return Rhythm(step_s=1, strike_s=start_s, amplitude=0, regularity=0, is_clear=False)

    angles = (elapsed * (2 * np.pi / steps_per_wave))[:, None] * rates
    angles = angles.astype(np.float32)  # whose sines are far quicker
    waves = np.empty(angles.shape, complex)
    waves.real = np.cos(angles)
    waves.imag = np.sin(angles)
    # The normal equations at every rate, with the cosine's as the real part and the sine's as the
    # imaginary: power * weight + skew * conjugate(weight) = 2 * projection.
    ones = np.ones(count)
    totals, projections = np.array([ones, centred], complex).dot(waves)
    powers = count + 2 * PARAMS.ridge - abs(totals) ** 2 / count
    skews = ones.dot(waves * waves) - totals * totals / count
    mirrored = projections.conj()
    halves = (powers * projections - skews * mirrored) / (powers**2 - abs(skews) ** 2)
    explained = (halves * mirrored).real

    best = explained.argmax()
    amplitude, angle = cmath.polar(2 * halves[best])
    step_s = 1 / float(rates[best])
    regularity = 2 * float(explained[best]) / variation
    easing = (count - PARAMS.sparse_samples) / PARAMS.easing_samples
    return Rhythm(
        step_s=step_s,
        strike_s=start_s + angle / (2 * np.pi) * steps_per_wave * step_s,
        amplitude=amplitude,
        regularity=regularity,
        is_clear=regularity > max(PARAMS.clear_regularity, PARAMS.sparse_regularity - easing),
    )
