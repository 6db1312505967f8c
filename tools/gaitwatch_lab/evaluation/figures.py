"""Rates and curves from trials. Intervals come from drawing the people again, since one person's passes are alike."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gaitwatch.types import Array
from gaitwatch_lab.evaluation.protocol import Protocol
from gaitwatch_lab.evaluation.trials import Results, Trial

Figures = dict[str, Any]
DRAWS, CURVE_POINTS, MISTAKES = 400, 300, 8
NO_SIGNATURE = -1e9  # a probe that gives none is refused at every threshold


def _draws(people: int) -> Array:
    """How often each person is in each draw."""
    return np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), DRAWS)


def share(trials: Sequence[Trial], hit: Callable[[Trial], object]) -> Figures | None:
    if not trials:
        return None
    owners = np.unique([each.person for each in trials], return_inverse=True)[1]
    hits, totals = np.bincount(owners, [bool(hit(each)) for each in trials]), np.bincount(owners)
    low, high = np.quantile(
        (draws := _draws(len(totals))) @ hits / (draws @ totals), [0.025, 0.975]
    )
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
        self.scores, self.genuine, self.owners = (
            scores,
            genuine,
            np.unique(owners, return_inverse=True)[1],
        )

    def roc(self, counts: Array | None = None) -> tuple[Array, Array]:
        """False and true accepts, at each different score."""
        weights = np.ones(len(self.scores)) if counts is None else counts[self.owners]
        lasts = np.append(np.diff(self.scores) != 0, self.scores[-1] > NO_SIGNATURE)
        false, true = (np.cumsum(weights * (self.genuine == kind)) for kind in (False, True))
        return np.append(0, false[lasts] / max(false[-1], 1)), np.append(
            0, true[lasts] / max(true[-1], 1)
        )

    def verification(self) -> Figures:
        if self.genuine.all():
            return dict.fromkeys(["eer", "verified_at_1", "verified_at_10"])
        drawn = np.array(
            [list(_points(*self.roc(counts)).values()) for counts in _draws(self.owners.max() + 1)]
        )
        bounds = np.quantile(drawn, [0.025, 0.975], axis=0).T
        found = zip(_points(*self.roc()).items(), bounds, strict=True)
        return {
            name: {"value": value, "low": low, "high": high} for (name, value), (low, high) in found
        }


def _points(false: Array, true: Array) -> dict[str, float]:
    at_1, at_10 = (float(true[false <= rate].max()) for rate in (0.01, 0.1))
    equal = np.interp(0, np.append(false + true - 1, 1), np.append(false, 1))
    return {"eer": float(equal), "verified_at_1": at_1, "verified_at_10": at_10}


def _thinned(*curve: Array) -> list[list[float]]:
    """Closely at the start, where the rates of interest are."""
    count = len(curve[0])
    kept = (
        np.arange(count)
        if count <= CURVE_POINTS
        else np.unique(np.geomspace(1, count, CURVE_POINTS).round()) - 1
    )
    return [each[kept.astype(int)].tolist() for each in curve]


def _open_curve(trials: Sequence[Trial]) -> list[list[float]]:
    """Strangers named against people rightly named, by the score at the end of the pass."""
    best = np.array([max(each.scores.values(), default=-np.inf) for each in trials])
    known, right = (
        np.array([(each.is_enrolled, each.rank == 1) for each in trials], bool).reshape(-1, 2).T
    )
    bars = np.unique(best[best > -np.inf])[::-1]
    counts = (
        len(some) - np.searchsorted(np.sort(some), bars) for some in (best[~known], best[right])
    )
    return _thinned(
        *(count / max(1, kind.sum()) for count, kind in zip(counts, (~known, known), strict=True))
    )


def _rates(closed: Sequence[Trial], halves: Sequence[Trial]) -> Figures:
    known, residents = ([each for each in some if each.is_enrolled] for some in (closed, halves))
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
    for each in (each for each in trials if each.scores):
        row, columns = place[each.person], [place[person] for person in each.scores]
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


def figures_of(results: Results, protocol: Protocol, columns: Sequence[str]) -> Figures:
    known = [each for each in results.closed if each.is_enrolled]
    ranks = np.array([each.rank or np.inf for each in known])
    comparisons = Comparisons(known)

    def having(trials: Sequence[Trial], column: str, value: str) -> list[Trial]:
        return [each for each in trials if protocol.probes[each.probe].columns[column] == value]

    by = {
        column: {
            value: _rates(
                having(results.closed, column, value), having(results.halves, column, value)
            )
            for value in sorted({each.columns[column] for each in protocol.probes})
        }
        for column in columns
    }
    pairs = defaultdict(list)
    for each in (
        each for each in (*known, *results.across) if each.is_enrolled and protocol.within
    ):
        pairs[each.gallery, protocol.gallery_of(protocol.probes[each.probe])].append(each.rank == 1)
    wrong = sorted(
        (each for each in known if each.scores and each.rank != 1),
        key=lambda e: -max(e.scores.values()),
    )
    return {
        **_rates(results.closed, results.halves),
        **comparisons.verification(),
        "cost": {name: float(np.mean(values)) for name, values in sorted(results.costs.items())},
        "by": by,
        "across": [
            {"enrolled": a, "probed": b, "rank1": np.mean(hits)}
            for (a, b), hits in sorted(pairs.items())
        ],
        "cmc": [
            np.mean(ranks <= rank) for rank in range(1, max(len(each.scores) for each in known) + 1)
        ],
        "roc": _thinned(*comparisons.roc()),
        "open": _open_curve(results.halves),
        **_matrices(known),
        "mistakes": [
            {
                "pass": protocol.probes[each.probe].label,
                "probe": each.probe,
                "person": each.person,
                "rank": each.rank,
            }
            | {"taken_for": next(iter(each.scores)), "score": max(each.scores.values())}
            for each in wrong[:MISTAKES]
        ],
    }
