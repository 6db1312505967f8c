"""From cues to log-likelihood ratios, and from those to the published score."""

from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from gaitwatch.signatures.method import MATCH_SCORE, UNKNOWN_SCORE
from gaitwatch.types import Array

MAX_PACE_GAP = 0.3  # in the log of a step's time; beyond it, they were simply told to hurry
USUAL_HAZE = 0.2  # one person's masks differ this much with the light
BLINDING_BLUR = 0.25  # of haze beyond that, at which no one can be ruled out
ALTERED = 0.08  # the share of passes that may have any height: heels, a hat, a child who has grown
EARLY_SHARE = 0.25  # of the stated rate of wrong names, that a pass under way may run
SHORTLIST = 8  # people who are compared in full
MOST_FOR_A_STRANGER = 0.5  # of the mean likelihood ratio
RIVAL_ODDS = 19  # at the threshold, a name must be this much likelier than all the other people


class Cues(NamedTuple):
    """How a probe compares with some people, a row for each."""

    cosines: Array  # by region, about the site's average walker
    log_distances: Array  # by embedded region, as shares of how far the two are from the average
    remoteness: Array  # the log of how far; if it is unusual either way, cosines mean less
    pace_gaps: Array
    known: Array  # the share of the site's average that was seen there
    crowding: Array  # how like the other people they are
    rivalry: Array  # how like the other people the probe is
    coherence: Array  # how well their own passes agree; 1 if only one counts
    people: Array  # who are compared
    pitches: Array  # of the camera; from above, people look more alike
    view_gaps: Array
    expected: Array  # in that view, beside whoever has been seen nearest to it
    qualities: Array  # the probe's, its number of observations, and their passes'
    haze: Array  # by which the probe was seen less clearly than they were, and than is usual here
    is_run: Array  # the population has no runners, so they look more alike
    has_gait: Array  # whether they are enrolled walking or running, as the probe is


class Design(NamedTuple):
    """Cues as the terms of the formula."""

    likeness: Any  # each explanation weighs these in its own way
    setting: Any
    doubt: Any
    expected: Any
    floor: Any  # of the ratio: poor evidence is not evidence of a stranger
    has_gait: Any

    @classmethod
    def of(cls, cues: Cues, usual_remoteness: float) -> "Design":
        """The last terms of the likeness and of the doubt are constants."""
        ones = np.ones(len(cues.known))
        pace = -np.minimum(cues.pace_gaps, MAX_PACE_GAP)
        # Blur lowers everyone's cosines, so what is left of one says more.
        blur = np.maximum(cues.haze - USUAL_HAZE, 0)
        sharpened = blur * cues.cosines.mean(1)
        remoteness = cues.remoteness - usual_remoteness
        household = cues.known, cues.crowding, cues.rivalry, cues.coherence
        counts = np.log([cues.people, cues.qualities[:, 1]])
        oddness = np.minimum(remoteness, 0), np.maximum(remoteness, 0), cues.is_run
        return cls(
            likeness=np.column_stack([cues.cosines, -cues.log_distances, pace, sharpened, ones]),
            setting=np.column_stack(
                [*household, *counts, *oddness, cues.pitches, cues.view_gaps, blur]
            ),
            doubt=np.column_stack([-np.log(cues.qualities), cues.view_gaps, ones]),
            floor=np.minimum(blur / BLINDING_BLUR, 1) ** 4,
            expected=cues.expected,
            has_gait=ones * cues.has_gait,
        )


def combined(design: Design, weights: tuple[Any, Any, Any], maths: ModuleType = np) -> Any:
    """The log-likelihood ratios, under weights for the likeness, the setting and the doubt.

    A likeness has several explanations, such as the same clothes or others, and their ratios are
    added. What was poorly seen, or from another angle, has a chance of saying nothing either way.
    `maths` is numpy, or torch while the weights are being fitted.
    """
    likeness, setting, doubt = weights
    ratios = maths.exp(design.likeness @ likeness).sum(-1) * maths.exp(design.setting @ setting)
    odds_of_nothing = maths.exp(design.doubt @ doubt)
    ratios = (ratios + odds_of_nothing * design.expected) / (1 + odds_of_nothing)
    return design.has_gait * maths.log(ratios + design.floor)


def chances(people: Array | int, slope: float) -> Array:
    """What a gallery's size adds to the threshold for a name.

    Each person is one more chance of a wrong one. But the first few also show the site's average,
    which makes up for some of that, so up to `SHORTLIST` the slope is under 1.
    """
    return np.asarray(np.log(people) - (1 - slope) * np.log(np.minimum(people, SHORTLIST)))


class StatureScale(BaseModel, frozen=True):
    """How far stature is believed. The deviations are of the log of a height in the picture."""

    within: float  # one person's passes
    between: float  # people
    credit: float = 1  # under 1, since people of one height also walk alike

    def ratios(self, fits: Array) -> Array:
        """Likelihood ratios, from those of people who always have their enrolled height.

        They are 1 where there is no fit.
        """
        return np.nan_to_num(ALTERED + (1 - ALTERED) * self.credit * fits, nan=1)


class Scale(BaseModel, frozen=True):
    """All the numbers that `gaitwatch-lab population calibrate` fits to real people."""

    likeness: tuple[tuple[float, ...], ...]  # by term and explanation
    setting: tuple[float, ...]
    doubt: tuple[float, ...]
    remoteness: float  # the usual one
    stature: StatureScale
    # The thresholds for a gallery of one, as log-likelihood ratios.
    name_over: float
    stranger_under: float
    # And their slopes on the log of the people.
    name_slope: float
    stranger_slope: float

    @cached_property
    def _weights(self) -> tuple[Array, Array, Array]:
        return np.array(self.likeness), np.array(self.setting), np.array(self.doubt)

    def log_ratios(self, cues: Cues, *, is_final: bool) -> Array:
        """For each person: them, perhaps in other clothes, against someone else.

        Each cycle of a pass that is still under way is one more chance of a wrong name, and it
        can afford to wait. So it is marked down, though never to the side of a stranger.
        """
        ratios = np.asarray(combined(Design.of(cues, self.remoteness), self._weights))
        return ratios if is_final else ratios - np.clip(ratios, 0, -np.log(EARLY_SHARE))

    def scores(self, log_ratios: Array, people: int) -> Array:
        """On the published scale, for the likeliest of this many people."""
        best = log_ratios.max()
        name_over = self.name_over + chances(people, self.name_slope)
        # The mean ratio must be low too, or a pass that says nothing would be a stranger's.
        highest = np.log(MOST_FOR_A_STRANGER / np.exp(log_ratios - best).mean())
        stranger_under = min(self.stranger_under + self.stranger_slope * np.log(people), highest)
        # Look-alikes share the doubt. Neither is named, and neither becomes a stranger.
        rivals = np.exp(log_ratios - name_over).sum() - np.exp(best - name_over)
        most = max(best - max(stranger_under, 0), 0)
        shared = log_ratios - np.clip(np.log1p(RIVAL_ODDS * rivals), 0, most)
        slope = (MATCH_SCORE - UNKNOWN_SCORE) / (name_over - stranger_under)
        return np.asarray(UNKNOWN_SCORE + slope * (shared - stranger_under))
