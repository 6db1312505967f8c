"""One person's time in view."""

import math
import statistics
import uuid

from gaitwatch.events import Reason
from gaitwatch.gait.cycles import CycleFinder
from gaitwatch.gait.legs import Legs
from gaitwatch.gait.params import PassParams
from gaitwatch.gait.posture import Posture
from gaitwatch.gait.segments import Segment, add_to
from gaitwatch.gait.space import Pose
from gaitwatch.gait.tempo import Tempo
from gaitwatch.gait.trace import Trace, extend, longest
from gaitwatch.tracking.params import MIN_GAIT_RATE
from gaitwatch.types import EDGE_PX, Body, Box, Cycle, Gait, Track

PARAMS = PassParams()
MIN_HEIGHT = 48  # pixels


class Pass:
    """Turns one track into gait cycles, and keeps what they add up to."""

    def __init__(self, time_s: float, frame_size: tuple[int, int], *, keep_bodies: bool) -> None:
        self.id = str(uuid.uuid4())
        self.start_s = self.end_s = time_s
        self.frame_size = frame_size
        self.bodies: list[Body] = []  # those seen whole and alone; kept only for enrolment
        self.segments: dict[str, Segment] = {}  # by manner
        self.strikes_s: list[float] = []
        self.latest: Trace | None = None  # of the latest cycle
        self.joints: list[Pose] = []
        self.had_company = False
        self._keep_bodies = keep_bodies
        self._finder = CycleFinder()
        self._posture = Posture()
        self._legs = Legs()
        self.tempo = Tempo()
        self._traces: dict[str, list[Trace]] = {}  # by manner
        self._heights: list[float] = []  # of every body
        self._first: Box | None = None
        self._covered: Box | None = None
        self._is_reflection = self._is_confirmed = False
        self._frames = 0
        self._starved_frames = 0
        self._occluded_frames = 0
        self._whole_bodies = 0
        self._footless_bodies = 0

    def observe(self, track: Track, time_s: float, *, is_starved: bool = False) -> Cycle | None:
        """Takes the track as it is in one frame, and gives any cycle that this completes."""
        self._frames += 1
        self._is_reflection = track.is_reflection
        self._is_confirmed = track.is_confirmed
        if is_starved:
            self._starved_frames += 1
        if track.overlapped:
            self._occluded_frames += 1
        if track.seen:
            self.end_s = time_s
        body = track.body
        if not body:
            return None
        self._heights.append(body.box.height)
        self._first = self._first or body.box
        self._covered = body.box.union(self._covered or body.box)
        if body.box.bottom >= self.frame_size[1] - EDGE_PX:
            self._footless_bodies += 1
        if not self._is_whole(body.box, track.stage):
            return None
        self._whole_bodies += 1
        self._posture.add(body)
        self._legs.add(body)
        if not self.best_segment or self.best_segment.gait != "walk":
            self.tempo.add(body)
        if body.joints is not None:
            self.joints.append((body.time_s, body.joints))
        if self._keep_bodies:
            self.bodies.append(body)
        return self._record(self._finder.add(body))

    def note_company(self) -> None:
        """Records that someone else was in view too."""
        self.had_company = True

    def finish(self) -> Cycle | None:
        """Gives the steps that were left over when the track ended."""
        return self._record(self._finder.finish())

    @property
    def is_person(self) -> bool:
        if self._is_reflection:
            return False
        if not self._is_confirmed:  # but nothing else has a walker's steps
            return any(each.gait == "walk" and each.cycles for each in self.segments.values())
        is_observed = len(self._heights) >= PARAMS.min_bodies
        return is_observed or self._occluded_frames >= PARAMS.min_occluded_frames

    @property
    def resting_place(self) -> Box | None:
        """Where they are, if they have never moved."""
        if not self._covered or not self._first:
            return None
        grown = max(
            self._covered.width - self._first.width, self._covered.height - self._first.height
        )
        return self._first if grown < PARAMS.max_resting_change * self._first.height else None

    @property
    def cycles(self) -> int:
        return sum(segment.cycles for segment in self.segments.values())

    @property
    def best_segment(self) -> Segment | None:
        return self.segments.get(self._best_manner)

    @property
    def trace(self) -> Trace | None:
        """The longest unbroken part of the best segment."""
        return longest(self._traces[self._best_manner]) if self.segments else None

    @property
    def gait(self) -> Gait | None:
        fault = self._gait_fault
        if fault == "not_walking":
            return "other"
        return self.best_segment.gait if self.best_segment and not fault else None

    @property
    def has_draped_legs(self) -> bool:
        return self._legs.are_draped

    @property
    def height(self) -> float:
        """The median, in pixels."""
        return statistics.median(self._heights) if self._heights else MIN_HEIGHT

    @property
    def share_with_feet(self) -> float:
        """Of the observations, those in which the feet were in the picture."""
        return 1 - self._footless_bodies / max(1, len(self._heights))

    @property
    def fault(self) -> Reason | None:
        """Why no one should be named or enrolled from this pass."""
        if self._whole_bodies < len(self._heights) / 2 and not self.segments:
            return "cut_off"
        if self.height < MIN_HEIGHT:
            return "too_small"
        return self._gait_fault

    @property
    def _gait_fault(self) -> Reason | None:
        if self._posture.is_wheeled:
            return "not_walking"
        if self._legs.are_cut:
            return "legs_hidden"
        gait = self.best_segment.gait if self.best_segment else None
        if gait != "walk" and (error := self.tempo.error):
            return "too_fast" if error > 1 else "too_slow"
        if gait in ("walk", "run"):
            return None
        if self._legs.are_draped:
            return "legs_hidden"
        if gait == "other":
            return "not_walking"
        if self._occluded_frames > self._frames / 2:
            return "occluded"
        if self._travels_without_steps:
            return "not_walking"
        return "overloaded" if self._was_starved else "no_cycle"

    @property
    def _best_manner(self) -> str:
        return max(self.segments, key=lambda manner: self.segments[manner].quality, default="")

    @property
    def _bodies_needed(self) -> float:
        """To see steps throughout the pass."""
        return MIN_GAIT_RATE * (self.end_s - self.start_s)

    @property
    def _was_starved(self) -> bool:
        """Whether the box had too little time to see steps, however they walked."""
        return len(self._heights) < self._bodies_needed and self._starved_frames > self._frames / 2

    @property
    def _travels_without_steps(self) -> bool:
        is_well_seen = self._whole_bodies >= max(PARAMS.gliding_bodies, self._bodies_needed)
        if not (is_well_seen and self._covered) or self.tempo.has_steps:
            return False
        return self._covered.width > PARAMS.gliding_travel * self.height

    def _is_whole(self, box: Box, stage: Box) -> bool:
        from_side = min(box.left - stage.left, stage.right - box.right)
        return from_side > PARAMS.side_margin_px and box.has_head_and_feet(stage.bottom)

    def _record(self, cycle: Cycle | None) -> Cycle | None:
        if cycle:
            add_to(self.segments, cycle)
            self.latest = Trace.of(cycle)
            extend(self._traces.setdefault(cycle.manner, []), self.latest)
            # Two cycles share a strike, and each has its own estimate of it.
            known_s = self.strikes_s[-1] + cycle.step_s / 2 if self.strikes_s else -math.inf
            self.strikes_s += [strike_s for strike_s in cycle.strikes_s if strike_s > known_s]
        return cycle
