"""Cut one person's stream of bodies into gait cycles, each as soon as it is complete."""

import math
import statistics
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from operator import mul
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.gait.locomotion import gait_of
from gaitwatch.gait.params import CycleParams
from gaitwatch.gait.rhythm import STEPS_PER_S, Rhythm, fit_rhythm, fit_steps, spread, sway
from gaitwatch.types import Body, Cycle, Facing

PARAMS = CycleParams()
SOONEST_S = 1.5 / STEPS_PER_S[-1]  # no cycle can end before, so no fit is needed


class _Sample:
    """What is measured of a body, once for all the fits that it takes part in."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.time_s = body.time_s
        self.x = body.x
        self.log_height = math.log(body.box.height)
        self.spread = spread(body)
        self.trunk = _trunk_area(body)

    # Only someone who comes head-on needs these.
    @cached_property
    def sway(self) -> float:
        return sway(self.body)

    @cached_property
    def log_size(self) -> float:
        return math.log(cv2.sumElems(self.body.silhouette)[0] * self.body.scale**2) / 2


class _Fit(NamedTuple):
    """Bodies in steady travel, and their beat."""

    bodies: list[Body]
    rhythm: Rhythm
    facing: Facing
    velocity: float
    growth: float


class CycleFinder:
    """Fits a beat to a sliding window of bodies, and cuts it at the heel strikes."""

    def __init__(self) -> None:
        self._samples: list[_Sample] = []
        self._used_s = -math.inf  # the last body that went into a cycle
        self._strike_s = -math.inf  # and the last strike

    def add(self, body: Body) -> Cycle | None:
        """Gives the cycle that this body completes, or what was left before a gap."""
        now_s = body.time_s
        remainder = None
        if self._samples and now_s - self._samples[-1].time_s > PARAMS.max_gap_s:
            remainder = self.finish()
        start_s = max(now_s - PARAMS.window_s, self._strike_s - PARAMS.context_s)
        self._samples = [each for each in self._samples if each.time_s >= start_s]
        self._samples.append(_Sample(body))
        if now_s - max(self._strike_s, self._samples[0].time_s) < SOONEST_S:
            return remainder
        fit = _fit(self._samples)
        if not fit:
            if now_s - self._samples[0].time_s > PARAMS.give_up_s:
                self._samples = [s for s in self._samples if now_s - s.time_s <= PARAMS.give_up_s]
            return None
        first = self._first_strike(fit)
        if fit.rhythm.time_of(first + 2) <= now_s:
            return self._take(fit, first, steps=2)
        return None

    def finish(self) -> Cycle | None:
        """Gives what is left when they go out of sight: a step, or the part that ends a walk."""
        samples = self._samples
        self._samples = []
        # The first and last bodies, at the edge of the picture or of a post, are often wrong.
        trimmed = PARAMS.trimmed_samples
        for window in (samples, samples[1:-1], samples[trimmed:], samples[:-trimmed]):
            if fit := _fit(window):
                return self._take_rest(fit)
        return None

    def _first_strike(self, fit: _Fit) -> int:
        start_s = fit.bodies[0].time_s
        if start_s <= self._strike_s:
            return round(fit.rhythm.phase(self._strike_s))
        return math.ceil(fit.rhythm.phase(start_s) - PARAMS.strike_slack)

    def _take_rest(self, fit: _Fit) -> Cycle | None:
        start_s = fit.bodies[0].time_s
        first = self._first_strike(fit)
        last = fit.rhythm.phase(fit.bodies[-1].time_s)
        if start_s <= self._used_s:
            return self._take(fit, first, steps=1 if last >= first + 1 else 0)
        if last - fit.rhythm.phase(start_s) >= 1:  # any whole step shows every pose
            return self._take(fit, first, steps=1)
        return None

    def _take(self, fit: _Fit, first: int, steps: int) -> Cycle | None:
        bodies = tuple(body for body in fit.bodies if body.time_s > self._used_s)
        if not bodies:
            return None
        rhythm = fit.rhythm
        strikes_s = tuple(rhythm.time_of(first + step) for step in range(steps + 1))
        self._used_s = bodies[-1].time_s
        self._strike_s = strikes_s[-1]
        height = statistics.median(body.box.height for body in bodies)
        sampled = min(1, len(bodies) / PARAMS.full_samples)
        sharp = min(1, height / PARAMS.full_height_px)
        complete = PARAMS.base_quality + PARAMS.quality_per_step * steps
        return Cycle(
            bodies=bodies,
            phases=np.array([rhythm.phase(body.time_s) - first for body in bodies]),
            strikes_s=strikes_s,
            facing=fit.facing,
            gait=gait_of(fit.bodies, rhythm, fit.facing, abs(fit.velocity)),
            leftwards=fit.velocity < 0,
            step_s=rhythm.step_s,
            speed=abs(fit.velocity),
            growth=fit.growth,
            quality=rhythm.regularity * sampled * sharp * complete,
        )


def cycles_of(bodies: Iterable[Body]) -> list[Cycle]:
    """All the cycles of a recorded pass."""
    finder = CycleFinder()
    return [cycle for cycle in (*map(finder.add, bodies), finder.finish()) if cycle]


def _fit(samples: list[_Sample]) -> _Fit | None:
    """None unless they travel steadily and to a clear beat: across the image, or else in depth."""
    if len(samples) < PARAMS.min_samples:
        return None
    times = [each.time_s for each in samples]
    log_heights = [each.log_height for each in samples]
    growth, errors = _trend(times, log_heights)
    usual_error = statistics.median(errors)
    least_trunk = PARAMS.min_trunk_share * statistics.median([each.trunk for each in samples])
    whole = [
        each
        for each, error in zip(samples, errors, strict=True)
        if abs(error - usual_error) < PARAMS.max_height_error and each.trunk > least_trunk
    ]
    if len(whole) < max(PARAMS.min_samples, PARAMS.min_whole_share * len(samples)):
        return None
    if len(whole) < len(samples):
        times = [each.time_s for each in whole]
        growth, _ = _trend(times, [each.log_height for each in whole])

    velocity, wander = _trend(times, _travel(whole, growth))
    speed = abs(velocity)
    if max(wander) - min(wander) > PARAMS.max_wander + PARAMS.max_wander_per_speed * speed:
        return None

    bodies = [each.body for each in whole]
    spreads = [each.spread for each in whole]
    rhythm = fit_steps(np.array(times), np.array(spreads), speed)
    is_crossing = speed * rhythm.step_s > PARAMS.min_step and speed > abs(growth)
    if is_crossing and rhythm.is_clear and rhythm.amplitude > PARAMS.min_spread:
        return _Fit(bodies, rhythm, "side", velocity, growth)

    is_long = times[-1] - times[0] > PARAMS.min_frontal_s
    is_frontal = max(spreads) - min(spreads) < PARAMS.max_frontal_spread
    if is_long and is_frontal and _moves_in_depth(whole, speed, growth):
        sways = np.array([each.sway for each in whole])
        rhythm = fit_rhythm(np.array(times), sways, steps_per_wave=2)
        if rhythm.is_clear and rhythm.amplitude > PARAMS.min_sway:
            return _Fit(bodies, rhythm, "front" if growth > 0 else "back", velocity, growth)
    return None


def _travel(samples: list[_Sample], growth: float) -> list[float]:
    """Summed in the heights of the moment, so that perspective is not read as a change of speed."""
    start_s = samples[0].time_s
    log_height = samples[0].log_height
    moves = [
        (later.x - earlier.x) / math.exp(log_height + growth * (later.time_s - start_s))
        for earlier, later in pairwise(samples)
    ]
    return [0, *accumulate(moves)]


def _trunk_area(body: Body) -> float:
    """Of the upper half, in square heights."""
    box = body.outline
    return cv2.sumElems(body.silhouette[: round(box.y)])[0] / (255 * box.height**2)


def _moves_in_depth(samples: list[_Sample], speed: float, growth: float) -> bool:
    """Coming nearer makes a body larger all round. Raising the arms makes it only taller."""
    least = max(PARAMS.min_growth, PARAMS.min_growth_per_speed * speed)
    if not least < abs(growth) < PARAMS.max_growth:
        return False
    swelling, _ = _trend([each.time_s for each in samples], [each.log_size for each in samples])
    return PARAMS.min_swelling < swelling / growth < PARAMS.max_swelling


def _trend(times: Sequence[float], values: Sequence[float]) -> tuple[float, list[float]]:
    """The slope of the least-squares line, and the values without that slope.

    On a few dozen samples, lists are quicker than arrays.
    """
    middle_s = sum(times) / len(times)
    elapsed = [time_s - middle_s for time_s in times]
    slope = sum(map(mul, elapsed, values)) / (sum(map(mul, elapsed, elapsed)) or math.inf)
    return slope, [value - slope * each for each, value in zip(elapsed, values, strict=True)]
