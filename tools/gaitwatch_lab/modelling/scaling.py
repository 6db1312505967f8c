"""Fit the score's scale to trials: the weights of the cues, and then the two thresholds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from gaitwatch.recognition.stature import student
from gaitwatch.signatures.comparison import ComparisonParams
from gaitwatch.signatures.likelihood import Scale, StatureScale
from gaitwatch_lab.modelling.households import (
    GLIMPSED,
    Comparison,
    Site,
    Trial,
    geometry_of,
    households,
)
from gaitwatch_lab.modelling.outcomes import HOUSEHOLD, log_ratios
from gaitwatch_lab.modelling.regression import weights_of

# The stated rates. They hold at the worst site, and leave room for people and cameras unseen.
STRANGERS_NAMED = 0.008
CALLED_STRANGERS = 0.025
MOST_DISCOUNT = 1  # of stature's log-likelihood ratio, which is at most about 1.5
SLOPES = np.linspace(0, 1, 11)
ROUGH_STATURE = StatureScale(within=0.01, between=0.05)


def stature_scale(sites: Sequence[Site]) -> StatureScale:
    """By maximum likelihood, on passes that were not enrolled."""
    own: list[tuple[float, float]] = []
    others: list[float] = []
    for site in (each for each in sites if each.is_fixed):
        for household in households(site):
            geometry = geometry_of(household, ROUGH_STATURE)
            for probe in site.passes:
                heights = [
                    stage.heights for stage in probe.stages if stage.is_final and len(stage.heights)
                ]
                if geometry and heights and probe not in household.get(probe.person, ()):
                    errors, deviations = geometry.errors(heights[0])
                    is_own = np.array(list(household))[geometry.people] == probe.person
                    own += zip(errors[is_own], deviations[is_own], strict=True)
                    others += errors[~is_own].tolist()
    if not own:
        return ROUGH_STATURE
    errors, deviations = np.transpose(own)
    best = minimize_scalar(
        lambda factor: -np.log(student(errors, factor * deviations)).sum(), bounds=(0.2, 5)
    )
    between = np.std(others) / np.sqrt(2)
    return StatureScale(within=round(best.x * ROUGH_STATURE.within, 4), between=round(between, 4))


def fitted(trials: Sequence[Trial], stature: StatureScale, left_out: Iterable[str] = ()) -> Scale:
    """No comparison with the people who are `left_out`, or of them, is used."""
    absent = set(left_out)
    trials = [each for each in trials if each.person not in absent]
    likeness, setting, doubt = weights_of(trials, stature, absent)
    scale = Scale(
        likeness=likeness,
        setting=setting,
        doubt=doubt,
        stature=stature,
        name_over=0,
        stranger_under=0,
        stranger_slope=0,
    )
    fixed = [each for each in trials if each.site.is_fixed]
    if 0 < len(fixed) < len(trials):
        free = [each for each in trials if not each.site.is_fixed]
        excess = _thresholds(fixed, scale)["name_over"] - _thresholds(free, scale)["name_over"]
        credit = round(float(np.exp(-np.clip(excess, 0, MOST_DISCOUNT))), 2)
        scale = scale.model_copy(update={"stature": stature.model_copy(update={"credit": credit})})
    return scale.model_copy(update=_thresholds(trials, scale))


def _is_in_view(person: str, stages: list[Comparison]) -> bool:
    """Whether they are enrolled in about the view in which they were seen."""
    gaps = (zip(each.people, each.cues.view_gaps, strict=True) for each in stages)
    return any(
        name == person and gap < ComparisonParams.view_width for own in gaps for name, gap in own
    )


def _thresholds(trials: Sequence[Trial], scale: Scale) -> dict[str, float]:
    """The mildest that keep to the stated rates at every site."""
    strangers: dict[str, list[tuple[float, float]]] = defaultdict(list)
    residents: dict[tuple[str, bool], list[tuple[float, float]]] = defaultdict(list)
    for trial in trials:
        stages = [each for each in trial.comparisons if each.is_final or not trial.is_resident]
        if trial.is_resident:  # a stranger is called by the segment that was seen best
            stages = sorted(stages, key=lambda each: each.cues.qualities[0, 0])[-1:]
        best = max((log_ratios(scale, each).max() for each in stages), default=np.nan)
        if not trial.is_resident:
            strangers[trial.site.name].append((best, np.log(trial.size)))
        elif trial.site.is_home and trial.kind != GLIMPSED and _is_in_view(trial.person, stages):
            residents[trial.site.name, trial.size > HOUSEHOLD].append((best, np.log(trial.size)))
    by_set = [np.transpose(each) for each in strangers.values()]
    name_over = max(np.nanquantile(best - sizes, 1 - STRANGERS_NAMED) for best, sizes in by_set)

    def stranger_under(slope: float) -> float:
        own = (np.transpose(each) for each in residents.values())
        return float(
            min(np.nanquantile(best - slope * sizes, CALLED_STRANGERS) for best, sizes in own)
        )

    def noticed(slope: float) -> float:
        under = stranger_under(slope)
        return float(np.mean([np.mean(best < under + slope * sizes) for best, sizes in by_set]))

    slope = float(max(SLOPES, key=noticed))
    found = {
        "name_over": name_over,
        "stranger_under": stranger_under(slope),
        "stranger_slope": slope,
    }
    return {name: round(float(value), 2) for name, value in found.items()}
