"""Five trapezoids, tracked by Gibbs sampling: Zhang, Vogler and Metaxas, "Recognition of human gait
from video".

A trunk, two thighs and two shins are fitted to each mask, one parameter at a time, each drawn given
the others. A fit is judged by its boundary and its region, as by Wang, Tan, Ning and Hu (2004), and
poor ones are left out. Each frame starts from the anatomical skeleton, since observations may be
far apart. The signature is the widths and the spectra of the angles; the paper's hidden Markov
model is `hmm`.
"""

import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, body, legs, real
from gaitwatch.types import Array

STEPS = np.array([0.01, 0.04, 0.08, 0.08, 0.1, 0.1, 0.012, 0.012, 0.012, 0.008, 0.008])
CHOICES = np.linspace(-2, 2, 7)  # for a parameter of a pose, in its STEPS
TEMPERATURES = 0.3, 0.1  # of each sweep
COST_SCALE = 40
POOR = 1.5  # times the median error
PHASES = 8
HARMONICS = 3


def fitted(masks: Array) -> Array:
    """For each mask: the parameters, and last the error of the fit."""
    points = legs.from_masks(masks)
    depths = body.depth_maps(masks)
    random = np.random.default_rng(0)
    hips = points[:, legs.HIP]
    lean = legs.slant(points[:, legs.SHOULDER], hips)
    slants = legs.angles(points).swapaxes(1, 2).reshape(len(masks), 4)
    widths = np.tile(body.USUAL_WIDTHS, (len(masks), 1))
    poses = np.column_stack([hips.real, lean, slants, widths])
    for sweep, temperature in enumerate(TEMPERATURES, 1):
        for number, step in enumerate(STEPS):
            choices = np.repeat(poses[:, None], len(CHOICES), 1)
            choices[..., number] += step * CHOICES / sweep
            costs = body.errors(depths, body.outline(choices))
            drawn = (random.gumbel(size=costs.shape) - COST_SCALE * costs / temperature).argmax(1)
            poses, error = (each[range(len(masks)), drawn] for each in (choices, costs))
    return np.column_stack([poses, error])


def signature(samples: Samples) -> Array:
    """The legs' spectra, the mean build and the frequency, from the good fits."""
    good = samples.rows[:, -1] <= POOR * np.median(samples.rows[:, -1])
    kept = Samples(**{name: array[good] for name, array in samples.arrays.items()})
    build = kept.over_step(PHASES).mean(0)
    spectra = real(legs.stride_spectrum(kept, body.leg_slants(kept.rows), HARMONICS))
    trunk = build[: body.LEGS.start]
    return np.concatenate([spectra, trunk, build[body.WIDTHS], [1 / samples.step_s]])


CUE = Cue(signature, fitted, mixed_units=True)
