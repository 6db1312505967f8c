"""The daemon's memory over a day, and in a crowd."""

import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.types import GaitwatchError
from gaitwatch_lab import rig

SIZE, FPS = (256, 144), 10
PIECE_S, PASS_EVERY_S, WALKERS = 10, 300, 6
CONFIG = """
gallery = "gallery"
state = "state"
mqtt.broker = "{broker}"
home_assistant.enabled = true
alerts = {{ known = {{ when = "match" }}, stranger = {{ when = "stranger" }}, anyone = {{ when = "anyone" }} }}
[cameras.porch]
source = "{source}"
"""


def _enrol(folder: Path, size: tuple[int, int]) -> None:
    for person in range(WALKERS // 2):
        Scene([crossing(Walker.random(person), start_s=0.5)], size, FPS).write(
            clip := folder / "enrol.mp4"
        )
        words = [
            "enrol",
            "--gallery",
            str(folder / "gallery"),
            "--person",
            f"walker {person}",
            str(clip),
        ]
        subprocess.run([*rig.GAITWATCH, *words], check=True, stdout=subprocess.DEVNULL)


def _long_video(folder: Path, hours: int) -> None:
    ffmpeg = [rig.program("ffmpeg"), "-v", "error"]
    for piece in range(WALKERS + 1):  # the last is empty
        walks = [crossing(Walker.random(piece), piece % 2 == 1, start_s=1, seed=piece + 1)][
            : piece < WALKERS
        ]
        Scene(walks, SIZE, FPS, duration_s=PIECE_S).write(folder / "raw.mp4")
        subprocess.run(
            [*ffmpeg, "-i", "raw.mp4", "-bf", "0", "-crf", "20", f"{piece}.mp4"],
            check=True,
            cwd=folder,
        )
    gap = [WALKERS] * (PASS_EVERY_S // PIECE_S - 1)
    pieces = [
        piece
        for number in range(hours * 3600 // PASS_EVERY_S)
        for piece in (number % WALKERS, *gap)
    ]
    (folder / "pieces.txt").write_text("".join(f"file {piece}.mp4\n" for piece in pieces))
    subprocess.run(
        [*ffmpeg, "-f", "concat", "-i", "pieces.txt", "-c", "copy", "long.mp4"],
        check=True,
        cwd=folder,
    )


def soak(hours: int) -> dict[str, float]:
    """A pass every five minutes, half of them by strangers, fed as fast as it goes."""
    with TemporaryDirectory() as scratch, rig.mosquitto() as broker:
        _enrol(folder := Path(scratch), SIZE)
        _long_video(folder, hours)
        (folder / "gaitwatch.toml").write_text(CONFIG.format(broker=broker, source="long.mp4"))
        samples: list[tuple[float, float]] = []
        with rig.started(*rig.GAITWATCH, "run", "--config", folder / "gaitwatch.toml") as daemon:
            while daemon.poll() is None:
                if (status := rig.status_or_none(folder / "state")) and daemon.children():
                    camera = status.cameras["porch"]
                    samples.append((camera.frames / FPS / 3600, rig.megabytes(daemon)))
                time.sleep(0.5)
        if daemon.returncode:
            raise GaitwatchError(f"the daemon ended with status {daemon.returncode}")
    first = statistics.median(size for hour, size in samples if 0.75 < hour <= 1)
    peak = max(size for hour, size in samples if hour > 1)
    figures = {
        "hours": samples[-1][0],
        "mb_after_first_hour": first,
        "peak_mb_later": peak,
        "growth": peak / first - 1,
    }
    return figures | {"passes": sum(camera.passes.values()), "named": camera.passes.get("match", 0)}


def crowd(people: int, seconds: float) -> dict[str, float]:
    """That many walkers pace about before a live 640×360 camera."""
    random, walks = np.random.default_rng(0), []
    for person in range(people):
        reach = 0.42 * (depth := random.uniform(7, 24))
        start, side = random.uniform(-reach, reach), (-1) ** person
        path = [
            (start, depth),
            (side * reach, depth),
            (-side * reach, depth),
            (side * reach, depth),
        ]
        walks.append(Walk(Walker.random(person), path, start_s=1 + person / 20, seed=person))
    with TemporaryDirectory() as scratch, rig.mosquitto() as broker:
        _enrol(folder := Path(scratch), (640, 360))
        Scene(walks, fps=15, duration_s=15).write(folder / "crowd.mp4")
        (folder / "gaitwatch.toml").write_text(
            CONFIG.format(broker=broker, source="loop:crowd.mp4")
        )
        with rig.started(*rig.GAITWATCH, "run", "--config", folder / "gaitwatch.toml") as daemon:
            peak, until_s = 0.0, time.monotonic() + seconds
            while time.monotonic() < until_s:
                peak = max(peak, rig.megabytes(daemon))
                time.sleep(0.05)
            if not (status := rig.status_or_none(folder / "state")):
                raise GaitwatchError("the daemon has ended")
    camera = status.cameras["porch"]
    counts = {
        "frames": camera.frames,
        "frames_dropped": camera.frames_dropped,
        "passes": sum(camera.passes.values()),
    }
    return {"peak_mb": peak, **counts}
