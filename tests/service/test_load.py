"""On a simulated clock."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.capture.backlog import MAX_AGE_S
from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.service import load
from gaitwatch.service.load import SharedBudget, Throttle, shared_rate
from gaitwatch.tracking.observer import Job, Task
from gaitwatch.tracking.params import SchedulerParams
from gaitwatch.tracking.scheduler import Demand, Need, Scheduler, Usage
from gaitwatch.types import Box


def shares(max_rate, cameras, seconds=10, **needs):
    budget = SharedBudget(max_rate)
    return [
        [
            budget.share(str(n), tick / 10, wants=doing != "idle", walking=doing == "walk", **needs)
            for n, doing in enumerate(cameras)
        ]
        for tick in range(10 * seconds)
    ]


@given(
    st.floats(1, 60), st.lists(st.sampled_from(["idle", "check", "walk"]), min_size=1, max_size=8)
)
def test_cameras_together_keep_to_the_rate(max_rate, cameras):
    used = [
        share
        for tick in shares(max_rate, cameras)[1:]
        for share, doing in zip(tick, cameras, strict=True)
        if doing != "idle"
    ]
    assert sum(used) / 99 <= 1.03 * max_rate
    assert all(share > 0 for share in used)


def test_an_idle_camera_takes_nothing_and_two_walkers_take_turns_dense_enough_for_gait():
    assert shares(8, ["walk", "idle", "idle"])[-1][0] == 8
    followed = Counter(
        n for tick in shares(8, ["walk", "walk"]) for n, share in enumerate(tick) if share > 6.5
    )
    assert sorted(followed.values()) == pytest.approx([50, 50], abs=6)


def test_cameras_share_a_rate_only_if_the_user_has_set_one():
    assert min(shares(shared_rate(ModelSettings()), ["walk"] * 4)[-1]) >= 15
    assert sum(shares(shared_rate(ModelSettings(max_rate=15)), ["walk"] * 4)[-1]) <= 15.01


def test_walkers_whom_the_segmenter_follows_need_take_no_turns():
    assert shares(8, ["walk"] * 4, least_rate=1.75)[-1] == [2] * 4


def test_processes_are_only_for_several_cameras_on_several_cores_with_no_gpu(monkeypatch):
    monkeypatch.setattr(load, "cores", lambda: 4)
    assert load.uses_processes(2, "cpu")
    assert not load.uses_processes(1, "cpu")
    assert not load.uses_processes(2, "tensorrt")
    monkeypatch.setattr(load, "cores", lambda: 1)
    assert not load.uses_processes(2, "cpu")


def walk_past(run_s, frame_s, fps=25, seconds=40):
    """A camera's backlog, on a box that takes these times for a run and for the rest of a frame."""
    scheduler, throttle, usage = Scheduler(SchedulerParams()), Throttle(), Usage()
    walker = Demand(Need.GAIT, Job(Task.OUTLINE, Box(0, 0, 1, 1)))
    now_s = previous_s = 0
    dropped = told = runs = 0
    for time_s in (frame / fps for frame in range(seconds * fps)):
        if (now_s := max(now_s, time_s)) - time_s > MAX_AGE_S:
            dropped += 1
            continue
        rate = throttle.rate(
            15, usage, time_s - previous_s, now_s - time_s, lost_frames=dropped > told
        )
        for job in scheduler.plan([walker], time_s, rate):
            scheduler.charge(job.task)
        usage = scheduler.settle()
        now_s = now_s + frame_s + run_s * usage.runs
        runs += usage.runs
        previous_s, told = time_s, dropped
    return runs / seconds, throttle.runs_dropped / seconds, dropped, throttle.is_starved


def test_a_fast_box_drops_nothing():
    assert walk_past(0.02, 0.002) == (pytest.approx(15, abs=0.1), 0, 0, False)


def test_a_slow_box_drops_model_runs_and_no_frame():
    runs, runs_dropped, frames_dropped, starved = walk_past(0.1, 0.01)
    assert (runs, runs + runs_dropped) == (pytest.approx(7.5, abs=0.3), pytest.approx(15, abs=1))
    assert (frames_dropped, starved) == (0, False)


def test_frames_go_only_once_the_model_has_all_but_stopped():
    runs, _, frames_dropped, starved = walk_past(0.1, 0.05)
    assert runs < 1.2
    assert frames_dropped > 100
    assert starved
