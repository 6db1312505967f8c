"""The places where people mount cameras, on synthetic walkers through the real model."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from gaitwatch.enrolment.drawn import index_of
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings, Watched
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.synthetic.camera import Mount

SIZE, FPS = (480, 360), 15
WIDE = 0.5 / math.tan(math.radians(50))  # 100 degrees across, without distortion
USUAL = 0.5 / math.tan(math.radians(31))  # 62, as a Raspberry Pi camera has

HIP_M = 0.9
START_S = 0.7
FIRST_OUTFIT = 1000  # the walkers from this one on only lend their colours


class Placement(NamedTuple):
    """A camera, and the path that people take before it, in metres."""

    mount: Mount
    path: list[tuple[float, float]]


def _across(tilt: float, distance_m: float, lens: float = USUAL, length_m: float = 6) -> Placement:
    """Aimed at the hips."""
    mount = Mount(HIP_M + distance_m * math.tan(math.radians(tilt)), tilt, lens)
    return Placement(mount, [(-length_m / 2, distance_m), (length_m / 2, distance_m)])


PLACEMENTS = {
    "side": _across(7, 4.5),
    "side-15": _across(15, 4.5),
    "side-30": _across(30, 4),
    "side-45": _across(45, 3),
    "side-wide": _across(20, 3, WIDE),
    "side-3m": _across(15, 4.5, length_m=3),
    "corridor-towards": Placement(Mount(2.3, 15, USUAL), [(0.3, 8), (0.3, 3)]),
    "corridor-away": Placement(Mount(2.3, 15, USUAL), [(0.3, 3), (0.3, 8)]),
    "porch-towards": Placement(Mount(2.6, 30, WIDE), [(0.3, 4.7), (0.3, 1.7)]),
    "porch-away": Placement(Mount(2.6, 30, WIDE), [(0.3, 1.7), (0.3, 4.7)]),
}


def measure(
    placement: Placement, enrolled: int, others: int, settings: PipelineSettings
) -> dict[str, float]:
    """Counts outcomes, with each person enrolled there and then probed in other colours."""
    model = open_estimator(settings.model)

    def watch(person: int, take: int, controls: Controls) -> Watched:
        clothes = Walker.random(FIRST_OUTFIT + 2 * person + take // 2)
        walker = replace(Walker.random(person), shirt=clothes.shirt, trousers=clothes.trousers)
        start, end = placement.path
        if start[1] == end[1] and (person + take) % 2:  # a path across is walked both ways
            start, end = end, start
        walk = Walk(walker, [start, end], START_S, seed=3 * person + take)
        frames = Scene([walk], SIZE, FPS, mount=placement.mount).frames()
        return Pipeline(settings, model, candidates=1).watch(frames, controls)

    enrolling = Controls.for_enrolment(settings)
    index = index_of(
        range(enrolled), lambda person, take: watch(person, take, enrolling).ended, settings.method
    )
    counts: dict[str, float] = defaultdict(int)
    for person in range(enrolled + others):
        events, ended = watch(person, 2, Controls(index, settings.model.max_rate))
        passes = [each.event for each in ended]
        firsts = [each.person for event in passes for each in event.candidates]
        is_unknown = any(event.outcome == "unknown" for event in passes)
        counts["with_signature"] += bool(firsts)
        counts["ranked_first"] += str(person) in firsts
        counts["named"] += any(event.person == str(person) for event in passes)
        counts["wrong_names"] += any(event.person not in (None, str(person)) for event in events)
        counts["strangers_noticed"] += person >= enrolled and is_unknown
    return dict(counts)
