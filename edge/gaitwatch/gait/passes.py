"""One person's time in view."""

import math
import statistics
import uuid
from collections import Counter

from gaitwatch.events import Reason
from gaitwatch.gait.cycles import CycleFinder
from gaitwatch.gait.posture import Posture
from gaitwatch.gait.segments import Segment, add_to
from gaitwatch.gait.space import Pose
from gaitwatch.gait.trace import Trace, extend
from gaitwatch.tracking.params import MIN_GAIT_RATE
from gaitwatch.types import EDGE_PX, Body, Box, Cycle, Gait, Track

MIN_HEIGHT = 48  # pixels
MIN_LOOKS = 2  # one alone may be the model's mistake
GLIDING_LOOKS, GLIDING_TRAVEL = (
    20,
    1.5,
)  # so well seen over so many body heights, a walker would have shown steps


class Pass:
    def __init__(self, time_s: float, frame_size: tuple[int, int], *, keep_bodies: bool) -> None:
        self.id = str(uuid.uuid4())
        self.start_s = self.end_s = time_s
        self.frame_size = frame_size
        self.bodies: list[Body] = []  # those seen whole and alone; kept only for enrolment
        self.segments: dict[str, Segment] = {}
        self.strikes_s: list[float] = []
        self.latest: Trace | None = None  # of the latest cycle
        self._traces: dict[str, list[Trace]] = {}  # by manner
        self.joints: list[Pose] = []
        self.had_company = False
        self._keep_bodies = keep_bodies
        self._finder = CycleFinder()
        self._posture = Posture()
        self._looks: Counter[str] = Counter()
        self._heights: list[float] = []
        self._covered: Box | None = None

    def observe(self, track: Track, time_s: float, *, is_starved: bool = False) -> Cycle | None:
        self._looks["starved"] += is_starved
        if track.seen:
            self.end_s = time_s
        self._looks["frames"] += 1
        self._looks["occluded"] += track.overlapped
        if not (body := track.body):
            return None
        self._heights.append(body.box.height)
        self._covered = body.box.union(self._covered or body.box)
        self._looks["feet_cut_off"] += body.box.bottom >= self.frame_size[1] - EDGE_PX
        if not self._is_whole(body.box):
            self._looks["cut_off"] += 1
            return None
        self._looks["whole"] += 1
        self._posture.add(body)
        if body.joints is not None:
            self.joints.append((body.time_s, body.joints))
        if self._keep_bodies:
            self.bodies.append(body)
        return self._count(self._finder.add(body))

    def note_company(self) -> None:
        self.had_company = True

    def finish(self) -> Cycle | None:
        return self._count(self._finder.finish())

    @property
    def is_person(self) -> bool:
        return len(self._heights) >= MIN_LOOKS or self._looks["occluded"] >= 5

    @property
    def cycles(self) -> int:
        return sum(segment.cycles for segment in self.segments.values())

    @property
    def best_segment(self) -> Segment | None:
        return max(self.segments.values(), key=lambda segment: segment.quality, default=None)

    @property
    def gait(self) -> Gait | None:
        if self._posture.is_wheeled:
            return "other"
        return (
            self.best_segment.gait
            if self.best_segment
            else "other"
            if self._travels_without_steps
            else None
        )

    @property
    def trace(self) -> Trace | None:
        """The longest unbroken part of the best segment."""
        manner = max(self.segments, key=lambda each: self.segments[each].quality, default="")
        return max(self._traces.get(manner, ()), key=lambda each: len(each.rows), default=None)

    @property
    def height(self) -> float:
        return statistics.median(self._heights) if self._heights else MIN_HEIGHT

    @property
    def share_with_feet(self) -> float:
        """Of the looks, those in which the feet were in the picture."""
        return 1 - self._looks["feet_cut_off"] / max(1, len(self._heights))

    @property
    def fault(self) -> Reason | None:
        """Why no one should be named or enrolled from this pass."""
        height = self.height
        if self._looks["cut_off"] > self._looks["whole"] and not self.segments:
            return "cut_off"
        if height < MIN_HEIGHT:
            return "too_small"
        if self._posture.is_wheeled:
            return "not_walking"
        if self.segments:
            return "not_walking" if self.gait == "other" else None
        if 2 * self._looks["occluded"] > self._looks["frames"]:
            return "occluded"
        if self._travels_without_steps:
            return "not_walking"
        return "overloaded" if self._was_starved else "no_cycle"

    @property
    def _was_starved(self) -> bool:
        """Whether the box had too little time to see steps, however they walked."""
        seen_too_seldom = len(self._heights) < MIN_GAIT_RATE * (self.end_s - self.start_s)
        return seen_too_seldom and 2 * self._looks["starved"] > self._looks["frames"]

    @property
    def _travels_without_steps(self) -> bool:
        watched = self._looks["whole"] >= max(GLIDING_LOOKS, 7 * (self.end_s - self.start_s))
        return bool(
            watched and self._covered and self._covered.width > GLIDING_TRAVEL * self.height
        )

    def _is_whole(self, box: Box) -> bool:
        width, height = self.frame_size
        return box.left > 1 and box.right < width - 1 and box.has_head_and_feet(height)

    def _count(self, cycle: Cycle | None) -> Cycle | None:
        if cycle:
            add_to(self.segments, cycle)
            self.latest = Trace.of(cycle)
            extend(self._traces.setdefault(cycle.manner, []), self.latest)
            latest_s = self.strikes_s[-1] + cycle.step_s / 2 if self.strikes_s else -math.inf
            self.strikes_s += [strike_s for strike_s in cycle.strikes_s if strike_s > latest_s]
        return cycle
