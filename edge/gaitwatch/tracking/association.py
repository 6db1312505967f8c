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
from gaitwatch.types import Array, Body, Box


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
        policy, rates = self.demands.policy, self.demands.params
        body = self._fitting(self._observe(job.task, job.box).body, track.box)
        rate = rates.decided_segmenter_rate if track.id in policy.decided else rates.segmenter_rate
        track.note_segmented(now_s, 1 / rate, has_failed=not body)
        if not body:
            self._run_blazepose(track, self.demands.blazepose_job(track))
            return
        if policy.needs_sides and (sided := self._observe(Task.OUTLINE, job.box).body):
            body = replace(body, joints=sided.joints)
        presence = None
        if track.misses or now_s - track.verified_s > rates.verify_walkers_every_s:
            presence = self._observe(Task.VERIFY, job.box).presence
        self._update(track, Observation(body, presence))

    def _run_blazepose(self, track: TrackState, job: Job) -> None:
        observation = self._observe(job.task, job.box)
        if not track.overlapped or track.is_tentative:
            self._update(track, observation)
            return
        # The mask may hold both people, so only its height is of use.
        body = self._fitting(observation.body, track.box, self.params.overlapped_ratio)
        if body and (observation.presence or 0) > PRESENCE_TO_ENTER:
            track.template.resize(body)

    def _update(self, track: TrackState, observation: Observation) -> None:
        """A hit or a miss."""
        body, presence = observation
        if presence is None:
            body = self._fitting(body, track.box)
        elif presence < (PRESENCE_TO_ENTER if track.is_tentative else PRESENCE_TO_STAY):
            body = None
        else:
            body = self._fitting(body, track.box, self.params.verified_ratio)
        if not body or self.tracks.has_owner(body, but=track):
            track.miss()
            return
        image = self.demands.frame.image
        body = self._blended(body, track)
        if track.crossed:
            self.tracks.undo_swap(track, colours_of(body, image))
        track.hit(body, image, is_verified=presence is not None)

    def _blended(self, body: Body, track: TrackState) -> Body:
        is_wanted = self.demands.policy.blends and body.origin == "model"
        if not is_wanted or not self.demands.suits_segmenter(track):
            return body
        segmented = self._observe(Task.SEGMENT, body.box).body
        segmented = self._fitting(segmented, body.box, self.params.agreeing_ratio)
        return blended(body, segmented, self.params.segmenter_share) if segmented else body

    def _try_proposal(self, proposal: Proposal, job: Job) -> Body | None:
        """Starts a track if there is a person in it. Only BlazePose can say."""
        ratio = self.params.proposal_ratio
        segmented = None
        if job.task is Task.SEGMENT:
            segmented = self._if_new(self._observe(job.task, job.box).body)
            segmented = self._fitting(segmented, job.box, ratio)
        if not segmented and self._can_wait(proposal, job):
            return None
        if job.cost < 1:
            self.scheduler.charge_low_priority()
        observation = self._observe(Task.DETECT, segmented.box if segmented else job.box)
        figure, presence = self._if_new(observation.body), observation.presence or 0
        body = self._fitting(figure, job.box, ratio)
        if not body or presence < PRESENCE_TO_ENTER:
            # It is sure only of someone in the middle of its crop, so a hint earns a better aim.
            hint = figure.box if figure and presence > HOPELESS else None
            self.proposals.refuse(proposal, hint)
            return None
        self.proposals.accept(proposal)
        segmented = self._fitting(segmented, body.box, self.params.agreeing_ratio)
        if segmented and self.demands.policy.segmenter_leads:
            body = replace(segmented, joints=body.joints)
        self.tracks.start(body, self.demands.frame.image)
        return body

    def _can_wait(self, proposal: Proposal, job: Job) -> bool:
        """For BlazePose, when the segmenter has found no one."""
        if not self.demands.has_segmenter or not proposal.is_low_priority:
            return False
        if any(track.misses for track in self.tracks):  # it may be one of them, who has fallen
            return False
        if job.cost < 1 and self.has_walkers:  # it was given no more than the segmenter
            return True
        frame, params = self.demands.frame, self.demands.params
        is_at_side = proposal.is_at_side(frame.view)
        wait_s = params.detect_at_side_s if is_at_side else params.detect_anyway_s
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
