"""A person: their build, their gait and their clothes."""

import colorsys
from dataclasses import dataclass

import numpy as np

Colour = tuple[int, int, int]  # BGR
Range = tuple[float, float]

_MAX_DEVIATIONS = 2.2


@dataclass(frozen=True)
class Walker:
    """A person to draw.

    Lengths are shares of height and angles are degrees. Girths, and fields that default to 1, scale
    the average.
    """

    height_m: float = 1.75
    leg: float = 0.525  # floor to hip joint; the torso takes what the legs and head leave
    head: float = 0.13
    arm_length: float = 1.0
    shoulders: float = 1.0
    chest: float = 1.0
    belly: float = 1.0
    hips: float = 1.0
    thigh: float = 1.0
    calf: float = 1.0
    arm: float = 1.0
    shoe: float = 1.0
    hair_volume: float = 1.0
    hair_length: float = 0.0
    lean: float = 2.0
    stoop: float = 14.0  # of the neck

    cadence: float = 110.0  # steps a minute
    stride: float = 0.8  # two steps
    knee_flexion: float = 1.0
    arm_swing: float = 17.0
    arm_asymmetry: float = 0.0  # the left arm swings this share more, and the right less
    elbow_bend: float = 20.0
    bounce: float = 1.0
    foot_lift: float = 1.0
    toe_out: float = 7.0
    limp: float = 0.0  # one step takes this share less time than the other
    unsteadiness: float = 0.0  # the deviation of each heel strike's time, as a share of a step
    lurch: float = 0.0  # of the body, sideways and along its way
    roll: float = 1.0  # from heel to toe; 0 keeps the feet flat and near the floor
    tiptoe: bool = False

    long_sleeves: bool = True
    shirt: Colour = (60, 60, 170)
    trousers: Colour = (90, 60, 40)
    shoes: Colour = (35, 35, 35)
    skin: Colour = (135, 165, 215)
    hair: Colour = (30, 40, 60)

    @classmethod
    def random(cls, seed: int) -> "Walker":
        """An adult whose traits vary about as widely as real people's do."""
        rng = np.random.default_rng(seed)

        def around(mean: float, deviation: float) -> float:
            return mean + deviation * float(
                np.clip(rng.normal(), -_MAX_DEVIATIONS, _MAX_DEVIATIONS)
            )

        def colour(hue: Range, saturation: Range, value: Range) -> Colour:
            hsv = (rng.uniform(*each) for each in (hue, saturation, value))
            red, green, blue = colorsys.hsv_to_rgb(*hsv)
            return round(255 * blue), round(255 * green), round(255 * red)

        height_m = around(1.71, 0.09)
        bulk = around(1.02, 0.08)  # girths rise and fall together
        return cls(
            height_m=height_m,
            leg=around(cls.leg, 0.014),
            head=around(cls.head * (cls.height_m / height_m) ** 0.6, 0.005),
            arm_length=around(1, 0.03),
            shoulders=around(bulk**0.5, 0.05),
            chest=around(bulk, 0.07),
            belly=around(bulk**1.7, 0.09),
            hips=around(bulk, 0.06),
            thigh=around(bulk, 0.06),
            calf=around(bulk, 0.08),
            arm=around(bulk, 0.07),
            shoe=around(1, 0.06),
            hair_volume=around(1.04, 0.05),
            hair_length=max(0.0, around(0, 0.05)),
            lean=around(cls.lean, 2.2),
            stoop=around(cls.stoop, 7),
            # Short legs swing faster.
            cadence=around(cls.cadence * (cls.height_m / height_m) ** 0.5, 7),
            stride=around(cls.stride, 0.055),
            knee_flexion=around(1, 0.22),
            arm_swing=around(cls.arm_swing, 5.5),
            arm_asymmetry=around(0, 0.15),
            elbow_bend=around(cls.elbow_bend, 6),
            bounce=around(1, 0.3),
            foot_lift=around(1, 0.3),
            toe_out=around(cls.toe_out, 4),
            long_sleeves=bool(rng.random() < 0.6),
            shirt=colour((0, 1), (0.4, 0.8), (0.3, 0.75)),
            trousers=colour((0.55, 0.68), (0.1, 0.65), (0.15, 0.42)),
            shoes=colour((0, 0.12), (0, 0.6), (0.08, 0.3)),
            skin=colour((0.05, 0.07), (0.35, 0.5), (0.45, 0.92)),
            hair=colour((0.04, 0.1), (0.3, 0.7), (0.08, 0.35)),
        )
