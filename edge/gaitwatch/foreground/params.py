"""The foreground's tuned numbers.

Levels are of 255. Pixels are those of the small frame, and other lengths are in a blob's heights.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BackgroundParams:
    """How the empty scene is learnt, and what counts as a change in it."""

    learn_every_s: float = 0.2
    max_learning_s: float = 1  # a longer gap between frames counts as this
    scene_levels_per_s: float = 15  # the pace of the running median
    noise_levels_per_s: float = 2
    noise_factor: float = 3  # a change is this many times a pixel's noise
    grain_factor: float = 3.5  # and this many times the whole picture's
    max_grain: float = 12  # when well lit; a greater change everywhere is a new scene
    well_lit_level: float = 110  # in a dimmer scene, the least contrast falls in proportion
    dusk_dimming: float = 0.55  # under it, colours are mostly noise
    min_dimming: float = 0.25
    mixture_threshold: float = 25  # MOG2's squared Mahalanobis distance
    mixture_variance_ratio: float = 8  # a Gaussian's greatest over its least
    mixture_memory_s: float = 40
    mixture_redraw_rate: float = 0.5  # the learning rate for a redrawn scene
    black_level: float = 6  # a frame with a lower mean shows nothing
    max_gain: float = 1.4  # of exposure, either way, before the scene itself is rescaled
    new_scene_share: float = 0.35  # of the pixels
    min_shadow_ratio: float = 0.6  # of the lit brightness
    max_shadow_tint: float = 0.12  # between two channels' ratios
    ghost_edge_ratio: float = 1.8  # an outline's strength in the scene over that in the frame
    soft_edge_share: float = 0.45  # of its full depth, the most that light changes in three pixels
    edge_quantile: float = 0.95
    inpaint_margin_px: int = 2
    inpaint_radius_px: int = 3
    body_level: int = 64  # above which a body's soft mask is painted out


@dataclass(frozen=True)
class BlobParams:
    """How connected components become upright figures."""

    min_height_px: int = 12
    max_uncluttered: int = 25  # pieces
    openings_px: tuple[int, ...] = 5, 7
    min_piece_area_px: int = 8
    min_stacked_share: float = 0.3  # of the narrower piece's width, shared with the other
    max_stacked_gap: float = 0.3
    column_window: float = 0.15  # over which the columns' sums are smoothed
    half_width: float = 0.2  # kept on each side of the fullest column
    min_fill: float = 0.25  # of its box
    min_share: float = 0.45  # of the whole blob
    side_margin: float = 0.17  # from the frame's side to its middle, for a model to judge it


@dataclass(frozen=True)
class MotionGateParams:
    """What passes the motion gate."""

    width_px: int = 160
    look_every_s: float = 0.07
    contrast_share: float = 0.75  # of the foreground's least
    min_changed: int = 4  # values, of the three in each pixel
    open_every_s: float = 0.9  # even with no motion, so that the background follows the light


@dataclass(frozen=True)
class ScreeningParams:
    """What makes a frame a gap. Motion is in changed values of a thumbnail."""

    width_px: int = 160
    min_motion: int = 45
    frozen_share: float = 0.04  # of the motion before
    longest_freeze_s: float = 1.5
    grey_levels: int = 5  # either side of mid-grey
    max_coloured: float = 0.25  # the share of a broken frame that is not mid-grey
    greying: float = 0.35  # that, over the last good frame's
    mending: float = 0.75  # of the change with which it broke
    longest_grey_s: float = 5  # a camera's key frames are seldom further apart


@dataclass(frozen=True)
class TamperParams:
    """When a picture counts as dark, covered or moved."""

    check_every_s: float = 1.0
    patience_s: float = 10.0  # lights, infrared and passing lorries all settle sooner
    percentiles: tuple[float, ...] = 1, 95, 99  # of the darkest, bright and brightest levels
    dark_level: float = 24
    light_again_level: float = 30  # hysteresis, so that dusk raises one fault and not many
    max_grain: float = 0.1  # of the brightness; with more, a walker is lost in it
    blank_levels: float = 4  # darkest to brightest; even a plain wall is lit less evenly
    blur_sigma_px: float = 1.4
    gradient_window_px: int = 31  # of the high-pass filter on the gradients
    edge_window_px: int = 11  # and of that on their strength
    learning_rate: float = 0.01  # a check; daylight and snow change a view slowly
    min_checks: int = 6
    # A tile's edges are correlated with its usual ones.
    landmark_correlation: float = 0.6  # on average
    in_place_correlation: float = 0.45  # in one check
    settled_margin: float = 0.2  # by which the last check's edges must correlate better
    min_detail: float = 0.001  # of the brightness; less is only the codec's banding
    blurred_share: float = 0.35  # of the usual detail
    min_landmarks: int = 8
    min_landmarks_if_occupied: int = 12  # people who stand still pass for some
    lost_share: float = 0.25  # of the landmarks, in place
    found_share: float = 0.4
