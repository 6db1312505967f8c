"""A walk's joints at one moment.

Feet roll over fixed footprints and the knees bend to reach them, so a stance foot stays put in
turns and stops too.

The numbers describe an average adult: lengths are shares of height, angles are degrees, and phases
are shares of a cycle. A `Walker` says how one person departs from that.
"""

import cmath
import math

import numpy as np

from gaitwatch.synthetic.walk import Walk
from gaitwatch.types import Array

Point = tuple[complex, float]  # the floor position beneath it (x + iz) and its height, in metres

ANKLE_HEIGHT = 0.043
HEEL_BEHIND = 0.018
BALL_AHEAD = 0.072
TOE_AHEAD = 0.098
SOLE = 0.018
TIPTOE_PITCH = -42
TIPTOE_RISE = 0.035
_NECK = 0.034
_YOKE_BELOW_NECK = 0.042
_UPPER_ARM = 0.165
_FOREARM = 0.14
_HAND = 0.06
_HANGING = 185  # an upper arm at rest, from straight up
# Out from the middle of the body; an elbow, from its shoulder.
_FOOT_OUT = 0.036
_HIP_OUT = 0.048
_SHOULDER_OUT = 0.093
_ELBOW_OUT = 0.022
# With the step.
_SWAY = 0.009
_TWIST = 0.008  # of a hip forwards, and its shoulder back
_NOD = 0.7  # of the trunk's lean
_LAG = 0.05  # of the sway and the elbows, behind the legs


def joints(walk: Walk, time_s: float) -> dict[str, Point]:
    """Every joint by name, with the pelvis first."""
    walker = walk.walker
    style = walk.style
    height = walker.height_m
    phase = walk.phase(time_s)
    moments = time_s + walk.cycle_s * np.array([-0.25, 0, 0.25])
    before, centre, after = walk.position(moments).tolist()
    forward = cmath.rect(1, walk.heading(moments)[1])
    pace = min(1.0, 2 * abs(after - before) / walk.stride_m)  # 0 standing, 1 in full stride

    def along(start: Point, length: float, degrees: float) -> Point:
        """Go on from a point, at an angle forwards from straight up."""
        angle = math.radians(degrees)
        floor = start[0] + forward * height * length * math.sin(angle)
        return floor, start[1] + height * length * math.cos(angle)

    sway = (_SWAY + walker.lurch) * math.sin(math.tau * (phase - _LAG))  # towards the stance foot
    surge = walker.lurch * math.sin(math.tau * 0.8 * phase)  # out of step with the feet
    beneath = centre + forward * complex(surge, sway) * height * pace
    pelvis = beneath, _pelvis_height(walk, phase, pace)
    lean = walk.lean + pace * (style.lean + _NOD * math.sin(2 * math.tau * phase))
    torso = 1 - walker.leg - walker.head - _NECK
    neck = along(pelvis, torso, lean)
    yoke = along(pelvis, torso - _YOKE_BELOW_NECK, lean)
    found = {
        "pelvis": pelvis,
        "belly": along(pelvis, 0.33 * torso, lean),
        "chest": along(pelvis, 0.7 * torso, lean),
        "neck": neck,
        "head": along(neck, _NECK + walker.head / 2, lean + walker.stoop),
    }
    for side, sign, side_phase in (("left", 1, phase), ("right", -1, phase + 0.5)):
        outward = 1j * forward * sign * height
        ahead = pace * math.cos(math.tau * side_phase)  # 1 when this leg leads, and its arm trails
        twist = forward * height * _TWIST * ahead
        hip = beneath + outward * _HIP_OUT * walker.hips + twist, pelvis[1]
        shoulder = yoke[0] + outward * _SHOULDER_OUT * walker.shoulders - twist, yoke[1]

        swing = walk.arm_swing * style.arm_swing * (1 + sign * walker.arm_asymmetry)
        bend = style.elbow_bend * pace  # a runner's, of which the upper arm takes a quarter
        upper_arm = _HANGING + swing * ahead + bend / 4
        leading = pace * (1 - math.cos(math.tau * (side_phase - _LAG)))  # bends the elbow more
        forearm = upper_arm - 0.7 * walker.elbow_bend - bend - swing * leading / 2
        clear_of_belly = shoulder[0] + outward * _ELBOW_OUT * walker.belly, shoulder[1]
        elbow = along(clear_of_belly, _UPPER_ARM * walker.arm_length, upper_arm)
        wrist = along(elbow, _FOREARM * walker.arm_length, forearm)
        limbs = {
            "shoulder": shoulder,
            "elbow": elbow,
            "wrist": wrist,
            "hand": along(wrist, _HAND, forearm - 5),
            **_leg(walk, hip, forward, _foot(walk, time_s, side_phase % 1, sign)),
            "sleeve": _between(shoulder, elbow, 0.6),
        }
        found |= {f"{side}_{name}": point for name, point in limbs.items()}
    return found


def as_xyz(points: dict[str, Point]) -> Array:
    """The points as rows of world coordinates."""
    return np.array([(floor.real, up, floor.imag) for floor, up in points.values()])


def _between(start: Point, end: Point, share: float) -> Point:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def _pelvis_height(walk: Walk, phase: float, pace: float) -> float:
    """The standing height, less a steady crouch and a dip at each step, in metres."""
    walker = walk.walker
    height = walker.height_m
    leg = (walker.leg - ANKLE_HEIGHT) * height
    if walk.gait == "run":
        crouch = -0.002 * height
        dip = (0.027 + 0.01 * walker.bounce) * height
    else:  # a walker drops at least far enough for the leading heel to reach its footprint
        reach = min(walk.style.planted * walk.stride_m - 0.022 * height, leg)
        crouch = 0.002 * height * walker.knee_flexion**2
        dip = leg - math.sqrt(leg**2 - reach**2) + (0.005 * walker.bounce - 0.012) * height
    low = (1 + math.cos(2 * math.tau * (phase - walk.style.lowest))) / 2
    standing = walker.leg - 0.001  # the knees are never quite straight
    if walker.tiptoe:
        standing += TIPTOE_RISE
    return standing * height - pace * (crouch + max(dip, 0) * low)


def _foot(walk: Walk, time_s: float, phase: float, sign: int) -> dict[str, Point]:
    walker = walk.walker
    style = walk.style
    height = walker.height_m
    moments = walk.times_of(walk.phase(time_s) + style.planted - phase + np.array([-1, 0, 1]))
    headings = walk.heading(moments)
    footprints = walk.position(moments) + 1j * np.exp(1j * headings) * sign * _FOOT_OUT * height
    previous, current, following = footprints.tolist()
    # A foot lands as hard as its last stride was long, and pushes off as hard as the next will be.
    stride = current - previous if phase < style.planted else following - current
    effort = min(1.0, abs(stride) / walk.stride_m)

    swing = max(0.0, (phase - style.stance) / (1 - style.stance))
    travelled = swing**2 * (3 - 2 * swing)  # eased in and out
    kick = walker.roll * style.kick * walker.knee_flexion * math.sin(math.pi * swing**0.6) ** 2
    lift = height * effort * (kick + style.clearance * walker.foot_lift * math.sin(math.pi * swing))
    heading = headings[1] + travelled * (headings[2] - headings[1])
    forward = cmath.rect(1, heading + sign * math.radians(walker.toe_out))
    base = current + travelled * (following - current)

    degrees = walker.roll * effort * np.interp(phase, style.pitch_phases, style.pitches)
    pitch = math.radians(min(degrees, TIPTOE_PITCH) if walker.tiptoe else degrees)
    pivot = walker.shoe * (-HEEL_BEHIND if pitch > 0 else BALL_AHEAD)

    def rolled(ahead: float, up: float) -> Point:
        arm = complex(walker.shoe * ahead - pivot, up - SOLE) * cmath.rect(height, pitch)
        return base + forward * (pivot * height + arm.real), lift + SOLE * height + arm.imag

    toe = rolled(TOE_AHEAD, SOLE)
    return {
        "ankle": rolled(0, ANKLE_HEIGHT),
        "heel": rolled(-HEEL_BEHIND, SOLE),
        "ball": rolled(BALL_AHEAD, SOLE),
        "toe": (toe[0], max(toe[1], SOLE * height)),  # toes bend against the floor
    }


def _leg(walk: Walk, hip: Point, forward: complex, foot: dict[str, Point]) -> dict[str, Point]:
    """Put the knee between a thigh and a shin of equal length."""
    length = (walk.walker.leg - ANKLE_HEIGHT) * walk.walker.height_m
    out = foot["ankle"][0] - hip[0]
    drop = hip[1] - foot["ankle"][1]
    short = drop - math.sqrt(max(length**2 - abs(out) ** 2, 0))
    if short > 0:  # out of reach: the foot rises, since a leg cannot stretch
        foot = {name: (floor, up + short) for name, (floor, up) in foot.items()}
        drop -= short
    bend = math.sqrt(max(length**2 - abs(out) ** 2 - drop**2, 0)) / 2
    slope = math.atan2((out / forward).real, drop)
    middle = _between(hip, foot["ankle"], 0.5)
    knee = middle[0] + forward * bend * math.cos(slope), middle[1] + bend * math.sin(slope)
    thigh = _between(hip, knee, 0.4)
    calf = _between(knee, foot["ankle"], 0.3)
    return {"hip": hip, "thigh": thigh, "knee": knee, "calf": calf, **foot}
