"""Makes the files of a release from drawn walkers.

Run it with that release's Python, in an empty /srv.
Usage: make.py OUT
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from gaitwatch.synthetic import Scene, Walker, crossing

GAITWATCH = [sys.executable, "-m", "gaitwatch"]
# Each is a walker and a take. The tests use other takes.
CLIPS = {"Ana": (1, 1), "ana k": (1, 2), "Bo Ünal": (3, 1), "Cy": (2, 1)}


def run(*words):
    subprocess.run([*GAITWATCH, *words, "--gallery", "gallery"], check=True)


def draw(walker, take):
    walk = crossing(
        Walker.random(walker), leftwards=take % 2 == 0, z=5.2, seed=take
    )  # near, so passes are short
    Scene([walk], (384, 216), fps=10, seed=take).write(Path("walk.mp4"))


def make_host():
    for person, clip in CLIPS.items():
        draw(*clip)
        run("enrol", "--person", person, "walk.mp4")
    run("gallery", "publish", "--out", "published")
    # No broker listens there, so the box's events wait in its outbox.
    box = ["--url", "/srv/published", "--broker", "127.0.0.1:1", "--source", "loop:/srv/walk.mp4"]
    run("gallery", "provision", "porch", *box)
    run("gallery", "merge", "ana k", "Ana")
    run("gallery", "remove", "Cy")
    consent = [
        "--consent",
        "signed form 12",
        "--consent-date",
        "2026-01-31",
        "--expires",
        "2999-12-31",
    ]
    run(
        "gallery",
        "set",
        "Ana",
        "--name",
        "Ana K.",
        "--groups",
        "family",
        "--gait-notices",
        "yes",
        *consent,
    )
    run("calibrate")


def waiting():
    asked = subprocess.run(
        [*GAITWATCH, "status", "--json", "--set", "state=state"], capture_output=True
    )
    return json.loads(asked.stdout)["outbox"]["waiting"] if asked.stdout else 0


def make_box():
    draw(1, 5)
    with Path("porch/gaitwatch.toml").open("a") as config:
        config.write("[alerts.home]\nwhen = 'match'\ncooldown_s = 0\n")
    with subprocess.Popen(
        [*GAITWATCH, "run", "--config", "porch/gaitwatch.toml", "--set", "state=state"]
    ) as box:
        while waiting() < 5:
            time.sleep(1)
        box.terminate()


if __name__ == "__main__":
    make_host()
    make_box()
    for name in ("gallery", "published", "state"):
        shutil.copytree(
            name, Path(sys.argv[1], name), ignore=shutil.ignore_patterns("cache", "*.sock")
        )
    shutil.copy("porch/box.key", sys.argv[1])
