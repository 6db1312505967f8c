"""Fit the score's scale to trials: the weights of the cues, and then the two thresholds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from gaitwatch.recognition.stature import student
from gaitwatch.signatures.comparison import ComparisonParams
from gaitwatch.signatures.likelihood import Scale, StatureScale, chances
from gaitwatch.types import Array
from gaitwatch_lab.modelling.households import (
    GLIMPSED,
    Comparison,
    Group,
    Site,
    Trial,
    geometry_of,
    households,
)
from gaitwatch_lab.modelling.outcomes import log_ratios
from gaitwatch_lab.modelling.regression import weights_of

# The stated rates, at the worst site. People who are left out then get about 1 % and 3 %.
STRANGERS_NAMED = 0.006
CALLED_STRANGERS = {False: 0.018, True: 0.05}  # by whether the gallery is more than a household
ATTENTION = 0.7  # more, or more fits, named too many strangers among people who were left out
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
    # The thresholds are set by the worst site, so a second fit attends more to the worse ones.
    first = _weighed(trials, stature, absent, {})
    tails = {name: _name_over({name: own}, 1) for name, own in _strangers(trials, first).items()}
    emphases = np.exp(ATTENTION * np.array(list(tails.values())))
    scale = _weighed(
        trials, stature, absent, dict(zip(tails, emphases / emphases.mean(), strict=True))
    )
    return scale.model_copy(update=_thresholds(trials, scale))


def _weighed(
    trials: Sequence[Trial], stature: StatureScale, absent: set[str], emphasis: dict[Group, float]
) -> Scale:
    """With no thresholds yet."""
    weights = weights_of(trials, absent, emphasis)
    stature = stature.model_copy(update={"credit": weights.pop("credit")})
    thresholds = dict.fromkeys(["name_over", "stranger_under", "name_slope", "stranger_slope"], 0)
    return Scale.model_validate({**weights, **thresholds, "stature": stature})


def _is_in_view(person: str, stages: list[Comparison]) -> bool:
    """Whether they are enrolled in about the view in which they were seen."""
    gaps = (zip(each.people, each.cues.view_gaps, strict=True) for each in stages)
    return any(
        name == person and gap < ComparisonParams.view_width for own in gaps for name, gap in own
    )


# Rows of each trial's best log-likelihood ratio, and its gallery's size.
Groups = dict[Group, Array]


def _grouped(judged: Iterable[tuple[Trial, list[Comparison]]], scale: Scale) -> Groups:
    groups: dict[Group, list[tuple[float, int]]] = defaultdict(list)
    for trial, stages in judged:
        best = max((log_ratios(scale, each).max() for each in stages), default=np.nan)
        groups[trial.group].append((best, trial.size))
    return {name: np.transpose(rows) for name, rows in groups.items()}


def _strangers(trials: Sequence[Trial], scale: Scale) -> Groups:
    return _grouped(((each, each.comparisons) for each in trials if not each.is_resident), scale)


def _residents(trials: Sequence[Trial], scale: Scale) -> Groups:
    """Each by the segment that was seen best, which is the one that would call them a stranger."""
    judged = []
    for trial in trials:
        if trial.is_resident and trial.site.is_home and trial.kind != GLIMPSED:
            ended = [each for each in trial.comparisons if each.is_final]
            best_seen = sorted(ended, key=lambda each: each.cues.qualities[0, 0])[-1:]
            if _is_in_view(trial.person, best_seen):
                judged.append((trial, best_seen))
    return _grouped(judged, scale)


def _name_over(strangers: Groups, slope: float) -> float:
    excesses = (best - chances(sizes, slope) for best, sizes in strangers.values())
    return float(max(np.nanquantile(each, 1 - STRANGERS_NAMED) for each in excesses))


def _stranger_under(residents: Groups, slope: float) -> float:
    return min(
        float(np.nanquantile(best - slope * np.log(sizes), CALLED_STRANGERS[is_large]))
        for (_, is_large), (best, sizes) in residents.items()
    )


def _thresholds(trials: Sequence[Trial], scale: Scale) -> dict[str, float]:
    """The mildest that keep to the stated rates at every site, in small galleries and in large."""
    strangers, residents = _strangers(trials, scale), _residents(trials, scale)

    def named(slope: float) -> float:
        over = _name_over(strangers, slope)
        return _mean_share(
            best > over + chances(sizes, slope) for best, sizes in residents.values()
        )

    def noticed(slope: float) -> float:
        under = _stranger_under(residents, slope)
        return _mean_share(best < under + slope * np.log(n) for best, n in strangers.values())

    name_slope, stranger_slope = max(SLOPES, key=named), max(SLOPES, key=noticed)
    found = {
        "name_over": _name_over(strangers, name_slope),
        "stranger_under": _stranger_under(residents, stranger_slope),
        "name_slope": name_slope,
        "stranger_slope": stranger_slope,
    }
    return {name: round(float(value), 2) for name, value in found.items()}


def _mean_share(groups: Iterable[Array]) -> float:
    return float(np.mean([hits.mean() for hits in groups]))
