"""What the generator of walkers can be told. Lengths are in body heights, and angles in radians."""

from dataclasses import dataclass

from pydantic import BaseModel

Range = tuple[float, float]  # to draw from, evenly
Values = tuple[float, ...]


class Realism(BaseModel, frozen=True, extra="forbid"):
    """The parameters that `gaitwatch-lab population realism` fits to real silhouettes.

    The limbs are the thigh, shin, foot, upper arm and forearm. A profile runs from the top down.
    """

    # Lengths
    ease: Values = (0.0,) * 6  # of clothes at the chest, waist, legs and arms; hair; shoes
    trunk_profiles: Values = (0.0,) * 12  # added in front, behind and at the sides
    head_profiles: Values = (0.0,) * 9  # likewise
    leg_profile: Values = (0.0,) * 4  # added all round
    joints: Values = (0.0,) * 5  # the hip and the shoulder forwards and outwards; the neck forwards
    # Logs of factors
    sizes: Values = (0.0,) * 7  # the lengths of the trunk, the head and the limbs
    swings: Values = (0.0,) * 2  # of the legs and the arms, on the recorded motion
    spreads: Values = (0.0,) * 3  # of people's builds, of their styles, and of one person's passes
    # Angles
    posture: Values = (0.0,) * 2  # of the trunk and the head, forwards
    limbs_forwards: Values = (0.0,) * 5
    limbs_outwards: Values = (0.0,) * 5
    limb_waves: Values = (0.0,) * 20  # each one's first two harmonics, cosines and then sines


@dataclass(frozen=True)
class Manners:
    """How people, and one person's passes, depart from the recorded motion."""

    arm_swing_spread: float = 0.35  # of its log
    leg_swing_spread: float = 0.05
    stoop_spread: float = 0.03
    head_spread: float = 0.08
    toe_out_spread: float = 0.12
    asymmetry: float = 0.5  # the share of the recorded one that is not the markers' error
    stride_share: float = 0.7  # of a recorded stride's quirks, since a pass averages some out
    stride_s: float = 1.08
    pace_spread: float = 0.08  # of its log, between people
    pace_changes: tuple[float, ...] = 0.03, 0.03, 0.08, 0.22  # a pass has one of these spreads
    pass_arm_swing_spread: float = 0.2
    pass_leg_swing_spread: float = 0.04
    pass_head_spread: float = 0.08
    old_stoop: float = 0.15
    old_log_pace: float = -0.25


@dataclass(frozen=True)
class Fashion:
    """How often things are worn, and their sizes."""

    jacket: float = 0.35
    coat: float = 0.22
    skirt: float = 0.08
    shorts: float = 0.15
    hat: float = 0.12
    hood: float = 0.25  # of those in a jacket or coat, lying on the back
    heels: float = 0.06
    long_hair: float = 0.35
    new_hairstyle: float = 0.2
    backpack: float = 0.17
    shoulder_bag: float = 0.08
    hand_bag: float = 0.1
    phoning: float = 0.06
    texting: float = 0.06
    pockets: float = 0.08
    ease_spread: float = 0.004
    jacket_ease: Range = 0.004, 0.022
    shirt_hem: Range = -0.05, 0.05  # above the hips
    coat_hem: Range = 0.05, 0.27  # below them
    skirt_hem: Range = 0.12, 0.42
    trouser_radius: Range = 0.02, 0.042  # at the ankle


# As people dress to be enrolled.
EVERYDAY = Fashion(
    coat=0.05, skirt=0.03, hat=0.03, heels=0.03, long_hair=0.2,
    backpack=0, shoulder_bag=0, hand_bag=0, phoning=0, texting=0, pockets=0.03,
)  # fmt: skip


@dataclass(frozen=True)
class Siting:
    """The cameras, and the errors of their masks."""

    level_share: float = 0.45
    level_pitch: Range = 0, 0.17
    high_pitch: Range = 0.1, 0.79
    side_on_share: float = 0.4
    side_on_spread: float = 0.12
    distance: Range = 2, 7  # to the walker
    off_axis: float = 0.75  # the most, in a wide lens
    roll_spread: float = 0.05
    other_view_spread: float = 0.3  # between two places where one person is seen
    other_pitch_spread: float = 0.08
    height_px: Range = 55, 200
    frames: Range = 9, 26  # in a pass
    strides: Range = 1, 2.2  # likewise
    blur_px: Range = 0.5, 2.6  # in a silhouette of 120 rows
    bias: float = 0.1  # the spread of the level at which a mask is cut
    warp_px: Range = 0, 0.7  # the same in every frame
    wobble_px: Range = 0.1, 1.1  # different in each
    speckle: Range = 0, 0.2
    shadow_share: float = 0.3
    shadow_length: Range = 0.02, 0.1
    lost_feet_share: float = 0.3
    lost_feet: Range = 0.1, 0.5  # of their level
