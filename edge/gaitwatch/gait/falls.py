"""Someone drops quickly, and stays down.

The model loses people who lie, so a track only says that a drop has begun. The foreground says how
it ends. All boxes here are in the foreground's pixels.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.gait.params import FallParams
from gaitwatch.types import Array, Box, Foreground, Track

PARAMS = FallParams()


class Drop(NamedTuple):
    """A confirmed fall: whose, and when it began."""

    track: int
    start_s: float


class _Position(NamedTuple):
    time_s: float
    box: Box


class _Suspect:
    """Someone whose head has dropped from where it was in `before`."""

    def __init__(self, before: Box, start_s: float) -> None:
        self.before = before
        self.start_s = start_s
        self._was_quick = False
        self._has_fallen = False
        self._down: _Position | None = None  # since when, and where

    def confirm(self, time_s: float, foreground: Array, others: list[Box]) -> bool:
        """True once, when they have stayed down for long enough."""
        if self._has_fallen:
            return False
        height = self.before.height
        heap = _heap(foreground, self.before, others)
        drop = (heap.top - self.before.top) / height if heap else 0
        if drop > PARAMS.low_drop:
            self._was_quick = True
        is_lying = heap is not None and heap.width > PARAMS.lying_aspect * heap.height
        if not heap or drop < (PARAMS.low_drop if is_lying else PARAMS.flat_drop):
            self._down = None
            return False
        if not self._down or abs(heap.x - self._down.box.x) > PARAMS.max_travel * height:
            self._down = _Position(time_s, heap)
        self._has_fallen = time_s - self._down.time_s >= PARAMS.stays_down_s
        return self._has_fallen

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
        self._histories = {track.id: self._histories.get(track.id, deque()) for track in tracks}
        for track in tracks:
            self._follow(track, time_s, foreground)
        falls = []
        for number, suspect in list(self._suspects.items()):
            others = [each.box.scaled(shrink) for each in tracks if each.id != number and each.seen]
            if suspect.confirm(time_s, mask, others):
                falls.append(Drop(number, suspect.start_s))
            if time_s - suspect.start_s > suspect.lifetime_s:
                del self._suspects[number]
        return falls

    def _follow(self, track: Track, time_s: float, foreground: Foreground) -> None:
        history = self._histories[track.id]
        box = track.box.scaled(foreground.shrink)
        if track.seen and not track.overlapped:
            inside = box._replace(top=max(box.top, 0), bottom=min(box.bottom, len(foreground.mask)))
            history.append(_Position(time_s, inside))
        while history and time_s - history[0].time_s > PARAMS.memory_s + PARAMS.lead_up_s:
            history.popleft()
        if track.overlapped or any(each.before.overlap(box) for each in self._suspects.values()):
            return
        if track.id in self._suspects and not track.seen:  # a predicted box drifts off
            return
        if suspect := _suspect(history, time_s, is_seen=track.seen):
            self._suspects[track.id] = suspect


def _suspect(history: Sequence[_Position], time_s: float, *, is_seen: bool) -> _Suspect | None:
    """None unless the head has just dropped far, and quickly."""
    recent = [each for each in history if time_s - each.time_s <= PARAMS.memory_s]
    if len(recent) < PARAMS.min_boxes:
        return None
    tallest = max((box for _, box in recent), key=lambda box: box.height)
    # The model may lose a leaning figure's legs.
    before = tallest._replace(bottom=max(box.bottom for _, box in recent))
    if before.height < PARAMS.min_height_px or before.width > before.height * PARAMS.lying_aspect:
        return None
    now_s, now = recent[-1]
    if not is_seen:  # the last observations of a lost track are often of something else
        now_s, now = max(reversed(recent), key=lambda each: each.box.top)

    height = before.height
    least = PARAMS.suspect_drop if is_seen else PARAMS.lost_drop
    if before.top - history[0].box.top > PARAMS.lost_drop * before.height:
        # They were sinking already, as in lying down, so `before` may be only a part of them.
        height = max(box.height for _, box in history)
        least = PARAMS.suspect_drop
    shrinkage = before.height - now.height
    if min(now.top - before.top, PARAMS.max_drop_per_shrink * shrinkage) / height <= least:
        return None

    begun = PARAMS.begun_drop * before.height
    start_s, upright = [each for each in recent if each.box.top - before.top < begun][-1]
    if not 0 <= now_s - start_s <= PARAMS.suspect_within_s:
        return None
    return _Suspect(Box.around(upright.x, before.y, before.width, before.height), start_s)


def _heap(foreground: Array, before: Box, others: list[Box]) -> Box | None:
    """The largest blob near where someone was, without its thin ends or any bystander."""
    height = before.height
    reach = PARAMS.reach_across * height
    floor = before.bottom + PARAMS.reach_down * height
    rows, columns = Box(before.x - reach, before.top, before.x + reach, floor).region()
    solid = (foreground > 0).view(np.uint8)
    for other in others:
        is_standing = other.height > PARAMS.min_bystander_height * height
        if is_standing and other.overlap(before) < PARAMS.max_bystander_overlap:
            solid[other.region()] = 0
    near = solid[rows, columns]
    if not near.size:
        return None
    side = round(PARAMS.closing * height) | 1
    closed = cv2.morphologyEx(near, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    count, labels = cv2.connectedComponents(closed)
    weights = foreground[rows, columns] * near / 255  # a shadow counts, since it may be clothes
    areas = np.bincount(labels.ravel(), weights.ravel(), count)
    if areas.max() < PARAMS.min_area * height**2:
        return None
    down, across = np.nonzero(labels == areas.argmax())
    top, bottom = (np.quantile(down, PARAMS.extent_quantiles) + rows.start).tolist()
    left, right = (np.quantile(across, PARAMS.extent_quantiles) + columns.start).tolist()
    return Box(left, top, right + 1, bottom + 1)
