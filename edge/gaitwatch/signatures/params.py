"""The default method's tuned numbers.

A distance is the log of a squared distance, as a share of a typical body's squared length. The
harmonics are the mean, the step's frequency and twice that. A pair of numbers for the parts is for
the body and then the shins.
"""

from dataclasses import dataclass

Range = tuple[float, float]  # to draw from, evenly


@dataclass(frozen=True)
class BodyAugmentation:
    """Clothes and faults to draw on a body. Lengths are in body heights, down from the crown."""

    collar: Range = 0.12, 0.18
    jacket_hem: Range = 0.48, 0.6
    jacket_px: Range = 0.7, 2
    coat_hem: Range = 0.6, 0.78
    coat_px: Range = 0.5, 1.8
    # Ovals: forwards of the trunk, down, half the width, half the height.
    backpack: tuple[Range, ...] = (0.08, 0.12), (0.28, 0.38), (0.05, 0.08), (0.1, 0.15)  # behind
    handbag: tuple[Range, ...] = (-0.1, 0.1), (0.48, 0.66), (0.06, 0.1), (0.05, 0.08)
    hat_brim: Range = 0.06, 0.18
    hat_px: Range = 0.5, 1.5
    hat_squash_px: Range = 0, 1.2  # since the hat counts in the height
    waist: float = 0.5
    trouser_hem: Range = 0.9, 1
    arms: tuple[float, float] = 0.25, 0.56  # where they swing, unless hands are in pockets
    pocket_percentile: int = 30  # of each pixel over time, which leaves the arms out
    # These go either way.
    trousers_px: Range = 0.4, 1
    outline_px: Range = 0.3, 0.7  # other light, or another lens
    shadow_px: Range = 0.5, 1.5  # shoes lost in it
    tilt: Range = 0.03, 0.07  # of the camera, in radians
    shift_px: Range = 0.4, 1
    widening: Range = 0.04, 0.1  # a share, from a slightly different angle
    stride: Range = 0.08, 0.18  # likewise, at the feet


@dataclass(frozen=True)
class ShinsAugmentation:
    """Likewise on the shins. A hem is a share of their picture, from its top."""

    coat_hem: Range = 0.1, 0.5
    coat_px: float = 0.9
    trouser_hem: Range = 0.75, 1
    # These go either way.
    trousers_px: Range = 0.4, 0.9
    outline_px: Range = 0.3, 0.65
    drop_px: Range = 0.5, 1.1
    shift_px: Range = 0.5, 1.4
    tilt: Range = 0.03, 0.07
    stride: Range = 0.04, 0.14
    zoom: Range = 0.02, 0.05  # from a hat, which changes the height


@dataclass(frozen=True)
class WhiteningParams:
    """How one part is whitened."""

    rank: int  # the directions that are damped
    shrinkage: float  # added to each variance, as a share of their mean
    augmentation_weight: float  # where the scatter between passes has 1
    jitter_weight: float = 0.1  # of the scatter between frames


@dataclass(frozen=True)
class MetricParams:
    """How the metric learns what varies within one person."""

    parts: tuple[WhiteningParams, ...] = (
        WhiteningParams(rank=56, shrinkage=0.6, augmentation_weight=1),
        WhiteningParams(rank=96, shrinkage=0.15, augmentation_weight=2),
    )
    body: BodyAugmentation = BodyAugmentation()
    shins: ShinsAugmentation = ShinsAugmentation()
    augmented_segments: int = 60  # with half as many or fewer, each is augmented twice
    augmented_cycles: int = 3  # of each
    segmenter_noise: float = 0.2  # of BlazePose's: it sees the background, so it is steadier


@dataclass(frozen=True)
class TemplateParams:
    """How templates are compared, and how a large gallery is searched."""

    harmonic_weights: tuple[float, ...] = 0.654, 0.261, 0.085
    compare_all_up_to: int = 64  # people; past that, sketches pick who is compared in full
    shortlists: tuple[int, int] = 8, 2  # the people whom each part puts forward
    sketch_length: int = 48
    sketch_sample: int = 256  # the means that its axes are fitted to


@dataclass(frozen=True)
class NormalisationParams:
    """How a distance becomes a score."""

    stranger_distance: float = -2.34  # the usual one between two people
    rivals: int = 5
    prior_rivals: int = 2  # imagined at that distance, which is all that a gallery of one has
    probe_weight: float = 0.5  # of how far the rivals are from the probe
    person_weight: float = 0.3  # and from the person
    max_credit: float = 0.5  # for being far from the rivals: so is a stranger in a coat
    size_weight: float = 0.02  # on the log of the people, who give a stranger more chances
    scale: float = 5  # score for each unit of distance


@dataclass(frozen=True)
class ResemblanceParams:
    """How cosines become a score.

    There are two readings of the strips: for the same clothes, and for another coat or a bag. The
    strips are the head, chest, thighs and legs, then the rear and the front shin.
    """

    readings: tuple[tuple[float, ...], ...] = (
        (0.285, 0.285, 0.285, 0, 0.1225, 0.1225),
        (0.04, 0.04, 0.04, 0.25, 0.415, 0.415),
    )
    body_harmonics: tuple[float, ...] = 0.65, 0.25, 0.1  # few observations blur the last
    shins_harmonics: tuple[float, ...] = 0.35, 0.59, 0.06
    match_cosines: tuple[float, float] = 0.455, 0.53  # for each reading, to name someone
    scale: float = 10  # score for each unit of cosine
    min_people: int = 5  # with fewer, their mean is no average person
    usual_people: int = 7
    size_weight: float = 0.02  # on the log of the people over that
    usual_spread: float = 0.18  # it is wider if people fall into kinds, such as shorts and trousers
    spread_weight: float = 1.5
    spread_sample: int = 24  # people
    # For each reading. No one's gait takes them this far from the mean: clothes or bad masks do.
    max_oddities: tuple[float, float] = -2.3, -2.2
    oddity_weight: float = 2
    caution_weight: float = 0.25  # steady passes help a stranger's cosine more than their distance
    opinion_people: tuple[int, ...] = 3, 5, 10  # with fewer, there is no second opinion
    opinion_weights: tuple[float, ...] = 1.7, 1.7, 10  # at those numbers of people


@dataclass(frozen=True)
class CautionParams:
    """Distances that real people seldom go under, and the score that is lost by going under."""

    within_pass: float = -3.4  # between its halves
    between_passes: float = -4.3
    between_people: float = -2.4
    people_weight: float = 2  # of a shortfall between people, against one between passes
    slope: float = 2.2  # score for each unit of shortfall
    max_caution: float = 5.5


@dataclass(frozen=True)
class StripsParams:
    """All of them, for the lab to sweep."""

    metric: MetricParams = MetricParams()
    templates: TemplateParams = TemplateParams()
    normalisation: NormalisationParams = NormalisationParams()
    resemblance: ResemblanceParams = ResemblanceParams()
    caution: CautionParams = CautionParams()


DEFAULTS = StripsParams()
