"""The daemon's memory over a day, and in a crowd."""

import statistics
import subprocess
import time
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import psutil

from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.types import GaitwatchError
from gaitwatch_lab import rig

SIZE, FPS = (256, 144), 10
CROWD_SIZE = 640, 360
CROWD_DEPTHS_M = 7, 24
VIEW_SPREAD = 0.42  # metres to either side that are in view, for each metre of depth
PIECE_S = 10  # the long video is made of a few pieces, repeated
PASS_EVERY_S = 300
WALKERS = 6  # half of whom are enrolled
CONFIG = """
gallery = "gallery"
state = "state"
mqtt.broker = "{broker}"
home_assistant.enabled = true
alerts.known.when = "match"
alerts.stranger.when = "stranger"
alerts.anyone.when = "anyone"
[cameras.porch]
source = "{source}"
"""


def _enrol(folder: Path, size: tuple[int, int]) -> None:
    clip = folder / "enrol.mp4"
    for person in range(WALKERS // 2):
        Scene([crossing(Walker.random(person), start_s=0.5)], size, FPS).write(clip)
        options = "--gallery", folder / "gallery", "--person", f"walker {person}"
        subprocess.run(
            [*rig.GAITWATCH, "enrol", *options, clip], check=True, stdout=subprocess.DEVNULL
        )


def _daemon(folder: Path, broker: str, source: str) -> AbstractContextManager[psutil.Popen]:
    config = folder / "gaitwatch.toml"
    config.write_text(CONFIG.format(broker=broker, source=source))
    return rig.started(*rig.GAITWATCH, "run", "--config", config)


def _long_video(folder: Path, hours: int) -> None:
    def ffmpeg(*words: str) -> None:
        subprocess.run([rig.program("ffmpeg"), "-v", "error", *words], check=True, cwd=folder)

    def draw(name: object, *walks: Walk) -> None:
        Scene(walks, SIZE, FPS, duration_s=PIECE_S).write(folder / "raw.mp4")
        ffmpeg("-i", "raw.mp4", "-bf", "0", "-crf", "20", f"{name}.mp4")

    draw("empty")
    for person in range(WALKERS):
        draw(person, crossing(Walker.random(person), person % 2 == 1, start_s=1, seed=person + 1))
    gap = "file empty.mp4\n" * (PASS_EVERY_S // PIECE_S - 1)
    passes = (f"file {n % WALKERS}.mp4\n{gap}" for n in range(hours * 3600 // PASS_EVERY_S))
    (folder / "pieces.txt").write_text("".join(passes))
    ffmpeg("-f", "concat", "-i", "pieces.txt", "-c", "copy", "long.mp4")


def soak(hours: int) -> dict[str, float]:
    """The daemon's memory over a pass every five minutes, with video fed as fast as it goes."""
    with rig.site() as (folder, broker):
        _enrol(folder, SIZE)
        _long_video(folder, hours)
        samples = []  # hours of video, and megabytes
        with _daemon(folder, broker, "long.mp4") as daemon:
            while daemon.poll() is None:
                status = rig.status_or_none(folder / "state")
                if status and daemon.children():
                    camera = status.cameras["porch"]
                    samples.append((camera.frames / FPS / 3600, rig.megabytes(daemon)))
                time.sleep(0.5)
        if daemon.returncode:
            raise GaitwatchError(f"the daemon ended with status {daemon.returncode}")
    first = statistics.median(size for hour, size in samples if 0.75 < hour <= 1)
    peak = max(size for hour, size in samples if hour > 1)
    return {
        "hours": samples[-1][0],
        "mb_after_first_hour": first,
        "peak_mb_later": peak,
        "growth": peak / first - 1,
        "passes": sum(camera.passes.values()),
        "named": camera.passes.get("match", 0),
    }


def crowd(people: int, seconds: float) -> dict[str, float]:
    """The daemon's peak memory while that many walkers pace about before a live camera."""
    random = np.random.default_rng(0)
    walks = []
    for person in range(people):
        depth = random.uniform(*CROWD_DEPTHS_M)
        reach = VIEW_SPREAD * depth
        edge = (-1) ** person * reach
        path = [(x, depth) for x in (random.uniform(-reach, reach), edge, -edge, edge)]
        walks.append(Walk(Walker.random(person), path, start_s=1 + person / 20, seed=person))
    with rig.site() as (folder, broker):
        _enrol(folder, CROWD_SIZE)
        Scene(walks, CROWD_SIZE, fps=15, duration_s=15).write(folder / "crowd.mp4")
        with _daemon(folder, broker, "loop:crowd.mp4") as daemon:
            peak = 0.0
            until_s = time.monotonic() + seconds
            while time.monotonic() < until_s:
                peak = max(peak, rig.megabytes(daemon))
                time.sleep(rig.POLL_S)
            status = rig.status_or_none(folder / "state")
    if not status:
        raise GaitwatchError("the daemon has ended")
    camera = status.cameras["porch"]
    return {
        "peak_mb": peak,
        "frames": camera.frames,
        "frames_dropped": camera.frames_dropped,
        "passes": sum(camera.passes.values()),
    }
