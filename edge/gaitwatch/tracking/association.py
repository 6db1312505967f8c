"""The tracker's step that runs a frame's jobs, and gives each observation to its track."""

from dataclasses import dataclass, replace

from gaitwatch.inference.estimator import HOPELESS, PRESENCE_TO_ENTER, PRESENCE_TO_STAY
from gaitwatch.inference.masks import blended
from gaitwatch.tracking.demands import Demands
from gaitwatch.tracking.observer import Job, Observation, Observer, Task
from gaitwatch.tracking.params import AssociationParams
from gaitwatch.tracking.proposals import Proposal, Proposals
from gaitwatch.tracking.scheduler import Scheduler
from gaitwatch.tracking.state import TrackState
from gaitwatch.tracking.template import colours_of
from gaitwatch.tracking.track_set import TrackSet
from gaitwatch.types import PAIRS, Array, Body, Box

MAIN_PAIRS = [PAIRS[part] for part in ("shoulder", "hip", "knee")]


@dataclass(frozen=True)
class Association:
    """For one frame. Where the segmenter cannot manage, BlazePose runs too."""

    tracks: TrackSet
    proposals: Proposals
    scheduler: Scheduler
    observer: Observer
    demands: Demands
    background: Array | None
    has_walkers: bool
    params: AssociationParams

    def run(self, jobs: list[Job]) -> list[Body]:
        """Returns the bodies that started tracks."""
        frame = self.demands.frame
        batch = [job for job in jobs if job.task is Task.OUTLINE]
        outlines = iter(self.observer.outline_all(frame, batch))
        started = []
        for job in jobs:
            subject = job.subject
            assert isinstance(subject, Proposal | TrackState)
            subject.note_observed(frame.time_s)
            if isinstance(subject, Proposal):
                if body := self._try_proposal(subject, job):
                    started.append(body)
            elif job.task is Task.OUTLINE:
                self.scheduler.charge(job.task)
                self._update(subject, next(outlines))
            elif job.task is Task.SEGMENT:
                self._segment_track(subject, job)
            else:
                self._run_blazepose(subject, job)
        return started

    def _observe(self, task: Task, box: Box) -> Observation:
        self.scheduler.charge(task)
        return self.observer.observe(self.demands.frame, Job(task, box), self.background)

    def _segment_track(self, track: TrackState, job: Job) -> None:
        now_s = self.demands.frame.time_s
        if track.overlapped and not track.is_tentative:
            self._resize(track, self._observe(job.task, job.box))
            return
        body, presence = self._segment(job.box, self.params.verified_ratio)
        if (presence or 0) < self.params.trusted_presence:
            body = None
        if body and self._is_part(body, track):
            track.note_segmented(now_s, 1 / self.demands.segmenter_rate(track), has_failed=False)
            return
        is_sure = (presence or 0) > self.params.sure_presence
        if not (body and is_sure and self.tracks.part_of(body) is track):
            body = self._fitting(body, track.box, self.params.verified_ratio if is_sure else None)
        track.note_segmented(now_s, 1 / self.demands.segmenter_rate(track), has_failed=not body)
        if not body:
            if self.demands.deserves_blazepose(track):
                self._run_blazepose(track, self.demands.blazepose_job(track))
            else:
                track.miss()
            return
        needs_joints = self.demands.needs_joints(track)
        if needs_joints and (posed := self._observe(Task.OUTLINE, job.box).body):
            track.note_pose(posed)
            body = replace(body, joints=posed.joints)
        if self.demands.needs_confirming(track, body):
            self.scheduler.charge(Task.DETECT)
            track.await_verdict(now_s, self.observer.verify(self.demands.frame, body.box))
        self._assign(track, None if track.is_refuted else body)

    def _is_part(self, body: Body, track: TrackState) -> bool:
        """No walker shrinks so fast. Were it believed, the next crop would cut off the rest."""
        is_short = body.box.height < self.params.dwindled_ratio * track.box.height
        is_sudden = body.time_s - track.body.time_s < self.params.sudden_s
        return is_short and is_sudden and track.template.crosses

    def _run_blazepose(self, track: TrackState, job: Job) -> None:
        observation = self._observe(job.task, job.box)
        if track.overlapped and not track.is_tentative:
            self._resize(track, observation)
        else:
            self._update(track, observation)

    def _resize(self, track: TrackState, observation: Observation) -> None:
        """The mask may hold two people, so only its height is of use."""
        body = self._fitting(observation.body, track.box, self.params.overlapped_ratio)
        if body and (observation.presence or 0) > PRESENCE_TO_ENTER:
            track.template.resize(body)

    def _update(self, track: TrackState, observation: Observation) -> None:
        """With what BlazePose saw."""
        body, presence = observation
        if presence is None:
            self._assign(track, self._fitting(body, track.box))
        elif presence < (PRESENCE_TO_ENTER if track.is_tentative else PRESENCE_TO_STAY):
            track.miss()
        else:
            track.note_verdict(self.demands.frame.time_s, presence)
            self._assign(track, self._fitting(body, track.box, self.params.verified_ratio))

    def _assign(self, track: TrackState, body: Body | None) -> None:
        """A hit or a miss."""
        if not body or self.tracks.has_owner(body, but=track):
            track.miss()
            return
        image = self.demands.frame.image
        body = self._blended(body, track)
        if track.crossed:
            self.tracks.undo_swap(track, colours_of(body, image))
        track.hit(body, image)

    def _blended(self, body: Body, track: TrackState) -> Body:
        is_wanted = self.demands.policy.blends and body.origin == "model"
        if not is_wanted or not self.demands.suits_segmenter(track):
            return body
        segmented = self._observe(Task.SEGMENT, body.box).body
        segmented = self._fitting(segmented, body.box, self.params.agreeing_ratio)
        return blended(body, segmented, self.params.segmenter_share) if segmented else body

    def _try_proposal(self, proposal: Proposal, job: Job) -> Body | None:
        """Starts a track if there is a person in it."""
        found, presence = None, None
        if job.task is Task.SEGMENT:
            found, presence = self._segment(job.box, self.params.aimed_ratio)
        if (presence or 0) < PRESENCE_TO_ENTER:
            found = None
        segmented = self._if_new(found) if found and self._has_all_parts(found) else None
        is_coming_in = bool(found) and proposal.is_at_side(self.demands.stage)
        if not segmented and self._can_wait(proposal, job, is_coming_in=is_coming_in):
            proposal.screen()
            return None
        body = segmented
        if not segmented or not self.demands.policy.segmenter_leads:
            body = self._detect(proposal, job, segmented.box if segmented else job.box)
        if body:
            self.proposals.accept(proposal)
            self.tracks.start(body, self.demands.frame.image)
        return body

    def _segment(self, box: Box, slack: float) -> Observation:
        """It aims again if the body reaches past the box, or is shorter by more than `slack`."""
        for _ in range(self.params.max_aims):
            body, presence = self._observe(Task.SEGMENT, box)
            if not body or 1 / slack < body.box.height / box.height < self.params.aimed_ratio:
                break
            found = body.box
            if found.height > box.height:  # the rest of them is outside the crop
                above, below = max(0, box.top - found.top), max(0, found.bottom - box.bottom)
                reach = self.params.overshoot
                found = found._replace(
                    top=found.top - reach * above, bottom=found.bottom + reach * below
                )
            box = found
        return Observation(body, presence)

    def _has_all_parts(self, body: Body) -> bool:
        """The segmenter outlines a leg or a trunk as readily as a whole person."""
        assert body.joints is not None
        return bool(body.joints[MAIN_PAIRS, 2].max(1).min() > self.params.min_joint)

    def _detect(self, proposal: Proposal, job: Job, aim: Box) -> Body | None:
        """By BlazePose. The proposal is refused if there is no one."""
        if job.cost < 1:
            self.scheduler.charge_low_priority()
        observation = self._observe(Task.DETECT, aim)
        figure, presence = self._if_new(observation.body), observation.presence or 0
        body = self._fitting(figure, aim, self.params.proposal_ratio)
        if body and presence >= PRESENCE_TO_ENTER:
            return body
        # It is sure only of someone in the middle of its crop, so a hint earns a better aim.
        self.proposals.refuse(proposal, figure.box if figure and presence > HOPELESS else None)
        return None

    def _can_wait(self, proposal: Proposal, job: Job, *, is_coming_in: bool) -> bool:
        """For BlazePose, when the segmenter has found no one to start on."""
        if not self.demands.has_segmenter or not proposal.area:
            return False
        if is_coming_in:
            return True
        if any(track.misses for track in self.tracks) and not proposal.is_low_priority:
            return False  # it may be one of them, who has fallen
        if job.cost < 1 and self.has_walkers:  # it was given no more than the segmenter
            return True
        frame, params = self.demands.frame, self.demands.params
        is_unlikely = proposal.is_at_side(self.demands.stage) or proposal.is_low_priority
        wait_s = params.detect_unlikely_s if is_unlikely else params.detect_anyway_s
        return frame.time_s - proposal.detected_s < wait_s

    def _if_new(self, body: Body | None) -> Body | None:
        """Apart from the tracks and the frame's sides. A track that holds only a leg gives way."""
        if not body or not self.demands.is_inside(body.x, body.box.height):
            return None
        is_known = self.tracks.has_owner(body, but=self.tracks.part_of(body))
        return None if is_known or self.tracks.is_scrap(body.box) else body

    def _fitting(self, body: Body | None, expected: Box, ratio: float | None = None) -> Body | None:
        """The body, if it is at about that place and of about that height."""
        ratio = ratio or self.params.trusted_ratio
        if not body or expected.overlap(body.box) <= self.params.min_fit_overlap:
            return None
        return body if 1 / ratio < body.box.height / expected.height < ratio else None
