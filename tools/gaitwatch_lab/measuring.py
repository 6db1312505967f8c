"""Measures, gait types and notices of change, against what is known to be true."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from gaitwatch.capture import ClipReader
from gaitwatch.enrolment.drawn import index_of
from gaitwatch.events import Event
from gaitwatch.gait.measures import measures_of
from gaitwatch.gait.trace import Trace
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.inference.estimator import Estimator
from gaitwatch.service.trends import Trends
from gaitwatch.signatures import STRIPS
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.types import Array, Box, Frame
from gaitwatch_lab.boxes import read_boxes
from gaitwatch_lab.walkers import TYPES, floor_of, side_on, walk_of_type, watched, watched_walk

SIZE = 480, 270
MEASURES = "cadence", "stride", "stride_m", "height_m"
PASSES_A_DAY, USUAL_DAYS, LATER_DAYS = 3, 7, 3
DAILY_SPREAD = 0.025  # of cadence and stride
UNSTEADINESS = 0.015  # from step to step
MARKS = (0.1, 0.35), (0.9, 0.3), (0.9, 0.9), (0.1, 0.9)  # on the floor, as shares of the picture


def synthetic_errors(people: int, model: Estimator | None) -> Iterator[dict[str, object]]:
    """For each gait type: what it was taken for, and the worst errors in per cent."""
    for kind in TYPES:
        said = Counter[str | None]()
        worst = np.zeros(len(MEASURES))
        for person in range(people):
            walk = walk_of_type(kind, person)
            scene = Scene([walk], SIZE)
            frames = scene.frames() if model else scene.silhouettes()
            ended = watched(frames, model, floor=floor_of(scene))
            if not ended:
                said[None] += 1
                continue
            said[ended[0].event.gait] += 1
            trace, metric = ended[0].walk.trace, ended[0].event.measures
            if trace and metric:
                height_m = walk.walker.height_m
                stride_m = (measures_of(trace, None).stride or 0) * height_m
                found = metric.cadence, stride_m, metric.stride_m or 0, metric.height_m or 0
                true = 120 / walk.cycle_s, walk.stride_m, walk.stride_m, height_m
                worst = np.maximum(worst, abs(np.divide(found, true) - 1))
        errors = dict(zip(MEASURES, (100 * worst).round(1).tolist(), strict=True))
        yield {"type": kind, "said": dict(said), **errors}


class _Diary(Trends):
    """One person's trends, on days that are given."""

    def __init__(self) -> None:
        super().__init__(None)
        self.has_noticed = False
        self._day = 0
        self._record = PersonRecord(display_name="", gait_notices=True)

    def today(self) -> int:
        return self._day

    def note(self, day: int, event: Event) -> None:
        self._day = day
        if self.add(event, self._record):
            self.has_noticed = True


def limps(people: int, limp: float, model: Estimator | None) -> dict[str, float]:
    """Counts notices. Each walks as usual for a week, and then on both with a limp and without.

    A pass counts only if its gait names them.
    """
    index = index_of(range(people), side_on(SIZE, model), STRIPS)
    named: dict[float, list[bool]] = {0.0: [], limp: []}
    noticed = Counter[float]()
    for person in range(people):
        diaries = {size: _Diary() for size in named}
        for day, walk in _daily_walks(person, limp):
            event = watched_walk(walk, SIZE, model, index)[0].event
            is_named = event.person == str(person)
            named[walk.walker.limp].append(is_named)
            for size, diary in diaries.items():
                if is_named and (day < USUAL_DAYS or size == walk.walker.limp):
                    diary.note(day, event)
        noticed.update(size for size, diary in diaries.items() if diary.has_noticed)
    return {
        "people": people,
        "noticed": noticed[limp],
        "false_notices": noticed[0.0],
        "named": float(np.mean(named[0.0])),
        "named_limping": float(np.mean(named[limp])),
    }


def _daily_walks(person: int, limp: float) -> Iterator[tuple[int, Walk]]:
    random = np.random.default_rng(person)
    usual = replace(Walker.random(person), unsteadiness=UNSTEADINESS)
    for day in range(USUAL_DAYS + LATER_DAYS):
        cadence, stride = (usual.cadence, usual.stride) * random.normal(1, DAILY_SPREAD, 2)
        sizes = [0.0] if day < USUAL_DAYS else [0.0, limp]
        for take, size in product(range(PASSES_A_DAY), sizes):
            walker = replace(usual, cadence=cadence, stride=stride, limp=size)
            yield day, crossing(walker, take % 2 == 1, seed=int(random.integers(10**6)))


class Tsai:
    """The camera model that PETS comes with, in metres."""

    def __init__(self, path: Path) -> None:
        parts = ElementTree.parse(path).getroot()
        self._values = v = {name: float(text) for part in parts for name, text in part.items()}
        self._turn = Rotation.from_euler("xyz", [v["rx"], v["ry"], v["rz"]]).as_matrix()
        self.eye = -self._turn.T @ [v["tx"], v["ty"], v["tz"]] / 1000
        self.size = v["width"], v["height"]

    def ray(self, x: float, y: float) -> Array:
        """The direction in which a pixel looks."""
        v = self._values
        sensor = np.array([v["dpx"] * (x - v["cx"]) / v["sx"], v["dpy"] * (y - v["cy"])])
        undistorted = sensor * (1 + v["kappa1"] * sensor @ sensor)
        return np.asarray(self._turn.T @ [*undistorted, v["focal"]])

    def place(self, x: float, y: float) -> Array:
        """The place on the floor that a pixel shows."""
        ray = self.ray(x, y)
        return np.asarray(self.eye - ray * self.eye[2] / ray[2])[:2]

    def height(self, box: Box) -> float:
        """The height of someone who stands in that box."""
        ray = self.ray(box.x, box.top)
        distance = np.linalg.norm(self.place(box.x, box.bottom) - self.eye[:2])
        return float(self.eye[2] + ray[2] * distance / np.linalg.norm(ray[:2]))


def against_calibration(folder: Path, model: Estimator) -> dict[str, float]:
    """Errors of height and speed. The floor's marks and the truth are by the published camera."""
    camera = Tsai(folder / "calibration.xml")
    boxes = read_boxes(folder / "boxes.csv")
    floor = tuple(
        (*mark, *camera.place(*np.multiply(mark, camera.size)).tolist()) for mark in MARKS
    )
    times: list[float] = []

    def timed(frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            times.append(frame.time_s)
            yield frame

    with ClipReader() as reader:
        clip = str(next(folder.glob("*.mp4")))
        passes = watched(timed(reader.frames(clip)), model, floor=floor)
    rows = []
    for each in passes:
        found, trace = each.event.measures, each.walk.trace
        if not (found and found.height_m and found.speed_m_s and trace):
            continue
        true = _published_track(trace, times, boxes)
        height_m = np.median([camera.height(box) for _, box in true])
        places = [camera.place(box.x, box.bottom) for _, box in true]
        velocity = np.polyfit([at_s for at_s, _ in true], places, 1)[0]
        rows.append((found.height_m, height_m, found.speed_m_s, np.hypot(*velocity)))
    heights, true_heights, speeds, true_speeds = np.transpose(rows)
    return {
        "passes": len(passes),
        "measured": len(rows),
        "median_height_m": float(np.median(heights)),
        "median_of_the_boxes_m": float(np.median(true_heights)),
        "median_height_error": float(np.median(abs(heights / true_heights - 1))),
        "median_speed_error": float(np.median(abs(speeds / true_speeds - 1))),
    }


def _published_track(
    trace: Trace, times: list[float], boxes: dict[int, dict[int, Box]]
) -> list[tuple[float, Box]]:
    """The times and boxes of the published track whose feet are most often the nearest."""
    numbers = np.searchsorted(times, trace["time_s"])
    votes = Counter[int]()
    for n, x, bottom in zip(numbers, trace["x"], trace["bottom"], strict=True):
        gaps = {track: np.hypot(x - box.x, bottom - box.bottom) for track, box in boxes[n].items()}
        votes[min(gaps, key=gaps.__getitem__)] += 1
    ((track, _),) = votes.most_common(1)
    return [(times[n], boxes[n][track]) for n in numbers if track in boxes[n]]
