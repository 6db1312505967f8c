"""A walk's joints at one moment.

Feet roll over fixed footprints and the knees bend to reach them, so a stance foot stays put in turns and stops too.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from gaitwatch.synthetic.walk import Walk
from gaitwatch.types import Array

Point = tuple[complex, float]  # the floor position beneath it (x + iz) and its height, in metres

ANKLE_HEIGHT, HEEL_BEHIND, BALL_AHEAD, TOE_AHEAD, SOLE = (
    0.043,
    0.018,
    0.072,
    0.098,
    0.018,
)  # shares of height
_NECK = 0.034
TIPTOE_PITCH, TIPTOE_RISE = -42, 0.035


@dataclass(frozen=True)
class _Style:
    stance: float  # the share of a cycle that a foot is down
    pitch_phases: tuple[float, ...]
    pitches: tuple[float, ...]  # of the foot, in degrees, toes up
    kick: float  # the heel's rise early in the swing, as a share of height
    clearance: float  # the foot's rise in mid swing
    lowest: float  # the phase at which the pelvis is lowest
    lean: float
    arm_swing: float
    elbow_bend: float


_STYLES = {
    "walk": _Style(
        0.575, (0, 0.11, 0.36, 0.44, 0.5, 0.58, 0.66, 0.8, 0.94, 1), (19, 0, 0, -5, -16, -50, -65, -28, 15, 19),
        kick=0.032, clearance=0.009, lowest=0.01, lean=0, arm_swing=1, elbow_bend=0,
    ),
    "run": _Style(
        0.34, (0, 0.06, 0.16, 0.25, 0.34, 0.5, 0.62, 0.8, 0.93, 1), (10, 0, 0, -18, -55, -100, -92, -30, 8, 10),
        kick=0.09, clearance=0.035, lowest=0.15, lean=7, arm_swing=1.6, elbow_bend=65,
    ),
}  # fmt: skip


def joints(walk: Walk, time_s: float) -> dict[str, Point]:
    walker, style, height = walk.walker, _STYLES[walk.gait], walk.walker.height_m
    phase = walk.phase(time_s)
    moments = time_s + walk.cycle_s * np.array([-0.25, 0, 0.25])
    before, centre, after = walk.position(moments).tolist()
    forward = cmath.rect(1, walk.heading(moments)[1])
    pace = min(1.0, 2 * abs(after - before) / walk.stride_m)  # 0 standing, 1 in full stride

    def along(start: Point, length: float, degrees: float) -> Point:
        """Go on from a point, at an angle forwards from straight up."""
        angle = math.radians(degrees)
        return start[0] + forward * height * length * math.sin(angle), start[
            1
        ] + height * length * math.cos(angle)

    sway = (0.009 + walker.lurch) * math.sin(math.tau * (phase - 0.05))  # towards the stance foot
    surge = walker.lurch * math.sin(math.tau * 0.8 * phase)
    pelvis = (
        centre + forward * complex(surge, sway) * height * pace,
        _pelvis_height(walk, phase, pace),
    )
    lean = walk.lean + pace * (style.lean + 0.7 * math.sin(2 * math.tau * phase))
    torso = 1 - walker.leg - walker.head - _NECK
    neck, yoke = along(pelvis, torso, lean), along(pelvis, torso - 0.042, lean)
    found = {
        "pelvis": pelvis,
        "belly": along(pelvis, 0.33 * torso, lean),
        "chest": along(pelvis, 0.7 * torso, lean),
        "neck": neck,
        "head": along(neck, _NECK + walker.head / 2, lean + walker.stoop),
    }
    for side, sign, side_phase in (("left", 1, phase), ("right", -1, phase + 0.5)):
        outward = 1j * forward * sign * height
        ahead = pace * math.cos(
            math.tau * side_phase
        )  # 1 when this side's leg leads, and its arm trails
        hip = (
            pelvis[0] + outward * 0.048 * walker.hips + forward * height * 0.008 * ahead,
            pelvis[1],
        )
        shoulder = (
            yoke[0] + outward * 0.093 * walker.shoulders - forward * height * 0.008 * ahead,
            yoke[1],
        )
        swing = walk.arm_swing * style.arm_swing * (1 + sign * walker.arm_asymmetry)
        upper_arm = 185 + swing * ahead + 0.25 * style.elbow_bend * pace
        lagging = pace * (
            1 - math.cos(math.tau * (side_phase - 0.05))
        )  # the elbow bends most as the arm leads
        forearm = (
            upper_arm - 0.7 * walker.elbow_bend - style.elbow_bend * pace - 0.5 * swing * lagging
        )
        elbow = along(
            (shoulder[0] + outward * 0.022 * walker.belly, shoulder[1]),
            0.165 * walker.arm_length,
            upper_arm,
        )
        wrist = along(elbow, 0.14 * walker.arm_length, forearm)
        limbs = {
            "shoulder": shoulder,
            "elbow": elbow,
            "wrist": wrist,
            "hand": along(wrist, 0.06, forearm - 5),
        }
        limbs |= _leg(walk, hip, forward, _foot(walk, time_s, side_phase % 1, sign))
        limbs["sleeve"] = _between(shoulder, elbow, 0.6)
        found |= {f"{side}_{name}": point for name, point in limbs.items()}
    return found


def as_xyz(points: dict[str, Point]) -> Array:
    return np.array([(floor.real, up, floor.imag) for floor, up in points.values()])


def _between(start: Point, end: Point, share: float) -> Point:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def _pelvis_height(walk: Walk, phase: float, pace: float) -> float:
    walker, height = walk.walker, walk.walker.height_m
    leg = (walker.leg - ANKLE_HEIGHT) * height
    if walk.gait == "run":
        crouch, dip = -0.002 * height, (0.027 + 0.01 * walker.bounce) * height
    else:  # a walker drops at least far enough for the leading heel to reach its footprint
        reach = min(walk.planted * walk.stride_m - 0.022 * height, leg)
        crouch = 0.002 * height * walker.knee_flexion**2
        dip = leg - math.sqrt(leg**2 - reach**2) + (0.005 * walker.bounce - 0.012) * height
    low = (1 + math.cos(2 * math.tau * (phase - _STYLES[walk.gait].lowest))) / 2
    return (walker.leg - 0.001 + TIPTOE_RISE * walker.tiptoe) * height - pace * (
        crouch + max(dip, 0) * low
    )


def _foot(walk: Walk, time_s: float, phase: float, sign: int) -> dict[str, Point]:
    walker, style, height = walk.walker, _STYLES[walk.gait], walk.walker.height_m
    moments = walk.times_of(walk.phase(time_s) + walk.planted - phase + np.array([-1, 0, 1]))
    headings = walk.heading(moments)
    footprints = walk.position(moments) + 1j * np.exp(1j * headings) * sign * 0.036 * height
    previous, current, following = footprints.tolist()
    # A foot lands as hard as its last stride was long, and pushes off as hard as the next one will be.
    effort = min(
        1.0,
        abs(current - previous if phase < walk.planted else following - current) / walk.stride_m,
    )

    swing = max(0.0, (phase - style.stance) / (1 - style.stance))
    travelled = swing**2 * (3 - 2 * swing)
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
    out, drop = foot["ankle"][0] - hip[0], hip[1] - foot["ankle"][1]
    short = drop - math.sqrt(max(length**2 - abs(out) ** 2, 0))
    if short > 0:  # out of reach: the foot rises, since a leg cannot stretch
        foot = {name: (floor, up + short) for name, (floor, up) in foot.items()}
        drop -= short
    bend = math.sqrt(max(length**2 - abs(out) ** 2 - drop**2, 0)) / 2
    slope = math.atan2((out / forward).real, drop)
    middle = _between(hip, foot["ankle"], 0.5)
    knee = middle[0] + forward * bend * math.cos(slope), middle[1] + bend * math.sin(slope)
    thigh, calf = _between(hip, knee, 0.4), _between(knee, foot["ankle"], 0.3)
    return {"hip": hip, "thigh": thigh, "knee": knee, "calf": calf, **foot}
