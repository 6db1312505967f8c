"""Five trapezoids, tracked by Gibbs sampling: Zhang, Vogler and Metaxas, "Recognition of human gait
from video".

A trunk, two thighs and two shins are fitted to each mask, one parameter at a time, each drawn given
the others. A fit is judged by its boundary and its region, as by Wang, Tan, Ning and Hu (2004), and
poor ones are left out. Each frame starts from the anatomical skeleton, since observations may be
far apart. The signature is the widths and the spectra of the angles; the paper's hidden Markov
model is `hmm`.
"""

import cv2
import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, legs, real
from gaitwatch.signatures.shapes import COLUMNS, HEIGHT, ROWS, TOP
from gaitwatch.types import Array

# The parameters of a pose.
PLACE = 0  # of the hip, forwards
SLANTS = slice(1, 6)  # the trunk, the thighs, the shins
LEGS = slice(2, 6)
WIDTHS = slice(6, 11)  # at the shoulder, hip, thigh, knee and ankle
USUAL_WIDTHS = 0.12, 0.14, 0.11, 0.07, 0.05
STEPS = np.array([0.01, 0.04, 0.08, 0.08, 0.1, 0.1, 0.012, 0.012, 0.012, 0.008, 0.008])
LENGTHS = np.array([0.3, 0.245, 0.245, 0.22, 0.22])  # the trunk, the thighs, the shins
WIDTH_AT_ENDS = np.array([[1, 0], [2, 3], [2, 3], [3, 4], [3, 4]])
CHOICES = np.linspace(-2, 2, 7)  # for a parameter, in its STEPS
TEMPERATURES = 0.3, 0.1  # of each sweep
ALONG = np.linspace(0.25, 0.95, 4)[:, None]  # where each part is tested
ACROSS = np.array([-0.5, 0, 0.5])
MAX_DEPTH_PX = 8
MAX_INSIDE_PX = 2  # a side's error there, since one limb may lie before another
REGION_WEIGHT = 3
COST_SCALE = 40
POOR = 1.5  # times the median error
PHASES = 8
HARMONICS = 3


def outline(poses: Array) -> Array:
    """Complex points on poses of any shape: by part, place along it, and side, axis or side."""
    ways = 1j * np.exp(-1j * poses[..., SLANTS]) * [-1, 1, 1, 1, 1]
    hips = poses[..., [PLACE]] + 1j * legs.HIP_AT
    starts = np.concatenate([hips, hips, hips, hips + ways[..., 1:3] * LENGTHS[1:3]], -1)
    near, far = (poses[..., WIDTHS][..., WIDTH_AT_ENDS[:, end], None, None] for end in (0, 1))
    offsets = LENGTHS[:, None, None] * ALONG + 1j * (near + (far - near) * ALONG) * ACROSS
    return np.asarray(starts[..., None, None] + ways[..., None, None] * offsets)


def depth_maps(masks: Array) -> Array:
    """Each pixel's distance from its mask's edge, positive inside."""
    solid = (masks > 0.5).view(np.uint8)
    inside, outside = (
        np.array([cv2.distanceTransform(m, cv2.DIST_L2, 3) for m in each])
        for each in (solid, 1 - solid)
    )
    depths = np.maximum(inside - 1, 0) - np.maximum(outside - 1, 0) + masks - 0.5
    return np.asarray(np.clip(depths, -MAX_DEPTH_PX, MAX_DEPTH_PX), np.float32)


def errors(depths: Array, poses: Array) -> tuple[Array, Array]:
    """By mask and pose: the sides' mean pixels from the edge, and the share that is outside."""
    points = outline(poses) * HEIGHT + complex(COLUMNS / 2 - 0.5, TOP - 0.5)
    flat = points.reshape(len(depths), -1)
    rows = np.clip(flat.imag, 0, ROWS - 1) + ROWS * np.arange(len(depths))[:, None]
    columns = np.clip(flat.real, 0, COLUMNS - 1)
    maps = columns.astype(np.float32), rows.astype(np.float32)
    found = cv2.remap(depths.reshape(-1, COLUMNS), *maps, cv2.INTER_LINEAR).reshape(points.shape)
    sides = found[..., ::2]
    boundary = np.where(sides > 0, np.minimum(sides, MAX_INSIDE_PX), -sides)
    return boundary.mean((-1, -2, -3)), np.clip(0.5 - found[..., 1], 0, 1).mean((-1, -2))


def fitted(masks: Array) -> Array:
    """For each mask: the parameters, and last the error of the fit."""
    points = legs.from_masks(masks)
    depths = depth_maps(masks)
    random = np.random.default_rng(0)
    hips = points[:, legs.HIP]
    lean = legs.slant(points[:, legs.SHOULDER], hips)
    slants = legs.angles(points).swapaxes(1, 2).reshape(len(masks), 4)
    poses = np.column_stack([hips.real, lean, slants, np.tile(USUAL_WIDTHS, (len(masks), 1))])
    for sweep, temperature in enumerate(TEMPERATURES, 1):
        for number, step in enumerate(STEPS):
            choices = np.repeat(poses[:, None], len(CHOICES), 1)
            choices[..., number] += step * CHOICES / sweep
            boundary, region = errors(depths, choices)
            costs = boundary + REGION_WEIGHT * region
            drawn = (random.gumbel(size=costs.shape) - COST_SCALE * costs / temperature).argmax(1)
            poses, error = (each[range(len(masks)), drawn] for each in (choices, costs))
    return np.column_stack([poses, error])


def signature(samples: Samples) -> Array:
    """The legs' spectra, the mean build and the frequency, from the good fits."""
    good = samples.rows[:, -1] <= POOR * np.median(samples.rows[:, -1])
    kept = Samples(**{name: array[good] for name, array in samples.arrays.items()})
    slants = kept.rows[:, LEGS].reshape(-1, 2, 2).swapaxes(1, 2)
    build = kept.over_step(PHASES).mean(0)
    spectra = real(legs.stride_spectrum(kept, slants, HARMONICS))
    return np.concatenate([spectra, build[: LEGS.start], build[WIDTHS], [1 / samples.step_s]])


CUE = Cue(signature, fitted, mixed_units=True)
