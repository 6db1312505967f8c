"""Three ways to find the thighs, on synthetic walkers behind a post and with speckled masks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import product
from typing import Any

import cv2
import numpy as np

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.recognition.index import Index, Roll
from gaitwatch.signatures import method_named
from gaitwatch.signatures.classic import condensation, hough, pendulum
from gaitwatch.signatures.classic.common import Cue, Samples, body, fourier_terms, legs
from gaitwatch.signatures.method import describe_all
from gaitwatch.signatures.shapes import aligned
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.synthetic.camera import FOCAL_LENGTH
from gaitwatch.types import Array, Cycle, Frame
from gaitwatch_lab.training.strides import THIGHS, true_slants
from gaitwatch_lab.walkers import FPS, watched

HIDDEN = 0, 0.1, 0.2, 0.3, 0.4  # shares of the path that is in view
SPECKLES = 0, 0.2  # shares of the grains
SIZE = 480, 270
POST_Z_M = 4
GRAIN_PX = 3  # of the speckle; the pipeline's median filter would remove single pixels
SPECKLE_REACH_PX = 8  # from the walker
ENROLLED_TAKES = 0, 1
PROBE_TAKES = 2, 3


def _pendulum_thighs(samples: Samples) -> Array:
    """By its series, which is nearer the truth than its slants in single frames."""
    spectrum = pendulum.weighted_magnitudes(samples)[:-1]
    terms = fourier_terms(legs.stride_shares(samples.phases), pendulum.HARMONICS)
    return np.asarray(terms @ spectrum)


# Each method's cue, and the slants of the thighs that it finds, by observation and leg.
METHODS: dict[str, tuple[Cue, Callable[[Samples], Array]]] = {
    "pendulum": (pendulum.CUE, _pendulum_thighs),
    "hough": (hough.CUE, lambda samples: hough.gathered(samples)[0].slants),
    "condensation": (condensation.CUE, lambda samples: body.leg_slants(samples.rows)[..., 0]),
}


def walk_of(person: int, take: int) -> Walk:
    """Side-on, and leftwards in the odd takes."""
    return crossing(Walker.random(person), take % 2 == 1, seed=10 * person + take)


def speckled(frames: Iterable[Frame], share: float, seed: int) -> Iterator[Frame]:
    """Masks in which that share of the grains on and around the walker are turned over."""
    random = np.random.default_rng(seed)
    reach = np.ones((2 * SPECKLE_REACH_PX + 1,) * 2, np.uint8)
    for frame in frames:
        rows, columns = frame.image.shape[:2]
        grains = random.random((rows // GRAIN_PX, columns // GRAIN_PX)) < share
        flips = cv2.resize(
            255 * grains.view(np.uint8), (columns, rows), interpolation=cv2.INTER_NEAREST
        )
        mask = frame.image[..., 0]
        mask = cv2.bitwise_xor(mask, cv2.bitwise_and(flips, cv2.dilate(mask, reach)))
        yield Frame(cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR), frame.time_s)


def seen(walk: Walk, hidden: float = 0, speckle: float = 0, seed: int = 0) -> list[Cycle]:
    """The cycles of the longest pass that the pipeline finds, with a post in the middle."""
    posts = [(0.0, POST_Z_M, hidden * POST_Z_M / FOCAL_LENGTH)] if hidden else []
    frames = Scene([walk], SIZE, FPS, posts=posts).silhouettes()
    ended = watched(speckled(frames, speckle, seed) if speckle else frames)
    cycles = cycles_of(ended[0].walk.bodies) if ended else []
    return [cycle for cycle in cycles if cycle.manner == f"{walk.gait}-side"]


def thigh_errors(name: str, walk: Walk, cycles: Sequence[Cycle]) -> Array:
    """A method's error in degrees, by observation and leg."""
    cue, thighs = METHODS[name]
    samples = reduce(Samples.followed_by, (cue.samples(each, aligned(each)) for each in cycles))
    truth = true_slants(walk, samples.times_s)[:, THIGHS]
    # A mask has no left and right. The first leg is the one whose strike is nearest.
    strikes_s = samples.times_s + (samples.phases.round() - samples.phases) * samples.paces[:, 0]
    is_right = np.array([round(2 * walk.phase(time_s)) % 2 == 1 for time_s in strikes_s])
    truth[is_right] = truth[is_right, ::-1]
    return np.asarray(np.degrees(thighs(samples) - truth))


def compared(
    people: int, speckles: Sequence[float] = SPECKLES, hiddens: Sequence[float] = HIDDEN
) -> Iterator[dict[str, Any]]:
    """For each speckle and post: the probes that gave no cycle, and each method's figures.

    People are enrolled from clean passes. A probe with no cycle is not ranked first.
    """
    clean = [(person, seen(walk)) for person, walk in _walks(people, ENROLLED_TAKES)]
    indexes = {name: _index(name, clean) for name in METHODS}
    walks = _walks(people, PROBE_TAKES)
    for speckle, hidden in product(speckles, hiddens):
        probes = [
            (person, walk, cycles)
            for seed, (person, walk) in enumerate(walks)
            if (cycles := seen(walk, hidden, speckle, seed))
        ]
        row: dict[str, Any] = {"speckle": speckle, "hidden": hidden}
        row["lost"] = len(walks) - len(probes)
        for name, index in indexes.items() if probes else ():
            errors = [thigh_errors(name, walk, cycles) for _, walk, cycles in probes]
            firsts = [
                index.rank(describe_all(index.method, cycles))[0].person == person
                for person, _, cycles in probes
            ]
            row[name] = {
                "thigh_degrees": round(rms(np.concatenate(errors)), 1),
                "rank1": round(sum(firsts) / len(walks), 3),
            }
        yield row


def rms(errors: Array) -> float:
    """The root of the mean square."""
    return float(np.sqrt(np.mean(errors**2)))


def _walks(people: int, takes: Sequence[int]) -> list[tuple[str, Walk]]:
    return [(str(person), walk_of(person, take)) for person, take in product(range(people), takes)]


def _index(name: str, passes: Sequence[tuple[str, list[Cycle]]]) -> Index:
    method = method_named(name)
    roll = Roll()
    for person, cycles in passes:
        roll.add(person, "walk", "side", describe_all(method, cycles))
    fitted = method.fit(roll.enrolled)
    return Index(method, people=roll.people, fitted=fitted, numbered=tuple(roll.people))
