"""All that the tracker knows of one person."""

import math
from collections import Counter
from concurrent.futures import Future

from gaitwatch.inference.estimator import PRESENCE_TO_ENTER, PRESENCE_TO_STAY
from gaitwatch.tracking.observer import Observation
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
        self.seen_s = self.moved_s = self._walked_s = body.time_s
        self.is_confirmed = body.origin != "foreground"  # as a person, by more than the segmenter
        self.verified_s = body.time_s if self.is_confirmed else -math.inf
        self.denials = 0  # in a row
        self._first_place: Box | None = None  # if they are in the background's first picture
        self._verdict: Future[Observation] | None = None
        self.observed_s = body.time_s - params.scheduler.check_every_s / 2  # so it is checked soon
        self.due_s = -math.inf  # for the next run
        self.baffles_segmenter = False  # at its latest try
        self.overlapped = False
        self.crossed: list[TrackState] = []  # since the last clear observation
        self._votes = Counter[bool]()  # on whether it is a reflection
        self._params = params.life
        self._reflections = params.reflections
        self._reaches = 0  # recent poses with the limbs out, less those without
        if body.origin == "model":
            self.note_pose(body)

    @property
    def box(self) -> Box:
        return self.template.box

    @property
    def is_tentative(self) -> bool:
        return self.hits < self._params.hits_to_confirm

    @property
    def is_doubted(self) -> bool:
        return self.misses >= self._params.misses_to_doubt

    @property
    def is_reflection(self) -> bool:
        least = max(self._reflections.min_votes, self._reflections.min_share * self._votes.total())
        return self._votes[True] >= least

    @property
    def is_refuted(self) -> bool:
        """BlazePose keeps finding no one, and it stays where it is."""
        return self.denials >= self._params.denials_to_refute and not self.template.may_be_walking

    @property
    def is_in_background(self) -> bool:
        """They are still where the background is only a guess, which misleads the segmenter."""
        return self._first_place is not None

    def note_in_background(self) -> None:
        self._first_place = self.box

    def walked_lately(self, now_s: float) -> bool:
        return now_s - self._walked_s < self._params.lost_after_s

    def is_current(self, now_s: float) -> bool:
        return now_s - self.seen_s < self._params.current_s

    def is_lost(self, now_s: float) -> bool:
        if self.is_tentative and self.is_doubted:
            return True
        return now_s - self.seen_s > self._params.lost_after_s

    def has_left(self, stage: Box, now_s: float) -> bool:
        box = self.box
        margin = self._params.exit_margin * box.height
        heading = self.template.filter.velocity[0]
        if box.x < stage.left + margin and heading <= 0:
            return True
        if box.x > stage.right - margin and heading >= 0:
            return True
        if not 0 < box.y < stage.bottom:
            return True
        is_at_edge = box.left < stage.left + 1 or box.right > stage.right - 1
        return is_at_edge and now_s - self.seen_s > self._params.lost_at_edge_after_s

    def view(self, now_s: float, stage: Box) -> Track:
        """As later stages see it."""
        return Track(
            id=self.id,
            box=self.box,
            seen=self.seen_s == now_s,
            overlapped=self.overlapped,
            body=self.body if self.body.time_s == now_s and not self.overlapped else None,
            last_body=self.body,
            is_reflection=self.is_reflection,
            is_confirmed=self.is_confirmed,
            stage=stage,
        )

    def note_seen(self, now_s: float) -> None:
        if not self.is_doubted:
            self.seen_s = now_s

    def note_mirrored(self, is_mirrored: bool) -> None:
        self._votes[is_mirrored] += 1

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

    def coast(self, since_s: float, now_s: float) -> None:
        """Through a frame with no foreground, they are as seen or unseen as they were."""
        if self.seen_s >= since_s:
            self.note_seen(now_s)

    def await_verdict(self, now_s: float, verdict: Future[Observation]) -> None:
        self.verified_s = now_s
        self._verdict = verdict

    def collect_verdict(self, now_s: float) -> None:
        """At a set time in the video, so that the same frames always give the same events."""
        if self._verdict and now_s - self.verified_s >= self._params.verdict_takes_s:
            body, presence = self._verdict.result()
            self.note_verdict(self.verified_s, presence or 0)
            if body and not self.denials:
                self.note_pose(body)

    @property
    def reaches_out(self) -> bool:
        return self._reaches > 0

    def note_pose(self, body: Body) -> None:
        """Takes BlazePose's joints. A rider's or a pusher's limbs are out in nearly every pose."""
        change = 2 if self._is_reaching(body) else -1
        self._reaches = min(max(self._reaches + change, 0), self._params.max_reaches)

    def _is_reaching(self, body: Body) -> bool:
        knees, hands, elbows = body.limbs_from_hips()
        most_knees, most_hands, most_elbows = self._params.usual_reach
        has_arms_out = hands * elbows > 0 and abs(hands) > most_hands and abs(elbows) > most_elbows
        has_knees_out = abs(knees) > most_knees and not self.template.hurries  # as sprinters do
        return bool(has_knees_out or has_arms_out)

    @property
    def awaits_verdict(self) -> bool:
        return self._verdict is not None

    def note_verdict(self, now_s: float, presence: float) -> None:
        """Takes how likely BlazePose finds it that this is a person."""
        self.verified_s = now_s
        self._verdict = None
        self.is_confirmed |= presence >= PRESENCE_TO_ENTER
        is_denied = presence < (PRESENCE_TO_STAY if self.is_confirmed else PRESENCE_TO_ENTER)
        self.denials = self.denials + 1 if is_denied else 0

    def hit(self, body: Body, image: Array) -> None:
        self.template.update(body, image)
        self.body = body
        self.seen_s = body.time_s
        self.hits += 1
        self.misses = 0
        self.crossed = []
        if self._first_place and self._first_place.overlap(body.box) < self._params.left_overlap:
            self._first_place = None
        if self.template.may_be_walking:
            self._walked_s = body.time_s

    def miss(self) -> None:
        self.misses += 1

    def carry_on(self, lost: "TrackState") -> None:
        """This is the same person, found again."""
        self.id = lost.id
        self._votes = lost._votes
        self._first_place = lost._first_place
        self.is_confirmed |= lost.is_confirmed
        if not lost.is_tentative:
            self.hits += 1

    def swap_with(self, other: "TrackState") -> None:
        self.id, other.id = other.id, self.id
        self.template.swap_colours(other.template)
