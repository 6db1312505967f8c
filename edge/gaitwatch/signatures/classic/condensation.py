"""A body tracked by a particle filter: Wang, Tan, Ning and Hu, "Fusion of static and dynamic body
biometrics for gait recognition" (2004), with Isard and Blake's CONDENSATION (1998).

At each mask the particles are resampled, moved on by a learnt model of motion, and weighed by how
the body's boundary and region match. The signature fuses the joint angles with the Procrustes mean
shape.

The paper's body is of truncated cones, with arms; this one is the five trapezoids of `body`. Its
model of motion is a Gaussian for each angle at each phase. This one is a Gaussian over whole
strides, learnt from synthetic walkers, and so gives the next pose after a gap of any length. The
phase is the cycle finder's, and each cycle starts afresh from the model. The paper fuses two
scores; here the two vectors are joined, with the angles as spectra.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from gaitwatch.signatures.classic import procrustes
from gaitwatch.signatures.classic.common import Cue, Samples, body, fourier_terms, legs, real
from gaitwatch.signatures.shapes import HEIGHT
from gaitwatch.types import Array

SHIPPED = files("gaitwatch_models").joinpath("strides.npz")
STRIDE_HARMONICS = 4
PARTICLES = 300
# A particle is the start of a pose, and then the logarithm of a factor on the usual widths.
GIRTH = body.SLANTS.stop
SIZE = GIRTH + 1
BUILD = [body.PLACE, GIRTH]  # they only drift, and are not learnt
BUILD_SPREADS = np.array([0.015, 0.25])  # between people
JITTERS = np.array([0.004, 0.01, 0.02, 0.02, 0.03, 0.03, 0.02])  # of a particle, at each mask
ERROR_SCALE = 0.06  # a pose with this much more error has 1/e of the weight
OTHER_LEG = [2, 1, 4, 3]  # for each part but the trunk
PHASES = 10
HARMONICS = 3
BANDS = 14  # of the mean shape's rows


class Strides(NamedTuple):
    """How people move: a Gaussian over the `real` spectra of the body's slants, one after another.

    A stride starts as the first leg lands.
    """

    mean: Array
    covariance: Array


@cache
def learnt(gait: str) -> Strides:
    """The shipped model of walking, or of running."""
    with SHIPPED.open("rb") as file, np.load(file) as arrays:
        return Strides(*(arrays[f"{gait}.{name}"].astype(float) for name in Strides._fields))


def dynamics(strides: Strides, phases: Array) -> tuple[Array, Array, Array]:
    """For each phase: the usual particle, and how a departure from it follows from the last one.

    That is a gain on the last departure and a factor on unit noise, by conditioning the Gaussian.
    """
    terms = fourier_terms(phases / 2, STRIDE_HARMONICS)
    views = np.kron(np.eye(SIZE)[:, body.SLANTS], terms[:, None])  # from a stride to a particle
    build = np.zeros((SIZE, SIZE))
    build[BUILD, BUILD] = BUILD_SPREADS**2
    spread = views @ strides.covariance
    own = spread @ views.swapaxes(1, 2) + build + np.diag(JITTERS**2)
    with_last = spread @ np.roll(views, 1, 0).swapaxes(1, 2) + build
    with_last[0] = 0  # the first is drawn afresh
    gains = with_last @ np.linalg.inv(np.roll(own, 1, 0))
    return views @ strides.mean, gains, np.linalg.cholesky(own - gains @ with_last.swapaxes(1, 2))


def likelihoods(depths: Array, particles: Array) -> Array:
    """The particles' weights, given one mask's depth map. They add up to 1."""
    widths = np.exp(particles[:, [GIRTH]]) * body.USUAL_WIDTHS
    outlines = body.outline(np.hstack([particles[:, :GIRTH], widths]))
    # A side that lies before or behind the other leg is not on the mask's edge.
    other = outlines[:, OTHER_LEG].real
    apart = abs(outlines[:, 1:, :, ::2].real - other[..., [1]])
    covered = np.maximum(abs(other[..., [0]] - other[..., [1]]) - apart, 0)
    covered = np.pad(covered, ((0, 0), (1, 0), (0, 0), (0, 0)))
    (errors,) = body.errors(depths[None], outlines[None], HEIGHT * covered)
    weights = np.exp((errors.min() - errors) / ERROR_SCALE)
    return np.asarray(weights / weights.sum())


def filtered(masks: Array, phases: Array, strides: Strides) -> Array:
    """The mean particle at each mask. The first leg lands at the even phases."""
    random = np.random.default_rng(0)
    departures = np.zeros((PARTICLES, SIZE))
    weights = np.full(PARTICLES, 1 / PARTICLES)
    means = []
    steps = zip(body.depth_maps(masks), *dynamics(strides, phases), strict=True)
    for depths, usual, gain, noise in steps:
        picks = (random.random() + np.arange(PARTICLES)) / PARTICLES  # systematic resampling
        parents = departures[np.searchsorted(weights.cumsum()[:-1], picks)]
        departures = parents @ gain.T + random.standard_normal(parents.shape) @ noise.T
        weights = likelihoods(depths, usual + departures)
        means.append(usual + weights @ departures)
    return np.array(means)


def tracked(samples: Samples) -> Array:
    """For each of a cycle's masks: the mean particle, front leg first, and then its edges."""
    poses = filtered(samples.rows, samples.phases, learnt("run" if samples.is_running else "walk"))
    is_behind = (samples.phases + 0.5) % 2 >= 1
    poses[is_behind, body.LEGS] = poses[is_behind, body.SLANTS][:, OTHER_LEG]
    return np.hstack([poses, procrustes.configurations(samples.rows).real])


def static_shape(edges: Array) -> Array:
    """The Procrustes mean of shapes, stood upright: how far forwards each band's edges are."""
    down = 1j * np.tile(procrustes.ROWS / HEIGHT, 2)
    mean = procrustes.mean_shape(edges + down)
    upright = mean * np.exp(-1j * np.angle(np.vdot(down - down.mean(), mean)))
    bands = np.array_split(upright.real.reshape(2, -1), BANDS, axis=1)
    return np.concatenate([band.mean(1) for band in bands])


def signature(samples: Samples) -> Array:
    """The legs' spectra, the trunk's lean, the frequency and the static shape."""
    spectra = real(legs.stride_spectrum(samples, body.leg_slants(samples.rows), HARMONICS))
    step = samples.over_step(PHASES)
    lean = step[:, body.SLANTS.start].mean()
    return np.hstack([spectra, lean, 1 / samples.step_s, static_shape(step[:, SIZE:])])


CUE = Cue(signature, mixed_units=True, track=tracked)
