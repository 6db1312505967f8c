import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[2] / "systemd/installer/health.py"


def status(*problems, camera="ok", gallery=True, uptime_s=1, people=2):
    problems += ("camera door",) * (camera not in ("ok", "starting"))
    return {
        "problems": dict.fromkeys(problems, ""),
        "cameras": {"door": {"state": camera}},
        "gallery_available": gallery,
        "people": people,
        "uptime_s": uptime_s,
    }


def is_accepted(old, *answers):
    """The daemon gives one answer a second, and then repeats the last."""
    settle, now = runpy.run_path(SCRIPT)["settle"], [1]
    clock = SimpleNamespace(
        monotonic=lambda: now[0], sleep=lambda seconds: now.append(now.pop() + seconds)
    )
    settle.__globals__.update(time=clock, ask=lambda: answers[min(now[0], len(answers)) - 1])
    return not settle(old, 60)


@pytest.mark.parametrize(
    ("old", "answers"),
    [
        (status(), [status(camera="starting")] * 50 + [status()]),
        (status("broker"), [status("broker")]),
        (status(camera="lost"), [status(camera="starting"), status(camera="lost")]),
        (status(camera="lost"), [status(camera="dark")]),
        (None, [status("broker", camera="lost")]),
        (status(people=0), [status("gallery", gallery=False, people=0)]),
    ],
)
def test_a_release_that_is_no_worse_stays(old, answers):
    assert is_accepted(old, *answers)


@pytest.mark.parametrize(
    ("old", "answers"),
    [
        (None, [None]),
        (status(), [status()] * 10 + [status("broker")]),
        (status(), [status(camera="starting")]),
        (status(), [status(gallery=False)]),
        (status("broker"), [status("broker", "sync")]),
        (status(camera="dark"), [status(camera="lost")]),
        (status(), [status(uptime_s=5), None, status(uptime_s=2)]),
    ],
)
def test_a_release_that_is_worse_goes(old, answers):
    assert not is_accepted(old, *answers)
