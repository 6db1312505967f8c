"""Decoding, MediaPipe Pose and gaitwatch, on the same frames and the same core."""

import multiprocessing
import os
import secrets
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from queue import SimpleQueue

import cv2
import numpy as np
from platformdirs import user_cache_path

from gaitwatch.capture.video import read_video
from gaitwatch.config import load_config
from gaitwatch.diagnostics import timing
from gaitwatch.enrolment.enroller import Enroller
from gaitwatch.enrolment.lists import requests_in
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.blazepose import BlazePose
from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.inference.loading import open_estimator
from gaitwatch.inference.model_cache import MANIFEST
from gaitwatch.inference.session import ARM_GRAPH
from gaitwatch.recognition.index import Index
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.types import Frame, GaitwatchError
from gaitwatch_lab import footage, rig
from gaitwatch_lab.footage import Footage
from gaitwatch_lab.population import populate

DRAWN_PEOPLE = 6  # of the gallery, who are enrolled through the model
WATCHED_S = 15  # the daemon's memory, after it has started
PATIENCE_S = 600

Figures = dict[str, float]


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
    clips: Sequence[Path] = (),
    listed: Path | None = None,
    scenes: Sequence[str] = footage.DRAWN,
) -> Iterator[dict[str, object]]:
    """Gives figures for each video, here and with ARM's graph, and then for the daemon.

    The people in the list of passes `listed` are enrolled too, as the residents in `clips`.
    """
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    cv2.setNumThreads(1)
    with rig.site() as (folder, broker), _process(arm=False) as here, _process(arm=True) as arm:
        gallery = _enrolled(folder / "gallery", overrides, people, listed)
        videos = [*footage.drawn(folder, scenes), *footage.recorded(folder, clips)]
        for video in videos:
            shared = {"decoding_ms": _decoding_ms(video.path)} | _peer_ms(peer, video.path)
            for graph, process in (("here", here), ("arm", arm)):
                figures = (
                    process.submit(_timed, video, gallery, broker, overrides).result() | shared
                )
                if peer:
                    figures["ratio"] = figures["mediapipe_ms"] / figures["gaitwatch_ms"]
                rounded = {key: round(figure, 2) for key, figure in figures.items()}
                yield {"scene": video.name, "graph": graph, **rounded}
        walker = next(each.path for each in videos if each.walks)
        for features, extra in (("default", ()), ("owner's", _owners_features(folder))):
            figures = _daemon(Gallery(gallery), walker, broker, [*overrides, *extra])
            yield {"features": features, **figures, "people": people}


def _owners_features(folder: Path) -> list[str]:
    """Settings that turn on history, review with pictures, and the page."""
    token = folder / "web-token"
    token.write_text(secrets.token_hex())
    page = ["web.enabled=true", f"web.port={rig.free_port()}", f"web.token.file={token}"]
    return ["history.days=30", "review.hours=48", "review.pictures=true", *page]


def _process(*, arm: bool) -> ProcessPoolExecutor:
    """A graph is laid out once, as its model is loaded, so each needs a process of its own."""
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, _choose_graph, (arm,))


def _choose_graph(arm: bool) -> None:
    os.environ[ARM_GRAPH] = "1" if arm else ""


def _enrolled(folder: Path, overrides: Sequence[str], people: int, listed: Path | None) -> Path:
    settings = load_config(None, overrides)
    gallery = Gallery(folder)
    gallery.tidy()
    if listed:
        requests, faults = requests_in(listed, gallery)
        if faults:
            raise faults[0]
        list(Enroller(settings, gallery, force=True).enrol(requests, print))
    populate(gallery, range(max(0, people - DRAWN_PEOPLE - len(gallery.read().people))))
    timing.enrolled(gallery, min(people, DRAWN_PEOPLE), settings, open_estimator(settings.model))
    return folder


def _timed(video: Footage, gallery: Path, broker: str, overrides: Sequence[str]) -> Figures:
    settings = load_config(None, overrides)
    index = Index.load([Gallery(gallery)], settings.method)
    decoded = read_video(str(video.path), timing.FPS)
    frames = (Frame(each.image, each.time_s) for each in decoded)
    with _delivery(broker) as deliver:
        run = timing.run(frames, video.walks, settings, _warm_model(settings.model), index, deliver)
    stages = {f"{stage}_ms": ms for stage, ms in run.ms.items()}
    return {**stages, "gaitwatch_ms": run.total_ms, **_outcomes(run)}


@cache
def _warm_model(settings: ModelSettings) -> BlazePose:
    """As the daemon has it before its first frame."""
    model = BlazePose(settings.cache, settings.provider)
    model.warm_up()
    return model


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


def _peer_ms(peer: Path | None, video: Path) -> Figures:
    if not peer:
        return {}
    command = [peer, "-I", Path(__file__).with_name("peer.py"), video]
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return {"mediapipe_ms": float(done.stdout)}


def _outcomes(run: timing.Run) -> Figures:
    passes = [each for each in run.events if each.type == "pass"]
    figures: Figures = {
        "passes": len(passes),
        "with_signature": sum(each.score is not None for each in passes),
        "named": sum(each.person is not None for each in passes),
    }
    if run.delays:
        figures["delay_frames_p95"] = float(np.quantile(run.delays, 0.95))
    return figures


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
