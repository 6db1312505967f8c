"""Whether a camera still sees what it should: it may be dark, covered, or knocked to one side."""

import math

import cv2
import numpy as np

from gaitwatch.events import Fault
from gaitwatch.types import Array, Frame

SIZE = 192, 128
EVERY_S = 1.0
PATIENCE_S = 10.0  # lights, infrared and passing lorries all settle sooner
DARK, LIGHT_AGAIN = (
    24,
    30,
)  # levels of the brightest twentieth; two, so that dusk raises one fault and not many
BLANK = 4  # levels from darkest to brightest; even a plain wall is lit less evenly

# The picture is judged in tiles, because a person, a van or a shadow changes only some of them.
ROWS, COLUMNS = 4, 6
ALIKE, STEADY = (
    0.45,
    0.6,
)  # correlations of a tile's edges with its usual ones: in one look, and on average
FEWEST, FEWEST_WITH_PEOPLE = 8, 12  # landmarks; people who stand still look like some
LOST, FOUND = 0.25, 0.4  # the share of landmarks that are in place
FAINTEST = 0.001  # detail, as a share of the brightness; under this it is only the codec's banding
MIN_LOOKS = 6
SETTLED = 0.2  # how much more a look must be like the last than like the usual
BLURRED = 0.35  # of the usual detail
LEARNING = 0.01  # a look; daylight and snow change a view slowly


class TamperDetector:
    def __init__(self) -> None:
        self.fault: Fault | None = None
        self.doubt: Fault | None = None  # from the latest look alone
        self._landmarks = _Landmarks()
        self._looked_s = -math.inf
        self._doubted_s: float | None = None

    def accept_view(self) -> None:
        self._landmarks = _Landmarks()

    def observe(self, frame: Frame, *, occupied: bool) -> None:
        if 0 <= frame.time_s - self._looked_s < EVERY_S:
            return
        self._looked_s = frame.time_s
        fault = self.doubt = self._judge(frame.image, occupied)
        if not fault:
            self.fault = self._doubted_s = None
        elif self._doubted_s is None or frame.time_s < self._doubted_s:
            self._doubted_s = frame.time_s
        elif frame.time_s - self._doubted_s >= PATIENCE_S:
            self.fault = fault

    def _judge(self, image: Array, occupied: bool) -> Fault | None:
        grey = cv2.cvtColor(
            cv2.resize(image, SIZE, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY
        )
        darkest, bright, brightest = np.percentile(grey, (1, 95, 99))
        if bright < (LIGHT_AGAIN if self.fault == "dark" else DARK):
            return "dark"
        if brightest - darkest <= BLANK:
            return "covered"
        return self._landmarks.check(
            grey, occupied=occupied, doubted=self.doubt in ("covered", "moved")
        )


class _Landmarks:
    """The tiles whose edges stay put. A view that has none, such as a plain wall, is never found wanting.

    Upright and level edges are counted apart, since a pan leaves the level ones where they were.
    """

    def __init__(self) -> None:
        self._looks = 0
        self._usual: Array = np.zeros(1)
        self._previous: Array = np.zeros(1)
        self._steadiness, self._detail = np.zeros((2, 2, ROWS * COLUMNS))

    def check(self, grey: Array, *, occupied: bool, doubted: bool) -> Fault | None:
        edges, detail = _edges_by_tile(grey)
        likeness = (edges * _unit(self._usual)).sum(-1)
        marks = (self._steadiness > STEADY) & (self._detail > FAINTEST)
        known, in_place = marks.sum(1), (marks & (likeness > ALIKE)).sum(1)
        enough = known >= (FEWEST_WITH_PEOPLE if occupied and not doubted else FEWEST)
        lost = enough & (in_place < (FOUND if doubted else LOST) * known)
        previous, self._previous = self._previous, edges
        if self._looks >= MIN_LOOKS and lost.any():
            if np.median(detail[marks] / self._detail[marks]) < BLURRED:
                return "covered"
            # Faint landmarks also drown in the noise of night. Another view, unlike noise, is the same twice running.
            settled = ((edges * previous).sum(-1) - likeness)[lost].mean() > SETTLED
            return "moved" if settled or doubted else None
        if self._looks:  # the first look has nothing to be like
            self._steadiness += max(LEARNING, 1 / self._looks) * (likeness - self._steadiness)
        self._looks += 1
        share = max(LEARNING, 1 / self._looks)
        self._usual = self._usual + share * (edges - self._usual)
        self._detail += share * (detail - self._detail)
        return None


def _edges_by_tile(grey: Array) -> tuple[Array, Array]:
    """Where the edges are, and how sharp. Only their place is compared: infrared changes their strength and sign."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.4)
    strengths = [
        abs(_fine(cv2.Sobel(smooth, cv2.CV_32F, *order, ksize=1), 31)) for order in ((1, 0), (0, 1))
    ]
    edges = np.array([_tiles(_fine(np.sqrt(strength))) for strength in strengths])
    detail = np.array([_tiles(_fine(strength)).std(1) for strength in strengths])
    return _unit(edges), detail / smooth.mean() + 1e-6


def _fine(image: Array, reach: int = 11) -> Array:
    """Without the slow changes that lighting makes."""
    return np.asarray(image - cv2.blur(image, (reach, reach)))


def _tiles(image: Array) -> Array:
    return (
        image.reshape(ROWS, len(image) // ROWS, COLUMNS, -1)
        .swapaxes(1, 2)
        .reshape(ROWS * COLUMNS, -1)
    )


def _unit(rows: Array) -> Array:
    centred = rows - rows.mean(-1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-6))
