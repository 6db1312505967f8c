"""Runs a model on a part of a frame."""

from collections.abc import Hashable, Sequence
from concurrent.futures import Executor, Future
from enum import Enum, auto
from typing import NamedTuple

from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.segmenter import Segmenter
from gaitwatch.inference.session import wipe
from gaitwatch.system.stopwatch import Timer
from gaitwatch.types import Array, Body, Box, Frame


class Task(Enum):
    """What to ask of which model."""

    SEGMENT = auto()  # the segmenter: the body of someone on foot
    OUTLINE = auto()  # BlazePose on a narrow crop: the body, taken on trust to be a person's
    DETECT = auto()  # BlazePose on a whole crop: the body, and how likely it is a person's


class Job(NamedTuple):
    """One run of a model."""

    task: Task
    box: Box
    subject: Hashable = None  # the track or proposal that it is for
    cost: float = 1  # that is set aside for it, in BlazePose runs


class Observation(NamedTuple):
    """What a model saw."""

    body: Body | None
    presence: float | None = None  # none if the model was not asked whether it is a person


class Observer:
    """Runs the models, and touches no track."""

    def __init__(
        self,
        estimator: Estimator,
        segmenter: Segmenter | None,
        timer: Timer,
        executor: Executor | None,
    ) -> None:
        self._executor = executor
        self._estimator = estimator
        self._segmenter = segmenter
        self._timer = timer

    def observe(self, frame: Frame, job: Job, background: Array | None) -> Observation:
        """The segmenter also needs the `background`: the empty scene, at any size."""
        if job.task is Task.OUTLINE:
            return self.outline_all(frame, [job])[0]
        if job.task is Task.SEGMENT:
            assert self._segmenter
            assert background is not None
            with self._timer("segmenter"):
                return Observation(*self._segmenter.segment(frame, job.box, background))
        with self._timer("blazepose"):
            return Observation(*self._estimator.find(frame, job.box))

    def verify(self, frame: Frame, box: Box) -> Future[Observation]:
        """What BlazePose makes of this figure. The frame need not wait for it."""
        if self._executor:
            return self._executor.submit(self._second_opinion, frame, box)
        done = Future[Observation]()
        done.set_result(self._second_opinion(frame, box))
        return done

    def _second_opinion(self, frame: Frame, box: Box) -> Observation:
        observation = self.observe(frame, Job(Task.DETECT, box), None)
        wipe()
        return observation

    def outline_all(self, frame: Frame, jobs: Sequence[Job]) -> list[Observation]:
        """Together, which is quicker on a GPU."""
        if not jobs:
            return []
        with self._timer("blazepose"):
            bodies = self._estimator.outlines(frame, [job.box for job in jobs])
        return [Observation(body) for body in bodies]
