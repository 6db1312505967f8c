"""All that the tracker knows of one person."""

import math

from gaitwatch.tracking.params import TrackerParams
from gaitwatch.tracking.template import TemplateTracker
from gaitwatch.types import Array, Body, Box, Track


class TrackState:
    """A hit is an observation that found them, and a miss is one that did not."""

    def __init__(self, number: int, body: Body, image: Array, params: TrackerParams) -> None:
        self.id = number
        self.template = TemplateTracker(body, image, params)
        self.body = body  # the latest
        self.hits = 1
        self.misses = 0  # in a row
        self.seen_s = self.moved_s = self.verified_s = body.time_s
        self.observed_s = body.time_s - params.scheduler.check_every_s / 2  # so it is checked soon
        self.due_s = -math.inf  # for the next run
        self.baffles_segmenter = False  # at its latest try
        self.overlapped = False
        self.crossed: list[TrackState] = []  # since the last clear observation
        self._params = params.life

    @property
    def box(self) -> Box:
        return self.template.box

    @property
    def is_tentative(self) -> bool:
        return self.hits < self._params.hits_to_confirm

    @property
    def is_doubted(self) -> bool:
        return self.misses >= self._params.misses_to_doubt

    def is_current(self, now_s: float) -> bool:
        return now_s - self.seen_s < self._params.current_s

    def is_lost(self, now_s: float) -> bool:
        if self.is_tentative and self.is_doubted:
            return True
        return now_s - self.seen_s > self._params.lost_after_s

    def has_left(self, view: Box, now_s: float) -> bool:
        box = self.box
        margin = self._params.exit_margin * box.height
        heading = self.template.filter.velocity[0]
        if box.x < margin and heading <= 0:
            return True
        if box.x > view.right - margin and heading >= 0:
            return True
        if not 0 < box.y < view.bottom:
            return True
        is_at_edge = box.left < 1 or box.right > view.right - 1
        return is_at_edge and now_s - self.seen_s > self._params.lost_at_edge_after_s

    def view(self, now_s: float) -> Track:
        """As later stages see it."""
        return Track(
            id=self.id,
            box=self.box,
            seen=self.seen_s == now_s,
            overlapped=self.overlapped,
            body=self.body if self.body.time_s == now_s and not self.overlapped else None,
            last_body=self.body,
        )

    def note_seen(self, now_s: float) -> None:
        if not self.is_doubted:
            self.seen_s = now_s

    def note_moved(self, now_s: float) -> None:
        self.moved_s = now_s

    def note_observed(self, now_s: float) -> None:
        self.observed_s = now_s

    def note_segmented(self, now_s: float, every_s: float, *, has_failed: bool) -> None:
        self.due_s = max(self.due_s, now_s - every_s / 2) + every_s
        self.baffles_segmenter = has_failed

    def note_touching(self, touching: list["TrackState"], everyone: list["TrackState"]) -> None:
        self.overlapped = bool(touching)
        self.crossed = [other for other in everyone if other in touching or other in self.crossed]

    def hit(self, body: Body, image: Array, *, is_verified: bool) -> None:
        self.template.update(body, image)
        self.body = body
        self.seen_s = body.time_s
        self.hits += 1
        self.misses = 0
        self.crossed = []
        if is_verified:
            self.verified_s = body.time_s

    def miss(self) -> None:
        self.misses += 1

    def carry_on(self, lost: "TrackState") -> None:
        """This is the same person, found again."""
        self.id = lost.id
        if not lost.is_tentative:
            self.hits += 1

    def swap_with(self, other: "TrackState") -> None:
        self.id, other.id = other.id, self.id
        self.template.swap_colours(other.template)
