"""The tracker's tuned numbers.

Lengths are in body heights and speeds in heights a second, unless a name ends in `_px`. An overlap
is the share of the smaller box that lies in the other. A ratio is of two heights.
"""

from dataclasses import dataclass

MIN_GAIT_RATE = 7  # observations a second; with fewer, steps cannot be told apart
SEGMENTER_COST = 0.25  # of one run, with all the work that follows it, in BlazePose runs


@dataclass(frozen=True)
class MotionParams:
    """How a track's place, size and colours follow its observations."""

    velocity_memory_s: float = 0.4
    vertical_gain: float = 0.5  # on the velocity, since a box's middle bobs
    height_gain: float = 0.4
    height_gain_after_gap: float = 0.7
    gap_s: float = 0.3
    part_ratio: float = 1.35  # a body so much taller shows that the track held only a part
    height_memory_s: float = 0.6  # over which growth is measured
    tallest_decay_per_s: float = 0.15
    narrowing_gain: float = 0.3  # the width rises at once, and falls by this
    colours_every_s: float = 0.2
    max_colour_gain: float = 0.3
    upright_ratio: float = 0.9  # of their tallest; under it they stoop
    min_walking_speed: float = 0.15
    max_walking_speed: float = 1.2
    min_growth_per_s: float = 0.07  # of someone who walks towards the camera or away


@dataclass(frozen=True)
class SearchParams:
    """How a track is found in the foreground, between observations."""

    sigma: float = 0.08
    sigma_per_s: float = 0.6  # while it coasts
    max_sigma: float = 0.4
    young_s: float = 0.5  # its velocity is not yet known
    young_sigma: float = 0.3
    distance_penalty: float = 0.1  # at one sigma across
    vertical_penalty: float = 2  # times that, up or down
    colour_sigma: float = 40  # levels of 255
    shape_weight: float = 0.3  # of a foreground pixel of any colour
    colour_weight: float = 0.7  # more, if it has the track's own
    hidden_weight: float = 0.45  # of a pixel that a nearer person covers
    min_support: float = 0.2  # the share of the template that must be found
    gain: float = 0.8
    trunk_width: float = 0.3  # that hides people behind
    fresh_s: float = 0.2  # so soon after an observation, prediction beats the foreground
    settled_hits: int = 4  # before it does
    foreground_every_s: float = 0.06
    idle_foreground_every_s: float = 0.115  # with no one in view
    calm_foreground_every_s: float = 0.195  # with only clear walkers
    motion_over_s: float = 0.19
    motion_contrast: float = 0.875  # of the foreground's least
    motion_share: float = 0.01  # of the box's pixels


@dataclass(frozen=True)
class LifeParams:
    """When a track is confirmed, doubted and dropped."""

    hits_to_confirm: int = 2  # the model is wrong now and then, but seldom twice running
    misses_to_doubt: int = 2
    denials_to_refute: int = 3
    lost_after_s: float = 2.0
    lost_at_edge_after_s: float = 0.5
    exit_margin: float = 0.12  # from the frame's side to their middle
    current_s: float = 0.3  # seen this lately, a track explains what is at its place
    max_tracks: int = 32
    left_overlap: float = 0.25  # with their place in that picture, once they have left it
    stirring_px: int = 30  # of foreground, after which the first picture is searched for people
    under_way_s: float = 0.25  # whoever stirs so soon after that picture must be found at once
    verdict_takes_s: float = 0.2  # BlazePose's is used this much later, however soon it comes
    # How far a walker's knees, hands and elbows may be ahead of the hips.
    usual_reach: tuple[float, float, float] = 0.095, 0.11, 0.04
    max_reaches: int = 3  # so that as many usual poses clear them
    # Across and down: kept out of the background, and out of the proposals.
    unlearnt_margins: tuple[float, float] = 0.12, 0.08
    explained_margins: tuple[float, float] = 0.05, 0.06
    # Found within this time and these runs of the first picture, they may be in it.
    first_picture_s: float = 1
    first_picture_runs: float = 3


@dataclass(frozen=True)
class AssociationParams:
    """Which track an observed body belongs to."""

    touching_overlap: float = 0.05
    hiding_overlap: float = 0.4
    min_fit_overlap: float = 0.3
    # The most that a body's height may differ from the expected, either way.
    trusted_ratio: float = 1.35
    verified_ratio: float = 2
    proposal_ratio: float = 1.4
    aimed_ratio: float = 1.09  # with more, the segmenter aims again
    max_aims: int = 4
    overshoot: float = 4  # times what reached past the box
    min_joint: float = 0.25  # the confidence of the shoulders, hips and knees, to start a track
    trusted_presence: float = 0.7  # of the segmenter; with less, BlazePose is asked
    sure_presence: float = 0.9  # of the segmenter, which then counts as verified for the height
    # A body under this share of a walker's height is taken for a part of them, for so long.
    dwindled_ratio: float = 0.7
    sudden_s: float = 0.4
    overlapped_ratio: float = 1.25
    agreeing_ratio: float = 1.1  # between the two models
    segmenter_share: float = 0.25  # of an enrolled mask
    same_place_offset: float = 0.15
    same_place_overlap: float = 0.6
    scrap_ratio: float = 0.55  # a foot, a bag or a shadow is shorter than this
    scrap_margin: float = 0.3
    mirrored_across: float = 0.2  # from under their feet, where a wet floor shows them again
    mirrored_down: tuple[float, float] = -0.12, 0.4
    part_ratio: float = 0.7  # a track that holds only a leg is shorter than this
    part_overlap: float = 0.7
    swap_factor: float = 0.5  # the other's colours must fit by this factor better
    swap_margin: float = 0.05  # and by this much more
    max_colour_distance: float = 0.5  # to reidentify, from 0 to 1
    coinciding_overlap: float = 0.7  # which excuses any colours
    overlap_discount: float = 0.5
    max_reidentify_cost: float = 1.2


@dataclass(frozen=True)
class ProposalParams:
    """How blobs are followed, and how soon one that was refused is tried again."""

    forget_after_s: float = 0.5
    min_hits: int = 2
    newcomer_tries: int = 6  # until which a blob that may be a person hastens the foreground
    remember_dismissed_s: float = 3.0  # a door is out of sight whenever it is shut
    following_overlap: float = 0.2
    reopening_margin: float = 0.25
    reopening_overlap: float = 0.8
    same_size_ratio: float = 1.3
    steady_s: float = 0.1
    second_chance_travel: float = 0.5  # times the square of its dismissals
    moved_travel: float = 0.15
    retry_s: float = 0.05
    retry_growth: float = 1.6  # with each miss
    max_retry_if_moved_s: float = 0.3
    max_retry_s: float = 2
    min_aspect: float = 0.12  # width over height
    min_entering_aspect: float = 0.25
    max_aspect: float = 1.2
    sweep_height: float = 0.65  # of the frame's
    sweep_aspect: float = 0.8
    sweeps_per_height: float = 2.2  # across the frame
    max_sweeps: int = 8
    sweep_rest_s: float = 1.0  # between its places, if all had been still
    sweep_waits_s: float = 0.4
    forget_hint_s: float = 0.6
    max_hints: int = 2  # one after another
    max_misses_to_hint: int = 4
    min_hint_ratio: float = 0.5
    screen_again_s: float = 0.04  # times how often the segmenter has found no one
    max_screen_again_s: float = 0.4
    max_blobs: int = 128


@dataclass(frozen=True)
class DemandParams:
    """Which model each track and proposal asks for, and how often."""

    still_after_s: float = 1.0
    max_walker_misses: int = 3
    verify_every_s: float = 3.0
    confirm_within_s: float = 0.3  # even if they are not yet wholly in view
    confirm_again_s: float = 0.2  # times the square of the denials
    leaving_factor: float = 2  # on the side margin
    segmenter_rate: float = 15  # runs a second, for each person
    decided_segmenter_rate: float = 12.5
    running_segmenter_rate: float = 30
    max_upright_aspect: float = 0.85  # width over height, at full stride
    min_height_px: float = 32  # far too few for a name, so not worth a walker's run
    side_margin: float = 0.15  # from the frame's side to their middle; nearer, too little shows
    # BlazePose still sees what the segmenter finds no one in, since they may be seated.
    detect_anyway_s: float = 0.5
    detect_unlikely_s: float = 1.5  # for a blob of low priority, or one at the side


@dataclass(frozen=True)
class SchedulerParams:
    """Shares of the runs, while walkers could use them all."""

    likely_share: float = 0.15
    unlikely_share: float = 0.025
    check_share: float = 0.2
    check_every_s: float = 0.8


@dataclass(frozen=True)
class ReflectionParams:
    """When one track is another's image in glass."""

    max_tracks: int = 6  # in view; the work grows as their square
    min_change: float = 1.5  # a deviation, in levels of 255, under which nothing has moved
    min_likeness: float = 0.85  # a correlation
    max_strength: float = 0.85  # of the image, over the walker's
    min_votes: int = 2
    min_share: float = 0.6  # of all its votes


@dataclass(frozen=True)
class TrackerParams:
    """All of them, for the lab to sweep."""

    motion: MotionParams = MotionParams()
    search: SearchParams = SearchParams()
    life: LifeParams = LifeParams()
    association: AssociationParams = AssociationParams()
    reflections: ReflectionParams = ReflectionParams()
    proposals: ProposalParams = ProposalParams()
    demands: DemandParams = DemandParams()
    scheduler: SchedulerParams = SchedulerParams()
