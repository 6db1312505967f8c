"""Which model each track and proposal should get: the cheapest that will do."""

from dataclasses import dataclass

from gaitwatch.tracking.observer import Job, Task
from gaitwatch.tracking.params import SEGMENTER_COST, DemandParams
from gaitwatch.tracking.proposals import Proposal
from gaitwatch.tracking.scheduler import Demand, Need
from gaitwatch.tracking.state import TrackState
from gaitwatch.tracking.track_set import TrackSet
from gaitwatch.types import Body, Box, Frame


@dataclass(frozen=True)
class Policy:
    """What to spend the models on, which is all that later stages tell the tracker."""

    runs_per_s: float
    decided: frozenset[int] = frozenset()  # tracks that the segmenter may take over
    segmenter_leads: bool = False  # it takes everyone
    needs_sides: bool = False  # only BlazePose tells a left joint from a right one
    blends: bool = False  # both models' masks, which is steadier and dearer


@dataclass(frozen=True)
class Demands:
    """Makes the demands of one frame, and changes nothing."""

    frame: Frame
    stage: Box  # the frame, without any black bands
    policy: Policy
    params: DemandParams
    has_segmenter: bool

    def of_track(self, track: TrackState, tracks: TrackSet) -> Demand:
        job = self.blazepose_job(track)
        is_spared = track.id in self.policy.decided and self.suits_segmenter(track)
        is_led = self.policy.segmenter_leads and not track.is_in_background
        if self.has_segmenter and (is_led or is_spared):
            needs_both = self.needs_joints(track) or track.baffles_segmenter
            job = Job(Task.SEGMENT, job.box, track, 1 if needs_both else SEGMENTER_COST)
        if not self._is_walker(track):
            need = Need.NOTHING if tracks.is_hidden(track) else Need.CHECK
            return Demand(need, job, track.observed_s, track.due_s)
        return Demand(Need.GAIT, job, track.observed_s, track.due_s)

    def of_proposal(self, proposal: Proposal) -> Demand:
        box = proposal.box
        # A mere place has no blob, so the background may hold the person too.
        has_blob = self.has_segmenter and proposal.area > 0
        task = Task.SEGMENT if has_blob else Task.DETECT
        if not proposal.is_low_priority:
            is_cheap = has_blob and self.policy.segmenter_leads
            return Demand(Need.LIKELY, Job(task, box, proposal, SEGMENTER_COST if is_cheap else 1))
        return Demand(Need.UNLIKELY, Job(task, box, proposal, SEGMENTER_COST if has_blob else 1))

    def blazepose_job(self, track: TrackState) -> Job:
        if track.overlapped and not track.is_tentative:
            return Job(Task.DETECT, track.box, track)
        task = Task.DETECT if self._needs_verifying(track) else Task.OUTLINE
        return Job(task, track.template.aim, track)

    def segmenter_rate(self, track: TrackState) -> float:
        params = self.params
        if track.template.hurries:
            return params.running_segmenter_rate
        is_decided = track.id in self.policy.decided
        return params.decided_segmenter_rate if is_decided else params.segmenter_rate

    def needs_joints(self, track: TrackState) -> bool:
        """From BlazePose. The segmenter gives a rider or a pusher the limbs of a walker."""
        return self.policy.needs_sides or (track.reaches_out and track.template.crosses)

    def deserves_blazepose(self, track: TrackState) -> bool:
        """When the segmenter has lost them. Most whom it loses are simply going out."""
        box = track.box
        return self.is_inside(box.x, self.params.leaving_factor * box.height)

    def needs_confirming(self, track: TrackState, body: Body) -> bool:
        """The segmenter has seen only drawn things, so BlazePose has a say on what is a person."""
        params, now_s = self.params, self.frame.time_s
        if track.awaits_verdict:
            return False
        if track.is_confirmed:
            return (
                not track.walked_lately(now_s) and now_s - track.verified_s > params.verify_every_s
            )
        is_whole = self.is_inside(body.x, params.leaving_factor * body.box.height)
        is_ready = is_whole or track.template.filter.age_s > params.confirm_within_s
        return is_ready and now_s - track.verified_s > params.confirm_again_s * track.denials**2

    def suits_segmenter(self, track: TrackState) -> bool:
        """Whole, upright and walking, which it is best at."""
        box = track.body.box
        is_upright = box.width < self.params.max_upright_aspect * box.height
        is_whole = box.has_head_and_feet(len(self.frame.image))
        return self.has_segmenter and is_whole and is_upright and track.template.may_be_walking

    def is_inside(self, x: float, height: float) -> bool:
        """Whether a figure there is far enough from the sides to be judged."""
        from_side = min(x - self.stage.left, self.stage.right - x)
        return bool(from_side >= self.params.side_margin * height)

    def _is_walker(self, track: TrackState) -> bool:
        is_clear = track.is_tentative or not track.overlapped
        moves = self.frame.time_s - track.moved_s < self.params.still_after_s
        is_found = track.misses < self.params.max_walker_misses
        return is_clear and moves and is_found and not track.is_reflection

    def _needs_verifying(self, track: TrackState) -> bool:
        if track.is_tentative or track.overlapped or track.misses:
            return True
        return self.frame.time_s - track.verified_s > self.params.verify_every_s
