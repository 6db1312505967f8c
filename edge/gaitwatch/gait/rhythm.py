"""The beat of the legs, measured on silhouettes alone."""

from dataclasses import dataclass

import numpy as np

from gaitwatch.types import Array, Body

STEPS_PER_S = np.geomspace(0.9, 3.8, 97)


def spread(body: Body) -> float:
    """How far apart the shins are, in body heights. Seen from the side, it is greatest at each heel strike."""
    return _band(body, 0.75, 1)[1]


def sway(body: Body) -> float:
    """How far the lowest foot is to one side of the legs. From the front, it swings from one strike to the next."""
    return _band(body, 0.9, 1)[0] - _band(body, 0.55, 0.8)[0]


def _band(body: Body, upper: float, lower: float) -> tuple[float, float]:
    """The centre and standard deviation of the columns between two heights."""
    top, height = body.outline.top, body.outline.height
    mass = body.silhouette[round(top + upper * height) : round(top + lower * height)].sum(0) + 1e-6
    columns = np.arange(len(mass)) / height
    centre = mass @ columns / mass.sum()
    return float(centre), float(np.sqrt(mass @ (columns - centre) ** 2 / mass.sum()))


@dataclass(frozen=True)
class Rhythm:
    step_s: float
    strike_s: float  # the time of any one heel strike
    amplitude: float
    regularity: float  # the share of the signal's variance that the beat explains
    samples: int

    @property
    def is_clear(self) -> bool:
        """A few samples fit some wave by chance, so they have to fit it better."""
        return self.regularity > max(0.45, 0.9 - (self.samples - 4) / 24)

    def phase(self, time_s: float) -> float:
        return (time_s - self.strike_s) / self.step_s

    def time_of(self, phase: float) -> float:
        return self.strike_s + phase * self.step_s


def fit_rhythm(times: Array, signal: Array, steps_per_wave: int) -> Rhythm:
    """The sine wave that fits best. Unlike picking peaks, this holds at three uneven samples a step."""
    elapsed = times - times[0]
    # Faster beats than the samples can show would fit anything, and so would a fraction of a slow one.
    rates = STEPS_PER_S[
        (STEPS_PER_S * (elapsed[-1] / (len(times) - 1)) < 0.45) & (STEPS_PER_S * elapsed[-1] > 0.8)
    ]
    centred = signal - signal.mean()
    if not len(rates) or not centred.any():
        return Rhythm(1, times[0], 0, 0, len(times))
    angles = np.outer(rates * (2 * np.pi / steps_per_wave), elapsed).astype(
        np.float32
    )  # whose sines are far quicker
    waves = np.array([np.cos(angles), np.sin(angles)], float)
    waves -= waves.sum(2, keepdims=True) / len(times)
    (on_cos, on_sin), (cos_cos, sin_sin) = (
        waves @ centred,
        np.einsum("wrt,wrt->wr", waves, waves) + 1e-3,
    )
    cos_sin = np.einsum("rt,rt->r", *waves)
    weights = np.array([sin_sin * on_cos - cos_sin * on_sin, cos_cos * on_sin - cos_sin * on_cos])
    weights /= cos_cos * sin_sin - cos_sin**2
    explained = (weights[0] * on_cos + weights[1] * on_sin) / (centred @ centred)
    best = int(explained.argmax())
    cosine, sine = weights[:, best]
    peak_s = times[0] + np.arctan2(sine, cosine) / (2 * np.pi) * steps_per_wave / rates[best]
    amplitude = float(np.hypot(cosine, sine))
    return Rhythm(
        float(1 / rates[best]), float(peak_s), amplitude, float(explained[best]), len(times)
    )
