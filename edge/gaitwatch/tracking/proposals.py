"""Things that may be people, and when each is worth a run of a model."""

import math
from dataclasses import dataclass

from gaitwatch.foreground.blobs import Blob
from gaitwatch.system.backoff import Backoff
from gaitwatch.tracking.params import ProposalParams
from gaitwatch.types import Box


@dataclass(eq=False)
class Proposal:
    """A blob, followed from frame to frame; or, with no area, a place that is observed once."""

    box: Box
    params: ProposalParams
    area: int = 0
    is_low_priority: bool = False
    seen_s: float = 0
    steady_s: float = 0  # since when it has been in every frame, at one size
    observed_s: float = -math.inf
    detected_s: float = -math.inf  # when it appeared, or BlazePose last ran on it
    hits: int = 0  # foregrounds in a row that it has been in
    screenings: int = 0  # in which the segmenter found no one
    misses: int = 0
    missed: Box | None = None
    dismissals: int = 0  # misses when it was in plain view
    dismissed: Box | None = None

    @property
    def is_newcomer(self) -> bool:
        tries = self.screenings + self.misses
        return not self.is_low_priority and tries < self.params.newcomer_tries

    def is_remembered(self, now_s: float) -> bool:
        if self.dismissed:
            return now_s - self.seen_s < self.params.remember_dismissed_s
        return self.is_recent(now_s)

    def is_recent(self, now_s: float) -> bool:
        return now_s - self.seen_s < self.params.forget_after_s

    def may_be(self, box: Box, now_s: float) -> bool:
        params = self.params
        if self.is_recent(now_s) and self.box.overlap(box) > params.following_overlap:
            return True
        if not self.dismissed or not self._is_same_size(self.dismissed, box):
            return False
        # A door that opens again shows first beside where it was last seen.
        beside = self.dismissed.padded(params.reopening_margin * box.height, 0)
        return beside.overlap(box) > params.reopening_overlap

    def follow(self, blob: Blob, now_s: float, previous_s: float) -> None:
        self.hits = self.hits + 1 if self.seen_s == previous_s else 1
        if self.seen_s != previous_s or not self._is_same_size(blob.box, self.box):
            self.steady_s = now_s
        self.box = blob.box
        self.area = blob.area
        self.seen_s = now_s
        flickers = now_s - self.steady_s < self.params.steady_s
        self.is_low_priority = not blob.is_figure or flickers or self._stays_dismissed()

    def is_upright(self, stage: Box) -> bool:
        params = self.params
        least = params.min_entering_aspect if self.is_at_side(stage) else params.min_aspect
        return least < self.box.width / self.box.height < params.max_aspect

    def is_at_side(self, stage: Box) -> bool:
        return self.box.left <= stage.left + 1 or self.box.right >= stage.right - 1

    def is_due(self, now_s: float) -> bool:
        """What is missed again and again is tried less and less, unless it moves or grows."""
        params = self.params
        if self.hits < params.min_hits:  # a snowflake is never in one place twice
            return False
        rest_s = min(self.screenings * params.screen_again_s, params.max_screen_again_s)
        if not self.is_newcomer and now_s - self.observed_s < rest_s:
            return False
        if not self.missed or self._has_outgrown(self.missed):
            return True
        has_moved = self._distance(self.missed) > params.moved_travel * self.box.height
        longest_s = params.max_retry_if_moved_s if has_moved else params.max_retry_s
        backoff = Backoff(params.retry_s, longest_s, params.retry_growth)
        return now_s - self.observed_s >= backoff.wait_s(self.misses)

    def demote(self) -> None:
        self.is_low_priority = True

    def screen(self) -> None:
        self.screenings += 1

    def note_observed(self, now_s: float) -> None:
        self.observed_s = now_s

    def miss(self, hint: Box | None) -> "Proposal | None":
        """BlazePose saw no one in it. Gives a place to try next, if its `hint` earns one."""
        params = self.params
        hints = 0 if self.area else self.misses
        self.detected_s = self.observed_s
        if self.missed and self._has_outgrown(self.missed):
            self.misses = self.dismissals = 0
        place = None
        if hint and hints < params.max_hints and self.misses < params.max_misses_to_hint:
            is_unlikely = (
                self.is_low_priority or hint.height < params.min_hint_ratio * self.box.height
            )
            place = Proposal(
                hint, params, is_low_priority=is_unlikely, seen_s=self.observed_s, misses=hints + 1
            )
        if not self.is_low_priority and (not place or place.is_low_priority):
            self.dismissals += 1
            self.dismissed = self.box
        self.misses += 1
        self.missed = self.box
        return place

    def _stays_dismissed(self) -> bool:
        """Someone may step out of a dismissed door, so travel earns ever rarer second chances."""
        if not self.dismissed or self._has_outgrown(self.dismissed):
            return False
        travel = self._distance(self.dismissed) / self.dismissed.height
        return travel < self.params.second_chance_travel * self.dismissals**2

    def _distance(self, other: Box) -> float:
        return math.dist((self.box.x, self.box.y), (other.x, other.y))

    def _has_outgrown(self, other: Box) -> bool:
        return self.box.height > self.params.same_size_ratio * other.height

    def _is_same_size(self, one: Box, other: Box) -> bool:
        shorter, taller = sorted((one.height, other.height))
        return taller < self.params.same_size_ratio * shorter


class Proposals:
    """The proposals of one camera."""

    def __init__(self, params: ProposalParams) -> None:
        self._params = params
        self._blobs: list[Proposal] = []
        self._places: list[Proposal] = []
        self._time_s = self._swept_s = self._place_tried_s = -math.inf
        self._is_sweep_unhurried = False

    def __bool__(self) -> bool:
        return bool(self._places) or any(each.is_recent(self._time_s) for each in self._blobs)

    @property
    def has_newcomer(self) -> bool:
        """Whether one may well be a person, and has hardly been tried."""
        return any(each.is_newcomer for each in self._blobs if each.seen_s == self._time_s)

    def clear(self) -> None:
        self._blobs = []
        self._places = []

    def sweep(self, stage: Box, now_s: float, stirring_x: float | None = None) -> None:
        """Tries the whole frame, for people who are in the background's first picture.

        Give `stirring_x` if all had been still. Only that place is urgent then, and the rest are
        spread out, since all at once would stall a small box.
        """
        params = self._params
        height = params.sweep_height * stage.height
        count = min(
            math.ceil(params.sweeps_per_height * stage.width / stage.height), params.max_sweeps
        )
        middles = (stage.left + stage.width * (n + 0.5) / count for n in range(count))
        boxes = [Box.around(x, stage.y, params.sweep_aspect * height, height) for x in middles]
        first_x = stage.x if stirring_x is None else stirring_x
        boxes.sort(key=lambda box: abs(box.x - first_x))
        self._places = [Proposal(box, params) for box in boxes]
        self._blobs = []
        self._swept_s = now_s
        self._place_tried_s = -math.inf
        self._is_sweep_unhurried = stirring_x is not None

    def update(self, blobs: list[Blob], now_s: float) -> None:
        earlier = [each for each in self._blobs if each.is_remembered(now_s)]
        self._blobs = []
        for blob in blobs:
            near = [each for each in earlier if each.may_be(blob.box, now_s)]
            if near:
                # The latest first, or a walker would take on the past of a door that they pass.
                proposal = max(near, key=lambda each: (each.seen_s, each.box.overlap(blob.box)))
                earlier.remove(proposal)
            else:
                proposal = Proposal(Box(0, 0, 0, 0), self._params, detected_s=now_s)
            proposal.follow(blob, now_s, self._time_s)
            self._blobs.append(proposal)
        self._blobs += earlier[: self._params.max_blobs - len(self._blobs)]
        self._time_s = now_s

    def due(self, now_s: float, stage: Box, *, has_walkers: bool) -> list[Proposal]:
        """The likeliest first."""
        blobs = [
            each
            for each in self._blobs
            if each.seen_s == now_s and each.is_upright(stage) and each.is_due(now_s)
        ]
        blobs.sort(key=lambda each: (each.is_low_priority, -each.area / (1 + each.misses) ** 2))
        self._places = [
            each
            for each in self._places
            if not each.misses or now_s - each.seen_s < self._params.forget_hint_s
        ]
        hints = [each for each in self._places if each.misses]
        swept = [each for each in self._places if not each.misses]
        if self._is_sweep_unhurried:
            has_rested = now_s - self._place_tried_s >= self._params.sweep_rest_s
            swept = swept[:1] if has_rested and not has_walkers else []
        queue = hints + blobs + swept
        # Just after a sweep, any blob may be someone who was in the first picture. Later, rain
        # must not hold the sweep up.
        if now_s - self._swept_s >= self._params.sweep_waits_s:
            queue.sort(key=lambda each: each.is_low_priority)
        return queue

    def accept(self, proposal: Proposal) -> None:
        if proposal.area:
            self._blobs.remove(proposal)
        else:
            self._drop_place(proposal)

    def refuse(self, proposal: Proposal, hint: Box | None) -> None:
        if not proposal.area:
            self._drop_place(proposal)
        if place := proposal.miss(hint):
            self._places.append(place)

    def _drop_place(self, place: Proposal) -> None:
        self._places.remove(place)
        self._place_tried_s = place.observed_s
