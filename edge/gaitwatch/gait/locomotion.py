"""Walking, running, or some other way of getting along."""

from collections.abc import Sequence

import numpy as np

from gaitwatch.gait.params import LocomotionParams
from gaitwatch.gait.posture import Posture
from gaitwatch.gait.rhythm import Rhythm, fit_rhythm, reach_of, spread
from gaitwatch.types import Array, Body, Facing, Gait

PARAMS = LocomotionParams()


def gait_of(bodies: Sequence[Body], rhythm: Rhythm, facing: Facing, speed: float) -> Gait:
    """How someone in steady travel gets along. `speed` is in body heights a second."""
    if Posture(bodies).is_wheeled:
        return "other"
    if facing != "side":
        return "run" if _runs_head_on(bodies, rhythm) else "walk"
    rise = _rise_at_full_stride(bodies, rhythm)
    least = PARAMS.min_fast_scissoring
    if speed < PARAMS.max_walking_speed:
        least = PARAMS.min_scissoring
    step = speed * rhythm.step_s
    spreads = np.array([*map(spread, bodies)])
    is_narrow = reach_of(spreads) < PARAMS.max_hop_reach and min(spreads) < PARAMS.max_closed_spread
    has_legs_together = is_narrow and rhythm.amplitude < least * step
    is_side_step = rise < -PARAMS.max_dip and step > PARAMS.min_side_step
    if speed > PARAMS.min_other_speed and (is_side_step or has_legs_together):
        return "other"  # a side-step, a hop or a jump
    is_bounding = step > PARAMS.min_running_step * reach_of(spreads)
    has_flight = rise > (0 if is_bounding else PARAMS.sure_rise)
    if speed > PARAMS.max_walking_speed or (speed > PARAMS.min_running_speed and has_flight):
        return "run"
    return "walk"


def _runs_head_on(bodies: Sequence[Body], rhythm: Rhythm) -> bool:
    """The feet alone often give too quick a beat, so the head must bounce in time with them."""
    longest_s = PARAMS.max_running_step_s
    if rhythm.step_s >= longest_s:
        return False
    times, tops, heights = _heads(bodies)
    times -= times[0]
    detrended = tops - np.polyval(np.polyfit(times, tops, 1), times)
    bounce = fit_rhythm(times, detrended / heights, steps_per_wave=1)
    is_in_time = abs(bounce.step_s / rhythm.step_s - 1) < PARAMS.max_bounce_error
    return bounce.is_clear and bounce.step_s < longest_s and is_in_time


def _rise_at_full_stride(bodies: Sequence[Body], rhythm: Rhythm) -> float:
    """With the legs furthest apart, a walker's head is lowest, and a runner is in the air."""
    times, tops, heights = _heads(bodies)
    angles = 2 * np.pi * (times - rhythm.strike_s) / rhythm.step_s
    terms = np.stack([np.cos(angles), np.sin(angles), np.ones_like(times), times - times[0]], 1)
    return float(np.linalg.lstsq(terms, -tops / np.median(heights), rcond=None)[0][0])


def _heads(bodies: Sequence[Body]) -> Array:
    return np.array([(body.time_s, body.box.top, body.box.height) for body in bodies]).T
