"""Judges a new release by the old one.

With no argument, prints the daemon's status, or null. With a number of seconds, reads such a status
from stdin, and fails unless the daemon settles in that time with no fault that the status lacks.
"""

import json
import subprocess
import sys
import time
from typing import Any

Status = dict[str, Any]
STEADY_SHARE = 0.25  # of the time allowed: a broker's refusal or a crash takes a while to show


def ask() -> Status | None:
    # The config file may have been edited for another release than the one that runs.
    for options in ([], ["--config", "/dev/null"]):
        asked = subprocess.run(
            ["/usr/local/bin/gaitwatch", "status", "--json", *options], capture_output=True
        )
        if asked.returncode in (0, 1) and asked.stdout:
            return dict(json.loads(asked.stdout))
    return None


def faults(status: Status) -> dict[str, str]:
    found = dict(status["problems"])
    if not status["gallery_available"]:
        found.setdefault("gallery", "it is not available")
    for name, camera in status["cameras"].items():
        if camera["state"] in (
            "starting",
            "lost",
            "stalled",
        ):  # a camera that was only dark is no excuse for this
            found[f"frames from camera {name}"] = "there are none"
    return found


def regressions(old: Status | None, new: Status | None) -> list[str]:
    """With nothing to compare with, running is enough."""
    if not new:
        return ["it is not running"]
    known = faults(old or new)
    if old and not old["people"]:  # a gallery in which no one was ever enrolled is waited for
        known["gallery"] = "it is empty"
    return [f"{subject}: {fault}" for subject, fault in faults(new).items() if subject not in known]


def settle(old: Status | None, wait_s: float) -> list[str]:
    """What is still wrong when the time is up."""
    deadline_s, good_since_s, uptime_s = time.monotonic() + wait_s, None, 0
    while True:
        now_s, new = time.monotonic(), ask()
        wrong = regressions(old, new)
        if new and new["uptime_s"] < uptime_s:
            return ["it stopped, and was started again"]
        if wrong and now_s > deadline_s:
            return wrong
        uptime_s = new["uptime_s"] if new else uptime_s
        good_since_s = None if wrong else good_since_s or now_s
        if good_since_s and now_s - good_since_s >= STEADY_SHARE * wait_s:
            return []
        time.sleep(1)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(json.dumps(ask()))
    elif wrong := settle(json.loads(sys.stdin.read().strip() or "null"), float(sys.argv[1])):
        sys.exit("\n".join(f"install.sh: new problem: {each}" for each in wrong))
