"""Several cameras on two cores, through the real daemon and with ARM's graph."""

import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import psutil

from gaitwatch.capture.video import read_video
from gaitwatch.diagnostics import timing
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.loading import open_estimator
from gaitwatch.inference.session import ARM_GRAPH
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.service.status import CameraStatus
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import GaitwatchError
from gaitwatch_lab import rig

SIZE = 640, 360
FPS = 15
PEOPLE = 4  # in the gallery; each walks past a camera of their own
SPEED = 0.2  # two cores at this share stand for a Pi 4's four
PERIOD_S = 0.05  # of stopping and resuming, which is less than a frame
POLL_S = 0.25
WARM_FRAMES = 100  # of a clip, before it is timed
REPEATS_A_ROUND = 8  # of a walk, in a clip that is read as fast as can be

Figures = dict[str, float]


class Clip(NamedTuple):
    """Walks of one length, one after another."""

    path: Path
    people: Sequence[str]
    walk_frames: int

    @property
    def frames(self) -> int:
        return len(self.people) * self.walk_frames

    def person_at(self, frame: int) -> str:
        """Who is walking then, if it is looped."""
        return self.people[frame % self.frames // self.walk_frames]


class Box(NamedTuple):
    """A running daemon."""

    process: psutil.Popen
    state: Path

    def cameras(self) -> list[CameraStatus]:
        """None while it starts, or once it has ended."""
        status = rig.status_or_none(self.state)
        return list(status.cameras.values()) if status else []

    def family(self) -> list[psutil.Process]:
        """The daemon, its workers and its decoders."""
        return [self.process, *self.process.children(recursive=True)]

    def processor_s(self) -> float:
        return sum(each.cpu_times().user + each.cpu_times().system for each in self.family())


def benchmark(rounds: int = 3) -> dict[str, Figures]:
    """Both measures. Each person walks past `rounds` times."""
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        raise GaitwatchError("this needs two cores")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        settings = PipelineSettings()
        model = open_estimator(settings.model)
        timing.enrolled(Gallery(folder / "gallery"), PEOPLE, settings, model)
        clips = _clips(folder)
        # The same walks in turn at one camera, and then all at once at four.
        in_turn = [_joined(folder / "all.mp4", clips)]
        return {
            "one_camera_slowed": slowed_cameras(folder, in_turn, cores, rounds),
            "four_cameras_slowed": slowed_cameras(folder, clips, cores, rounds),
            "frames_a_second": scaling(folder, clips[0], cores, rounds),
        }


def slowed_cameras(
    folder: Path, clips: Sequence[Clip], cores: Sequence[int], rounds: int
) -> Figures:
    """Loops each clip as a live camera, on cores that are slowed once all have started."""
    with _running(folder, [f"loop:{clip.path}" for clip in clips], cores) as box:

        def have_seen(frames: Sequence[int]) -> list[CameraStatus]:
            time.sleep(POLL_S)  # answering takes the daemon's time
            cameras = box.cameras()
            seen = (each.frames + each.frames_dropped for each in cameras)
            has_reached = all(got >= wanted for got, wanted in zip(seen, frames, strict=False))
            return cameras if has_reached else []

        before = rig.wait_for(lambda: have_seen([1] * len(clips)), "the cameras")
        # Whole walks only: from the next that begins, until the last has surely been reported.
        firsts = [
            _next_walk(clip, each.frames + each.frames_dropped)
            for clip, each in zip(clips, before, strict=True)
        ]
        lasts = [first + rounds * clip.frames for first, clip in zip(firsts, clips, strict=True)]
        started_s, used_s = time.monotonic(), box.processor_s()
        with _slowed(box.family()) as resumed_s:
            after = rig.wait_for(
                lambda: have_seen([last + FPS for last in lasts]),
                "the walks",
                patience_s=60 + 2 * max(lasts) / FPS,
            )
        elapsed_s = time.monotonic() - started_s
        used_s = box.processor_s() - used_s
        megabytes = sum(each.memory_full_info().pss for each in box.family()) / 1e6
    named = wrong = 0
    for line in (folder / "events").read_text().splitlines():
        event = json.loads(line)
        if event["type"] == "pass" and event["person"]:
            camera = int(event["camera"])
            frame = round(FPS * (event["start_s"] + event["end_s"]) / 2)
            if firsts[camera] <= frame < lasts[camera]:
                is_right = event["person"] == clips[camera].person_at(frame)
                named += is_right
                wrong += not is_right
    dropped = sum(each.frames_dropped for each in after)
    return {
        "walks": rounds * sum(len(clip.people) for clip in clips),
        "named": named,
        "named_wrongly": wrong,
        "frames_dropped": dropped - sum(each.frames_dropped for each in before),
        "share_of_time_running": round(sum(resumed_s) / elapsed_s, 3),
        "share_of_both_cores_used": round(used_s / elapsed_s / len(cores), 3),
        "memory_mb": round(megabytes),
    }


def scaling(folder: Path, clip: Clip, cores: Sequence[int], rounds: int) -> Figures:
    """Clips read as fast as can be, decoding included.

    Given two cores, one camera decodes on the second. So the like of two on two is one on one.
    """
    long = _joined(folder / "long.mp4", [clip] * REPEATS_A_ROUND * rounds)
    one = _frames_a_second(folder, [long], cores[:1])
    one_on_two = _frames_a_second(folder, [long], cores)
    two = _frames_a_second(folder, [long, long], cores)
    return {
        "one_on_one_core": round(one),
        "one_on_two_cores": round(one_on_two),
        "two_on_two_cores": round(two),
        "ratio": round(two / one, 2),
        "ratio_to_one_on_two_cores": round(two / one_on_two, 2),
    }


def _frames_a_second(folder: Path, clips: Sequence[Clip], cores: Sequence[int]) -> float:
    """Of all cameras together, while every one is under way."""
    samples = []
    with _running(folder, [str(clip.path) for clip in clips], cores) as box:
        while box.process.poll() is None:
            counts = [each.frames for each in box.cameras()]
            if counts and all(WARM_FRAMES < count < clips[0].frames for count in counts):
                samples.append((time.monotonic(), sum(counts)))
            time.sleep(POLL_S)
    if len(samples) < 2:
        raise GaitwatchError("the daemon ended too soon to be timed; use more rounds")
    (first_s, first), (last_s, last) = samples[0], samples[-1]
    return (last - first) / (last_s - first_s)


@contextmanager
def _running(folder: Path, sources: Sequence[str], cores: Sequence[int]) -> Iterator[Box]:
    """A daemon on those cores. Its cameras are numbered, and its events go to a file."""
    state = folder / "state"
    command = [rig.program("taskset"), "-c", ",".join(map(str, cores)), *rig.GAITWATCH, "run"]
    cameras = (f"cameras.{n}.source={source}" for n, source in enumerate(sources))
    for setting in (f"gallery={folder / 'gallery'}", f"state={state}", *cameras):
        command += ["--set", setting]
    variables = os.environ | {ARM_GRAPH: "1"}
    with (
        (folder / "events").open("w") as events,
        psutil.Popen(command, stdout=events, stderr=subprocess.DEVNULL, env=variables) as process,
    ):
        try:
            yield Box(process, state)
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()


@contextmanager
def _slowed(processes: Sequence[psutil.Process]) -> Iterator[list[float]]:
    """Keeps the processes stopped for all but SPEED of the time. Gives each spell that they ran.

    The clock runs on, so frames come at their usual rate. A spell that overruns is paid back.
    """
    spells_s: list[float] = []
    ending = threading.Event()

    def tell(number: signal.Signals) -> None:
        for process in processes:
            with suppress(ProcessLookupError):
                os.kill(process.pid, number)  # psutil's own would take much of a spell

    def cycle() -> None:
        while not ending.is_set():
            resumed_s = time.monotonic()
            tell(signal.SIGCONT)
            time.sleep(max(0, resumed_s + SPEED * PERIOD_S - time.monotonic()))
            tell(signal.SIGSTOP)
            spells_s.append(time.monotonic() - resumed_s)
            ending.wait(spells_s[-1] * (1 / SPEED - 1))

    thread = threading.Thread(target=cycle)
    thread.start()
    try:
        yield spells_s
    finally:
        ending.set()
        thread.join()
        tell(signal.SIGCONT)


def _next_walk(clip: Clip, frame: int) -> int:
    """The frame at which it begins, a second or more from now."""
    return ((frame + FPS) // clip.walk_frames + 1) * clip.walk_frames


def _clips(folder: Path) -> list[Clip]:
    """A new walk by each enrolled person. All are as long as the longest."""
    people = range(timing.WALKER, timing.WALKER + PEOPLE)
    walks = [
        crossing(Walker.random(n), start_s=timing.FIRST_START_S, seed=timing.FIRST_SEED)
        for n in people
    ]
    duration_s = Scene(walks).duration_s
    clips = []
    for person, walk in zip(people, walks, strict=True):
        path = folder / f"{person}.mp4"
        Scene([walk], SIZE, FPS, duration_s=duration_s).write(path)
        clips.append(Clip(path, [str(person)], sum(1 for _ in read_video(str(path), FPS))))
    return clips


def _joined(path: Path, clips: Sequence[Clip]) -> Clip:
    """One after another."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
    for clip in clips:
        for picture in read_video(str(clip.path), FPS):
            writer.write(picture.image)
    writer.release()
    return Clip(path, [person for clip in clips for person in clip.people], clips[0].walk_frames)
