import numpy as np
import pytest

from gaitwatch.synthetic import Walk, Walker, crossing
from gaitwatch.synthetic.skeleton import SOLE, as_xyz, joints

LINE = [(-3, 6), (0, 6), (3, 6)]
CORNER = [(-3, 6), (0, 6), (0, 9)]
THERE_AND_BACK = [(-2, 6), (1, 6), (-2, 6)]


def trace(walk, *names, step_s=0.02):
    """The times, then each named joint's (x, y, z) at those times."""
    times = np.arange(walk.start_s, walk.end_s, step_s)
    skeletons = [joints(walk, time_s) for time_s in times]
    return times, *np.array(
        [as_xyz({name: each[name] for name in names}) for each in skeletons]
    ).swapaxes(0, 1)


def test_walkers_follow_their_seed_and_vary_like_adults():
    assert Walker.random(3) == Walker.random(3)
    walks = [crossing(Walker.random(seed)) for seed in range(100)]
    speeds, heights = [walk.speed_m_s for walk in walks], [walk.walker.height_m for walk in walks]
    assert 0.9 < min(speeds) < 1.1 < 1.4 < max(speeds) < 1.8
    assert 1.45 < min(heights) < 1.6 < 1.8 < max(heights) < 2


def test_walks_by_one_walker_differ_a_little():
    cycles_s = np.array([crossing(Walker(cadence=120), seed=seed).cycle_s for seed in range(20)])
    assert len(set(cycles_s)) > 15
    assert cycles_s == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_heels_strike_near_the_greatest_spread_of_the_feet(seed):
    walk = crossing(Walker.random(seed), seed=seed, start_s=2)
    times, left, right = trace(walk, "left_ankle", "right_ankle", step_s=0.01)
    spread = np.abs(left[:, 0] - right[:, 0])
    peaks = times[1:-1][(spread[1:-1] > spread[:-2]) & (spread[1:-1] > spread[2:])]
    inner = [time_s for time_s in walk.heel_strikes_s if times[10] < time_s < times[-10]]
    assert len(inner) >= max(len(peaks) - 2, 7)
    assert max(np.abs(peaks - time_s).min() for time_s in inner) < 0.06


@pytest.mark.parametrize("gait", ["walk", "run"])
@pytest.mark.parametrize(
    ("path", "pauses"), [(LINE, {}), (CORNER, {}), (THERE_AND_BACK, {}), (CORNER, {1: 2})]
)
def test_motion_is_smooth_and_bones_keep_their_length(gait, path, pauses):
    walk = Walk(Walker.random(1), path, gait=gait, pauses=pauses)
    _, hip, knee, ankle, wrist = trace(walk, "left_hip", "left_knee", "left_ankle", "right_wrist")
    for joint in (hip, knee, ankle, wrist):
        assert np.linalg.norm(np.diff(joint, axis=0), axis=1).max() < 0.02 * 3.5 * walk.speed_m_s
    for bone in (hip - knee, knee - ankle):
        assert np.ptp(np.linalg.norm(bone, axis=1)) < 0.03
    assert hip[[0, -1]][:, [0, 2]] == pytest.approx(np.array([path[0], path[-1]]), abs=0.2)


@pytest.mark.parametrize("path", [LINE, CORNER])
def test_a_flat_foot_does_not_slide(path):
    walk = Walk(Walker(), path)
    _, heel, ball = trace(walk, "left_heel", "left_ball")
    flat = np.maximum(heel[:, 1], ball[:, 1]) < SOLE * 1.75 + 1e-6
    assert flat.mean() > 0.2
    assert np.abs(np.diff(heel, axis=0))[flat[1:] & flat[:-1]].max() < 0.001


@pytest.mark.parametrize(("gait", "least", "most"), [("walk", 0, 0), ("run", 0.15, 0.45)])
def test_only_runners_leave_the_ground(gait, least, most):
    walk = crossing(Walker(), gait=gait)
    _, *feet = trace(
        walk, "left_heel", "left_ball", "left_toe", "right_heel", "right_ball", "right_toe"
    )
    airborne = np.min(feet, axis=0)[:, 1] > SOLE * 1.75 + 0.005
    assert least <= airborne.mean() <= most


def test_a_pause_is_spent_standing_still():
    walk = Walk(Walker(), LINE, pauses={1: 5})
    assert walk.end_s == pytest.approx(Walk(Walker(), LINE).end_s + 5)
    middle_s = walk.end_s / 2
    before, after = (joints(walk, middle_s + offset) for offset in (-0.4, 0.4))
    assert as_xyz(before) == pytest.approx(as_xyz(after), abs=1e-6)
    assert before["left_heel"][0].real == pytest.approx(before["right_heel"][0].real, abs=0.01)
    assert min(abs(time_s - middle_s) for time_s in walk.heel_strikes_s) > 1.2


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"path": [(0, 6)]}, "two or more"),
        ({"path": [(0, 6), (0, 6)]}, "different"),
        ({"path": [(0, 6), (0, 0)]}, "keep z"),
        ({"path": LINE, "gait": "skip"}, "skip"),
        ({"path": LINE, "pauses": {3: 1}}, "waypoint"),
    ],
)
def test_impossible_walks_are_refused(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        Walk(Walker(), **options)
