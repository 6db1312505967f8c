"""The places in which people really mount cameras, on synthetic walkers through the real model."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings, Watched
from gaitwatch.recognition.index import Index
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.synthetic.camera import Mount

SIZE, FPS = (480, 360), 15
WIDE = 0.5 / math.tan(math.radians(50))  # 100 degrees across, without distortion
USUAL = 0.5 / math.tan(math.radians(31))  # 62, as a Raspberry Pi camera has


class Placement(NamedTuple):
    mount: Mount
    path: list[tuple[float, float]]


def _across(tilt: float, distance_m: float, lens: float = USUAL, length_m: float = 6) -> Placement:
    """Aimed at the hips."""
    mount = Mount(0.9 + distance_m * math.tan(math.radians(tilt)), tilt, lens)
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
    """Each person is enrolled from two passes there, and tried on a third, in clothes of other colours."""
    method, model = settings.method, open_estimator(settings.model)

    def watch(person: int, take: int, index: Index | None = None) -> Watched:
        clothes, (start, end) = Walker.random(1000 + 2 * person + take // 2), placement.path
        walker = replace(Walker.random(person), shirt=clothes.shirt, trousers=clothes.trousers)
        path = [end, start] if start[1] == end[1] and (person + take) % 2 else [start, end]
        scene = Scene(
            [Walk(walker, path, 0.7, seed=3 * person + take)], SIZE, FPS, mount=placement.mount
        )
        controls = (
            Controls(index, settings.model.max_rate) if index else Controls.for_enrolment(settings)
        )
        return Pipeline(settings, model, camera="synthetic", candidates=1).watch(
            scene.frames(), controls
        )

    with TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder))
        for person in range(enrolled):
            walks = [
                each.walk
                for take in (0, 1)
                for each in watch(person, take)[1]
                if not each.walk.fault
            ]
            gallery.add(str(person), [NewPass(walk.bodies, "synthetic", SIZE) for walk in walks])
        index = Index.load([gallery], method)
    counts = Counter(
        dict.fromkeys(
            ["with_signature", "ranked_first", "named", "wrong_names", "strangers_noticed"], 0
        )
    )
    for person in range(enrolled + others):
        events, ended = watch(person, 2, index)
        passes = [each.event for each in ended]
        counts["with_signature"] += any(event.candidates for event in passes)
        counts["ranked_first"] += any(
            each.person == str(person) for event in passes for each in event.candidates
        )
        counts["named"] += any(event.person == str(person) for event in passes)
        counts["wrong_names"] += any(event.person not in (None, str(person)) for event in events)
        counts["strangers_noticed"] += person >= enrolled and any(
            event.outcome == "unknown" for event in passes
        )
    return dict(counts)
