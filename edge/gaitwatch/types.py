"""The data that moves between stages."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SILHOUETTE_SHAPE = (128, 88)
EDGE_PX = 0.3  # a soft mask that is cut off ends this near the edge of the frame
JOINTS = (
    "nose",
    *(
        f"{side}_{part}"
        for part in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel", "toe")
        for side in ("left", "right")
    ),
)

PAIRS = {  # the places of the left and the right one in JOINTS
    part: [JOINTS.index(f"{side}_{part}") for side in ("left", "right")]
    for part in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
}
_LIMBS = [PAIRS[part] for part in ("hip", "knee", "wrist", "elbow")]
_EACH_ROW = np.ones(SILHOUETTE_SHAPE[0], np.float32)
_COLUMN_POWERS = (np.arange(SILHOUETTE_SHAPE[1])[:, None] + 0.5) ** np.arange(3)
_FAINT = 1e-6  # a level in every column, so that empty rows have a middle
# For each peak, a table that turns levels of at least half of it into 1, and the rest into 0.
_HALF_OR_MORE = [bytes((peak + 1) // 2).ljust(256, b"\1") for peak in range(256)]

Origin = Literal["model", "foreground", "given"]  # as stored: BlazePose, the segmenter, or a mask


class GaitwatchError(Exception):
    """A fault that the user can act on. Its text is one line that names the cause."""


@dataclass(frozen=True)
class Frame:
    """One picture from a camera or a clip."""

    image: Array  # BGR, uint8
    time_s: float  # from the source's first frame

    @property
    def view(self) -> "Box":
        return Box(0, 0, self.image.shape[1], self.image.shape[0])


class Box(NamedTuple):
    """A rectangle in pixels, from the corner of the image, so that pixel 0 spans 0 to 1."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        """The box with this centre and size."""
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def has_head_and_feet(self, frame_height: float) -> bool:
        """Whether it is clear of the frame's top and bottom."""
        return self.top > EDGE_PX and self.bottom < frame_height - EDGE_PX

    def scaled(self, factor: float) -> "Box":
        """The same box in an image that is `factor` times as large."""
        left, top, right, bottom = self
        return Box(left * factor, top * factor, right * factor, bottom * factor)

    def relative_to(self, left: float, top: float) -> "Box":
        """The same box in a crop whose corner is there."""
        return Box(self.left - left, self.top - top, self.right - left, self.bottom - top)

    def padded(self, across: float, down: float) -> "Box":
        """Grown on each side, by pixels."""
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def with_margins(self, across: float, down: float) -> "Box":
        """Grown on each side, by shares of its own height."""
        return self.padded(across * self.height, down * self.height)

    def union(self, other: "Box") -> "Box":
        """The smallest box that holds both."""
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that lies in the other."""
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        if across <= 0 or down <= 0:
            return 0
        return across * down / min(self.width * self.height, other.width * other.height)

    def region(self) -> tuple[slice, slice]:
        """Its rows and columns, to index an image with."""
        left, top, right, bottom = map(round, self)
        return slice(max(top, 0), max(bottom, 0)), slice(max(left, 0), max(right, 0))


@dataclass(frozen=True, eq=False)
class Body:
    """One observation of one person. It holds no camera pixels."""

    time_s: float
    silhouette: Array  # SILHOUETTE_SHAPE, uint8, soft
    corner: tuple[float, float]  # where the silhouette's top left corner lies in the frame
    scale: float  # frame pixels to one of the silhouette's
    joints: Array | None  # for each of JOINTS: x and y in the frame, and a confidence
    origin: Origin

    @cached_property
    def outline(self) -> Box:
        """The body's extent within the silhouette, to a fraction of a pixel."""
        columns = self.silhouette.max(0).tobytes()
        peak = max(max(columns), 1)
        left, right = _extent(columns, peak)
        top, bottom = _extent(self.silhouette.max(1).tobytes(), peak)
        return Box(left, top, right, bottom)

    @cached_property
    def axis(self) -> float:
        """The column that runs through the trunk, which swinging limbs do not move."""
        return self.columns_of(round(self.outline.top), round(self.outline.y) + 1)[0]

    def columns_of(self, top: int, bottom: int) -> tuple[float, float]:
        """The mean column of the silhouette between two rows, and the standard deviation."""
        rows = self.silhouette[top:bottom]
        levels = np.add(_EACH_ROW[: len(rows)].dot(rows), _FAINT, dtype=float)
        mass, total, squares = levels.dot(_COLUMN_POWERS).tolist()
        mean = total / mass
        return mean, math.sqrt(max(squares / mass - mean**2, 0))

    @cached_property
    def box(self) -> Box:
        """The body's extent in the frame."""
        x, y = self.corner
        left, top, right, bottom = self.outline.scaled(self.scale)
        return Box(float(left + x), float(top + y), float(right + x), float(bottom + y))

    @property
    def x(self) -> float:
        """The trunk's column in the frame."""
        return self.corner[0] + self.axis * self.scale

    def limbs_from_hips(self) -> Array:
        """How far to their right the knees, hands and elbows are, in heights. Each is a mean."""
        assert self.joints is not None
        across = self.joints[_LIMBS, 0].mean(1)
        limbs: Array = (across[1:] - across[0]) / self.box.height
        return limbs


def _extent(profile: bytes, peak: int) -> tuple[float, float]:
    """Where a profile rises to half its peak and where it falls again, to a fraction of a pixel."""
    levels = b"\0%b\0" % profile  # bytes are searched far quicker than so short an array
    inside = levels.translate(_HALF_OR_MORE[peak])
    first, last = (inside.find(1), inside.rfind(1)) if 1 in inside else (1, len(profile))
    start = first - sum(levels[first - 1 : first + 1]) / peak
    end = last - 1 + sum(levels[last : last + 2]) / peak
    return start, end


@dataclass(frozen=True)
class Track:
    """Where one person is in one frame."""

    id: int
    box: Box
    seen: bool  # false while they are hidden, and the box is a prediction
    overlapped: bool  # by another person
    body: Body | None  # only if they were observed in this frame, clear of others
    last_body: Body
    stage: Box  # the frame, without any black bands
    is_reflection: bool = False  # of someone else in view
    is_confirmed: bool = True  # as a person, by more than the segmenter


class Foreground(NamedTuple):
    """Which pixels of a small copy of the frame differ from the empty scene."""

    mask: Array
    shrink: float  # its size over the frame's


Facing = Literal["side", "front", "back"]
View = Literal[Facing, "oblique_front", "oblique_back"]
VIEWS: tuple[View, ...] = "front", "oblique_front", "side", "oblique_back", "back"  # in turn
Gait = Literal["walk", "run", "other"]
GaitType = Literal[
    "stroll", "walk", "hurry", "jog", "run", "sprint", "shuffle", "totter", "tiptoe", "other"
]


@dataclass(frozen=True, eq=False)
class Cycle:
    """Two steps, from a heel strike to the same heel's next; or one step, which does for both.

    The bodies just before the first strike come along. So do those after a walk's last cycle, as a
    cycle of no steps.
    """

    bodies: tuple[Body, ...]
    phases: Array  # of each body, in steps from the first strike
    strikes_s: tuple[float, ...]
    facing: Facing
    gait: Gait
    leftwards: bool
    step_s: float
    speed: float  # across the image, in body heights a second
    growth: float  # of the body's height in the image, as a share a second
    quality: float  # 0 to 1

    @property
    def manner(self) -> str:
        """The gait and the facing. Cycles can be added together only if it is the same."""
        return f"{self.gait}-{self.facing}"

    @property
    def steps(self) -> int:
        return len(self.strikes_s) - 1
