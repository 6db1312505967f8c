"""Things that may be people, and when each is worth a run of the model."""

import math
from dataclasses import dataclass, field

from gaitwatch.types import Box
from gaitwatch.vision.blobs import Blob
from gaitwatch.vision.budget import Demand

FORGET_AFTER_S = 0.5
REMEMBER_DISMISSED_S = 3.0  # a door is out of sight whenever it is shut
STEADY_S = 0.1
SECOND_CHANCE = 0.5  # heights of travel
FORGET_HINT_S = 0.6
SWEEP_WAITS_S = 0.4
MAX_HINTS = 2
MAX_BLOBS = 128


@dataclass(eq=False)
class Candidate(Demand):
    box: Box = field(default_factory=lambda: Box(0, 0, 0, 0))
    seen_s: float = 0
    asked_s: float = -math.inf  # when it appeared, or the borrowed model last saw it
    refusals: int = 0
    refused: Box | None = None
    steady_s: float = 0  # since when it has been in every frame, at one size
    area: int = 0
    dismissals: int = 0  # refusals when it was in plain view
    dismissed: Box | None = None

    @property
    def memory_s(self) -> float:
        return REMEMBER_DISMISSED_S if self.dismissed else FORGET_AFTER_S

    def may_be(self, box: Box, time_s: float) -> bool:
        if time_s - self.seen_s < FORGET_AFTER_S and self.box.overlap(box) > 0.2:
            return True
        # A door that opens again shows first beside where it was last seen.
        was = self.dismissed
        return bool(was and _is_same_size(was, box) and was.padded(0.25 * box.height, 0).overlap(box) > 0.8)

    def follow(self, blob: Blob, time_s: float, previous_s: float) -> None:
        if self.seen_s != previous_s or not _is_same_size(blob.box, self.box):
            self.steady_s = time_s
        self.box, self.area, self.seen_s = blob.box, blob.area, time_s
        self.is_long_shot = not blob.is_figure or time_s - self.steady_s < STEADY_S or self._stays_dismissed()

    def _stays_dismissed(self) -> bool:
        """Someone may step out of a door that the model has refused, so travel earns ever rarer second chances."""
        if not (was := self.dismissed) or self.box.height > 1.3 * was.height:
            return False
        travel = math.dist((self.box.x, self.box.y), (was.x, was.y)) / was.height
        return travel < SECOND_CHANCE * self.dismissals**2

    def is_due(self, time_s: float) -> bool:
        """What the model keeps refusing is asked about less and less, unless it moves or more of it appears."""
        if not self.refused or self.box.height > 1.3 * self.refused.height:
            return True
        moved = math.dist((self.box.x, self.box.y), (self.refused.x, self.refused.y)) > 0.15 * self.box.height
        return time_s - self.looked_s >= min(0.05 * 1.6 ** min(self.refusals, 10), 0.3 if moved else 2)


class Candidates:
    def __init__(self) -> None:
        self._blobs: list[Candidate] = []  # followed from frame to frame
        self._places: list[Candidate] = []  # looked at once
        self._time_s = self._swept_s = -math.inf

    def clear(self) -> None:
        self._blobs, self._places = [], []

    def sweep(self, view: Box, time_s: float) -> None:
        """Look across the whole frame, for people who are in the picture that the background starts from."""
        height = 0.65 * view.height
        count = min(math.ceil(2.2 * view.width / view.height), 8)
        places = [Box.around(view.width * (n + 0.5) / count, view.y, 0.8 * height, height) for n in range(count)]
        self._blobs, self._swept_s = [], time_s
        self._places = [Candidate(box=box) for box in sorted(places, key=lambda box: abs(box.x - view.x))]

    def update(self, blobs: list[Blob], time_s: float) -> None:
        earlier = [each for each in self._blobs if time_s - each.seen_s < each.memory_s]
        self._blobs = []
        for blob in blobs:
            near = [each for each in earlier if each.may_be(blob.box, time_s)]
            # What was here in the last frame comes first, or a walker would take on the past of a door that they pass.
            if candidate := max(near, key=lambda each: (each.seen_s, each.box.overlap(blob.box)), default=None):
                earlier.remove(candidate)
            candidate = candidate or Candidate(asked_s=time_s)
            candidate.follow(blob, time_s, self._time_s)
            self._blobs.append(candidate)
        self._blobs += earlier[: MAX_BLOBS - len(self._blobs)]
        self._time_s = time_s

    def due(self, time_s: float, view: Box) -> list[Candidate]:
        """The likeliest first."""

        def upright(box: Box) -> bool:
            entering = box.left <= 1 or box.right >= view.right - 1
            return (0.25 if entering else 0.12) < box.width / box.height < 1.2

        blobs = [blob for blob in self._blobs if blob.seen_s == time_s and upright(blob.box) and blob.is_due(time_s)]
        blobs.sort(key=lambda blob: (blob.is_long_shot, -blob.area / (1 + blob.refusals) ** 2))
        self._places = [each for each in self._places if not each.refusals or time_s - each.seen_s < FORGET_HINT_S]
        hints = [place for place in self._places if place.refusals]
        queue = [*hints, *blobs, *(place for place in self._places if not place.refusals)]
        # Just after a sweep, any blob may be someone who was in the first picture. Later, rain must not hold it up.
        return queue if time_s - self._swept_s < SWEEP_WAITS_S else sorted(queue, key=lambda each: each.is_long_shot)

    def any_left(self) -> bool:
        return bool(self._places) or any(self._time_s - each.seen_s < FORGET_AFTER_S for each in self._blobs)

    def accept(self, candidate: Candidate) -> None:
        self._blobs = [blob for blob in self._blobs if blob is not candidate]
        self._places = [place for place in self._places if place is not candidate]

    def refuse(self, candidate: Candidate, hint: Box | None) -> None:
        hints = 0
        if candidate in self._places:
            self._places.remove(candidate)
            hints = candidate.refusals
        if candidate.refused and candidate.box.height > 1.3 * candidate.refused.height:
            candidate.refusals = candidate.dismissals = 0
        unlikely = True
        if hint and hints < MAX_HINTS and candidate.refusals < 4:
            unlikely = candidate.is_long_shot or hint.height < 0.5 * candidate.box.height
            self._places.append(
                Candidate(box=hint, seen_s=candidate.looked_s, refusals=hints + 1, is_long_shot=unlikely)
            )
        if unlikely and not candidate.is_long_shot:
            candidate.dismissals += 1
            candidate.dismissed = candidate.box
        candidate.refusals += 1
        candidate.refused = candidate.box


def _is_same_size(one: Box, other: Box) -> bool:
    return max(one.height, other.height) < 1.3 * min(one.height, other.height)
