"""The tuned numbers of gait analysis.

Lengths are in body heights and speeds in heights a second, unless a name ends in `_px`. Growth is
of the body's height in the image, as a share a second. Phases are in steps.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class RhythmParams:
    """Which beats are tried, and how much of a signal's variance a clear one explains."""

    max_steps_per_sample: float = 0.45  # just under the Nyquist limit
    min_steps: float = 0.8  # a fraction of a slow beat would fit anything
    ridge: float = 1e-3
    clear_regularity: float = 0.45
    # A few samples fit some wave by chance, so they have to fit it better.
    sparse_regularity: float = 0.9
    sparse_samples: int = 4
    easing_samples: int = 24  # each further sample eases the demand by one over this
    # A step's length, over the shins' reach. Real walkers' is 2.6, and runners' 3.5.
    min_step: float = 2.05
    max_step: float = 3.6
    max_running_step: float = 5
    running_speed: float = 1
    max_hop_reach: float = 0.12
    min_hop_speed: float = 0.75
    leg_width: float = 0.055  # as a spread
    widest_quantile: float = 0.9
    max_halving_error: float = 0.15  # of a step's rate, from twice the stride's
    clear_second_regularity: float = 0.3  # of what the stride's wave leaves


@dataclass(frozen=True)
class CycleParams:
    """What counts as steady walking, and how good a cycle of it is."""

    max_gap_s: float = 0.7
    window_s: float = 3.2
    context_s: float = 0.7  # of the previous cycle, which steadies the fit of the next
    give_up_s: float = 1.6  # with no beat in this long, the oldest bodies are dropped
    min_samples: int = 5
    trimmed_samples: int = 3  # from one end, in a last try at a fit
    strike_slack: float = 0.1  # a first strike may come this much of a step before the first body
    max_height_error: float = 0.12  # beyond it, a body has lost its head or legs
    min_trunk_share: float = 0.75  # of its usual area; less, and it is partly behind something
    min_whole_share: float = 0.6  # of the samples
    max_wander: float = 0.09  # from a steady pace; more is a stop or a turn
    max_wander_per_speed: float = 0.08
    # From the side
    min_spread: float = 0.014  # the amplitude
    min_step: float = 0.1
    # From the front or the back
    min_sway: float = 0.008  # the amplitude
    max_frontal_spread: float = 0.07  # from least to most
    min_frontal_s: float = 0.9
    min_growth: float = 0.04
    max_growth: float = 0.6
    min_growth_per_speed: float = 0.5
    min_swelling: float = 0.55  # the growth of the area's root, over that of the height
    max_swelling: float = 1.6
    # Quality
    full_samples: int = 8
    full_height_px: float = 64
    base_quality: float = 0.5
    quality_per_step: float = 0.25


@dataclass(frozen=True)
class LocomotionParams:
    """What tells walking from running, and both from a side-step, a hop or a jump."""

    min_running_speed: float = 0.9
    max_walking_speed: float = 1.4
    max_running_step_s: float = 0.39
    max_bounce_error: float = 0.12  # between the head's step time and the feet's, as a share
    min_other_speed: float = 0.75
    max_dip: float = 0.042  # of the head at full stride
    min_side_step: float = 0.53  # its length
    min_running_step: float = 2.95  # over the shins' reach
    sure_rise: float = 0.014  # of the head at full stride, with a shorter step
    max_hop_reach: float = 0.135
    max_closed_spread: float = 0.055  # a long skirt hides the scissoring too, but never closes up
    min_scissoring: float = 0.085  # the amplitude of the shins' spread, over the step's length
    min_fast_scissoring: float = 0.06  # a runner's long coat hides some, and few hop so fast


@dataclass(frozen=True)
class PostureParams:
    """How far ahead of the hips a rider's or a pusher's limbs stay. A walker's swing about them."""

    knees_ahead: float = 0.115
    hands_ahead: float = 0.14
    elbows_ahead: float = 0.055  # a telephone or a parcel is held with the elbows in
    sample_every: float = 0.08  # of travel, so that sitting and standing do not count
    min_samples: int = 4
    min_confidence: float = 0.2  # of a joint


@dataclass(frozen=True)
class LegParams:
    """When legs count as hidden."""

    max_ankle_confidence: float = 0.3
    max_trunk: float = 0.33  # from the shoulders to the hips
    max_shins: float = 0.2  # the width of both together
    min_share: float = 0.7  # of a pass's bodies


@dataclass(frozen=True)
class TempoParams:
    """When a walk cannot be at its true speed. Rates are in steps a second."""

    usual: float = 1.85
    slowest: float = 0.9
    fastest: float = 3.2  # runners are quicker, but their steps are longer for their reach
    steps_per_reach: tuple[float, float] = 2.2, 3.1
    trials: int = 24
    min_regularity: float = 0.7
    min_reach: float = 0.135  # a hopper's or a rider's is less
    max_reach: float = 0.25  # a sprinter's is more
    min_travel: float = 0.6
    steadiness: float = 0.98  # the correlation of travel with time
    min_samples: int = 7
    max_samples: int = 150


@dataclass(frozen=True)
class SegmentParams:
    """Which segments are oblique, and which are worth keeping."""

    # A slanting path shortens the step in the image, while the body grows or shrinks.
    min_oblique_growth: float = 0.035
    max_oblique_step: float = 0.29
    oblique_step_per_growth: float = 1.5
    min_quality: float = 0.6  # summed over its cycles


@dataclass(frozen=True)
class PassParams:
    """When a pass is a person's, and when it is not a walker's."""

    min_bodies: int = 2  # one alone may be the model's mistake
    min_occluded_frames: int = 5  # which do instead
    side_margin_px: float = 1
    max_resting_change: float = 0.12  # in the extent of all their bodies together
    # So well seen over so long a way, a walker would have shown steps.
    gliding_bodies: int = 20
    gliding_travel: float = 1.5


@dataclass(frozen=True)
class MeasureParams:
    """How a walk is measured, and how much of it each measure needs."""

    upright_quantile: float = 0.8  # of a walker's heights, at which they stand straight
    running_crouch: float = 0.975  # a runner never stands at full height
    max_side_on_growth: float = 0.05  # with more, the picture hides much of the speed
    steps_for_growth: float = 1.5
    steps_for_tempo: float = 2
    steps_a_degree: float = 1.8  # of the smooth path, since a turn or a change of pace is not sway
    max_degree: int = 4
    steps_for_symmetry: float = 3.5
    steps_for_variability: float = 4.5
    min_bounce_regularity: float = 0.5
    max_halving_error: float = 0.15  # of the head's rate, from twice the legs'
    # With less of the beat explained, or an unlikely step for the shins' reach, none is given.
    min_samples: int = 5
    min_regularity: float = 0.7
    steps_per_reach: tuple[float, float] = 2.1, 3.5
    brisk_speed: float = 0.65  # no slanting path shows so much, so the step must be longer
    min_brisk_step: float = 2.28
    ridge: float = 1e-3  # a sample
    peak_power: float = 7  # the tip of a peak is unsteady, and the whole of it hides a limp
    min_step_weight: float = 0.6  # of the median step's; less was seen only in part


@dataclass(frozen=True)
class GaitTypeParams:
    """The bounds of the gait types that docs/measures.md defines.

    Those of the unusual ones lie beyond 99 in 100 healthy walks: `gaitwatch-lab population gaits`.
    """

    max_stroll_froude: float = 0.1
    min_hurry_froude: float = 0.32
    max_jog_froude: float = 0.9
    min_sprint_froude: float = 2.5
    min_steps: float = 3  # for an unusual type, which must also show in each half of them
    max_slow_froude: float = 0.06  # side-on, all three are slower
    max_slow_cadence: float = 95  # for a totter in any other view
    max_level_clearance: float = 0.055  # more is a view from above or aslant, which shortens steps
    max_shuffle_stride: float = 0.5
    max_shuffle_clearance: float = 0.035
    min_totter_sway: float = 0.021
    half_sway: float = 0.6  # the share of that which each half must show
    max_tiptoe_sole: float = 0.12


@dataclass(frozen=True)
class FallParams:
    """What a fall is. Lengths are in the height that the person had before, standing or sitting."""

    memory_s: float = 2.0
    lead_up_s: float = 1.5  # before that, to tell whether they were already sinking
    min_boxes: int = 3
    min_height_px: float = 24  # in the foreground
    # Drops of the head
    begun_drop: float = 0.1
    suspect_drop: float = 0.3
    lost_drop: float = 0.17  # enough to suspect, if the track is lost on the way
    tipping_drop: float = 0.015  # likewise, if their trunk was tipping
    low_drop: float = 0.45  # a fall, if they lie
    flat_drop: float = 0.7  # a fall in any pose
    max_drop_per_shrink: float = 2  # a box that moves down and keeps its height has not dropped
    lying_aspect: float = 1.15  # width over height
    suspect_within_s: float = 1.0
    low_within_s: float = 1.8
    stays_down_s: float = 1.0
    flicker_s: float = 0.3  # for which they may be lost sight of, while down
    max_travel: float = 0.35  # while down
    give_up_s: float = 5.0
    quiet_s: float = 15.0  # after a fall, no other is reported at that place
    # The trunk's angles from upright, in radians
    tipping_tilt: float = 0.14
    lying_tilt: float = 1.0
    pose_keeps_s: float = 0.6
    # Under a high camera
    walked_before_s: float = 0.3
    walked_down: float = 0.18  # a second
    walked_for_s: tuple[float, float] = 0.4, 1  # the least and the most that it is asked for
    upright_descent: float = 0.05  # of their lowest point in the picture, which also shows that
    lying_descent: float = 0.3
    length_from_above: float = 1.1
    # Finding them in the foreground
    still_s: float = 0.6
    reach_across: float = 1.3
    reach_down: float = 0.5
    min_bystander_height: float = 0.6
    max_bystander_overlap: float = 0.5
    closing: float = 0.06  # the side of the morphological closing
    min_area: float = 0.02  # in square heights, with shadow counting for less
    extent_quantiles: tuple[float, float] = 0.03, 0.97


@dataclass(frozen=True)
class TriangulationParams:
    """When two views of a pose agree, and what is taken from them."""

    max_gap_s: float = 0.25  # between poses, to interpolate
    max_reprojection_error: float = 0.04
    min_parallax: float = 0.25  # the sine of the rays' angle; with less, depth is a guess
    range_quantiles: tuple[float, float] = 0.03, 0.97
