"""Rates and curves from trials.

Intervals come from a bootstrap over people, since one person's passes are alike.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gaitwatch.types import Array
from gaitwatch_lab.evaluation.protocol import Protocol
from gaitwatch_lab.evaluation.trials import Results, Trial

Figures = dict[str, Any]
DRAWS = 400  # of the bootstrap
INTERVAL = 0.025, 0.975  # quantiles
CURVE_POINTS = 300
MISTAKES = 8  # that are shown
NO_SIGNATURE = -1e9  # a probe that gives none is refused at every threshold


def _draws(people: int) -> Array:
    """How often each person is in each draw."""
    return np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), DRAWS)


def share(trials: Sequence[Trial], hit: Callable[[Trial], object]) -> Figures | None:
    """The share of trials that are hits, with its interval."""
    if not trials:
        return None
    owners = np.unique([each.person for each in trials], return_inverse=True)[1]
    hits = np.bincount(owners, [bool(hit(each)) for each in trials])
    totals = np.bincount(owners)
    draws = _draws(len(totals))
    low, high = np.quantile(draws @ hits / (draws @ totals), INTERVAL)
    return {
        "value": hits.sum() / len(trials),
        "low": low,
        "high": high,
        "hits": int(hits.sum()),
        "of": len(trials),
    }


class Comparisons:
    """Every score of a probe against a person, highest first."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        rows = [
            (score, person == each.person, each.person)
            for each in trials
            for person, score in each.scores.items()
        ]
        rows += [
            (NO_SIGNATURE, True, each.person)
            for each in trials
            if each.is_enrolled and not each.rank
        ]
        scores, genuine, owners = map(np.array, zip(*sorted(rows, reverse=True), strict=True))
        self.scores = scores
        self.genuine = genuine
        self.owners = np.unique(owners, return_inverse=True)[1]

    def roc(self, counts: Array | None = None) -> tuple[Array, Array]:
        """False and true accepts, at each different score."""
        weights = np.ones(len(self.scores)) if counts is None else counts[self.owners]
        lasts = np.append(np.diff(self.scores) != 0, self.scores[-1] > NO_SIGNATURE)

        def accepted(kind: Array) -> Array:
            so_far = np.cumsum(weights * kind)
            return np.append(0, so_far[lasts] / max(so_far[-1], 1))

        return accepted(~self.genuine), accepted(self.genuine)

    def verification(self) -> Figures:
        """The EER, and the true accepts at 1 % and 10 % false ones, with their intervals."""
        if self.genuine.all():
            return dict.fromkeys(["eer", "verified_at_1", "verified_at_10"])
        drawn = [_points(*self.roc(counts)) for counts in _draws(self.owners.max() + 1)]
        figures = {}
        for name, value in _points(*self.roc()).items():
            low, high = np.quantile([each[name] for each in drawn], INTERVAL)
            figures[name] = {"value": value, "low": low, "high": high}
        return figures


def _points(false: Array, true: Array) -> dict[str, float]:
    at_1, at_10 = (float(true[false <= rate].max()) for rate in (0.01, 0.1))
    equal = np.interp(0, np.append(false + true - 1, 1), np.append(false, 1))
    return {"eer": float(equal), "verified_at_1": at_1, "verified_at_10": at_10}


def _thinned(*curve: Array) -> list[list[float]]:
    """Closely at the start, where the rates of interest are."""
    count = len(curve[0])
    kept: Array = np.arange(count)
    if count > CURVE_POINTS:
        kept = np.unique(np.geomspace(1, count, CURVE_POINTS).round()) - 1
    return [each[kept.astype(int)].tolist() for each in curve]


def _open_curve(trials: Sequence[Trial]) -> list[list[float]]:
    """Strangers named against people rightly named, by the score at the end of the pass."""
    best = np.array([max(each.scores.values(), default=-np.inf) for each in trials])
    known = np.array([each.is_enrolled for each in trials], bool)
    right = np.array([each.rank == 1 for each in trials], bool)
    thresholds = np.unique(best[best > -np.inf])[::-1]

    def named(which: Array, among: Array) -> Array:
        counts = which.sum() - np.searchsorted(np.sort(best[which]), thresholds)
        return np.asarray(counts / max(1, among.sum()))

    return _thinned(named(~known, ~known), named(right, known))


def _rates(closed: Sequence[Trial], halves: Sequence[Trial]) -> Figures:
    known = [each for each in closed if each.is_enrolled]
    residents = [each for each in halves if each.is_enrolled]
    strangers = [each for each in halves if not each.is_enrolled]
    return {
        "rank1": share(known, lambda each: each.rank == 1),
        "rank5": share(known, lambda each: each.rank and each.rank <= 5),
        "no_signature": share(known, lambda each: not each.scores),
        "named": share(residents, lambda each: each.name == each.person),
        "wrong_name": share(residents, lambda each: each.is_misnamed),
        "called_stranger": share(residents, lambda each: each.is_unknown),
        "strangers_named": share(strangers, lambda each: each.is_misnamed),
        "strangers_noticed": share(strangers, lambda each: each.is_unknown),
    }


def _matrices(trials: Sequence[Trial]) -> Figures:
    """By who walked, and then by who is enrolled."""
    people = sorted(
        {each.person for each in trials} | {person for each in trials for person in each.scores}
    )
    place = {person: n for n, person in enumerate(people)}
    firsts, sums, counts = np.zeros((3, len(people), len(people)))
    for each in trials:
        if not each.scores:
            continue
        row = place[each.person]
        columns = [place[person] for person in each.scores]
        firsts[row, columns[0]] += 1
        sums[row, columns] += list(each.scores.values())
        counts[row, columns] += 1
    means = sums / np.maximum(counts, 1)
    highest = means[counts > 0].max(initial=0)
    distance = [
        [round(highest - mean, 2) if count else None for mean, count in zip(*rows, strict=True)]
        for rows in zip(means, counts, strict=True)
    ]
    return {"people": people, "confusion": firsts.astype(int).tolist(), "distance": distance}


def _breakdown(results: Results, protocol: Protocol, column: str) -> Figures:
    def having(trials: Sequence[Trial], value: str) -> list[Trial]:
        return [each for each in trials if protocol.probes[each.probe].columns[column] == value]

    return {
        value: _rates(having(results.closed, value), having(results.halves, value))
        for value in sorted({each.columns[column] for each in protocol.probes})
    }


def _across(results: Results, protocol: Protocol) -> list[Figures]:
    """Rank 1 of each gallery's probes against each gallery."""
    hits = defaultdict(list)
    for each in (*results.closed, *results.across):
        if each.is_enrolled and protocol.within:
            probed = protocol.gallery_of(protocol.probes[each.probe])
            hits[each.gallery, probed].append(each.rank == 1)
    return [
        {"enrolled": enrolled, "probed": probed, "rank1": np.mean(own)}
        for (enrolled, probed), own in sorted(hits.items())
    ]


def _mistakes(known: Sequence[Trial], protocol: Protocol) -> list[Figures]:
    """The most confident ones."""
    wrong = [each for each in known if each.scores and each.rank != 1]
    wrong.sort(key=lambda each: -max(each.scores.values()))
    return [
        {
            "pass": protocol.probes[each.probe].label,
            "probe": each.probe,
            "person": each.person,
            "rank": each.rank,
            "taken_for": next(iter(each.scores)),
            "score": max(each.scores.values()),
        }
        for each in wrong[:MISTAKES]
    ]


def figures_of(results: Results, protocol: Protocol, columns: Sequence[str]) -> Figures:
    """All that the report says of one method, with a breakdown by each of `columns`."""
    known = [each for each in results.closed if each.is_enrolled]
    ranks = np.array([each.rank or np.inf for each in known])
    last_rank = max(len(each.scores) for each in known)
    comparisons = Comparisons(known)
    return {
        **_rates(results.closed, results.halves),
        **comparisons.verification(),
        "cost": {name: float(np.mean(values)) for name, values in sorted(results.costs.items())},
        "by": {column: _breakdown(results, protocol, column) for column in columns},
        "across": _across(results, protocol),
        "cmc": [np.mean(ranks <= rank) for rank in range(1, last_rank + 1)],
        "roc": _thinned(*comparisons.roc()),
        "open": _open_curve(results.halves),
        **_matrices(known),
        "mistakes": _mistakes(known, protocol),
    }
