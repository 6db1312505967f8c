"""What tests in several folders share."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

from gaitwatch.events import Event
from gaitwatch.gallery.store import NewPass
from gaitwatch.geometry.places import Places
from gaitwatch.inference.masks import body_from_mask
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.signatures import STRIPS
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch_lab.rig import GAITWATCH
from gaitwatch_lab.rig import free_port as free_port
from gaitwatch_lab.rig import wait_for as wait_for

SMALL = (384, 216)


def gaitwatch(*words, status=0, env=None, cwd=None, answer="", program=GAITWATCH):
    command = [*program, *map(str, words)]
    done = subprocess.run(
        command,
        input=answer,
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        cwd=cwd,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def lab(*words, **options):
    return gaitwatch(*words, program=[Path(sys.executable).with_name("gaitwatch-lab")], **options)


def error_of(*words, status=2, **options):
    """The one line that a failing command prints."""
    (line,) = gaitwatch(*words, status=status, **options).stderr.splitlines()
    return line


def passes_in(text):
    return [event for event in map(json.loads, text.splitlines()) if event["type"] == "pass"]


def watch(frames, estimator, index=None, keep_passes=True, **settings):
    """The events, and the passes that ended."""
    settings = PipelineSettings(**settings)
    controls = Controls(index or Index(STRIPS), settings.model.max_rate, keep_bodies=keep_passes)
    events, ended = Pipeline(settings, estimator, camera="test").watch(frames, controls)
    return events, [each.walk for each in ended]


def steps(frames, estimator, places=None, **settings):
    """The result of each frame with no one enrolled, and then that of the end."""
    settings = PipelineSettings(**settings)
    pipeline = Pipeline(settings, estimator, places=places or Places())
    controls = Controls(Index(STRIPS), settings.model.max_rate)
    return [*(pipeline.step(frame, controls) for frame in frames), pipeline.finish(controls)]


def passes(events):
    return [event for event in events if event.type == "pass"]


def true_bodies(walk, fps=15):
    """The walk's true silhouettes, while wholly in view."""
    bodies = (
        body_from_mask(frame.time_s, frame.image[..., 0], (0, 0), 1, "given")
        for frame in Scene([walk], SMALL, fps).silhouettes()
    )
    inside = [
        body for body in bodies if body and body.box.left > 1 and body.box.right < SMALL[0] - 1
    ]
    return [body for body in inside if body.box.top > 1 and body.box.bottom < SMALL[1] - 1]


@cache
def drawn_pass(person, take=0, gait="walk"):
    walk = crossing(
        Walker.random(person), leftwards=take % 2 == 1, seed=10 * person + take, gait=gait
    )
    return NewPass(true_bodies(walk), "test", SMALL)


def files_of(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.parent.name != "cache"
    }


def iou(one, other):
    return np.sum(one & other) / np.sum(one | other)


def event(kind="pass", person=None, **fields):
    usual = {
        "id": "1",
        "camera": "porch",
        "source": "usb:0",
        "start_s": 0,
        "end_s": 3,
        "cycles": 2,
        "gait": "walk",
    }
    usual |= {
        "outcome": "match" if person else "unknown",
        "score": 4,
        "reason": None,
        "gallery_version": 1,
    }
    candidates = [{"person": person, "score": 4}] if person else []
    return Event(**{**usual, "type": kind, "person": person, "candidates": candidates, **fields})


def bytes_in(*folders):
    """Every name and every byte under them."""
    paths = [path for folder in folders for path in folder.rglob("*")]
    return b"\n".join(
        os.fsencode(path.name) + (path.read_bytes() if path.is_file() else b"") for path in paths
    )


class Counting:
    """Stands in for BlazePose, and counts its runs."""

    def __init__(self, model):
        self.model = model
        self.runs = 0

    def __getattr__(self, name):
        def counted(frame, boxes):
            self.runs += len(boxes) if name == "outlines" else 1
            return getattr(self.model, name)(frame, boxes)

        return counted
