"""At a fixed camera, height in the picture tells people apart whatever they wear.

The log of that height is someone's stature, plus a smooth function of where their feet are. Both
are learnt from the passes that were enrolled at the camera, by Bayesian linear regression.
"""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaitwatch.signatures.likelihood import ALTERED, StatureScale
from gaitwatch.types import Array, Cycle

log = logging.getLogger(__name__)

# Of the feet's place across and down the picture, in picture heights from its middle.
POWERS = np.array([(across, down) for across in range(4) for down in range(4 - across)])
PRIOR_DEVIATIONS = np.array([10, 2, 0.3, 0.3])[POWERS.sum(1)]  # of their weights, by degree
DEGREES_OF_FREEDOM = 4  # of Student's t: people stoop to a phone, and shoes differ
MOVES = 0.02  # the chance that the camera was moved, or moved back, between two passes


def shape_of(frame_size: tuple[int, int]) -> float:
    """A picture of another size shows the same view. One of another shape does not."""
    return round(frame_size[0] / frame_size[1], 1)


def heights_of(cycles: Iterable[Cycle], frame_size: tuple[int, int]) -> Array:
    """A row for each cycle of a walk: the mean of each power, and of the log height."""
    width, height = frame_size
    rows = []
    for cycle in cycles:
        if cycle.gait == "walk" and cycle.steps:
            seen = np.array(
                [(b.x - width / 2, b.box.bottom - height / 2, b.box.height) for b in cycle.bodies]
            )
            seen /= height
            powers = (seen[:, None, :2] ** POWERS).prod(-1)
            rows.append([*powers.mean(0), np.log(seen[:, 2]).mean()])
    return np.reshape(rows, (-1, len(POWERS) + 1))


class Measured(NamedTuple):
    """The heights in one enrolled pass."""

    person: int
    heights: Array


@dataclass(frozen=True)
class Geometry:
    """One camera's perspective, and the stature of each person who is enrolled at it."""

    people: Array  # their numbers in the index
    means: Array  # of their rows of heights
    variances: Array  # of their statures
    weights: Array  # of the powers
    covariance: Array  # of the weights
    scale: StatureScale

    @classmethod
    def fit(cls, passes: Sequence[Measured], scale: StatureScale) -> "Geometry":
        """A pass has an error that its cycles share, and each cycle has another as large."""
        people, owners = np.unique([each.person for each in passes], return_inverse=True)
        pass_means = np.array([each.heights.mean(0) for each in passes])
        precisions = (
            np.array([1 / (1 + 1 / len(each.heights)) for each in passes]) / scale.within**2
        )
        totals = np.bincount(owners, precisions)
        means = np.zeros((len(people), pass_means.shape[1]))
        np.add.at(means, owners, pass_means * (precisions / totals[owners])[:, None])

        # Perspective shows within a pass, between one person's passes, and a little between people.
        about_owners = pass_means - means[owners]
        rows = [(each.heights - each.heights.mean(0)) / scale.within for each in passes]
        rows.append(about_owners * np.sqrt(precisions)[:, None])
        rows.append(means / np.sqrt(scale.between**2 + 1 / totals)[:, None])
        powers, log_heights = np.hsplit(np.concatenate(rows), [len(POWERS)])
        covariance = np.linalg.inv(powers.T @ powers + np.diag(PRIOR_DEVIATIONS**-2.0))
        weights = covariance @ (powers.T @ log_heights[:, 0])

        # Passes that disagree, as from before and after a move, leave that stature vague.
        errors = about_owners[:, -1] - about_owners[:, :-1] @ weights
        scatter = np.bincount(owners, errors**2) / np.bincount(owners)
        return cls(people, means, 1 / totals + scatter, weights, covariance, scale)

    def errors(self, heights: Array) -> tuple[Array, Array]:
        """How much taller a probe is than each person, and the deviation that is to be expected."""
        gaps = heights.mean(0) - self.means
        powers = gaps[:, :-1]
        variances = ((powers @ self.covariance) * powers).sum(1) + self.variances
        variances += self.scale.within**2
        return gaps[:, -1] - powers @ self.weights, np.sqrt(variances)

    def fits(self, heights: Array, everyone: int) -> Array:
        """For each person, how much likelier the heights are if they are theirs than a stranger's.

        Everyone is taken to be of the commonest stature, so a rare one earns no more. It is not a
        number for those of `everyone` who are not enrolled at this camera.
        """
        errors, deviations = self.errors(heights)
        stranger = 1 / np.sqrt(2 * np.pi * (self.scale.between**2 + deviations**2))
        fits = np.full(everyone, np.nan)
        fits[self.people] = student(errors, deviations) / stranger
        return fits


def student(errors: Array, deviations: Array) -> Array:
    """The density of Student's t."""
    nu = DEGREES_OF_FREEDOM
    peak = math.gamma((nu + 1) / 2) / math.gamma(nu / 2) / math.sqrt(nu * math.pi)
    return np.asarray(peak / deviations * (1 + (errors / deviations) ** 2 / nu) ** (-(nu + 1) / 2))


class Mounting:
    """How likely it is that a camera still stands as it did at enrolment.

    People whom the gait alone names are the yardstick. A few of the wrong height end the trust.
    """

    def __init__(self) -> None:
        self.trust = 1 - MOVES

    def note(self, fit: float, camera: str) -> None:
        """Takes how well the height of someone who is known fits their stature."""
        ratio = ALTERED + (1 - ALTERED) * fit
        had_moved = self.trust < 0.5
        held = self.trust * ratio / (self.trust * ratio + 1 - self.trust)
        self.trust = held * (1 - MOVES) + (1 - held) * MOVES
        if self.trust < 0.5 and not had_moved:
            log.warning(
                "camera %s: known people have the wrong height, so it seems to have been moved or "
                "zoomed; stature is no longer used there, until they are enrolled again",
                camera,
            )
