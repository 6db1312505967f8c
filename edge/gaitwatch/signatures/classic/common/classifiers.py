"""Matchers for any cue that is a vector.

The canonical analysis follows Huang, Harris and Nixon, "Recognising humans by gait via parametric canonical space"
(1999). It shrinks the scatter within people, since a gallery has few passes of each. Votes and margins always favour
someone, so here they only ever lower a person's nearness, and a stranger stays far from everyone.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from gaitwatch.signatures.classic.common.cues import Matcher, nearest_of_each
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array, GaitwatchError

MAX_COMPONENTS = 120
SHRINKAGE = 0.5
TREES = 200


def principal_axes(vectors: Array, most: int) -> tuple[Array, Array]:
    """The mean, and the axes as columns. Vectors that do not vary give one axis, so that there is a space."""
    mean = vectors.mean(0)
    _, strengths, axes = np.linalg.svd(vectors - mean, full_matrices=False)
    return mean, axes[: np.clip((strengths > 1e-5 * strengths[0]).sum(), 1, most)].T


@dataclass(frozen=True)
class Neighbours:
    k: int = 1

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        return {"vectors": np.array(summaries), "classes": classes}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        distances, classes = np.linalg.norm(fitted["vectors"] - summary, axis=1), fitted["classes"]
        nearness = nearest_of_each(distances, classes)
        if self.k == 1:
            return nearness
        votes = np.bincount(classes[np.argsort(distances)[: self.k]], minlength=len(nearness))
        order = np.lexsort((-nearness, -votes))
        nearness[order] = np.minimum.accumulate(nearness[order]) - 1e-3 * np.arange(len(order))
        return nearness


@dataclass(frozen=True)
class Projected:
    """The nearest pass, on principal axes or on the canonical axes among those.

    What the axes leave out adds to every distance alike. Without it, a stranger would land among the enrolled.
    """

    canonical: bool

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        vectors = np.array(summaries)
        (mean, span), gain = principal_axes(vectors, MAX_COMPONENTS), 1.0
        axes = span
        if self.canonical and classes.max() > 1:
            among, gain = _canonical_axes((vectors - mean) @ span, classes)
            axes = span @ among
        space = {"mean": mean, "axes": axes, "span": span, "gain": np.array(gain)}
        return space | {"vectors": (vectors - mean) @ axes, "classes": classes}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        centred = summary - fitted["mean"]
        left_out = (
            np.linalg.norm(centred - fitted["span"] @ (centred @ fitted["span"])) * fitted["gain"]
        )
        distances = np.linalg.norm(fitted["vectors"] - centred @ fitted["axes"], axis=1)
        return nearest_of_each(np.hypot(distances, left_out), fitted["classes"])


def _canonical_axes(points: Array, classes: Array) -> tuple[Array, float]:
    """And the scale of a direction in which no one varies."""
    means = np.array([points[classes == each].mean(0) for each in range(classes.max() + 1)])
    variances, directions = np.linalg.eigh(
        (points - means[classes]).T @ (points - means[classes]) / len(points)
    )
    floor = SHRINKAGE * variances.mean() + 1e-3 * points.var() + 1e-12
    whitening = directions / np.sqrt(np.maximum(variances, 0) + floor)
    return whitening @ principal_axes(means @ whitening, len(means) - 1)[1], float(floor**-0.5)


def _from_the_lab(module: str) -> Any:
    try:
        return import_module(f"sklearn.{module}")
    except ModuleNotFoundError:
        cause = "an SVM or a forest is fitted in the lab; run `gaitwatch-lab train matcher` on this gallery"
        raise GaitwatchError(cause) from None


class Svm:
    """Linear, each person against the rest."""

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        vectors = np.array(summaries, float)
        weights = np.zeros((classes.max() + 1, vectors.shape[1] + 1))
        for each in range(len(weights) if len(weights) > 1 else 0):
            machine = _from_the_lab("svm").SVC(kernel="linear", C=100).fit(vectors, classes == each)
            weights[each] = [*machine.coef_[0], *machine.intercept_]
        return {"weights": weights} | Neighbours().fit(summaries, classes)

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        return _marked_down(fitted, summary, fitted["weights"] @ np.append(summary, 1))


class Forest:
    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        forest = _from_the_lab("ensemble").RandomForestClassifier(TREES, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "The number of unique classes"
            )  # few passes of each is the rule here
            trees = [each.tree_ for each in forest.fit(np.array(summaries), classes).estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        # A leaf leads to itself, so that all the trees can be walked together.
        onward = [
            root
            + np.where(
                tree.children_left < 0,
                range(tree.node_count),
                [tree.children_left, tree.children_right],
            )
            for root, tree in zip(roots, trees, strict=True)
        ]
        return Neighbours().fit(summaries, classes) | {
            "roots": roots,
            "depth": np.array(max(tree.max_depth for tree in trees)),
            "onward": np.hstack(onward),
            "tested": np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
            "limits": np.concatenate([tree.threshold for tree in trees]),
            "verdicts": np.concatenate([tree.value[:, 0].argmax(1) for tree in trees]),
        }

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        nodes = fitted["roots"]
        for _ in range(int(fitted["depth"])):
            nodes = fitted["onward"][
                (summary[fitted["tested"][nodes]] > fitted["limits"][nodes]).astype(int), nodes
            ]
        votes = np.bincount(fitted["verdicts"][nodes], minlength=fitted["classes"].max() + 1)
        return _marked_down(fitted, summary, np.log(votes + 1) / 2)


def _marked_down(fitted: Arrays, summary: Array, support: Array) -> Array:
    return np.asarray(
        Neighbours().similarities(fitted, summary)[support.argmax()] + support - support.max()
    )


CLASSIFIERS: dict[str, Matcher] = {
    "nearest": Neighbours(),
    "knn": Neighbours(3),
    "pca": Projected(canonical=False),
    "canonical": Projected(canonical=True),
    "svm": Svm(),
    "forest": Forest(),
}
