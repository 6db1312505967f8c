"""Whether a camera still sees what it should: it may be dark, covered, or knocked to one side."""

import math

import cv2
import numpy as np

from gaitwatch.events import Fault
from gaitwatch.foreground.params import TamperParams
from gaitwatch.types import Array, Frame

PARAMS = TamperParams()
SIZE = 192, 128
# The picture is judged in tiles, because a person, a van or a shadow changes only some of them.
ROWS, COLUMNS = 4, 6
EPSILON = 1e-6


class TamperDetector:
    """Checks a frame now and then. A `doubt` that lasts becomes a `fault`."""

    def __init__(self) -> None:
        self.fault: Fault | None = None
        self.doubt: Fault | None = None  # from the latest check alone
        self._landmarks = _Landmarks()
        self._previous: Array | None = None
        self._checked_s = -math.inf
        self._doubted_s: float | None = None

    def accept_view(self) -> None:
        """Takes what the camera sees from now on for its usual view."""
        self._landmarks = _Landmarks()

    def observe(self, frame: Frame, *, occupied: bool) -> None:
        """Checks the frame, if it is time to. `occupied` says that someone is in view."""
        if 0 <= frame.time_s - self._checked_s < PARAMS.check_every_s:
            return
        self._checked_s = frame.time_s
        self.doubt = self._check(frame.image, occupied)
        if not self.doubt:
            self.fault = None
            self._doubted_s = None
        elif self._doubted_s is None or frame.time_s < self._doubted_s:
            self._doubted_s = frame.time_s
        elif frame.time_s - self._doubted_s >= PARAMS.patience_s:
            self.fault = self.doubt

    def _check(self, image: Array, occupied: bool) -> Fault | None:
        small = cv2.resize(image, SIZE, interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        darkest, bright, brightest = np.percentile(grey, PARAMS.percentiles)
        dark_level = PARAMS.light_again_level if self.fault == "dark" else PARAMS.dark_level
        leeway = dark_level / PARAMS.dark_level
        if bright < dark_level or leeway * self._grain(grey) > PARAMS.max_grain:
            return "dark"
        if brightest - darkest <= PARAMS.blank_levels:
            return "covered"
        doubted = self.doubt in ("covered", "moved")
        return self._landmarks.check(grey, occupied=occupied, doubted=doubted)

    def _grain(self, grey: Array) -> float:
        """The noise that is left after smoothing, as a share of the brightness.

        It is the fine part of the change between two checks.
        """
        previous, self._previous = self._previous, cv2.blur(grey.astype(np.float32), (3, 3))
        if previous is None:
            return 0
        change = _high_pass(self._previous - previous, 9)[::3, ::3]
        return float(np.median(abs(change)) / (previous.mean() + previous.std() + EPSILON))


class _Landmarks:
    """The tiles whose edges stay put, by normalised cross-correlation with their running mean.

    A view that has none, such as a plain wall, is never at fault. Vertical and horizontal edges
    are counted apart, since a pan leaves the horizontal ones where they were.
    """

    def __init__(self) -> None:
        self._checks = 0
        self._usual: Array = np.zeros(1)
        self._previous: Array = np.zeros(1)
        self._mean_correlation = np.zeros((2, ROWS * COLUMNS))
        self._mean_detail = np.zeros((2, ROWS * COLUMNS))

    def check(self, grey: Array, *, occupied: bool, doubted: bool) -> Fault | None:
        edges, detail = _edges_by_tile(grey)
        previous = self._previous
        self._previous = edges
        correlation = (edges * _normalised(self._usual)).sum(-1)
        steady = self._mean_correlation > PARAMS.landmark_correlation
        landmarks = steady & (self._mean_detail > PARAMS.min_detail)
        known = landmarks.sum(1)
        in_place = (landmarks & (correlation > PARAMS.in_place_correlation)).sum(1)
        fewest = PARAMS.min_landmarks
        if occupied and not doubted:
            fewest = PARAMS.min_landmarks_if_occupied
        share = PARAMS.found_share if doubted else PARAMS.lost_share
        lost = (known >= fewest) & (in_place < share * known)
        if self._checks < PARAMS.min_checks or not lost.any():
            self._learn(edges, detail, correlation)
            return None
        if np.median(detail[landmarks] / self._mean_detail[landmarks]) < PARAMS.blurred_share:
            return "covered"
        # Faint landmarks also drown in the noise of night. Another view, unlike noise, repeats.
        margin = ((edges * previous).sum(-1) - correlation)[lost].mean()
        return "moved" if doubted or margin > PARAMS.settled_margin else None

    def _learn(self, edges: Array, detail: Array, correlation: Array) -> None:
        if self._checks:  # the first has nothing to correlate with
            self._mean_correlation += self._rate() * (correlation - self._mean_correlation)
        self._checks += 1
        self._usual = self._usual + self._rate() * (edges - self._usual)
        self._mean_detail += self._rate() * (detail - self._mean_detail)

    def _rate(self) -> float:
        """Gives a plain mean at first, and then an exponential one."""
        return max(PARAMS.learning_rate, 1 / self._checks)


def _edges_by_tile(grey: Array) -> tuple[Array, Array]:
    """Where the edges are, and how sharp.

    Only their place is compared, since infrared changes their strength and sign.
    """
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), PARAMS.blur_sigma_px)
    edges, detail = [], []
    for order in ((1, 0), (0, 1)):
        gradient = cv2.Sobel(smooth, cv2.CV_32F, *order, ksize=1)
        strength = abs(_high_pass(gradient, PARAMS.gradient_window_px))
        edges.append(_tiles(_high_pass(np.sqrt(strength), PARAMS.edge_window_px)))
        detail.append(_tiles(_high_pass(strength, PARAMS.edge_window_px)).std(1))
    return _normalised(np.array(edges)), np.array(detail) / smooth.mean() + EPSILON


def _high_pass(image: Array, window: int) -> Array:
    """Without the slow changes that lighting makes."""
    return np.asarray(image - cv2.blur(image, (window, window)))


def _tiles(image: Array) -> Array:
    grid = image.reshape(ROWS, len(image) // ROWS, COLUMNS, -1)
    return grid.swapaxes(1, 2).reshape(ROWS * COLUMNS, -1)


def _normalised(rows: Array) -> Array:
    centred = rows - rows.mean(-1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + EPSILON))
