"""How walking and running differ."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    """One gait. Phases are shares of a cycle, lengths shares of height, and angles degrees."""

    stance: float  # the phase at which a foot leaves the floor
    planted: float  # the phase at which the body passes over it
    lowest: float  # the phase at which the pelvis is lowest
    pitch_phases: tuple[float, ...]
    pitches: tuple[float, ...]  # of the foot at those, toes up
    kick: float  # the heel's rise early in the swing
    clearance: float  # the foot's rise in mid swing
    reach_m: float  # of the limbs, ahead of the body or behind it
    # Factors on the walker's own.
    cadence: float = 1
    stride: float = 1
    arm_swing: float = 1
    # Added to the walker's own.
    lean: float = 0
    elbow_bend: float = 0


STYLES = {
    "walk": Style(
        stance=0.575,
        planted=0.235,
        lowest=0.01,
        pitch_phases=(0, 0.11, 0.36, 0.44, 0.5, 0.58, 0.66, 0.8, 0.94, 1),
        pitches=(19, 0, 0, -5, -16, -50, -65, -28, 15, 19),
        kick=0.032,
        clearance=0.009,
        reach_m=0.8,
    ),
    "run": Style(
        stance=0.34,
        planted=0.135,
        lowest=0.15,
        pitch_phases=(0, 0.06, 0.16, 0.25, 0.34, 0.5, 0.62, 0.8, 0.93, 1),
        pitches=(10, 0, 0, -18, -55, -100, -92, -30, 8, 10),
        kick=0.09,
        clearance=0.035,
        reach_m=1.1,
        cadence=1.45,
        stride=1.5,
        arm_swing=1.6,
        lean=7,
        elbow_bend=65,
    ),
}
