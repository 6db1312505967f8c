"""From frames to tracked people. The foreground proposes, and a model says what is a person."""

import math
from concurrent.futures import Executor
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.foreground.background import BackgroundSettings
from gaitwatch.foreground.extractor import ForegroundExtractor
from gaitwatch.foreground.motion_gate import MotionGate
from gaitwatch.foreground.screening import FrameScreen
from gaitwatch.geometry.places import Places
from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.given_masks import GivenMasks
from gaitwatch.inference.masks import mask_in_frame
from gaitwatch.inference.segmenter import shared_segmenter
from gaitwatch.inference.session import wipe
from gaitwatch.system.stopwatch import UNTIMED, Timer
from gaitwatch.tracking.association import Association
from gaitwatch.tracking.demands import Demands, Policy
from gaitwatch.tracking.observer import Observer
from gaitwatch.tracking.params import TrackerParams
from gaitwatch.tracking.proposals import Proposals
from gaitwatch.tracking.reflections import check_reflections
from gaitwatch.tracking.scheduler import Demand, Need, Scheduler, Usage
from gaitwatch.tracking.state import TrackState
from gaitwatch.tracking.track_set import TrackSet
from gaitwatch.types import Array, Body, Box, Foreground, Frame, Track


class Tracking(NamedTuple):
    """What the tracker made of one frame. Someone who has left or been lost is not in it."""

    tracks: tuple[Track, ...]
    foreground: Foreground  # the latest, which may be of an earlier frame
    usage: Usage


class Tracker:
    """The one owner of a camera's tracks. It gives out only frozen copies of them."""

    def __init__(
        self,
        settings: BackgroundSettings,
        estimator: Estimator,
        places: Places,
        *,
        uses_segmenter: bool = True,
        params: TrackerParams = TrackerParams(),
        timer: Timer = UNTIMED,
        executor: Executor | None = None,
    ) -> None:
        self._settings = settings
        self._places = places
        self._params = params
        self._is_given = isinstance(estimator, GivenMasks)
        self._has_segmenter = uses_segmenter and not self._is_given
        segmenter = shared_segmenter() if self._has_segmenter else None
        self._observer = Observer(estimator, segmenter, timer, executor)
        self._scheduler = Scheduler(params.scheduler)
        self._tracks = TrackSet(params)
        self._proposals = Proposals(params.proposals)
        self._gate = MotionGate()
        self._screen = FrameScreen()
        self._extractor = ForegroundExtractor(settings, Box(0, 0, 1, 1), is_given=self._is_given)
        self._foreground = Foreground(np.zeros((1, 1), np.uint8), 1)
        self._earlier: Array | None = None  # a small frame, to tell motion by
        self._earlier_s = self._subtracted_s = 0.0
        self._is_swept = True  # the background's first picture, for people who are in it

    def update(self, frame: Frame, policy: Policy) -> Tracking:
        """Takes the next frame: predict, subtract, follow, propose, observe and prune."""
        now_s, contrast = frame.time_s, self._extractor.contrast
        if self._tracks or self._proposals:
            self._gate.reset()
        elif self._gate.is_still(frame.image, now_s, contrast):
            return self._tracking(now_s)
        is_due = self._is_foreground_due(frame)
        if not (is_due or self._tracks) or self._screen.is_gap(frame, contrast):
            return self._tracking(now_s)
        self._predict(frame)
        if is_due:
            small = self._subtract(frame)
            self._follow(small, now_s)
            self._propose(frame)
        else:
            for track in self._tracks:
                track.coast(self._subtracted_s, now_s)
        for track in self._tracks:
            track.collect_verdict(now_s)
        self._observe(frame, policy)
        self._prune(frame)
        return self._tracking(now_s)

    def _tracking(self, now_s: float) -> Tracking:
        tracks = tuple(track.view(now_s, self._extractor.stage) for track in self._tracks)
        return Tracking(tracks, self._foreground, self._scheduler.settle())

    def _predict(self, frame: Frame) -> None:
        if frame.view != self._extractor.view:
            self._extractor = ForegroundExtractor(
                self._settings, frame.view, is_given=self._is_given
            )
            self._earlier = None
            self._tracks.clear()
            self._proposals.clear()
        self._tracks.drop(lambda track: track.is_lost(frame.time_s))
        for track in self._tracks:
            track.template.filter.predict(frame.time_s)

    def _is_fresh(self, track: TrackState, now_s: float) -> bool:
        """Only a clear walker's next place can be foretold. Someone who stands may topple."""
        params = self._params.search
        is_settled = track.hits >= params.settled_hits and not (track.overlapped or track.misses)
        is_recent = now_s - track.body.time_s < params.fresh_s
        return is_settled and is_recent and track.template.may_be_walking

    def _is_foreground_due(self, frame: Frame) -> bool:
        """It can wait longer while everyone is closely followed, and nothing likely is astir."""
        params, now_s = self._params.search, frame.time_s
        if self._is_given or frame.view != self._extractor.view:
            return True
        every_s = params.foreground_every_s
        if all(self._is_fresh(track, now_s) for track in self._tracks):
            every_s = (
                params.calm_foreground_every_s if self._tracks else params.idle_foreground_every_s
            )
        is_new = self._extractor.background_age_s(now_s) < self._params.life.first_picture_s
        if is_new or self._proposals.has_newcomer:
            every_s = params.foreground_every_s
        return not 0 <= now_s - self._subtracted_s < every_s

    def _subtract(self, frame: Frame) -> Array:
        """Returns the small copy of the frame."""
        small = self._extractor.shrunk(frame)
        margins = self._params.life.unlearnt_margins
        people = [track.box.with_margins(*margins) for track in self._tracks]
        self._foreground = self._extractor.subtract(small, frame.time_s, people)
        self._subtracted_s = frame.time_s
        if self._extractor.background_age_s(frame.time_s) == 0:
            self._is_swept = False
        return small

    def _follow(self, small: Array, now_s: float) -> None:
        params = self._params.search
        foreground = self._foreground
        taken = np.zeros_like(foreground.mask)
        for track in sorted(self._tracks, key=lambda track: -track.box.bottom):  # nearest first
            if self._is_fresh(track, now_s) or track.template.search(small, foreground, taken):
                track.note_seen(now_s)
                box = track.box
                trunk = Box.around(box.x, box.y, params.trunk_width * box.height, box.height)
                taken[trunk.scaled(foreground.shrink).region()] = 255
            if self._is_fresh(track, now_s) or self._has_changed(small, track.box):
                track.note_moved(now_s)
        if self._earlier is None or now_s - self._earlier_s >= params.motion_over_s:
            self._check_reflections(small)
            self._earlier = small
            self._earlier_s = now_s
        self._tracks.mark_overlaps()

    def _check_reflections(self, small: Array) -> None:
        if self._earlier is not None and not self._is_given:
            shrink = self._foreground.shrink
            check_reflections(self._tracks, small, self._earlier, shrink, self._params.reflections)

    def _has_changed(self, small: Array, box: Box) -> bool:
        params = self._params.search
        region = box.scaled(self._foreground.shrink).region()
        if self._earlier is None or not small[region].size:
            return False
        contrast = params.motion_contrast * self._extractor.contrast
        changed = cv2.absdiff(small[region], self._earlier[region]) > contrast
        return bool(changed.mean() > params.motion_share)

    def _propose(self, frame: Frame) -> None:
        margins = self._params.life.explained_margins
        current = [track for track in self._tracks if track.is_current(frame.time_s)]
        explained = [track.box.with_margins(*margins) for track in current]
        blobs = self._extractor.blobs(self._foreground, explained)
        watched = [blob for blob in blobs if not self._places.is_ignored(blob.box, frame.view)]
        if not self._is_swept and (blobs or self._has_stirred()):  # a still picture can wait
            self._sweep(frame)
        self._proposals.update(watched, frame.time_s)

    def _sweep(self, frame: Frame) -> None:
        stirring_x = None
        if self._extractor.background_age_s(frame.time_s) > self._params.life.under_way_s:
            mask, shrink = self._foreground
            stirring_x = float(np.median(mask.nonzero()[1])) / shrink
        self._proposals.sweep(self._extractor.stage, frame.time_s, stirring_x)
        self._is_swept = True

    def _has_stirred(self) -> bool:
        return cv2.countNonZero(self._foreground.mask) > self._params.life.stirring_px

    def _observe(self, frame: Frame, policy: Policy) -> None:
        """Plans the frame's jobs, runs them, and applies what they saw."""
        stage = self._extractor.stage
        demands = Demands(frame, stage, policy, self._params.demands, self._has_segmenter)
        wanted = [demands.of_track(track, self._tracks) for track in self._tracks]
        has_walkers = any(demand.need is Need.GAIT for demand in wanted)
        wanted += self._proposal_demands(demands, has_walkers=has_walkers)
        rate = math.inf if self._is_given else policy.runs_per_s
        jobs = self._scheduler.plan(wanted, frame.time_s, rate)
        if not jobs:
            return
        association = Association(
            self._tracks,
            self._proposals,
            self._scheduler,
            self._observer,
            demands,
            self._extractor.background,
            has_walkers,
            self._params.association,
        )
        for body in association.run(jobs):
            self._paint_out(body, rate)
        wipe()

    def _proposal_demands(self, demands: Demands, *, has_walkers: bool) -> list[Demand]:
        due = self._proposals.due(demands.frame.time_s, demands.stage, has_walkers=has_walkers)
        due = [proposal for proposal in due if not self._tracks.is_scrap(proposal.box)]
        for proposal in due:
            if has_walkers and proposal.box.height < self._params.demands.min_height_px:
                proposal.demote()
        room = self._params.life.max_tracks - len(self._tracks)
        return [demands.of_proposal(proposal) for proposal in due[:room]]

    def _paint_out(self, body: Body, rate: float) -> None:
        """Someone who is found so soon may be in the picture that the background started from."""
        params = self._params.life
        soon_s = params.first_picture_s + params.first_picture_runs / rate
        if self._extractor.background_age_s(body.time_s) < soon_s:
            mask, shrink = self._foreground
            person = mask_in_frame(body, mask.shape, shrink)
            if self._extractor.paint_out(self._foreground, person):
                for track in self._tracks:
                    if track.body is body:
                        track.note_in_background()

    def _prune(self, frame: Frame) -> None:
        self._tracks.drop(lambda track: track.has_left(self._extractor.stage, frame.time_s))
        self._tracks.drop(lambda track: self._places.is_ignored(track.box, frame.view))
        self._tracks.mark_overlaps()
