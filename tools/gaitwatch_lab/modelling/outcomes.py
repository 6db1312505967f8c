"""What a scale makes of trials: who is named, and who is called a stranger."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gaitwatch.signatures.likelihood import Scale
from gaitwatch.signatures.method import MATCH_SCORE, UNKNOWN_SCORE
from gaitwatch.types import Array
from gaitwatch_lab.modelling.households import (
    GLIMPSED,
    HOUSEHOLD,
    Comparison,
    Trial,
)


def log_ratios(scale: Scale, comparison: Comparison) -> Array:
    """Of the gait and the stature together."""
    gait = scale.log_ratios(comparison.cues, is_final=comparison.is_final)
    return np.asarray(gait + np.log(scale.stature.ratios(comparison.stature_fits)))


@dataclass(frozen=True)
class Outcome:
    """What a trial's events would say."""

    named: set[str]  # in the end
    ever_named: set[str]
    is_unknown: bool

    @classmethod
    def of(cls, trial: Trial, scale: Scale) -> "Outcome":
        """Segments that disagree leave the pass undecided, as they do on a box."""
        named: set[str] = set()
        ever_named: set[str] = set()
        unknown_by_quality = {0.0: False}
        for each in trial.comparisons:
            scores = scale.scores(log_ratios(scale, each), trial.size)
            name = {each.people[scores.argmax()]} if scores.max() >= MATCH_SCORE else set()
            ever_named |= name
            if each.is_final:
                named |= name
                unknown_by_quality[each.cues.qualities[0, 0]] = scores.max() < UNKNOWN_SCORE
        is_torn = len(named) + any(unknown_by_quality.values()) > 1
        is_unknown = not named and unknown_by_quality[max(unknown_by_quality)]
        return cls(set() if is_torn else named, ever_named, is_unknown)


def figures(judged: Iterable[tuple[Trial, Scale]]) -> dict[str, dict[str, float]]:
    """Percentages by site, for households and then for larger galleries."""
    found: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for trial, scale in judged:
        outcome = Outcome.of(trial, scale)
        own = found[trial.site.name + (" (larger)" if trial.size > HOUSEHOLD else "")]
        if trial.is_resident and trial.kind == GLIMPSED:
            own[f"called_stranger.{GLIMPSED}"].append(outcome.is_unknown)
        elif trial.is_resident:
            own[f"named.{trial.kind}"].append(outcome.named == {trial.person})
            own["called_stranger"].append(outcome.is_unknown)
            own["wrong_name"].append(bool(outcome.ever_named - {trial.person}))
        else:
            own["strangers_named"].append(bool(outcome.ever_named))
        if not trial.is_resident and trial.kind != GLIMPSED:
            own["strangers_noticed"].append(outcome.is_unknown)
    return {
        data_set: {name: round(100 * float(np.mean(hits)), 1) for name, hits in sorted(own.items())}
        for data_set, own in found.items()
    }
