"""From clips that start together, to the walker's legs and a table of them."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gaitwatch.capture import ClipReader
from gaitwatch.geometry.floor import Floor, Ground, ground_of
from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.tracking.params import DemandParams, TrackerParams
from gaitwatch.types import EDGE_PX, Body, Frame, GaitwatchError
from gaitwatch_lab.volume.method import MIN_PASS_S, Legs, View, Volume, find_legs

MIN_VIEWS = 3
EVERY_FRAME = 1000  # runs a second
EAGER = TrackerParams(demands=DemandParams(segmenter_rate=EVERY_FRAME))
MAX_COMPANY_S = 0.3  # a second track that lasts no longer is a shadow or a scrap
RATE_TOLERANCE = 0.01  # so that 29.97 frames a second go with 30
DROPPED_FRAME = 1.5  # times the usual gap
MIN_PARALLAX_DEGREES = 30  # between some two lines of sight
MIN_USUAL_AGREEMENT = 0.9  # with less, the cameras are wrong
MIN_AGREEMENT = 0.8  # at one moment; with less, a mask is
MAX_MISFIT_M = 0.02  # people who walk close together are one track, but have too many legs


class Footage(NamedTuple):
    """What one camera saw."""

    name: str
    ground: Ground
    frame_s: float
    bodies: list[Body]  # whole, and alone


def legs_in_clips(
    clips: Sequence[str],
    cameras: Sequence[str],
    settings: ServiceSettings,
    fps: float,
    silhouettes: bool,
) -> list[Legs]:
    """The legs in each pass. Each clip is from the camera of that name in the settings."""
    if len(clips) < MIN_VIEWS or len(cameras) != len(clips):
        raise GaitwatchError("give three clips or more, and a --camera for each, in the same order")
    for name in cameras:
        if name not in settings.floors:
            raise GaitwatchError(f"the config file marks no floor for a camera named {name!r}")
    for names in (clips, cameras):
        if twice := [name for name in names if names.count(name) > 1]:
            raise GaitwatchError(f"{twice[0]} is given twice, and each view must be another")
    model = open_estimator(settings.model, silhouettes=silhouettes)
    with ClipReader(fps) as reader:
        footage = [
            footage_of(clip, reader.frames(clip), settings.floors[name], settings, model)
            for clip, name in zip(clips, cameras, strict=True)
        ]
    return legs_in(footage)


def footage_of(
    name: str, frames: Iterable[Frame], floor: Floor, settings: PipelineSettings, model: Estimator
) -> Footage:
    """The walker's silhouettes, by the box's own pipeline."""
    pipeline = Pipeline(settings, model, params=EAGER)
    controls = Controls(Index(settings.method), EVERY_FRAME, decides_early=False)
    times_s, crowded_s, bodies = [], [], []
    for frame in frames:
        times_s.append(frame.time_s)
        height, width = frame.image.shape[:2]
        tracks = (each.track for each in pipeline.step(frame, controls).tracks)
        people = [each for each in tracks if each.seen and not each.is_reflection]
        if len(people) > 1:
            crowded_s.append(frame.time_s)
        elif people and (body := people[0].body) and _is_whole(body, width, height):
            bodies.append(body)
    frame_s = _usual_gap(times_s)
    if len(crowded_s) * frame_s > MAX_COMPANY_S:
        raise GaitwatchError(
            f"{name}: two people are in view at {crowded_s[0]:.1f} s, and a volume holds only one"
        )
    if len(bodies) < 2:
        raise GaitwatchError(f"{name}: no one was seen from head to foot")
    return Footage(name, ground_of(floor, (width, height)), frame_s, bodies)


def _is_whole(body: Body, width: int, height: int) -> bool:
    box = body.box
    return box.left > EDGE_PX and box.right < width - EDGE_PX and box.has_head_and_feet(height)


def _usual_gap(times_s: list[float]) -> float:
    """A mean, since some files round their times to milliseconds."""
    if len(times_s) < 2:
        return 0
    gaps_s = np.diff(times_s)
    return float(gaps_s[gaps_s <= DROPPED_FRAME * np.median(gaps_s)].mean())


def legs_in(footage: Sequence[Footage]) -> list[Legs]:
    """The legs in each pass, at the moments when three cameras or more saw the walker."""
    volumes = _volumes(footage)
    if not volumes:
        raise GaitwatchError("no one was seen from head to foot by three cameras at once")
    agreements = np.array([volume.agreement() for volume in volumes])
    if np.median(agreements) < MIN_USUAL_AGREEMENT:
        raise GaitwatchError(
            "the views do not show the same body: the clips must start together, each with its own "
            "--camera, and every floor must be marked on the same axes"
        )
    if np.median([_parallax(volume) for volume in volumes]) < MIN_PARALLAX_DEGREES:
        raise GaitwatchError(
            f"the cameras look along one line; move one {MIN_PARALLAX_DEGREES} degrees off it"
        )
    sound = [volumes[n] for n in np.flatnonzero(agreements >= MIN_AGREEMENT)]
    passes = list(find_legs(sound))
    if not passes:
        raise GaitwatchError(f"no one walked on the marked floor for {MIN_PASS_S} s in three views")
    for legs in passes:
        if np.median(legs.misfits_m) > MAX_MISFIT_M:
            raise GaitwatchError(
                f"from {legs.times_s[0]:.1f} s, the volume does not fit one pair of legs: it may "
                "hold two people, a long coat or a trolley"
            )
    return passes


def _volumes(footage: Sequence[Footage]) -> list[Volume]:
    first = footage[0]
    moments = defaultdict[int, dict[int, View]](dict)
    for camera, each in enumerate(footage):
        if not math.isclose(each.frame_s, first.frame_s, rel_tol=RATE_TOLERANCE):
            raise GaitwatchError(
                f"{each.name} has {1 / each.frame_s:.3g} frames a second and {first.name} has "
                f"{1 / first.frame_s:.3g}, but the views must be of the same moments"
            )
        for body in each.bodies:
            moments[round(body.time_s / first.frame_s)][camera] = View(body, each.ground)
    return [
        Volume(number * first.frame_s, list(views.values()))
        for number, views in sorted(moments.items())
        if len(views) >= MIN_VIEWS
    ]


def _parallax(volume: Volume) -> float:
    """The widest angle between two lines of sight, as seen from above. Opposite ones make none."""
    ways = [complex(*(volume.middle - view.ground.eye)[:2]) for view in volume.views]
    sines = [abs((one / other).imag / abs(one / other)) for one, other in combinations(ways, 2)]
    return math.degrees(math.asin(max(sines)))


def thighs_table(passes: Sequence[Legs]) -> str:
    """As CSV, with a row for each moment."""
    text = io.StringIO()
    sheet = csv.writer(text)
    angles = "left_thigh_degrees", "right_thigh_degrees", "heading_degrees"
    sheet.writerow(["pass", "time_s", *angles, "x_m", "y_m", "misfit_m"])
    for number, legs in enumerate(passes, 1):
        hips = legs.joints[:, :, 0, :2].mean(1)
        rows = np.column_stack([legs.times_s, legs.thighs, legs.headings, hips, legs.misfits_m])
        sheet.writerows([number, *(f"{each:.3f}" for each in row)] for row in rows)
    return text.getvalue()
