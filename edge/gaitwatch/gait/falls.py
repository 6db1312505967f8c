"""Someone drops quickly, and stays down.

A track's box and pose say that a drop has begun. The models often lose people who lie, so the
foreground too says how it ends. All boxes here are in the foreground's pixels.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaitwatch.gait.heaps import heap_in
from gaitwatch.gait.params import FallParams
from gaitwatch.gait.posture import trunk_tilt
from gaitwatch.types import Array, Box, Foreground, Track

PARAMS = FallParams()


class Drop(NamedTuple):
    """A confirmed fall: whose, and when it began."""

    track: int
    start_s: float


class _Position(NamedTuple):
    time_s: float
    box: Box
    tilt: float | None = None  # of the trunk, if it was seen just then


class _Suspect:
    """Someone whose head has dropped from where it was in `before`."""

    def __init__(self, before: Box, start_s: float, *, is_from_above: bool) -> None:
        self.before = before
        self.start_s = start_s
        self._is_from_above = is_from_above
        self._was_quick = False
        self._has_fallen = False
        self._down: _Position | None = None  # since when, and where
        self._seen_down_s = -math.inf
        self._clear_s: Array | None = None  # when each pixel was last background

    def confirm(
        self, time_s: float, foreground: Array, others: list[Box], own: _Position | None
    ) -> bool:
        """True once, when they have stayed down for long enough. `own` is their latest pose."""
        if self._has_fallen:
            return False
        heaps = self._heaps(time_s, foreground, others, own)
        if any(self._drop(each) > PARAMS.low_drop for each in heaps):
            self._was_quick = True
        heap = next(filter(self._is_down, heaps), None)
        if not heap:
            if time_s - self._seen_down_s > PARAMS.flicker_s:
                self._down = None
            return False
        self._seen_down_s = time_s
        if not self._down or self._has_moved(self._down.box, heap):
            self._down = _Position(time_s, heap)
        self._has_fallen = time_s - self._down.time_s >= PARAMS.stays_down_s
        return self._has_fallen

    def _heaps(
        self, time_s: float, foreground: Array, others: list[Box], own: _Position | None
    ) -> list[Box]:
        """What may be them. A thing that they knocked joins their blob, but it does not rest."""
        if self._clear_s is None or self._clear_s.shape != foreground.shape:
            self._clear_s = np.full(foreground.shape, time_s)
        self._clear_s[foreground == 0] = time_s
        heaps = [heap_in(foreground, self.before, others)]
        if not own or (own.tilt or 0) > PARAMS.lying_tilt:
            still = foreground * (time_s - self._clear_s > PARAMS.still_s)
            heaps += [heap_in(still, self.before, others), own.box if own else None]
        return [heap for heap in heaps if heap and (not own or heap.overlap(own.box))]

    def _drop(self, heap: Box) -> float:
        return (heap.top - self.before.top) / self.before.height

    def _is_down(self, heap: Box) -> bool:
        # From above, someone who walks under the camera shrinks, and someone who falls grows long.
        length = math.hypot(heap.width, heap.height)
        is_lying = heap.width > PARAMS.lying_aspect * heap.height
        descent = (heap.bottom - self.before.bottom) / self.before.height
        is_nearer = descent > (PARAMS.lying_descent if is_lying else PARAMS.upright_descent)
        is_from_above = self._is_from_above or is_nearer
        if is_from_above and length < PARAMS.length_from_above * self.before.height:
            return False
        return self._drop(heap) >= (PARAMS.low_drop if is_lying else PARAMS.flat_drop)

    def _has_moved(self, earlier: Box, heap: Box) -> bool:
        travel = math.dist((earlier.x, earlier.bottom), (heap.x, heap.bottom))
        return travel > PARAMS.max_travel * self.before.height

    @property
    def is_down(self) -> bool:
        return self._down is not None

    @property
    def lifetime_s(self) -> float:
        if self._has_fallen:
            return PARAMS.quiet_s
        return PARAMS.give_up_s if self._was_quick else PARAMS.low_within_s


class FallWatch:
    """Detects falls at one camera."""

    def __init__(self) -> None:
        self._histories: dict[int, deque[_Position]] = {}
        self._suspects: dict[int, _Suspect] = {}

    @property
    def suspects(self) -> list[int]:
        """The tracks that may be falling, or have just fallen."""
        return list(self._suspects)

    def update(self, time_s: float, tracks: Sequence[Track], foreground: Foreground) -> list[Drop]:
        """Gives the falls that this frame confirms."""
        mask, shrink = foreground
        for number in self._histories.keys() - {track.id for track in tracks}:
            self._suspect(number, time_s, is_seen=False)  # they may have fallen out of the picture
        self._histories = {track.id: self._histories.get(track.id, deque()) for track in tracks}
        for track in tracks:
            self._follow(track, time_s, foreground)
        falls = []
        for number, suspect in list(self._suspects.items()):
            others = [each.box.scaled(shrink) for each in tracks if each.id != number and each.seen]
            if suspect.confirm(time_s, mask, others, self._latest_pose(number, time_s)):
                falls.append(Drop(number, suspect.start_s))
            if time_s - suspect.start_s > suspect.lifetime_s:
                del self._suspects[number]
        return falls

    def _follow(self, track: Track, time_s: float, foreground: Foreground) -> None:
        history = self._histories[track.id]
        box = track.box.scaled(foreground.shrink)
        if track.seen and not track.overlapped:
            inside = box._replace(top=max(box.top, 0), bottom=min(box.bottom, len(foreground.mask)))
            history.append(
                _Position(time_s, inside, trunk_tilt(track.body) if track.body else None)
            )
        while history and time_s - history[0].time_s > PARAMS.memory_s + PARAMS.lead_up_s:
            history.popleft()
        if not track.overlapped:
            self._suspect(track.id, time_s, is_seen=track.seen)

    def _suspect(self, number: int, time_s: float, *, is_seen: bool) -> None:
        history = self._histories[number]
        earlier = self._suspects.get(number)
        if not history or (earlier and (earlier.is_down or not is_seen)):
            return
        if any(each.before.overlap(history[-1].box) for each in self._suspects.values()):
            return
        if suspect := _suspect_in(history, time_s, is_seen=is_seen):
            self._suspects[number] = suspect

    def _latest_pose(self, number: int, time_s: float) -> _Position | None:
        """With their greatest tilt of late, since the joints of someone who lies are unsteady."""
        history = self._histories.get(number, ())
        recent = (each for each in history if time_s - each.time_s < PARAMS.pose_keeps_s)
        poses = [each for each in recent if each.tilt is not None]
        if not poses:
            return None
        return poses[-1]._replace(tilt=max(each.tilt or 0 for each in poses))


def _suspect_in(history: Sequence[_Position], time_s: float, *, is_seen: bool) -> _Suspect | None:
    """None unless the head has just dropped far and quickly, or they were lost as they tipped."""
    if is_seen and not _has_sunk(history):
        return None
    recent = [each for each in history if time_s - each.time_s <= PARAMS.memory_s]
    if len(recent) < PARAMS.min_boxes:
        return None
    tallest = max((each.box for each in recent), key=lambda box: box.height)
    # The model may lose a leaning figure's legs.
    before = tallest._replace(bottom=max(each.box.bottom for each in recent))
    if before.height < PARAMS.min_height_px or before.width > before.height * PARAMS.lying_aspect:
        return None
    now_s, now, _ = recent[-1]
    if not is_seen:  # the last observations of a lost track are often of something else
        now_s, now, _ = max(reversed(recent), key=lambda each: each.box.top)

    height = before.height
    least = PARAMS.suspect_drop if is_seen else PARAMS.lost_drop
    if before.top - history[0].box.top > PARAMS.lost_drop * before.height:
        # They were sinking already, as in lying down, so `before` may be only a part of them.
        if _was_lying(history, time_s - PARAMS.memory_s):
            return None
        height = max(each.box.height for each in history)
        least = PARAMS.suspect_drop
    if not is_seen and _has_tipped(recent):
        least = PARAMS.tipping_drop
    shrinkage = before.height - now.height
    if min(now.top - before.top, PARAMS.max_drop_per_shrink * shrinkage) / height <= least:
        return None

    begun = PARAMS.begun_drop * before.height
    start_s, upright, _ = [each for each in recent if each.box.top - before.top < begun][-1]
    if not 0 <= now_s - start_s <= PARAMS.suspect_within_s:
        return None
    before = Box.around(upright.x, before.y, before.width, before.height)
    return _Suspect(before, start_s, is_from_above=_walked_down(history, now_s))


def _has_sunk(history: Sequence[_Position]) -> bool:
    """A quick first test, which nearly every frame fails."""
    now = history[-1].box
    return now.top - min(each.box.top for each in history) > PARAMS.suspect_drop * now.height


def _was_lying(history: Sequence[_Position], before_s: float) -> bool:
    tilts = [each.tilt for each in history if each.tilt is not None and each.time_s < before_s]
    return bool(tilts) and min(tilts) > PARAMS.lying_tilt


def _has_tipped(recent: Sequence[_Position]) -> bool:
    """Or their trunk, which was found before, no longer is."""
    tilts = [each.tilt for each in recent if each.tilt is not None]
    return bool(tilts) and (recent[-1].tilt is None or max(tilts) - tilts[0] > PARAMS.tipping_tilt)


def _walked_down(history: Sequence[_Position], now_s: float) -> bool:
    """Whether head and feet both went down the picture, before the drop."""
    early = [each for each in history if now_s - each.time_s > PARAMS.walked_before_s]
    if not early:
        return False
    (first_s, first, _), (last_s, last, _) = early[0], early[-1]
    descent = min(last.top - first.top, last.bottom - first.bottom) / last.height
    return bool(descent > PARAMS.walked_down * np.clip(last_s - first_s, *PARAMS.walked_for_s))
