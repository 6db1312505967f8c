import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.tracking.observer import Job, Task
from gaitwatch.tracking.params import SEGMENTER_COST, SchedulerParams
from gaitwatch.tracking.scheduler import Demand, Need, Scheduler
from gaitwatch.types import Box

BOX = Box(0, 0, 1, 1)
WALKER, CHEAP_WALKER = (Need.GAIT, 1), (Need.GAIT, SEGMENTER_COST)


def served(rate, fps, claims, seconds):
    """For each need and cost, the times at which it got a run."""
    scheduler = Scheduler(SchedulerParams())
    times = [[] for _ in claims]
    for now_s in (frame / fps for frame in range(seconds * fps)):
        demands = [
            Demand(need, Job(Task.OUTLINE, BOX, n, cost), max(times[n], default=-math.inf))
            for n, (need, cost) in enumerate(claims)
        ]
        for job in scheduler.plan(demands, now_s, rate):
            times[job.subject].append(now_s)
    return times


def runs(rate, fps, walkers, blobs=0, seconds=20, need=Need.LIKELY):
    return served(rate, fps, [WALKER] * walkers + [(need, 1)] * blobs, seconds)


@given(st.floats(0.5, 60), st.integers(5, 60), st.integers(0, 8), st.integers(0, 50))
def test_the_rate_is_never_exceeded(rate, fps, walkers, blobs):
    assert sum(map(len, runs(rate, fps, walkers, blobs, seconds=5))) <= 5 * rate + 1


def test_a_walker_keeps_most_runs_among_fifty_blobs():
    assert len(runs(8, 25, walkers=1, blobs=50)[0]) >= 0.8 * 8 * 20


def test_in_a_crowd_everyone_gets_a_turn_dense_enough_for_a_cycle():
    for times in runs(8, 25, walkers=4):
        assert max(sum(start <= time_s < start + 2 for time_s in times) for start in times) >= 11


def test_low_priority_proposals_take_little_from_a_walker_but_are_not_forgotten():
    walker, *things = runs(8, 25, walkers=1, blobs=50, need=Need.UNLIKELY)
    assert len(walker) >= 0.97 * 8 * 20
    assert sum(map(len, things)) >= 3


def test_cheap_runs_reach_a_whole_crowd_and_do_not_starve_a_dear_one():
    dear, *cheap = map(len, served(15, 25, [WALKER, *[CHEAP_WALKER] * 4], seconds=10))
    assert min(dear, *cheap) >= 65
    assert dear + SEGMENTER_COST * sum(cheap) <= 151


def test_a_job_that_took_more_than_was_set_aside_is_paid_for():
    scheduler = Scheduler(SchedulerParams())
    runs = 0
    walker = Demand(Need.GAIT, Job(Task.SEGMENT, BOX, cost=SEGMENTER_COST))
    for frame in range(250):
        if scheduler.plan([walker], frame / 25, 8):
            scheduler.charge(Task.SEGMENT)
            scheduler.charge(Task.DETECT)
        runs += scheduler.settle().runs
    assert runs == pytest.approx(80 / (1 + SEGMENTER_COST), abs=2)
