"""Measures, gait types and notices of change, against what is known to be true."""

import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from gaitwatch.capture import ClipReader
from gaitwatch.gait.measures import measures_of
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.inference.estimator import Estimator
from gaitwatch.service.trends import Trends
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.types import Array, Box, Frame
from gaitwatch_lab.walkers import TYPES, floor_of, gallery_of, walk_of_type, watched

SIZE = 480, 270
PASSES_A_DAY, USUAL_DAYS, LATER_DAYS = 3, 7, 3


def synthetic_errors(people: int, model: Estimator | None) -> Iterator[dict[str, object]]:
    """For each gait type: what it was taken for, and the worst errors in per cent."""
    for kind in TYPES:
        said, errors = Counter[str | None](), []
        for walk in (walk_of_type(kind, person) for person in range(people)):
            scene = Scene([walk], SIZE)
            ended = watched(
                scene.frames() if model else scene.silhouettes(), model, floor=floor_of(scene)
            )
            said[ended[0].event.gait if ended else None] += 1
            if ended and (trace := ended[0].walk.trace) and (metric := ended[0].event.measures):
                height_m, stride = walk.walker.height_m, measures_of(trace, None).stride or 0
                found = (
                    metric.cadence,
                    stride * height_m,
                    metric.stride_m or 0,
                    metric.height_m or 0,
                )
                errors.append(
                    np.divide(found, (120 / walk.cycle_s, walk.stride_m, walk.stride_m, height_m))
                    - 1
                )
        worst = (100 * abs(np.reshape(errors, (-1, 4))).max(0, initial=0)).round(1).tolist()
        yield {"type": kind, "said": dict(said)} | dict(
            zip(("cadence", "stride", "stride_m", "height_m"), worst, strict=True)
        )


class _Diary(Trends):
    day = 0

    def today(self) -> int:
        return self.day


def limps(people: int, limp: float, model: Estimator | None) -> dict[str, float]:
    """Each is enrolled, walks as usual for a week, and then goes on for three days: once so, and once with a limp.

    Cadence and stride change by 2.5 % from day to day. A pass counts only if its gait names them.
    """
    index, record = (
        gallery_of(range(people), _stage, model),
        PersonRecord(display_name="", gait_notices=True),
    )
    named, noticed = {0.0: list[bool](), limp: list[bool]()}, {0.0: set[int](), limp: set[int]()}
    for person in range(people):
        random, usual, diaries = (
            np.random.default_rng(person),
            Walker.random(person),
            {size: _Diary(None) for size in named},
        )
        for day in range(USUAL_DAYS + LATER_DAYS):
            cadence, stride = (usual.cadence, usual.stride) * random.normal(1, 0.025, 2)
            for take, size in product(range(PASSES_A_DAY), diaries if day >= USUAL_DAYS else [0.0]):
                walker = replace(
                    usual, cadence=cadence, stride=stride, unsteadiness=0.015, limp=size
                )
                scene = _stage(crossing(walker, take % 2 == 1, seed=int(random.integers(10**6))))
                event = watched(scene.frames() if model else scene.silhouettes(), model, index)[
                    0
                ].event
                named[size].append(event.person == str(person))
                for each in [size] if day >= USUAL_DAYS else diaries:
                    diaries[each].day = day
                    if named[size][-1] and diaries[each].add(event, record):
                        noticed[each].add(person)
    shares = {"named": float(np.mean(named[0])), "named_limping": float(np.mean(named[limp]))}
    return {
        "people": people,
        "noticed": len(noticed[limp]),
        "false_notices": len(noticed[0]),
    } | shares


def _stage(walk: Walk) -> Scene:
    return Scene([walk], SIZE, 15)


class Tsai:
    """The camera model that PETS comes with, in metres."""

    def __init__(self, path: Path) -> None:
        self._values = v = {
            name: float(text)
            for part in ElementTree.parse(path).getroot()
            for name, text in part.items()
        }
        self._turn = Rotation.from_euler("xyz", [v["rx"], v["ry"], v["rz"]]).as_matrix()
        self.eye = -self._turn.T @ [v["tx"], v["ty"], v["tz"]] / 1000
        self.size = v["width"], v["height"]

    def ray(self, x: float, y: float) -> Array:
        v = self._values
        sensor = np.array([v["dpx"] * (x - v["cx"]) / v["sx"], v["dpy"] * (y - v["cy"])])
        return np.asarray(
            self._turn.T @ [*sensor * (1 + v["kappa1"] * sensor @ sensor), v["focal"]]
        )

    def place(self, x: float, y: float) -> Array:
        ray = self.ray(x, y)
        return np.asarray(self.eye - ray * self.eye[2] / ray[2])[:2]

    def height(self, box: Box) -> float:
        ray = self.ray(box.x, box.top)
        return float(
            self.eye[2]
            + ray[2]
            * np.linalg.norm(self.place(box.x, box.bottom) - self.eye[:2])
            / np.linalg.norm(ray[:2])
        )


def against_calibration(folder: Path, model: Estimator) -> dict[str, float]:
    """Four points are marked by the published camera. The truth is from that camera and the published boxes."""
    camera, boxes = Tsai(folder / "calibration.xml"), dict[int, dict[str, Box]]()
    with (folder / "boxes.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            left, top, width, height = (
                float(row[name]) for name in ("left", "top", "width", "height")
            )
            boxes.setdefault(int(row["frame"]), {})[row["track"]] = Box(
                left, top, left + width, top + height
            )
    marks = (0.1, 0.35), (0.9, 0.3), (0.9, 0.9), (0.1, 0.9)
    floor = tuple(
        (*mark, *camera.place(*np.multiply(mark, camera.size)).tolist()) for mark in marks
    )
    times: list[float] = []

    def timed(frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            times.append(frame.time_s)
            yield frame

    with ClipReader() as reader:
        clip = str(next(folder.glob("*.mp4")))
        passes, rows = watched(timed(reader.frames(clip)), model, floor=floor), []
    for each in passes:
        if (
            (found := each.event.measures)
            and found.height_m
            and found.speed_m_s
            and (trace := each.walk.trace)
        ):
            numbers, feet = (
                np.searchsorted(times, trace["time_s"]),
                np.column_stack([trace["x"], trace["bottom"]]),
            )
            near = (
                min(boxes[n], key=lambda t: np.hypot(*foot - (boxes[n][t].x, boxes[n][t].bottom)))
                for n, foot in zip(numbers, feet, strict=True)
            )
            track = Counter(near).most_common(1)[0][0]
            true = [(times[n], boxes[n][track]) for n in numbers if track in boxes[n]]
            velocity = np.polyfit(
                [at_s for at_s, _ in true], [camera.place(box.x, box.bottom) for _, box in true], 1
            )[0]
            rows.append(
                (
                    found.height_m,
                    np.median([camera.height(box) for _, box in true]),
                    found.speed_m_s,
                    np.hypot(*velocity),
                )
            )
    heights, true_heights, speeds, true_speeds = np.transpose(rows)
    return {
        "passes": len(passes),
        "measured": len(rows),
        "median_height_m": float(np.median(heights)),
        "median_of_the_boxes_m": float(np.median(true_heights)),
        "median_height_error": float(np.median(abs(heights / true_heights - 1))),
        "median_speed_error": float(np.median(abs(speeds / true_speeds - 1))),
    }
