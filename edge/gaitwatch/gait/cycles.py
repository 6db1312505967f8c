"""Cut one person's stream of bodies into gait cycles, each as soon as it is complete."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gaitwatch.gait.kinds import gait_of
from gaitwatch.gait.rhythm import STEPS_PER_S, Rhythm, fit_rhythm, spread, sway
from gaitwatch.types import Array, Body, Cycle, Facing

MAX_GAP_S = 0.45
MIN_SAMPLES = 5
CONTEXT_S = 0.7  # of the previous cycle, which steadies the fit of the next
WINDOW_S = 3.2
SOONEST_S = 1.5 / STEPS_PER_S[-1]  # no cycle can end before, so no fit is needed
GIVE_UP_S = 1.6  # with no beat in this long, the oldest bodies are dropped
MIN_SPREAD = 0.014
MIN_SWAY = 0.008
MAX_FRONTAL_SPREAD = 0.07
MIN_STEP = 0.1  # body heights across the image
MIN_GROWTH, MAX_GROWTH = 0.04, 0.6
MAX_HEIGHT_ERROR = 0.12


@dataclass(frozen=True)
class _Sample:
    body: Body
    spread: float
    sway: float


@dataclass(frozen=True)
class _Walk:
    """A segment of steady travel."""

    bodies: list[Body]
    rhythm: Rhythm
    facing: Facing
    velocity: float
    growth: float


class CycleFinder:
    def __init__(self) -> None:
        self._samples: list[_Sample] = []
        self._used_s = self._strike_s = -math.inf  # the last body and strike that went into a cycle

    def add(self, body: Body) -> Cycle | None:
        broken = bool(self._samples) and body.time_s - self._samples[-1].body.time_s > MAX_GAP_S
        remainder = self.finish() if broken else None
        start_s = max(body.time_s - WINDOW_S, self._strike_s - CONTEXT_S)
        self._samples = [sample for sample in self._samples if sample.body.time_s >= start_s]
        self._samples.append(_Sample(body, spread(body), sway(body)))
        if body.time_s - max(self._strike_s, self._samples[0].body.time_s) < SOONEST_S:
            return remainder
        if walk := _steady_walk(self._samples):
            first = self._first_strike(walk)
            return (
                self._take(walk, first, 2)
                if walk.rhythm.time_of(first + 2) <= body.time_s
                else None
            )
        if body.time_s - self._samples[0].body.time_s > GIVE_UP_S:
            self._samples = [
                sample
                for sample in self._samples[1:]
                if body.time_s - sample.body.time_s <= GIVE_UP_S
            ]
        return remainder

    def finish(self) -> Cycle | None:
        """What is left when the person goes out of sight: one step, or the part of one that follows a cycle."""
        # The first and last looks, at the edge of the picture or of a post, are the likeliest to be wrong.
        windows = (self._samples, self._samples[1:-1], self._samples[3:], self._samples[:-3])
        walk, cycle = next(filter(None, map(_steady_walk, windows)), None), None
        if walk and walk.bodies[-1].time_s > self._used_s:
            first, last = self._first_strike(walk), walk.rhythm.phase(walk.bodies[-1].time_s)
            if walk.bodies[0].time_s <= self._used_s:
                cycle = self._take(walk, first, int(last >= first + 1))
            elif last - walk.rhythm.phase(walk.bodies[0].time_s) >= 1:
                cycle = self._take(
                    walk, first, 1
                )  # any whole step shows every pose, wherever it starts
        self._samples = []
        return cycle

    def _first_strike(self, walk: _Walk) -> int:
        if walk.bodies[0].time_s <= self._strike_s:
            return round(walk.rhythm.phase(self._strike_s))
        return math.ceil(walk.rhythm.phase(walk.bodies[0].time_s) - 0.1)

    def _take(self, walk: _Walk, first: int, steps: int) -> Cycle | None:
        bodies = tuple(body for body in walk.bodies if body.time_s > self._used_s)
        if not bodies:
            return None
        rhythm = walk.rhythm
        strikes_s = tuple(rhythm.time_of(first + step) for step in range(steps + 1))
        self._used_s, self._strike_s = bodies[-1].time_s, strikes_s[-1]
        sampled = min(1, len(bodies) / 8)
        sharp = min(1, float(np.median([body.box.height for body in bodies])) / 64)
        return Cycle(
            bodies=bodies,
            phases=np.array([rhythm.phase(body.time_s) - first for body in bodies]),
            strikes_s=strikes_s,
            facing=walk.facing,
            gait=gait_of(walk.bodies, rhythm, walk.facing, abs(walk.velocity)),
            leftwards=walk.velocity < 0,
            step_s=rhythm.step_s,
            speed=abs(walk.velocity),
            growth=walk.growth,
            quality=rhythm.regularity * sampled * sharp * (0.5 + 0.25 * steps),
        )


def cycles_of(bodies: Iterable[Body]) -> list[Cycle]:
    finder = CycleFinder()
    return [cycle for cycle in (*map(finder.add, bodies), finder.finish()) if cycle]


def _steady_walk(samples: list[_Sample]) -> _Walk | None:
    if len(samples) < MIN_SAMPLES:
        return None
    times, heights = np.array(
        [(sample.body.time_s, math.log(sample.body.box.height)) for sample in samples]
    ).T
    growth, errors = _trend(times, heights)
    whole = (
        abs(errors - statistics.median(errors.tolist())) < MAX_HEIGHT_ERROR
    )  # the rest have lost their head or legs
    if whole.sum() < max(MIN_SAMPLES, 0.6 * len(samples)):
        return None
    samples = [sample for sample, kept in zip(samples, whole, strict=True) if kept]
    times, heights = times[whole], heights[whole]
    places, spreads, sways = np.array(
        [(sample.body.x, sample.spread, sample.sway) for sample in samples]
    ).T
    growth, _ = _trend(times, heights)
    # Summed in the heights of the moment, so that perspective does not read as a change of speed.
    travel = np.concatenate(
        [[0], np.cumsum(np.diff(places) / np.exp(heights[0] + growth * (times[1:] - times[0])))]
    )
    velocity, wander = _trend(times, travel)
    if np.ptp(wander) > 0.09 + 0.08 * abs(velocity):  # a stop or a turn
        return None
    bodies = [sample.body for sample in samples]
    rhythm = fit_rhythm(times, spreads, steps_per_wave=1)
    crossing = abs(velocity) * rhythm.step_s > MIN_STEP and abs(velocity) > abs(growth)
    if rhythm.amplitude > MIN_SPREAD and rhythm.is_clear and crossing:
        return _Walk(bodies, rhythm, "side", velocity, growth)
    # Coming nearer makes a body larger all round. Raising the arms or straightening up makes it only taller.
    swelling, _ = _trend(
        times, np.log([body.silhouette.sum() * body.scale**2 for body in bodies]) / 2
    )
    nearing = (
        max(MIN_GROWTH, abs(velocity) / 2) < abs(growth) < MAX_GROWTH
        and 0.55 < swelling / growth < 1.6
    )
    if nearing and times[-1] - times[0] > 0.9 and np.ptp(spreads) < MAX_FRONTAL_SPREAD:
        rhythm = fit_rhythm(times, sways, steps_per_wave=2)
        if rhythm.amplitude > MIN_SWAY and rhythm.is_clear:
            return _Walk(bodies, rhythm, "front" if growth > 0 else "back", velocity, growth)
    return None


def _trend(times: Array, values: Array) -> tuple[float, Array]:
    """The slope of the best line, and the distances from it."""
    times, values = times - times.sum() / len(times), values - values.sum() / len(times)
    slope = float(times @ values / (times @ times))
    return slope, values - slope * times
