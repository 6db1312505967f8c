"""The demo's drawn walkers, as sites where everyone is far from the average in the same way."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.inference.loading import open_estimator
from gaitwatch.signatures.population import Population
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.synthetic.camera import Mount
from gaitwatch_lab.evaluation.tracks import Tracked
from gaitwatch_lab.evaluation.work import in_parallel
from gaitwatch_lab.modelling.households import Recorded, Site
from gaitwatch_lab.placements import FPS, PLACEMENTS, SIZE, START_S, Placement
from gaitwatch_lab.walkers import watched

# The tests and benchmarks use earlier walkers.
FOR_OFFSETS, FOR_THE_SCALE = range(4000, 4010), range(5000, 5012)
TAKES, ENROLLED = 3, 2
HOUSEHOLDS = 8  # of one to four; a larger gallery would leave too few strangers
LEVEL = Placement(Mount(), [(-3, 6), (3, 6)])
SLANTS = Placement(Mount(), [(-2.5, 9), (1.5, 5)]), Placement(Mount(), [(-1.5, 5), (2.5, 9)])
_estimator = cache(open_estimator)


class Staging(NamedTuple):
    """How they are seen."""

    placement: Placement
    gait: Literal["walk", "run"] = "walk"
    has_model: bool = False  # or else the true masks are given


TO_SCALE = {
    "masks": Staging(LEVEL),
    "model": Staging(LEVEL, has_model=True),
    "running": Staging(LEVEL, "run"),
    "head-on": Staging(PLACEMENTS["corridor-towards"]),
}
STAGINGS = [
    Staging(LEVEL),
    *(Staging(each) for each in (*SLANTS, *PLACEMENTS.values())),
    *(Staging(LEVEL, "run", has_model) for has_model in (False, True)),
    *(
        Staging(each, has_model=True)
        for each in (LEVEL, PLACEMENTS["side-30"], PLACEMENTS["porch-towards"])
    ),
]


def staged() -> list[list[Tracked]]:
    """For each staging, one pass of each of a few walkers."""
    return [
        [track for own in _passes(each, FOR_OFFSETS, 1) for track in own[:1] if track.cycles]
        for each in STAGINGS
    ]


def drawn_sites(population: Population) -> Iterator[Site]:
    """With them in the fit, a camera that makes everyone look alike does not match everyone."""
    for kind, staging in TO_SCALE.items():
        tracks = _passes(staging, FOR_THE_SCALE, TAKES)
        people = (person for person, _ in product(FOR_THE_SCALE, range(TAKES)))
        passes = [
            Recorded(f"drawn {person}", kind, own, own, population)
            for person, own in zip(people, tracks, strict=True)
        ]
        enrolled = [each for number, each in enumerate(passes) if number % TAKES < ENROLLED]
        yield Site("drawn", "drawn", passes, [enrolled], False, 0, HOUSEHOLDS)


def _passes(staging: Staging, people: range, takes: int) -> list[list[Tracked]]:
    jobs = [(staging, person, take) for person, take in product(people, range(takes))]
    return in_parallel("Drawing walkers", _tracks, jobs)


def _tracks(staging: Staging, person: int, take: int) -> list[Tracked]:
    mount, path = staging.placement
    if take == 1 and path[0][1] == path[1][1]:  # a path across is walked both ways
        path = path[::-1]
    walk = Walk(Walker.random(person), path, START_S, staging.gait, TAKES * person + take)
    scene = Scene([walk], SIZE, FPS, mount=mount)
    if staging.has_model:
        ended = watched(scene.frames(), _estimator(ModelSettings()))
    else:
        ended = watched(scene.silhouettes())
    return [Tracked.of(each.walk) for each in ended]
