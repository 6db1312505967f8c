"""Walking, running, or some other way of getting along."""

from collections.abc import Sequence

import numpy as np

from gaitwatch.gait.posture import Posture
from gaitwatch.gait.rhythm import Rhythm, fit_rhythm
from gaitwatch.types import Body, Facing, Gait

# Speeds are in body heights a second, and lengths in body heights.
SLOWEST_RUN, FASTEST_WALK = 0.9, 1.4
LONGEST_RUNNING_STEP_S = 0.39
LEAP = 0.035
LEAST_SCISSORING = 0.085  # the swing of the shins' spread, as a share of the step's length
LEAST_SCISSORING_AT_SPEED = 0.06  # a runner's long coat hides some of it, and few can hop so fast


def gait_of(bodies: Sequence[Body], rhythm: Rhythm, facing: Facing, speed: float) -> Gait:
    if Posture(bodies).is_wheeled:
        return "other"
    if facing != "side":
        return (
            "run"
            if rhythm.step_s < LONGEST_RUNNING_STEP_S and _bounces_in_time(bodies, rhythm)
            else "walk"
        )
    rise = _rise_at_full_stride(bodies, rhythm)
    least = LEAST_SCISSORING if speed < FASTEST_WALK else LEAST_SCISSORING_AT_SPEED
    if speed > 0.75 and (rise < -LEAP or rhythm.amplitude < least * speed * rhythm.step_s):
        return "other"  # a side-step, a hop or a jump
    return "run" if speed > FASTEST_WALK or (speed > SLOWEST_RUN and rise > 0) else "walk"


def _bounces_in_time(bodies: Sequence[Body], rhythm: Rhythm) -> bool:
    """Head-on, the feet alone often give too quick a beat."""
    times, tops, heights = np.array(
        [(body.time_s, body.box.top, body.box.height) for body in bodies]
    ).T
    times -= times[0]
    bounce = fit_rhythm(
        times, (tops - np.polyval(np.polyfit(times, tops, 1), times)) / heights, steps_per_wave=1
    )
    return (
        bounce.is_clear
        and bounce.step_s < LONGEST_RUNNING_STEP_S
        and abs(bounce.step_s / rhythm.step_s - 1) < 0.12
    )


def _rise_at_full_stride(bodies: Sequence[Body], rhythm: Rhythm) -> float:
    """With the legs furthest apart, a walker's head is at its lowest, and a runner is in the air."""
    times, tops, heights = np.array(
        [(body.time_s, body.box.top, body.box.height) for body in bodies]
    ).T
    angles = 2 * np.pi * (times - rhythm.strike_s) / rhythm.step_s
    terms = np.stack([np.cos(angles), np.sin(angles), np.ones_like(times), times - times[0]], 1)
    return float(np.linalg.lstsq(terms, -tops / np.median(heights), rcond=None)[0][0])
