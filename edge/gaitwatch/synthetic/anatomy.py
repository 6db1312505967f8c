"""Flesh on a skeleton: each part of the body is a tapered capsule, the hull of two ellipsoids.

The numbers describe an average adult, whose girths a `Walker` scales.
"""

from typing import NamedTuple

from gaitwatch.synthetic.skeleton import SOLE
from gaitwatch.synthetic.walker import Colour, Walker

Triple = tuple[float, float, float]  # forwards, leftwards and upwards, as shares of height

_EYE_COLOUR = 30, 25, 25


class Ellipsoid(NamedTuple):
    """One end of a capsule, placed from a joint."""

    joint: str
    radii: Triple
    offset: Triple = (0, 0, 0)


class Capsule(NamedTuple):
    """One part of the body. Parts are painted from the farthest anchor, and else in order."""

    start: Ellipsoid
    end: Ellipsoid
    colour: Colour
    anchor: Ellipsoid
    bias_m: float  # paints it as if it were this much nearer


def parts_of(walker: Walker) -> list[Capsule]:
    """The walker's whole body."""
    return [*_limbs(walker, "left"), *_limbs(walker, "right"), *_torso(walker), *_head(walker)]


def _limbs(walker: Walker, side: str) -> list[Capsule]:
    def ball(joint: str, radius: float) -> Ellipsoid:
        return Ellipsoid(f"{side}_{joint}", (radius, radius, radius))

    hip = ball("hip", 0.052 * walker.thigh)
    knee = ball("knee", 0.017 * (walker.thigh + walker.calf))
    calf = ball("calf", 0.034 * walker.calf)
    ankle = ball("ankle", 0.021 * walker.calf**0.5)
    instep = ball("ankle", 0.02)
    heel = ball("heel", SOLE)
    leg = [
        (heel, ball("toe", 0.014), walker.shoes),
        (instep, ball("ball", SOLE), walker.shoes),
        (instep, heel, walker.shoes),
        (ankle, calf, walker.trousers),
        (calf, knee, walker.trousers),
        (knee, hip, walker.trousers),
    ]
    sleeve = ball("sleeve", 0.028 * walker.arm)
    elbow = ball("elbow", 0.024 * walker.arm)
    wrist = ball("wrist", 0.016 * walker.arm**0.5)
    arm_colour = walker.shirt if walker.long_sleeves else walker.skin
    arm = [
        (wrist, ball("hand", 0.018), walker.skin),
        (wrist, elbow, arm_colour),
        (elbow, sleeve, arm_colour),
        (sleeve, ball("shoulder", 0.031 * walker.arm), walker.shirt),
    ]
    parts = [Capsule(*part, ball("thigh", 0), bias_m=-0.08) for part in leg]
    return parts + [Capsule(*part, elbow, bias_m=0.1) for part in arm]


def _torso(walker: Walker) -> list[Capsule]:
    hips = 0.064 * walker.hips, 0.097 * walker.hips
    seat = Ellipsoid("pelvis", (*hips, 0.06), (-0.008, 0, 0))
    hem = Ellipsoid("pelvis", (*hips, 0.014), (-0.003, 0, 0.022))
    waist = 0.06 * walker.belly, 0.087 * walker.belly**0.6
    paunch = 0.04 * (walker.belly - 1)  # a belly grows forwards
    belly = Ellipsoid("belly", (*waist, 0.06), (0.004 + paunch, 0, 0))
    ribs = 0.067 * walker.chest, 0.094 * walker.chest**0.6
    chest = Ellipsoid("chest", (*ribs, 0.065), (0.004, 0, 0))
    shoulders = 0.042 * walker.chest, 0.104 * walker.shoulders
    yoke = Ellipsoid("neck", (*shoulders, 0.042), (-0.005, 0, -0.032))
    throat = Ellipsoid("neck", (0.031, 0.033, 0.03))
    nape = Ellipsoid("head", (0.028, 0.028, 0.03), (-0.008, 0, -0.02))
    parts = [
        (seat, seat, walker.trousers),
        (throat, nape, _dimmed(walker.skin, 0.85)),
        (hem, belly, walker.shirt),
        (belly, chest, walker.shirt),
        (chest, yoke, walker.shirt),
    ]
    return [Capsule(*part, belly, bias_m=0.12) for part in parts]


def _head(walker: Walker) -> list[Capsule]:
    def blob(radii: Triple, offset: Triple, grown: float = 1) -> Ellipsoid:
        """Sized in heads."""
        depth, width, height = (walker.head * grown * each for each in radii)
        ahead, left, up = (walker.head * each for each in offset)
        return Ellipsoid("head", (depth, width, height), (ahead, left, up))

    def spot(end: Ellipsoid, colour: Colour, bias_m: float = 0.3) -> Capsule:
        return Capsule(end, end, colour, end, bias_m)

    skull = blob((0.43, 0.36, 0.39), (-0.04, 0, 0.11), walker.hair_volume)
    crown = blob((0.37, 0.29, 0.15), (0.03, 0, 0.33), walker.hair_volume)
    length = walker.hair_length
    locks = blob((0.24, 0.3, 0.2), (-0.16 - length, 0, -0.06 - length / walker.head))
    brow = blob((0.3, 0.31, 0.3), (0.12, 0, 0.04))
    jaw = blob((0.2, 0.2, 0.18), (0.19, 0, -0.32))
    nose = blob((0.07, 0.06, 0.09), (0.41, 0, -0.09))
    # Long hair is sorted with the torso, so that it hangs over the neck only when seen from behind.
    back = Ellipsoid("belly", (0, 0, 0), (-0.03, 0, 0))
    parts = [
        Capsule(skull, locks, walker.hair, back, bias_m=0.1),
        spot(skull, walker.hair),
        Capsule(brow, jaw, walker.skin, brow, bias_m=0.305),
        spot(crown, walker.hair, bias_m=0.4),
        spot(nose, _dimmed(walker.skin, 0.9)),
    ]
    for sign in (1, -1):
        eye = blob((0.045, 0.055, 0.03), (0.31, sign * 0.14, 0.03))
        mouth = blob((0.05, 0.07, 0.015), (0.33, sign * 0.05, -0.28))
        ear = blob((0.07, 0.04, 0.11), (-0.06, sign * 0.34, -0.04))
        parts += [
            spot(eye, _EYE_COLOUR),
            spot(mouth, _dimmed(walker.skin, 0.6), bias_m=0.303),
            spot(ear, _dimmed(walker.skin, 0.85)),
        ]
    return parts


def _dimmed(colour: Colour, share: float) -> Colour:
    return int(colour[0] * share), int(colour[1] * share), int(colour[2] * share)
