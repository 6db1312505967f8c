"""From frames to tracked people. The foreground proposes; the model decides what is a person."""

from dataclasses import replace

import cv2
import numpy as np

from gaitwatch.stillness import Stillness
from gaitwatch.types import Array, Body, Box, Frame, Track
from gaitwatch.vision.background import FOREGROUND, Background, BackgroundSettings
from gaitwatch.vision.blobs import Blob, find_blobs
from gaitwatch.vision.lookout import Lookout
from gaitwatch.vision.masks import mask_in_frame
from gaitwatch.vision.model import Estimator, GivenMasks, ModelSettings
from gaitwatch.vision.people import Person
from gaitwatch.vision.places import Places

FRESH_S = 0.2  # so soon after a look, prediction beats the foreground
MOTION_OVER_S, FOREGROUND_KEEPS_S = 0.3, 0.09


class Tracker:
    def __init__(
        self, settings: BackgroundSettings, estimator: Estimator, model: ModelSettings, places: Places | None = None
    ) -> None:
        self.lookout = Lookout(estimator, model)
        self._people, self._candidates = self.lookout.people, self.lookout.candidates
        self._places = places or Places()
        self._settings = settings
        self._given = isinstance(estimator, GivenMasks)
        self._stillness = Stillness(settings.min_contrast)
        self._background: Background | None = None
        self._previous: Array | None = None
        self._previous_s = self._subtracted_s = 0.0
        self.shrink = 1.0
        self._view = Box(0, 0, 0, 0)
        self.foreground: Array = np.zeros((1, 1), np.uint8)

    def update(self, frame: Frame) -> list[Track]:
        """Everyone in view. A person who has left or been lost is no longer in the list."""
        now = frame.time_s
        if self._people or self._candidates.any_left():
            self._stillness.forget()
        elif self._stillness.holds(frame.image, now):
            return []
        self._people.drop(lambda person: person.is_lost(now))
        for person in self._people:
            person.follower.predict(now)
        if self._is_predictable(frame):
            self._people[0].seen_s = now
        else:
            small, self._subtracted_s = self._shrunk(frame), now
            self.foreground = self._subtract(small, now)
            self._follow(small, now)
            self._propose(now)
        for body in self.lookout.look(frame, self._background.as_exposed if self._background else None):
            self._paint_out(body)
        self._people.drop(lambda person: person.has_left(self._view, now) or self._is_ignored(person.box))
        self._people.mark_overlaps()
        return [
            Track(
                person.id,
                person.box,
                person.seen_s == now,
                person.overlapped,
                person.body if person.body.time_s == now and not person.overlapped else None,
            )
            for person in self._people
        ]

    def mask_of(self, track: Track) -> Array:
        """The person's soft mask in the latest frame: the model's, or between its runs the foreground's."""
        body = next(person.body for person in self._people if person.id == track.id)
        shape = round(self._view.height), round(self._view.width)
        if track.body:
            return mask_in_frame(body, shape)
        shift = track.box.x - body.x, track.box.y - body.box.y
        moved = mask_in_frame(replace(body, corner=(body.corner[0] + shift[0], body.corner[1] + shift[1])), shape)
        region = track.box.padded(0.15 * track.box.height, 0.02 * track.box.height).region()
        foreground = np.zeros_like(moved)
        foreground[region] = cv2.resize(self.foreground, shape[::-1])[region]
        shadow = foreground <= 127
        foreground[shadow] = np.where(foreground[shadow] > 0, moved[shadow], 0)  # within the body, it is not shadow
        plausible = 0.8 < (foreground > 127).sum() / max(1, int((moved > 127).sum())) < 1.5
        return foreground if plausible and not track.overlapped else moved

    def _is_fresh(self, person: Person, now: float) -> bool:
        """Only a walker's next place can be foretold. Someone who stands may topple."""
        is_alone = len(self._people) == 1 and person.sightings > 3
        return is_alone and now - person.body.time_s < FRESH_S and person.follower.may_be_walking

    def _is_predictable(self, frame: Frame) -> bool:
        """With one person, closely followed, and nothing else astir, the foreground can wait a frame."""
        is_soon = frame.view == self._view and 0 < frame.time_s - self._subtracted_s < FOREGROUND_KEEPS_S
        is_followed = any(self._is_fresh(person, frame.time_s) and not person.refusals for person in self._people)
        return is_soon and is_followed and not self._given and not self._candidates.any_left()

    def _shrunk(self, frame: Frame) -> Array:
        rows, columns = frame.image.shape[:2]
        if frame.view != self._view:
            self._view, self.shrink = frame.view, min(1, self._settings.size / max(rows, columns))
            self._background = self._previous = None
            self._people.clear()
            self._candidates.clear()
        size = max(1, round(columns * self.shrink)), max(1, round(rows * self.shrink))
        return cv2.resize(frame.image, size, interpolation=cv2.INTER_LINEAR)

    def _covered(self, boxes: list[Box], shape: tuple[int, ...]) -> Array:
        mask = np.zeros(shape[:2], np.uint8)
        for box in boxes:
            mask[box.scaled(self.shrink).region()] = 255
        return mask

    def _subtract(self, small: Array, now: float) -> Array:
        if self._given:
            return cv2.threshold(small[..., 1], 127, FOREGROUND, cv2.THRESH_BINARY)[1]
        self._background = self._background or Background(self._settings, small, now)
        boxes = [person.box.padded(0.12 * person.box.height, 0.08 * person.box.height) for person in self._people]
        foreground = self._background.subtract(small, now, self._covered(boxes, small.shape))
        if self._background.started_s == now:
            self._candidates.sweep(self._view, now)
        return foreground

    def _follow(self, small: Array, now: float) -> None:
        taken = np.zeros_like(self.foreground)
        for person in sorted(self._people, key=lambda person: -person.box.bottom):  # nearest first
            found = self._is_fresh(person, now) or person.follower.search(small, self.foreground, taken, self.shrink)
            if found and not person.is_doubted:
                person.seen_s = now
            if found:
                trunk = Box.around(person.box.x, person.box.y, 0.3 * person.box.height, person.box.height)
                taken[trunk.scaled(self.shrink).region()] = 255
            region = person.box.scaled(self.shrink).region()
            if self._previous is not None and _has_changed(small[region], self._previous[region]):
                person.moved_s = now
        if self._previous is None or now - self._previous_s >= MOTION_OVER_S:
            self._previous, self._previous_s = small, now
        self._people.mark_overlaps()

    def _propose(self, now: float) -> None:
        seen = [person.box for person in self._people if now - person.seen_s < 0.3]
        padded = [box.padded(0.05 * box.height, 0.06 * box.height) for box in seen]
        unexplained = cv2.subtract(self.foreground, self._covered(padded, self.foreground.shape))
        is_ghost = self._background.absorb_if_ghost if self._background else lambda *_: False
        blobs = (
            Blob(box.scaled(1 / self.shrink), area, is_figure and self._is_in_plain_view(box))
            for box, area, is_figure in find_blobs(unexplained, is_ghost)
        )
        self._candidates.update([blob for blob in blobs if not self._is_ignored(blob.box)], now)

    def _is_in_plain_view(self, box: Box) -> bool:
        """Of a box in the small frame: it has come in far enough for the model to judge, and is not mere light."""
        inside = min(box.x, self.foreground.shape[1] - box.x) > 0.17 * box.height
        return inside and not (self._background and self._background.is_light(box))

    def _paint_out(self, body: Body) -> None:
        """If they were in the picture that the background started from."""
        if self._background and body.time_s - self._background.started_s < 1 + 3 / self.lookout.budget.rate:
            _, mask = cv2.threshold(mask_in_frame(body, self.foreground.shape, self.shrink), 64, 255, cv2.THRESH_BINARY)
            if cv2.mean(self.foreground, mask)[0] < FOREGROUND / 2:
                self._background.paint_out(mask)

    def _is_ignored(self, box: Box) -> bool:
        return self._places.is_ignored(box, self._view)


def _has_changed(now: Array, before: Array) -> bool:
    return bool(now.size and (cv2.absdiff(now, before) > 14).mean() > 0.01)
