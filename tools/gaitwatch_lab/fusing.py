"""Whether witnesses, and a second view, add to what one camera's gait says."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gaitwatch.capture import ClipReader
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition import soft_biometrics
from gaitwatch.recognition.attributes import attributes_of
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.multiview import fused
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.signatures import STRIPS
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.types import Array
from gaitwatch_lab.evaluation.passes import read_source
from gaitwatch_lab.walkers import enrol, enrol_walkers, watched

SIZE = 384, 216
WITNESSES, WITNESS_ERROR = 2, 1.0  # in deviations of the population
WORDS, COMPARATIVES = (
    {meaning: word for word, meaning in each.items()}
    for each in (soft_biometrics.PLAIN, soft_biometrics.COMPARATIVE)
)


def _another_day(person: int, take: int, degrees: float) -> Walk:
    """In other clothes, at another pace, and along a path at that angle to the camera."""
    random, usual = np.random.default_rng([person, take]), Walker.random(person)
    spreads = {
        "cadence": 0.05,
        "stride": 0.05,
        "chest": 0.1,
        "belly": 0.1,
        "thigh": 0.1,
        "calf": 0.1,
        "arm_swing": 0.3,
    }
    walker = replace(
        usual,
        **{
            name: getattr(usual, name) * math.exp(random.normal(0, s))
            for name, s in spreads.items()
        },
    )
    way = 1.5 * np.exp(1j * np.radians(degrees))
    return Walk(
        walker, [(-way.real, 6.5 - way.imag), (way.real, 6.5 + way.imag)], seed=10 * person + take
    )


def _account(truth: Array, person: int, random: np.random.Generator) -> str:
    """What strikes them, and two comparisons with people whom they know."""
    seen = truth[person] + random.normal(0, WITNESS_ERROR, truth.shape[1])
    parts = [WORDS[n, int(np.sign(each))] for n, each in enumerate(seen) if abs(each) > 0.8]
    for attribute in random.choice(len(seen), 2, replace=False).tolist():
        other = (person + random.integers(1, len(truth))) % len(truth)
        parts.append(
            f"{COMPARATIVES[attribute, int(np.sign(seen[attribute] - truth[other, attribute]))]} than {other}"
        )
    return ", ".join(parts)


def descriptions(count: int) -> dict[str, float]:
    """Rank 1. The witnesses see the walkers' true builds and gaits, with errors; the gallery has only its masks."""
    with TemporaryDirectory() as folder:
        enrol_walkers(
            gallery := Gallery(Path(folder)),
            range(count),
            lambda walk: Scene([walk], SIZE, 15),
            None,
        )
        index, (people, attributes) = Index.load([gallery], STRIPS), attributes_of(gallery, {})
    walkers = map(Walker.random, range(count))
    truth = soft_biometrics.deviations(
        np.array(
            [
                (w.height_m, w.chest + w.belly, w.leg, w.cadence * w.stride, w.stride, w.arm_swing)
                for w in walkers
            ]
        )
    )
    random, right = np.random.default_rng(0), Counter[str]()
    for person, take in np.ndindex(count, 3):
        ended = watched(
            Scene([_another_day(person, take, 25)], SIZE, 15).silhouettes(), None, index
        )
        ranking = {each.person: each.score for each in ended[0].verdict.ranking} if ended else {}
        gait = np.array([ranking.get(each, 0) for each in people])
        said = [
            each
            for _ in range(WITNESSES)
            for each in soft_biometrics.statements(_account(truth, person, random), people)
        ]
        described = soft_biometrics.likelihoods(said, attributes)
        scores = {
            "gait": gait,
            "descriptions": described,
            "fused": soft_biometrics.with_gait(described, gait),
        }
        right.update({name: people[each.argmax()] == str(person) for name, each in scores.items()})
    return {"passes": 3 * count} | {name: hits / (3 * count) for name, hits in right.items()}


def _compared(
    enrolled: dict[str, list[list[EndedPass]]],
    probes: Iterable[tuple[str, Callable[[Index], list[list[EndedPass]]]]],
) -> dict[str, float]:
    """Counts of passes, for the first view, the second, and both."""
    with TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder))
        for person, passes in enrolled.items():
            enrol(gallery, person, passes)
        index, counts = Index.load([gallery], STRIPS), Counter[str]()
    for person, watch in probes:
        views = [next(iter(each), None) for each in watch(index)]
        counts["enrolled" if person in enrolled else "strangers"] += 1
        for name, chosen in (("first", views[:1]), ("second", views[1:]), ("fused", views)):
            if some := [each for each in chosen if each]:
                event = fused(some, [0] * len(some), index, 1)
                firsts = [each.person for each in event.candidates]
                counts.update(
                    {f"{name}_rank1": firsts == [person], f"{name}_named": event.person == person}
                )
                counts[f"{name}_misnamed"] += event.person not in (None, person)
    return dict(sorted(counts.items()))


def synthetic_views(count: int, angles: Sequence[float]) -> dict[str, float]:
    """Half as many again are strangers. Turning the path is the same as moving the camera round it."""

    def watch(person: int, take: int, index: Index | None = None) -> list[list[EndedPass]]:
        return [
            watched(Scene([_another_day(person, take, each)], SIZE, 15).silhouettes(), None, index)
            for each in angles
        ]

    enrolled = {str(person): [*watch(person, 0), *watch(person, 1)] for person in range(count)}
    probes = (
        (str(person), partial(watch, person, take))
        for person in range(count * 3 // 2)
        for take in (2, 3)
    )
    return _compared(enrolled, probes)


def recorded_views(folder: Path, angles: Sequence[float]) -> dict[str, float]:
    """In CASIA-B's layout, where every view of a walk was filmed at once. Two normal walks are enrolled."""
    walks: dict[tuple[str, str, str], dict[float, str]] = {}
    for each in read_source(folder).passes:
        walk = each.person, each.columns["condition"], each.columns["take"]
        walks.setdefault(walk, {})[float(each.columns["view"])] = each.request.clip
    with ClipReader() as reader:

        def watch(clips: dict[float, str], index: Index | None = None) -> list[list[EndedPass]]:
            return [
                watched(reader.frames(clips[each]), None, index) if each in clips else []
                for each in angles
            ]

        enrolled: dict[str, list[list[EndedPass]]] = {}
        for walk in [each for each in walks if each[1] == "normal" and int(each[2]) <= 2]:
            enrolled.setdefault(walk[0], []).extend(watch(walks.pop(walk)))
        return _compared(
            enrolled, ((walk[0], partial(watch, clips)) for walk, clips in walks.items())
        )
