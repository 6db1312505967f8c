"""Decoding, MediaPipe Pose and gaitwatch, on the same frames and the same core."""

import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path
from queue import SimpleQueue

import cv2
import numpy as np
from platformdirs import user_cache_path

from gaitwatch.capture.video import read_video
from gaitwatch.config import load_config
from gaitwatch.diagnostics import timing
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.loading import open_estimator
from gaitwatch.inference.model_cache import MANIFEST
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.types import Frame, GaitwatchError
from gaitwatch_lab import rig
from gaitwatch_lab.population import populate

SIZES = (640, 360), (1280, 720)
SCENES = "empty", "walker", "stranger", "pacing", "crowd"
DRAWN_PEOPLE = 6  # of the gallery, who are enrolled through the model
WATCHED_S = 15  # the daemon's memory, after it has started
PATIENCE_S = 600


def peer_python() -> Path:
    """The Python that has MediaPipe, which pins its own numpy and OpenCV and so lives apart."""
    folder = user_cache_path("gaitwatch") / "peer"
    installed = folder / "installed"
    if not installed.exists() or installed.read_text() != MANIFEST.requirement:
        print(f"Installing {MANIFEST.requirement} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        pip = [str(folder / "bin/python"), "-m", "pip"]
        subprocess.run([*pip, "install", "--quiet", MANIFEST.requirement], check=True)
        installed.write_text(MANIFEST.requirement)
    return folder / "bin/python"


def _decoding_ms(video: Path) -> float:
    started_s = time.process_time()
    frames = sum(1 for _ in read_video(str(video), timing.FPS))
    return 1e3 * (time.process_time() - started_s) / frames


def bench(
    overrides: Sequence[str],
    peer: Path | None,
    people: int,
    sizes: Sequence[tuple[int, int]] = SIZES,
) -> Iterator[dict[str, object]]:
    """Gives a line of figures for each scene, and one for the daemon."""
    settings = load_config(None, overrides)
    model = open_estimator(settings.model)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    cv2.setNumThreads(1)
    with rig.site() as (folder, broker):
        gallery = Gallery(folder / "gallery")
        populate(gallery, range(max(0, people - DRAWN_PEOPLE)))
        index = timing.enrolled(gallery, min(people, DRAWN_PEOPLE), settings, model)
        with _delivery(broker) as deliver:
            totals_ms = {}
            for size, name in product(sizes, SCENES):
                scene = timing.scene_of(name, size)
                video = folder / f"{name}-{size[1]}.mp4"
                scene.write(video)
                decoded = read_video(str(video), timing.FPS)
                frames = (Frame(each.image, each.time_s) for each in decoded)
                run = timing.run(frames, scene.walks, settings, model, index, deliver)
                totals_ms[name] = run.total_ms
                figures = _costs(run, video, peer) | _outcomes(run, len(scene.walks))
                if name == "crowd":
                    figures["over_one_walker"] = run.total_ms / totals_ms["walker"]
                rounded = {key: round(figure, 2) for key, figure in figures.items()}
                yield {"scene": name, "size": "{}x{}".format(*size), **rounded}
        video = folder / f"walker-{sizes[0][1]}.mp4"
        yield {**_daemon(gallery, video, broker, overrides), "people": people}


@contextmanager
def _delivery(address: str) -> Iterator[Callable[[Event | Fall], None]]:
    """Gives a function that sends an event, and waits until a subscriber of the broker has it."""
    broker = Broker(MqttSettings(broker=address))
    heard = SimpleQueue[bytes]()
    with (
        closing(broker.connect()) as sender,
        closing(broker.connect(lambda _, sent, __: heard.put(sent))) as listener,
    ):
        listener.subscribe(["bench"])

        def deliver(event: Event | Fall) -> None:
            sender.send("bench", event.model_dump_json())
            heard.get(timeout=10)

        yield deliver


def _costs(run: timing.Run, video: Path, peer: Path | None) -> dict[str, float]:
    stages = {f"{stage}_ms": ms for stage, ms in run.ms.items()}
    costs = {"decoding_ms": _decoding_ms(video), **stages, "gaitwatch_ms": run.total_ms}
    if peer:
        command = [peer, "-I", Path(__file__).with_name("peer.py"), video]
        done = subprocess.run(list(map(str, command)), check=True, capture_output=True)
        costs["mediapipe_ms"] = float(done.stdout)
        costs["ratio"] = costs["mediapipe_ms"] / run.total_ms
    return costs


def _outcomes(run: timing.Run, walks: int) -> dict[str, float]:
    if not run.delays:
        return {}
    passes = [each for each in run.events if each.type == "pass"]
    return {
        "walks": walks,
        "with_signature": sum(each.score is not None for each in passes),
        "named": sum(each.person is not None for each in passes),
        "delay_frames_p95": float(np.quantile(run.delays, 0.95)),
    }


def _daemon(
    gallery: Gallery, video: Path, broker: str, overrides: Sequence[str]
) -> dict[str, float]:
    """Start-up and memory, with the gallery's fit cached as at every start but the first."""
    state = gallery.folder.with_name("state")
    options = ["--source", f"loop:{video}", "--gallery", str(gallery.folder), "--broker", broker]
    for each in (*overrides, f"state={state}"):
        options += ["--set", each]
    started_s = time.monotonic()
    start_up_s = 0.0
    peaks = np.zeros(3)
    with rig.started(*rig.GAITWATCH, "run", *options) as box:
        while not start_up_s or time.monotonic() - started_s < start_up_s + WATCHED_S:
            if box.poll() is not None or time.monotonic() - started_s > PATIENCE_S:
                raise GaitwatchError("the daemon did not come up healthy")
            if not start_up_s:
                status = rig.status_or_none(state)
                if status and status.healthy:
                    start_up_s = time.monotonic() - started_s
            own = box.memory_info().rss / 1e6
            decoder = sum(each.memory_full_info().uss for each in box.children()) / 1e6
            peaks = np.maximum(peaks, [own, own + decoder, rig.megabytes(box)])
            time.sleep(0.1)
    names = "peak_mb", "with_decoder_mb", "with_shared_libraries_twice_mb"
    memory = dict(zip(names, peaks.round().tolist(), strict=True))
    return {"start_up_s": round(start_up_s, 1), **memory}
