"""Evidence gathering: Cunado, Nixon and Carter, "Automatic extraction and description of human gait
models for recognition purposes" (2003), with the shin of Yam, Nixon and Carter (2004).

Each limb is a pendulum whose slant is a Fourier series over the stride. Every edge of every mask
votes for all the series that would put a side of the limb on it at that moment. No frame is fitted
on its own, so missing edges cost only their votes, and false ones scatter theirs.

In place of one huge accumulator, which can only be searched, there are small ones, coarse and then
fine: the thigh's, and then those of the shin that hangs from it. The edges are the masks',
the hip's travel is the tracker's, and the votes only correct the cycle finder's timing. Both legs
vote, half a stride apart. A limb has two sides, where the paper's is a line. The signature is the
spectra, weighted by phase as in `pendulum`, with where those sides lie and the frequency.
"""

from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.signatures.classic.common import Cue, Samples, fourier_terms, legs
from gaitwatch.signatures.shapes import COLUMNS, DOWN, FORWARDS, HEIGHT, ROWS, TOP, row_at
from gaitwatch.types import Array


class Limb(NamedTuple):
    """Lengths are in body heights, from the joint that it hangs from."""

    seen: tuple[float, float]  # the part whose edges vote for its motion
    widths: tuple[float, float]  # the usual ones, at either end of that part
    # The middle of its first accumulator: the mean slant, and the first cosine and sine.
    walking: tuple[float, float, float]
    running: tuple[float, float, float]


THIGH = Limb((0.1, 0.24), (0.1, 0.072), (0.15, 0.35, 0.1), (0.4, 0.35, 0.25))
SHIN = Limb((0.03, 0.19), (0.072, 0.05), (-0.25, 0.4, -0.2), (-0.45, 0.5, -0.4))
THIGH_LENGTH = 0.24
HARMONICS = 3
MEAN, FIRST, SECOND, THIRD = [0], [1, 4], [2, 5], [3, 6]  # their places in a `real` spectrum

# Each stage's radians to a cell, and the coefficients that share each of its accumulators.
COARSE = 0.08, [MEAN + FIRST, SECOND]
FINE = 0.04, [FIRST, MEAN + SECOND, THIRD]
STAGES = COARSE, FINE, FINE  # the edges vote afresh in each
CELLS = np.arange(-3, 4)  # of a coefficient, about its last peak
GIRTHS = np.geomspace(0.8, 2.2, 7)  # the cells of the width, as factors on the usual one
SHIFTS = np.linspace(-0.15, 0.15, 13)  # of the timing, in strides
DISTANCES = np.linspace(0, 0.14, 29)  # of a side from its limb's axis, in body heights
PEAK_SHARE = 0.06  # a cell this far below the highest weighs 1/e as much in the peak's centre

SLANT_BIN = 0.025  # radians
SLANT_BINS = 144  # about hanging straight down
MAX_SKEW = 0.55  # radians between an edge and a limb that it votes for
# Deviations, over which a vote is spread.
SLANT_BLUR = 0.17  # radians
DISTANCE_BLUR = 0.03  # body heights
TIMING_BLUR_S = 0.7

EDGE_BLUR_PX = 0.8  # a deviation
END_ROWS = 10  # of a mask, in which the head and the feet are at their widest
END_SHARES = 0.35, 0.65  # of that width: a row that is surely beyond the body, and surely in it
HALF_WIDTH = 0.025  # of a slim leg
SIDES_FROM = 0.03  # down a limb
SIDE_BANDS = 3


class Edges(NamedTuple):
    """Points on the legs' outlines, in all the masks."""

    masks: Array  # the number of each one's
    points: Array  # complex, as in `legs`
    sides: Array  # 1 in front of a leg, and -1 behind it
    slants: Array


class Voters(NamedTuple):
    """Edges, each as seen from the one leg that it belongs to."""

    edges: Edges
    limbs: Array  # the number of each one's, by mask and then leg
    offsets: Array  # from the joint: ahead of the limb's axis, and along it
    slants: Array  # of that axis


class Swing(NamedTuple):
    """The motion of a limb that has most votes."""

    spectrum: Array  # as `real` gives it
    shares: Array  # of the stride, by mask and leg

    @property
    def slants(self) -> Array:
        """At those shares."""
        return np.asarray(fourier_terms(self.shares, HARMONICS) @ self.spectrum)


def crown_and_soles(masks: Array) -> tuple[float, float]:
    """How far down they usually are. A mask is aligned by its extent, which any speck adds to."""
    masses = np.median(masks.sum(2), 0)
    head, feet = (
        np.interp(end / (end.max() + 1e-6), END_SHARES, (1, 0))[: end.argmax()].sum()
        for end in (masses[:END_ROWS], masses[::-1][:END_ROWS])
    )
    return (head - TOP) / HEIGHT, (ROWS - feet - TOP) / HEIGHT


def edges_of(masks: Array) -> Edges:
    """Where each row enters and leaves the legs, to a fraction of a pixel."""
    smooth = cv2.GaussianBlur(masks.reshape(-1, COLUMNS), (0, 0), EDGE_BLUR_PX).reshape(masks.shape)
    top = row_at(legs.HIP_AT)
    numbers, rows, columns = np.nonzero(np.diff(smooth[:, top:] > 0.5))
    rows += top
    before, after = smooth[numbers, rows, columns], smooth[numbers, rows, columns + 1]
    points = FORWARDS[columns] + (before - 0.5) / (before - after) / HEIGHT + 1j * DOWN[rows]
    down, across = (each[numbers, rows, columns] for each in np.gradient(smooth, axis=(1, 2)))
    sides = np.sign(before - after)
    return Edges(numbers, points, sides, np.arctan2(sides * down, -sides * across))


def voters_of(edges: Edges, joints: Array, slants: Array, reach: tuple[float, float]) -> Voters:
    """The edges within reach of limbs that lie roughly so, by mask and leg.

    Each goes to the leg whose side is nearer. If it voted for both, they would be drawn together.
    """
    offsets = (edges.points[:, None] - joints[edges.masks]) * np.exp(1j * slants)[edges.masks]
    leg = abs(edges.sides[:, None] * offsets.real - HALF_WIDTH).argmin(1)
    offsets = offsets[np.arange(len(leg)), leg]
    near = (abs(offsets) > reach[0]) & (abs(offsets) < reach[1])
    limbs = (2 * edges.masks + leg)[near]
    return Voters(Edges(*(each[near] for each in edges)), limbs, offsets[near], slants.take(limbs))


def ballots_of(voters: Voters, limb: Limb, count: int) -> Array:
    """The votes for each slant of that many limbs: by girth, limb and slant."""
    reaches = abs(voters.offsets)
    halves = GIRTHS[:, None] * np.interp(reaches, limb.seen, limb.widths) / 2
    to_the_side = voters.edges.sides * np.arcsin(np.minimum(halves / reaches, 1))
    chosen = voters.slants + legs.slant(np.zeros(1), voters.offsets) - to_the_side
    weights = _along(voters, chosen)
    places = (np.arange(len(GIRTHS))[:, None] * count + voters.limbs) * SLANT_BINS + _bins(chosen)
    votes = np.bincount(places.ravel(), weights.ravel(), len(GIRTHS) * count * SLANT_BINS)
    lines = votes.astype(np.float32).reshape(-1, SLANT_BINS)
    return cv2.GaussianBlur(lines, (0, 1), SLANT_BLUR / SLANT_BIN).reshape(len(GIRTHS), count, -1)


def votes_for(ballots: Array, slants: Array) -> Array:
    """By girth, guess and limb, the votes for slants that are by guess and limb."""
    places = _bins(slants) + SLANT_BINS * np.arange(slants.shape[1])
    return ballots.reshape(len(GIRTHS), -1).take(places, 1)


def peak(accumulator: Array, axis: int | None = None) -> Array:
    """Weights on the cells, whose mean under them is the peak, to a fraction of a cell."""
    highest = accumulator.max(axis, keepdims=True)
    weights = np.exp((accumulator - highest) / (PEAK_SHARE * highest + 1e-9))
    return np.asarray(weights / weights.sum(axis, keepdims=True))


def swing_of(limb: Limb, edges: Edges, joints: Array, shares: Array, samples: Samples) -> Swing:
    """The motion of a limb that hangs from these joints."""
    spectrum = np.zeros(1 + 2 * HARMONICS)
    spectrum[MEAN + FIRST] = limb.running if samples.is_running else limb.walking
    for cell, groups in STAGES:
        terms = fourier_terms(shares.ravel(), HARMONICS)
        voters = voters_of(edges, joints, Swing(spectrum, shares).slants, limb.seen)
        ballots = ballots_of(voters, limb, shares.size)
        for group in groups:
            grid = np.stack(np.meshgrid(*[cell * CELLS] * len(group)), -1).reshape(-1, len(group))
            spectra = spectrum + grid @ np.eye(len(spectrum))[group]
            weights = peak(votes_for(ballots, spectra @ terms.T).sum(-1))
            spectrum = weights.sum(0) @ spectra
        if limb is THIGH:  # the shin keeps time with it
            shares = retimed(Swing(spectrum, shares), ballots, weights.sum(1), samples)
    return Swing(spectrum, shares)


def retimed(swing: Swing, ballots: Array, girths: Array, samples: Samples) -> Array:
    """Its shares, each moved as the masks about that moment vote. `girths` weighs the ballots."""
    shifted = Swing(swing.spectrum, swing.shares.ravel() + SHIFTS[:, None])
    votes = np.tensordot(girths, votes_for(ballots, shifted.slants), 1)
    by_mask = votes.T.reshape(*swing.shares.shape, -1).sum(1)
    shifts = peak(_about_each_moment(samples) @ by_mask, 1) @ SHIFTS
    return np.asarray(swing.shares + (shifts - shifts.mean())[:, None])


def sides_of(limb: Limb, edges: Edges, joints: Array, swing: Swing) -> Array:
    """How far the front and the back of a swinging limb lie from its axis, in bands down it."""
    voters = voters_of(edges, joints, swing.slants, (SIDES_FROM, limb.seen[1]))
    sides = voters.edges.sides
    bands = np.digitize(voters.offsets.imag, np.linspace(SIDES_FROM, limb.seen[1], SIDE_BANDS + 1))
    is_in = sides * bands == np.outer([1, -1], range(1, SIDE_BANDS + 1)).reshape(-1, 1)
    misses = (sides * voters.offsets.real)[:, None] - DISTANCES
    votes = np.exp(-0.5 * (misses / DISTANCE_BLUR) ** 2) * _along(voters, voters.slants)[:, None]
    return np.asarray(peak(is_in @ votes, 1) @ DISTANCES)


def gathered(samples: Samples) -> tuple[Swing, Swing, Array]:
    """From samples of masks: the thigh's and the shin's swings, and the build of the leg."""
    crown, soles = crown_and_soles(samples.rows)
    edges = edges_of(samples.rows)
    edges = edges._replace(points=(edges.points - 1j * crown) / (soles - crown))
    shares = steady_shares(samples)
    # The median mask has no swinging hands.
    pelvis = legs.across(np.median(samples.rows, 0, keepdims=True), legs.HIP_AT, [0.5]).item()
    hips = np.full(shares.shape, complex(pelvis, legs.HIP_AT))
    thigh = swing_of(THIGH, edges, hips, shares, samples)
    knees = hips + 1j * THIGH_LENGTH * np.exp(-1j * thigh.slants)
    shin = swing_of(SHIN, edges, knees, thigh.shares, samples)
    sides = sides_of(THIGH, edges, hips, thigh), sides_of(SHIN, edges, knees, shin)
    return thigh, shin, np.hstack([pelvis, *sides])


def steady_shares(samples: Samples) -> Array:
    """The shares of the stride, without the jumps between cycles whose beats were found apart."""
    leads = np.exp(2j * np.pi * (samples.phases - samples.times_s / samples.step_s))
    late_steps = np.angle(_about_each_moment(samples) @ leads / leads) / (2 * np.pi)
    return np.asarray(legs.stride_shares(samples.phases) + late_steps[:, None] / 2)


def signature(samples: Samples) -> Array:
    """Both limbs' spectra, the build and the frequency."""
    thigh, shin, build = gathered(samples)
    return np.hstack([thigh.spectrum, shin.spectrum, build, 1 / samples.step_s])


def _about_each_moment(samples: Samples) -> Array:
    """For each mask, weights on those near it in time."""
    apart_s = samples.times_s[:, None] - samples.times_s
    return np.asarray(np.exp(-0.5 * (apart_s / TIMING_BLUR_S) ** 2))


def _along(voters: Voters, slants: Array) -> Array:
    """The weight of each edge's vote for a limb at that slant: none, if it runs across it."""
    return np.asarray(np.maximum(1 - ((slants - voters.edges.slants) / MAX_SKEW) ** 2, 0))


def _bins(slants: Array) -> Array:
    return np.clip(slants / SLANT_BIN + SLANT_BINS / 2, 0, SLANT_BINS - 1).astype(np.intp)


CUE = Cue(signature, mixed_units=True, caution=0.5)
