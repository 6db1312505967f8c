"""Learn how people move, for the particle filter of `signature = "condensation"`.

Slants are in radians forwards. They are by moment, and then the trunk, the thighs and the shins.
"""

import cmath

import numpy as np

from gaitwatch.gallery.records import pack_arrays
from gaitwatch.signatures.classic.common import body, fourier_terms
from gaitwatch.signatures.classic.condensation import STRIDE_HARMONICS, Strides
from gaitwatch.signatures.method import prefixed
from gaitwatch.synthetic import Walk, Walker, crossing
from gaitwatch.synthetic.skeleton import joints
from gaitwatch.types import Array
from gaitwatch_lab.modelling import motion
from gaitwatch_lab.modelling.motion import Motion

FIRST_WALKER = 7000  # the tests and benchmarks use earlier ones
SHARES = np.arange(24) / 24  # of a stride, at which it is sampled
# From the upper joint of each part to its lower one.
BONES = (
    ("neck", "pelvis"),
    ("left_hip", "left_knee"),
    ("right_hip", "right_knee"),
    ("left_knee", "left_ankle"),
    ("right_knee", "right_ankle"),
)
CHANNELS = [motion.TRUNK, 0, len(motion.LIMBS), 1, len(motion.LIMBS) + 1]  # the same parts
THIGHS = [1, 2]
MIRRORED = [0, 2, 1, 4, 3]
TO_THE_SHINS = 0, 1, -1, 0.6, -0.6  # of each part, on the way from the right shin to the left
# Deviations.
LOG_PACE = 0.15
LOG_FORESHORTENING = 0.1  # of the swing, by the view
PHASE_ERROR = 0.02  # the cycle finder's, in strides


def true_slants(walk: Walk, times_s: Array) -> Array:
    """Those of a drawn walker's skeleton, in the plane that they walk in."""
    slants = []
    for time_s, heading in zip(times_s.tolist(), walk.heading(times_s).tolist(), strict=True):
        at = joints(walk, time_s)
        ahead = [((at[low][0] - at[high][0]) / cmath.rect(1, heading)).real for high, low in BONES]
        slants.append(np.arctan2(ahead, [at[high][1] - at[low][1] for high, low in BONES]))
    return np.array(slants)


def learnt(recorded: Motion, people: int = 300) -> bytes:
    """The model's file, from so many synthetic people of each kind.

    Walkers are drawn ones, and as many who move as mixtures of the recorded. Runners are all drawn.
    """
    random = np.random.default_rng(0)
    seeds = range(FIRST_WALKER, FIRST_WALKER + people)
    walks = [_drawn(crossing(Walker.random(seed), seed=seed)) for seed in seeds]
    walks += [_mixed(recorded, random) for _ in seeds]
    runs = [_drawn(crossing(Walker.random(seed), seed=seed, gait="run")) for seed in seeds]
    models = {"walk": _fitted(walks, random), "run": _fitted(runs, random)}
    arrays = prefixed((gait, model._asdict()) for gait, model in models.items())
    return pack_arrays({name: array.astype(np.float32) for name, array in arrays.items()})


def _drawn(walk: Walk) -> Array:
    return true_slants(walk, walk.times_of(1 + SHARES))


def _mixed(recorded: Motion, random: np.random.Generator) -> Array:
    stride = recorded.style(random, spread=1, asymmetry=1)
    stride += recorded.strides[random.integers(len(recorded.strides))]
    stride += random.normal(0, LOG_PACE) * recorded.by_log_speed
    ways = np.tensordot(motion.basis(SHARES), stride[:, CHANNELS], 1)
    ways[:, 0] *= -1  # the trunk's is upwards
    return np.asarray(np.arctan2(ways[..., 0], -ways[..., 1]))


def _fitted(strides: list[Array], random: np.random.Generator) -> Strides:
    """Each stride counts twice, once from either leg's strike."""
    spectra = []
    for slants in strides:
        shares = SHARES - _strike(slants) + random.normal(0, PHASE_ERROR)
        seen = slants * np.exp(random.normal(0, LOG_FORESHORTENING))
        for turns, values in ((shares, seen), (shares + 0.5, seen[:, MIRRORED])):
            terms = fourier_terms(turns, STRIDE_HARMONICS)
            spectra.append(np.linalg.lstsq(terms, values, rcond=None)[0].T.ravel())
    return Strides(np.mean(spectra, 0), np.cov(spectra, rowvar=False))


def _strike(slants: Array) -> float:
    """The share at which the cycle finder would put the left strike: the shins are most apart."""
    apart = abs(np.sin(slants) @ (body.LENGTHS * TO_THE_SHINS))
    wave = apart @ np.exp(4j * np.pi * SHARES)
    return cmath.phase(wave) / (4 * np.pi)
