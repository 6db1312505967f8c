"""Five trapezoids, tracked by Gibbs sampling: Zhang, Vogler and Metaxas, "Recognition of human gait from video".

A trunk, two thighs and two shins are fitted to each mask, one parameter at a time, each drawn given the others. A fit
is judged by its boundary and its region, as by Wang, Tan, Ning and Hu (2004), and poor ones are left out. Each frame
starts from the anatomical skeleton, since looks may be far apart. The signature is the widths and the spectra of the
angles; the paper's hidden Markov model is `hmm`.
"""

import cv2
import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.samples import Samples, real
from gaitwatch.signatures.shapes import COLUMNS, HEIGHT, ROWS, TOP
from gaitwatch.types import Array

# The parameters: the hip's place forwards; five slants; the widths at the shoulder, hip, thigh, knee and ankle.
PLACE, SLANTS, WIDTHS = 0, slice(1, 6), slice(6, 11)
USUAL_WIDTHS = 0.12, 0.14, 0.11, 0.07, 0.05
STEPS = np.array([0.01, 0.04, 0.08, 0.08, 0.1, 0.1, 0.012, 0.012, 0.012, 0.008, 0.008])
LENGTHS = np.array([0.3, 0.245, 0.245, 0.22, 0.22])  # the trunk, the thighs, the shins
WIDTH_AT_ENDS = np.array([[1, 0], [2, 3], [2, 3], [3, 4], [3, 4]])
CHOICES, TEMPERATURES = np.linspace(-2, 2, 7), (0.3, 0.1)
ALONG, ACROSS = np.linspace(0.25, 0.95, 4)[:, None], np.array([-0.5, 0, 0.5])
POOR = 1.5  # times the median error


def outline(poses: Array) -> Array:
    """For poses in any shape: complex points by part, place along it, and one side, the axis or the other side."""
    ways = 1j * np.exp(-1j * poses[..., SLANTS]) * [-1, 1, 1, 1, 1]
    hips = poses[..., [PLACE]] + 1j * legs.HIP_AT
    starts = np.concatenate([hips, hips, hips, hips + ways[..., 1:3] * LENGTHS[1:3]], -1)
    near, far = (poses[..., WIDTHS][..., WIDTH_AT_ENDS[:, end], None, None] for end in (0, 1))
    offsets = LENGTHS[:, None, None] * ALONG + 1j * (near + (far - near) * ALONG) * ACROSS
    return np.asarray(starts[..., None, None] + ways[..., None, None] * offsets)


def depth_maps(masks: Array) -> Array:
    """Pixels from the edge, positive inside."""
    solid = (masks > 0.5).view(np.uint8)
    inside, outside = (
        np.array([cv2.distanceTransform(m, cv2.DIST_L2, 3) for m in each])
        for each in (solid, 1 - solid)
    )
    return np.asarray(
        np.clip(np.maximum(inside - 1, 0) - np.maximum(outside - 1, 0) + masks - 0.5, -8, 8),
        np.float32,
    )


def errors(depths: Array, poses: Array) -> tuple[Array, Array]:
    """By mask and pose: the sides' mean distance from the edge, in pixels, and the share that is outside."""
    points = outline(poses) * HEIGHT + complex(COLUMNS / 2 - 0.5, TOP - 0.5)
    flat = points.reshape(len(depths), -1)
    rows = np.clip(flat.imag, 0, ROWS - 1) + ROWS * np.arange(len(depths))[:, None]
    maps = (each.astype(np.float32) for each in (np.clip(flat.real, 0, COLUMNS - 1), rows))
    found = cv2.remap(depths.reshape(-1, COLUMNS), *maps, cv2.INTER_LINEAR).reshape(points.shape)  # type: ignore[call-overload]
    sides = found[..., ::2]
    boundary = np.where(sides > 0, np.minimum(sides, 2), -sides)  # one limb may lie before another
    return boundary.mean((-1, -2, -3)), np.clip(0.5 - found[..., 1], 0, 1).mean((-1, -2))


def fitted(masks: Array) -> Array:
    """For each mask: the parameters, and last the error of the fit."""
    points, depths, random = legs.from_masks(masks), depth_maps(masks), np.random.default_rng(0)
    hips, lean = points[:, legs.HIP], legs.slant(points[:, legs.SHOULDER], points[:, legs.HIP])
    slants = legs.angles(points).swapaxes(1, 2).reshape(len(masks), 4)
    poses = np.column_stack([hips.real, lean, slants, np.tile(USUAL_WIDTHS, (len(masks), 1))])
    for sweep, temperature in enumerate(TEMPERATURES, 1):
        for number, step in enumerate(STEPS):
            choices = np.repeat(poses[:, None], len(CHOICES), 1)
            choices[..., number] += step * CHOICES / sweep
            boundary, region = errors(depths, choices)
            costs = boundary + 3 * region
            drawn = (random.gumbel(size=costs.shape) - 40 * costs / temperature).argmax(1)
            poses, error = (each[range(len(masks)), drawn] for each in (choices, costs))
    return np.column_stack([poses, error])


def signature(looks: Samples) -> Array:
    good = looks.rows[:, -1] <= POOR * np.median(looks.rows[:, -1])
    kept = Samples(**{name: array[good] for name, array in looks.arrays.items()})
    slants = kept.rows[:, 2:6].reshape(-1, 2, 2).swapaxes(1, 2)
    build = kept.over_step(8).mean(0)
    return np.concatenate(
        [real(legs.stride_spectrum(kept, slants, 3)), build[:2], build[WIDTHS], [1 / looks.step_s]]
    )


CUE = Cue(
    lambda cycle: fitted(shapes.aligned(cycle)), signature, classifier="canonical", mixed_units=True
)
