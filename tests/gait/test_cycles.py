from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaitwatch.gait.cycles import CycleFinder, cycles_of
from gaitwatch.gait.params import CycleParams
from gaitwatch.gait.rhythm import fit_rhythm
from gaitwatch.synthetic import Walk, Walker, crossing
from support import drawn_pass, true_bodies


@settings(max_examples=15)
@given(st.integers(0, 999), st.booleans(), st.sampled_from([8, 12, 25]))
def test_cycles_run_from_true_heel_strike_to_true_heel_strike(seed, leftwards, fps):
    walk = crossing(Walker.random(seed), leftwards=leftwards, seed=seed)
    cycles = [cycle for cycle in cycles_of(true_bodies(walk, fps)) if cycle.steps == 2]
    assert len(cycles) >= 2
    for cycle in cycles:
        assert (cycle.gait, cycle.facing, cycle.leftwards) == ("walk", "side", leftwards)
        assert cycle.strikes_s[2] - cycle.strikes_s[0] == pytest.approx(walk.cycle_s, rel=0.06)
        assert abs(np.subtract.outer(cycle.strikes_s, walk.heel_strikes_s)).min(1).max() < 0.1
        assert 0.6 < cycle.quality <= 1


@pytest.mark.parametrize("seed", range(4))
def test_running(seed):
    walk = crossing(Walker.random(seed), gait="run")
    cycle = cycles_of(true_bodies(walk, 25))[0]
    assert (cycle.gait, cycle.steps) == ("run", 2)
    assert 2 * cycle.step_s == pytest.approx(walk.cycle_s, rel=0.06)


@pytest.mark.parametrize(("facing", "depths"), [("front", (10, 4.6)), ("back", (4.6, 10))])
@pytest.mark.parametrize("seed", range(3))
def test_towards_and_away(seed, facing, depths):
    walk = Walk(Walker.random(seed), [(0, depth) for depth in depths])
    cycles = [cycle for cycle in cycles_of(true_bodies(walk)) if cycle.steps == 2]
    assert {cycle.facing for cycle in cycles} == {facing}
    assert 2 * np.median([cycle.step_s for cycle in cycles]) == pytest.approx(
        walk.cycle_s, rel=0.12
    )


@pytest.mark.parametrize("seed", range(3))
def test_running_towards_the_camera(seed):
    walk = Walk(Walker.random(seed), [(0, 10), (0, 4.6)], gait="run")
    assert cycles_of(true_bodies(walk, 25))[0].manner == "run-front"


def test_a_cycle_is_given_as_it_completes():
    finder = CycleFinder()
    delays = [
        body.time_s - cycle.strikes_s[-1]
        for body in drawn_pass(1).bodies
        if (cycle := finder.add(body))
    ]
    assert len(delays) >= 2
    assert 0 <= min(delays) <= max(delays) < 0.15


def test_one_step_gives_a_weaker_cycle():
    bodies = drawn_pass(1).bodies
    (step,) = cycles_of(bodies[:12])
    assert step.steps == 1
    assert 0 < step.quality < 0.85 * cycles_of(bodies)[0].quality


def test_cadence_follows_the_timestamps():
    bodies = drawn_pass(1).bodies
    slowed = [replace(body, time_s=1.3 * body.time_s) for body in bodies]
    assert cycles_of(slowed)[0].step_s == pytest.approx(1.3 * cycles_of(bodies)[0].step_s, rel=0.04)


def test_marching_on_the_spot_gives_no_cycle():
    marching = [
        replace(body, corner=(100 - body.axis * body.scale, body.corner[1]))
        for body in drawn_pass(1).bodies
    ]
    assert cycles_of(marching) == []


@given(st.lists(st.booleans(), min_size=80, max_size=80))
def test_whatever_is_dropped_no_body_is_used_twice_or_across_a_gap(keep):
    bodies = [body for body, kept in zip(drawn_pass(1).bodies, keep, strict=False) if kept]
    cycles = cycles_of(bodies)
    times = [body.time_s for cycle in cycles for body in cycle.bodies]
    longest_s = CycleParams().max_gap_s
    assert times == sorted(set(times))
    for cycle in cycles:
        assert len(cycle.phases) == len(cycle.bodies)
        assert np.diff([body.time_s for body in cycle.bodies]).max(initial=0) <= longest_s
        assert 0 < cycle.quality <= 1


@given(st.floats(0.33, 0.9), st.floats(0, 1, allow_subnormal=False), st.integers(0, 99))
def test_the_beat_is_found_in_uneven_noisy_samples(step_s, strike_s, seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.06, 0.16, 20))
    rhythm = fit_rhythm(
        times, np.cos(2 * np.pi * (times - strike_s) / step_s) + random.normal(0, 0.1, 20), 1
    )
    assert rhythm.is_clear
    assert rhythm.step_s == pytest.approx(step_s, rel=0.04)
