"""What a classic method measured over one segment, and the usual ways to sum that up."""

from dataclasses import dataclass

import numpy as np

from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array, Cycle

MAX_SAMPLES = 120  # the latest
SMOOTHING = 0.06  # of a step
BORROWING_COST = 0.1  # in phase, for each step away that an observation is taken from
RIDGE = 0.01  # for each observation, on all but the mean


@dataclass(frozen=True)
class Samples:
    """A cue's measurements, with a row for each observation."""

    rows: Array
    phases: Array  # in steps, rising; each whole number is a heel strike
    times_s: Array
    paces: Array  # for each observation: the step's time, the speed, and 1 if they ran

    @classmethod
    def of(cls, cycle: Cycle, rows: Array) -> "Samples":
        """A cycle's rows, with its timing."""
        paces = np.tile([cycle.step_s, cycle.speed, cycle.gait == "run"], (len(rows), 1))
        return cls(rows, cycle.phases, np.array([body.time_s for body in cycle.bodies]), paces)

    @property
    def arrays(self) -> Arrays:
        return dict(vars(self))

    @property
    def step_s(self) -> float:
        return float(np.median(self.paces[:, 0]))

    @property
    def speed(self) -> float:
        return float(np.median(self.paces[:, 1]))

    @property
    def is_running(self) -> bool:
        return bool(self.paces[-1, 2])

    def followed_by(self, later: "Samples") -> "Samples":
        """These and then the later ones, with the phase running on."""
        expected = self.phases[-1] + (later.times_s[0] - self.times_s[-1]) / later.step_s
        shifted = later.arrays | {"phases": later.phases + round(expected - later.phases[0])}
        joined = (np.concatenate([own, shifted[name]]) for name, own in self.arrays.items())
        return Samples(*(each[-MAX_SAMPLES:] for each in joined))

    def over_step(self, count: int, values: Array | None = None) -> Array:
        """The rows, or `values`, at evenly spaced phases. Every step that was seen adds to each."""
        apart = (self.phases - np.arange(count)[:, None] / count + 0.5) % 1 - 0.5
        weights = np.exp(-0.5 * (apart / SMOOTHING) ** 2) + 1e-30
        shares = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
        return np.tensordot(shares, self.rows if values is None else values, 1)

    def steps(self, count: int) -> Array:
        """The nearest observation's row, by step and phase.

        A step that was partly seen borrows from those around it.
        """
        first, last = np.floor(self.phases[[0, -1]]).astype(int)
        seen = np.bincount(np.clip(np.floor(self.phases).astype(int) - first, 0, last - first))
        starts = first + np.flatnonzero(seen >= seen.max() / 2)
        wanted = starts[:, None] + np.arange(count) / count
        apart = self.phases - wanted[..., None]
        costs = abs((apart + 0.5) % 1 - 0.5) + BORROWING_COST * abs(apart)
        return np.asarray(self.rows[costs.argmin(-1)])


def fourier_terms(turns: Array, harmonics: int) -> Array:
    """On a new last axis, what each number of a `real` spectrum adds to the value at each turn."""
    angles = 2 * np.pi * np.multiply.outer(turns, np.arange(1, harmonics + 1))
    return np.concatenate([np.ones((*turns.shape, 1)), np.cos(angles), -np.sin(angles)], -1)


def fourier(turns: Array, values: Array, harmonics: int) -> Array:
    """The mean, and then each harmonic as a complex amplitude. The sampling may be uneven."""
    terms = fourier_terms(turns, harmonics)
    ridge = RIDGE * len(turns) * np.diag(np.arange(terms.shape[1]) > 0)
    found = np.linalg.solve(terms.T @ terms + ridge, terms.T @ values)
    return np.concatenate([found[:1], found[1 : harmonics + 1] + 1j * found[harmonics + 1 :]])


def real(amplitudes: Array) -> Array:
    """What `fourier` gives, as one vector."""
    return np.concatenate([amplitudes.real.ravel(), amplitudes[1:].imag.ravel()])
