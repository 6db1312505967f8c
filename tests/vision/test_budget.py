from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.vision.budget import GLANCE, Budget, Demand


def looks(rate, fps, walkers, blobs=0, seconds=20, long_shots=False):
    budget, people = Budget(rate), [Demand() for _ in range(walkers)]
    things = [Demand(is_long_shot=long_shots) for _ in range(blobs)]
    times = {demand: [] for demand in people + things}
    for frame in range(seconds * fps):
        for demand in budget.choose(frame / fps, people, [], things):
            demand.looked_s = frame / fps
            times[demand].append(frame / fps)
    return list(times.values())


@given(st.floats(0.5, 60), st.integers(5, 60), st.integers(0, 8), st.integers(0, 50))
def test_the_rate_is_never_exceeded(rate, fps, walkers, blobs):
    assert sum(map(len, looks(rate, fps, walkers, blobs, seconds=5))) <= 5 * rate + 1


def test_a_walker_keeps_most_runs_among_fifty_blobs():
    assert len(looks(8, 25, walkers=1, blobs=50)[0]) >= 0.8 * 8 * 20


def test_in_a_crowd_everyone_gets_a_turn_dense_enough_for_a_cycle():
    for times in looks(8, 25, walkers=4):
        assert max(sum(start <= time_s < start + 2 for time_s in times) for start in times) >= 11


def test_long_shots_take_little_from_a_walker_but_are_not_forgotten():
    walker, *things = looks(8, 25, walkers=1, blobs=50, long_shots=True)
    assert len(walker) >= 0.97 * 8 * 20
    assert sum(map(len, things)) >= 3


def test_cheap_looks_reach_a_whole_crowd_and_do_not_starve_a_dear_one():
    budget, dear, cheap = Budget(15), Demand(), [Demand(cost=GLANCE) for _ in range(4)]
    counts = Counter()
    for frame in range(250):
        for demand in budget.choose(frame / 25, [dear, *cheap], [], []):
            demand.looked_s = frame / 25
            counts[demand] += 1
    assert min(counts.values()) >= 65
    assert sum(demand.cost * count for demand, count in counts.items()) <= 151


def test_a_look_that_took_more_than_was_promised_is_paid_for():
    budget, walker = Budget(8), Demand(cost=GLANCE)
    for frame in range(250):
        if budget.choose(frame / 25, [walker], [], []):
            budget.settle(GLANCE, runs=1, glances=1)
    assert budget.runs == pytest.approx(80 / (1 + GLANCE), abs=2)
