"""A place and a velocity, from noisy measurements."""

import math

import numpy as np

from gaitwatch.tracking.params import MotionParams, SearchParams
from gaitwatch.types import Array


class AlphaBetaFilter:
    """In pixels of the frame. Its beta follows the time since the last measurement."""

    def __init__(self, position: Array, time_s: float, params: MotionParams) -> None:
        self.position = position
        self.velocity = np.zeros(2)
        self._params = params
        self._time_s = self._measured_s = self._first_s = time_s

    @property
    def age_s(self) -> float:
        return self._time_s - self._first_s

    @property
    def coasted_s(self) -> float:
        return self._time_s - self._measured_s

    def position_sigma(self, params: SearchParams) -> float:
        """In body heights. It grows while the track coasts."""
        sigma = min(params.sigma + params.sigma_per_s * self.coasted_s, params.max_sigma)
        if self.age_s < params.young_s:
            sigma += params.young_sigma
        return sigma

    def predict(self, time_s: float) -> None:
        self.position += self.velocity * (time_s - self._time_s)
        self._time_s = time_s

    def correct(self, error: Array, alpha: float) -> None:
        elapsed_s = self.coasted_s
        self.position += alpha * error
        if elapsed_s > 0:
            memory_s = min(self._params.velocity_memory_s, self.age_s)
            share = 1 if memory_s <= elapsed_s else 1 - math.exp(-elapsed_s / memory_s)
            self.velocity += alpha * share * error / elapsed_s * (1, self._params.vertical_gain)
        self._measured_s = self._time_s

    def shift_down(self, pixels: float) -> None:
        """Not a measurement, so the velocity stays."""
        self.position[1] += pixels
