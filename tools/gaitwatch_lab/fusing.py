"""Whether witnesses, and a second view, add to what one camera's gait says."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from gaitwatch.capture import ClipReader
from gaitwatch.enrolment.drawn import TAKES, enrol_passes, enrol_walkers, scratch_gallery
from gaitwatch.recognition import soft_biometrics
from gaitwatch.recognition.attributes import attributes_of
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.multiview import fused
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.signatures import STRIPS
from gaitwatch.synthetic import Walk, Walker
from gaitwatch.types import Array
from gaitwatch_lab.evaluation.passes import read_source
from gaitwatch_lab.walkers import on_another_day, side_on, watched, watched_walk

SIZE = 384, 216
WITNESSES = 2
WITNESS_ERROR = 1.0  # in deviations of the population
STRIKING = 0.8  # the deviation at which a witness mentions a trait
PROBES = 3  # of each person who is described
PROBE_DEGREES = 25  # from side-on
HALF_PATH_M, DISTANCE_M = 1.5, 6.5
# How much clothes and pace vary from day to day, as deviations of the logarithm.
DAILY = {
    "cadence": 0.05,
    "stride": 0.05,
    "chest": 0.1,
    "belly": 0.1,
    "thigh": 0.1,
    "calf": 0.1,
    "arm_swing": 0.3,
}
WORDS = {meaning: word for word, meaning in soft_biometrics.PLAIN.items()}
COMPARATIVES = {meaning: word for word, meaning in soft_biometrics.COMPARATIVE.items()}

Views = list[list[EndedPass]]  # of one walk: the passes in each, the longest first


def _another_day(person: int, take: int, degrees: float) -> Walk:
    """In other clothes, at another pace, and along a path at that angle to the camera."""
    walker = on_another_day(Walker.random(person), DAILY, np.random.default_rng([person, take]))
    way = HALF_PATH_M * np.exp(1j * np.radians(degrees))
    path = [(-way.real, DISTANCE_M - way.imag), (way.real, DISTANCE_M + way.imag)]
    return Walk(walker, path, seed=10 * person + take)


def _true_attributes(walker: Walker) -> tuple[float, ...]:
    build = walker.chest + walker.belly
    speed = walker.cadence * walker.stride
    return walker.height_m, build, walker.leg, speed, walker.stride, walker.arm_swing


def _account(truth: Array, person: int, random: np.random.Generator) -> str:
    """What strikes them, and two comparisons with people whom they know."""
    seen = truth[person] + random.normal(0, WITNESS_ERROR, truth.shape[1])
    parts = [WORDS[n, int(np.sign(each))] for n, each in enumerate(seen) if abs(each) > STRIKING]
    for attribute in random.choice(len(seen), 2, replace=False).tolist():
        other = (person + random.integers(1, len(truth))) % len(truth)
        sign = int(np.sign(seen[attribute] - truth[other, attribute]))
        parts.append(f"{COMPARATIVES[attribute, sign]} than {other}")
    return ", ".join(parts)


def descriptions(count: int) -> dict[str, float]:
    """Rank 1 of gait, of witnesses' descriptions, and of both.

    The witnesses see the walkers' true builds and gaits, with errors. The gallery has only masks.
    """
    with scratch_gallery() as gallery:
        enrol_walkers(gallery, range(count), side_on(SIZE))
        index = Index.load([gallery], STRIPS)
        people, attributes = attributes_of(gallery, {})
    true_attributes = [_true_attributes(Walker.random(person)) for person in range(count)]
    truth = soft_biometrics.deviations(np.array(true_attributes))
    random = np.random.default_rng(0)
    right = Counter[str]()
    for person, take in np.ndindex(count, PROBES):
        ended = watched_walk(_another_day(person, take, PROBE_DEGREES), SIZE, index=index)
        ranking = {each.person: each.score for each in ended[0].verdict.ranking} if ended else {}
        gait = np.array([ranking.get(each, 0) for each in people])
        said: list[soft_biometrics.Statement] = []
        for _ in range(WITNESSES):
            said += soft_biometrics.statements(_account(truth, person, random), people)
        described = soft_biometrics.likelihoods(said, attributes)
        both = soft_biometrics.with_gait(described, gait)
        for name, scores in {"gait": gait, "descriptions": described, "fused": both}.items():
            right[name] += people[scores.argmax()] == str(person)
    passes = PROBES * count
    return {"passes": passes} | {name: hits / passes for name, hits in right.items()}


def _compared(
    enrolled: dict[str, Views], probes: Iterable[tuple[str, Callable[[Index], Views]]]
) -> dict[str, float]:
    """Counts of passes, for the first view, the second, and both."""
    with scratch_gallery() as gallery:
        for person, clips in enrolled.items():
            enrol_passes(gallery, person, [ended[0] for ended in clips if ended])
        index = Index.load([gallery], STRIPS)
    counts = Counter[str]()
    for person, watch in probes:
        views = watch(index)
        counts["enrolled" if person in enrolled else "strangers"] += 1
        for name, chosen in (("first", views[:1]), ("second", views[1:]), ("fused", views)):
            if longest := [ended[0] for ended in chosen if ended]:
                event = fused(longest, [0] * len(longest), index, 1)
                counts[f"{name}_rank1"] += [each.person for each in event.candidates] == [person]
                counts[f"{name}_named"] += event.person == person
                counts[f"{name}_misnamed"] += event.person not in (None, person)
    return dict(sorted(counts.items()))


def synthetic_views(count: int, angles: Sequence[float]) -> dict[str, float]:
    """Compares two views of `count` enrolled walkers, and of half as many strangers."""

    def watch(person: int, take: int, index: Index | None = None) -> Views:
        # Turning the path is the same as moving the camera round it.
        walks = (_another_day(person, take, degrees) for degrees in angles)
        return [watched_walk(walk, SIZE, index=index) for walk in walks]

    enrolled = {
        str(person): [view for take in TAKES for view in watch(person, take)]
        for person in range(count)
    }
    probes = (
        (str(person), partial(watch, person, take))
        for person in range(count * 3 // 2)
        for take in (2, 3)
    )
    return _compared(enrolled, probes)


def recorded_views(folder: Path, angles: Sequence[float]) -> dict[str, float]:
    """Compares two views in CASIA-B's layout, where every view of a walk was filmed at once."""
    walks: dict[tuple[str, str, str], dict[float, str]] = {}
    for each in read_source(folder).passes:
        walk = each.person, each.columns["condition"], each.columns["take"]
        walks.setdefault(walk, {})[float(each.columns["view"])] = each.request.clip
    with ClipReader() as reader:

        def watch(clips: dict[float, str], index: Index | None = None) -> Views:
            return [
                watched(reader.frames(clips[each]), None, index) if each in clips else []
                for each in angles
            ]

        enrolled: dict[str, Views] = {}
        probes = []
        for (person, condition, take), clips in walks.items():
            if condition == "normal" and int(take) <= 2:
                enrolled.setdefault(person, []).extend(watch(clips))
            else:
                probes.append((person, partial(watch, clips)))
        return _compared(enrolled, probes)
