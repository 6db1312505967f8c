"""Decoding, MediaPipe Pose and gaitwatch, on the same frames and the same core."""

import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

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
from gaitwatch_lab.population import populate
from gaitwatch_lab.rig import GAITWATCH, megabytes, mosquitto, started, status_or_none

SIZES = (640, 360), (1280, 720)
SCENES = "empty", "walker", "stranger", "pacing", "crowd"
DRAWN_PEOPLE, WATCHED_S, PATIENCE_S = 6, 15, 600


def peer_python() -> Path:
    """MediaPipe pins its own numpy and OpenCV, so it is installed apart, once."""
    folder = user_cache_path("gaitwatch") / "peer"
    if not (done := folder / "installed").exists():
        print(f"Installing {MANIFEST.requirement} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run(
            [folder / "bin/python", "-m", "pip", "install", "--quiet", MANIFEST.requirement],
            check=True,
        )
        done.touch()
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
    """A line for each scene, and one for the daemon. The delay runs until a subscriber of Mosquitto has the event."""
    settings, heard = load_config(None, overrides), SimpleQueue[bytes]()
    model = open_estimator(settings.model)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    cv2.setNumThreads(1)
    with TemporaryDirectory() as scratch, mosquitto() as address:
        gallery = Gallery(Path(scratch, "gallery"))
        populate(gallery, range(max(0, people - DRAWN_PEOPLE)))
        index = timing.enrolled(gallery, min(people, DRAWN_PEOPLE), settings, model)
        broker = Broker(MqttSettings(broker=address))
        with (
            closing(broker.connect()) as sender,
            closing(broker.connect(lambda _, sent, __: heard.put(sent))) as listener,
        ):
            listener.subscribe(["bench"])

            def deliver(event: Event | Fall) -> None:
                sender.send("bench", event.model_dump_json())
                heard.get(timeout=10)

            for size in sizes:
                totals = {}
                for name in SCENES:
                    (scene := timing.scene_of(name, size)).write(
                        video := Path(scratch, f"{name}-{size[1]}.mp4")
                    )
                    frames = (
                        Frame(each.image, each.time_s)
                        for each in read_video(str(video), timing.FPS)
                    )
                    run = timing.run(frames, scene.walks, settings, model, index, deliver)
                    totals[name] = total = sum(run.ms.values())
                    line = {
                        "decoding_ms": _decoding_ms(video),
                        **{f"{stage}_ms": ms for stage, ms in run.ms.items()},
                    }
                    line |= (
                        {"gaitwatch_ms": total}
                        | _against_peer(peer, video, total)
                        | _outcomes(run, len(scene.walks))
                    )
                    line |= {"over_one_walker": total / totals["walker"]} if name == "crowd" else {}
                    yield {"scene": name, "size": "{}x{}".format(*size)} | {
                        key: round(each, 2) for key, each in line.items()
                    }
        yield _daemon(gallery, Path(scratch, f"walker-{sizes[0][1]}.mp4"), address, overrides) | {
            "people": people
        }


def _against_peer(peer: Path | None, video: Path, own_ms: float) -> dict[str, float]:
    if not peer:
        return {}
    command: list[str | Path] = [peer, "-I", Path(__file__).with_name("peer.py"), video]
    peer_ms = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)[
        str(video)
    ]
    return {"mediapipe_ms": peer_ms, "ratio": peer_ms / own_ms}


def _outcomes(run: timing.Run, walks: int) -> dict[str, float]:
    passes = [each for each in run.events if each.type == "pass"]
    counts = {"walks": walks, "with_signature": sum(each.score is not None for each in passes)}
    counts["named"] = sum(each.person is not None for each in passes)
    return (
        {**counts, "delay_frames_p95": float(np.quantile(run.delays, 0.95))} if run.delays else {}
    )


def _daemon(
    gallery: Gallery, video: Path, broker: str, overrides: Sequence[str]
) -> dict[str, object]:
    """From outside, with the gallery's fit already cached, as at every start but the first."""
    state, started_s = gallery.folder.with_name("state"), time.monotonic()
    options = [word for each in (*overrides, f"state={state}") for word in ("--set", each)]
    with started(
        *GAITWATCH,
        "run",
        "--source",
        f"loop:{video}",
        "--gallery",
        gallery.folder,
        "--broker",
        broker,
        *options,
    ) as box:
        start_up_s, peaks = 0.0, np.zeros(3)
        while not start_up_s or time.monotonic() - started_s < start_up_s + WATCHED_S:
            if box.poll() is not None or time.monotonic() - started_s > PATIENCE_S:
                raise GaitwatchError("the daemon did not come up healthy")
            if not start_up_s and (status := status_or_none(state)) and status.healthy:
                start_up_s = time.monotonic() - started_s
            own, decoder = (
                box.memory_info().rss / 1e6,
                sum(each.memory_full_info().uss for each in box.children()) / 1e6,
            )
            peaks = np.maximum(peaks, [own, own + decoder, megabytes(box)])
            time.sleep(0.1)
    names = "peak_mb", "with_decoder_mb", "with_shared_libraries_twice_mb"
    return {
        "start_up_s": round(start_up_s, 1),
        **dict(zip(names, peaks.round().tolist(), strict=True)),
    }
