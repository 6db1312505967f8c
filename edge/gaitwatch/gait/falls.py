"""Someone drops quickly, and stays down.

The model loses people who lie, so a track only says that a drop has begun. The foreground says how it ends.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.types import Array, Box, Foreground, Track

# Lengths are in the height that the person had before, standing or sitting.
MEMORY_S, LEAD_UP_S = 2.0, 1.5
BEGUN, SUSPECT, LOST_ON_THE_WAY = 0.1, 0.3, 0.17  # drops of the head
LOW, FLAT = 0.45, 0.7  # a drop that is enough if they lie, and one that is enough in any pose
LYING = 1.3  # width over height
LONGEST_START_S, LONGEST_DROP_S = 1.0, 1.8  # until it is suspect, and until it is low
STAYS_S, GIVE_UP_S, QUIET_S = 1.0, 5.0, 15.0
LEAST_AREA, MOST_TRAVEL = 0.04, 0.35
MIN_HEIGHT = 24  # pixels of the foreground


class Drop(NamedTuple):
    track: int
    start_s: float


@dataclass
class _Suspect:
    before: Box
    start_s: float
    was_quick: bool = False
    down: tuple[float, float] | None = None  # since when, and where
    is_told: bool = False


class FallWatch:
    def __init__(self) -> None:
        self._past: dict[int, deque[tuple[float, Box]]] = {}
        self._suspects: dict[int, _Suspect] = {}

    @property
    def suspects(self) -> list[int]:
        return list(self._suspects)

    def update(self, time_s: float, tracks: Sequence[Track], foreground: Foreground) -> list[Drop]:
        mask, shrink = foreground
        self._past = {track.id: self._past.get(track.id, deque()) for track in tracks}
        for track in tracks:
            self._follow(track, time_s, mask.shape, shrink)
        falls = []
        for number, suspect in list(self._suspects.items()):
            others = [each.box.scaled(shrink) for each in tracks if each.id != number and each.seen]
            if not suspect.is_told and self._has_fallen(
                suspect, time_s, _heap(mask, suspect.before, others)
            ):
                suspect.is_told = True
                falls.append(Drop(number, suspect.start_s))
            kept_s = (
                QUIET_S if suspect.is_told else GIVE_UP_S if suspect.was_quick else LONGEST_DROP_S
            )
            if time_s - suspect.start_s > kept_s:
                del self._suspects[number]
        return falls

    def _follow(self, track: Track, time_s: float, shape: tuple[int, ...], shrink: float) -> None:
        whole, box = self._past[track.id], track.box.scaled(shrink)
        if track.seen and not track.overlapped:
            whole.append(
                (time_s, box._replace(top=max(box.top, 0), bottom=min(box.bottom, shape[0])))
            )
        while whole and time_s - whole[0][0] > MEMORY_S + LEAD_UP_S:
            whole.popleft()
        past = [each for each in whole if time_s - each[0] <= MEMORY_S]
        if (
            len(past) < 3
            or track.overlapped
            or any(each.before.overlap(box) for each in self._suspects.values())
        ):
            return
        if (
            track.id in self._suspects and not track.seen
        ):  # the box is only a prediction, which drifts off
            return
        before = max((each for _, each in past), key=lambda each: each.height)
        # The last looks before a track is lost are often of something else.
        now_s, now = past[-1] if track.seen else max(reversed(past), key=lambda each: each[1].top)
        before = before._replace(
            bottom=max(each.bottom for _, each in past)
        )  # the model may lose a leaning figure's legs
        if before.height < MIN_HEIGHT or before.width > before.height * LYING:
            return
        was_sinking = (
            before.top - whole[0][1].top > LOST_ON_THE_WAY * before.height
        )  # as in lying down
        height = (
            max(each.height for _, each in whole) if was_sinking else before.height
        )  # `before` may be a part
        drop = min(now.top - before.top, 2 * (before.height - now.height)) / height
        if drop > (SUSPECT if track.seen or was_sinking else LOST_ON_THE_WAY):
            start_s, upright = [
                each for each in past if each[1].top - before.top < BEGUN * before.height
            ][-1]
            if 0 <= now_s - start_s <= LONGEST_START_S:
                where = Box.around(upright.x, before.y, before.width, before.height)
                self._suspects[track.id] = _Suspect(where, start_s)

    @staticmethod
    def _has_fallen(suspect: _Suspect, time_s: float, heap: Box | None) -> bool:
        before = suspect.before
        drop = (heap.top - before.top) / before.height if heap else 0
        suspect.was_quick |= drop > LOW
        if not heap or drop < (LOW if heap.width > LYING * heap.height else FLAT):
            suspect.down = None
            return False
        if not suspect.down or abs(heap.x - suspect.down[1]) > MOST_TRAVEL * before.height:
            suspect.down = time_s, heap.x
        return time_s - suspect.down[0] >= STAYS_S


def _heap(foreground: Array, before: Box, others: list[Box]) -> Box | None:
    """The largest thing near where someone was, without its thin ends and without anyone who stands there."""
    height = before.height
    rows, columns = Box(
        before.x - 1.3 * height, before.top, before.x + 1.3 * height, before.bottom + height / 2
    ).region()
    near = (foreground > 0).view(np.uint8)
    for other in (
        each for each in others if each.height > 0.6 * height and each.overlap(before) < 0.5
    ):
        near[other.region()] = 0
    if not (near := near[rows, columns]).size:
        return None
    joined = cv2.morphologyEx(
        near, cv2.MORPH_CLOSE, np.ones((round(0.06 * height) | 1,) * 2, np.uint8)
    )
    count, labels = cv2.connectedComponents(joined)
    # A shadow counts for less, but grey clothes look like one.
    weights = np.bincount(
        labels.ravel(), foreground[rows, columns].ravel() * near.ravel() / 255, count
    )
    if weights.max() < LEAST_AREA * height**2 / 2:
        return None
    down, across = np.nonzero(labels == weights.argmax())
    (top, bottom), (left, right) = (
        np.quantile(each, [0.03, 0.97]).tolist() for each in (down, across)
    )
    return Box(
        left + columns.start, top + rows.start, right + columns.start + 1, bottom + rows.start + 1
    )
