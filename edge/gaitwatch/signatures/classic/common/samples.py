"""What a classic method measured in each look at one segment, and the usual ways to sum that up over the step."""

from dataclasses import dataclass

import numpy as np

from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array, Cycle

MAX_LOOKS = 120  # the latest
SMOOTHING = 0.06  # of a step
RIDGE = 0.01


@dataclass(frozen=True)
class Samples:
    rows: Array  # one for each look
    phases: Array  # in steps, rising; each whole number is a heel strike
    times_s: Array
    paces: Array  # for each look: the step's time, the speed, and 1 if they ran

    @classmethod
    def of(cls, cycle: Cycle, rows: Array) -> "Samples":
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
        expected = self.phases[-1] + (later.times_s[0] - self.times_s[-1]) / later.step_s
        shifted = later.arrays | {"phases": later.phases + round(expected - later.phases[0])}
        return Samples(
            **{
                name: np.concatenate([own, shifted[name]])[-MAX_LOOKS:]
                for name, own in self.arrays.items()
            }
        )

    def over_step(self, count: int, values: Array | None = None) -> Array:
        """The rows, or `values`, at evenly spaced phases. Every step that was seen adds to each."""
        apart = (self.phases - np.arange(count)[:, None] / count + 0.5) % 1 - 0.5
        weights = np.exp(-0.5 * (apart / SMOOTHING) ** 2) + 1e-30
        shares = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
        return np.tensordot(shares, self.rows if values is None else values, 1)

    def steps(self, count: int) -> Array:
        """Step, phase, and the nearest look's row. A step that was partly seen borrows from those around it."""
        first, last = np.floor(self.phases[[0, -1]]).astype(int)
        seen = np.bincount(np.clip(np.floor(self.phases).astype(int) - first, 0, last - first))
        wanted = (first + np.flatnonzero(seen >= seen.max() / 2))[:, None] + np.arange(
            count
        ) / count
        apart = self.phases - wanted[..., None]
        return np.asarray(self.rows[(abs((apart + 0.5) % 1 - 0.5) + 0.1 * abs(apart)).argmin(-1)])


def fourier(turns: Array, values: Array, harmonics: int) -> Array:
    """The mean, and then each harmonic as a complex amplitude. Least squares needs no even sampling."""
    angles = 2 * np.pi * np.outer(turns, np.arange(1, harmonics + 1))
    terms = np.hstack([np.ones((len(turns), 1)), np.cos(angles), -np.sin(angles)])
    ridge = RIDGE * len(turns) * np.diag(np.arange(terms.shape[1]) > 0)
    found = np.linalg.solve(terms.T @ terms + ridge, terms.T @ values)
    return np.concatenate([found[:1], found[1 : harmonics + 1] + 1j * found[harmonics + 1 :]])


def real(amplitudes: Array) -> Array:
    """What `fourier` gives, as one vector."""
    return np.concatenate([amplitudes.real.ravel(), amplitudes[1:].imag.ravel()])
