"""Matchers for any cue that is a vector.

The canonical analysis follows Huang, Harris and Nixon, "Recognising humans by gait via parametric
canonical space" (1999). It shrinks the scatter within people, since a gallery has few passes of
each. Votes and margins always favour someone, so here they only ever lower a person's nearness, and
a stranger stays far from everyone.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from gaitwatch.signatures.classic.common.cues import Matcher, class_means, nearest_of_each
from gaitwatch.signatures.classic.common.fusion import in_order
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array, GaitwatchError


def principal_axes(vectors: Array, most: int) -> tuple[Array, Array]:
    """The mean, and the principal axes as columns. Vectors that do not vary give one axis."""
    mean = vectors.mean(0)
    _, strengths, axes = np.linalg.svd(vectors - mean, full_matrices=False)
    return mean, axes[: np.clip((strengths > 1e-5 * strengths[0]).sum(), 1, most)].T


@dataclass(frozen=True)
class Neighbours:
    """The nearest pass, with the classes ordered by the votes of the `k` nearest."""

    k: int = 1

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        return {"vectors": np.array(summaries), "classes": classes}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        distances = np.linalg.norm(fitted["vectors"] - summary, axis=1)
        classes = fitted["classes"]
        nearness = nearest_of_each(distances, classes)
        if self.k == 1:
            return nearness
        votes = np.bincount(classes[np.argsort(distances)[: self.k]], minlength=len(nearness))
        return in_order(nearness, np.lexsort((-nearness, -votes)))


@dataclass(frozen=True)
class Projected:
    """The nearest pass, on principal axes or on the canonical axes among those.

    What the axes leave out adds to every distance alike. Without it, a stranger would land among
    the enrolled.
    """

    canonical: bool
    max_components: int = 120
    shrinkage: float = 0.5  # added to each variance within people, as a share of their mean

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        vectors = np.array(summaries)
        mean, span = principal_axes(vectors, self.max_components)
        axes = span
        gain = 1.0
        if self.canonical and classes.max() > 1:
            among, gain = _canonical_axes((vectors - mean) @ span, classes, self.shrinkage)
            axes = span @ among
        space = {"mean": mean, "axes": axes, "span": span, "gain": np.array(gain)}
        return space | {"vectors": (vectors - mean) @ axes, "classes": classes}

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        centred = summary - fitted["mean"]
        residual = centred - fitted["span"] @ (centred @ fitted["span"])
        left_out = np.linalg.norm(residual) * fitted["gain"]
        distances = np.linalg.norm(fitted["vectors"] - centred @ fitted["axes"], axis=1)
        return nearest_of_each(np.hypot(distances, left_out), fitted["classes"])


def _canonical_axes(points: Array, classes: Array, shrinkage: float) -> tuple[Array, float]:
    """The axes that best part the classes, and the scale of a direction in which no one varies."""
    means = class_means(points, classes)
    variances, directions = np.linalg.eigh(
        (points - means[classes]).T @ (points - means[classes]) / len(points)
    )
    floor = shrinkage * variances.mean() + 1e-3 * points.var() + 1e-12
    whitening = directions / np.sqrt(np.maximum(variances, 0) + floor)
    return whitening @ principal_axes(means @ whitening, len(means) - 1)[1], float(floor**-0.5)


def _from_the_lab(module: str) -> Any:
    try:
        return import_module(f"sklearn.{module}")
    except ModuleNotFoundError:
        raise GaitwatchError(
            "an SVM or a forest is fitted in the lab; "
            "run `gaitwatch-lab train matcher` on this gallery"
        ) from None


@dataclass(frozen=True)
class Svm:
    """Linear support vector machines, each person against the rest."""

    penalty: float = 100  # scikit-learn's C

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        vectors = np.array(summaries, float)
        weights = np.zeros((classes.max() + 1, vectors.shape[1] + 1))
        if len(weights) > 1:
            machine = _from_the_lab("svm").SVC(kernel="linear", C=self.penalty)
            for each in range(len(weights)):
                machine.fit(vectors, classes == each)
                weights[each] = [*machine.coef_[0], *machine.intercept_]
        return {"weights": weights} | Neighbours().fit(summaries, classes)

    def similarities(self, fitted: Arrays, summary: Array) -> Array:
        return _marked_down(fitted, summary, fitted["weights"] @ np.append(summary, 1))


@dataclass(frozen=True)
class Forest:
    """A random forest, kept as arrays so that a box can run it without scikit-learn."""

    trees: int = 200

    def fit(self, summaries: Sequence[Array], classes: Array) -> Arrays:
        forest = _from_the_lab("ensemble").RandomForestClassifier(self.trees, random_state=0)
        with warnings.catch_warnings():
            # Few passes of each person is the rule here.
            warnings.filterwarnings("ignore", "The number of unique classes")
            trees = [each.tree_ for each in forest.fit(np.array(summaries), classes).estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        # A leaf leads to itself, so that all the trees can be walked together.
        onward = []
        for root, tree in zip(roots, trees, strict=True):
            children = [tree.children_left, tree.children_right]
            onward.append(root + np.where(tree.children_left < 0, range(tree.node_count), children))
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
            goes_right = summary[fitted["tested"][nodes]] > fitted["limits"][nodes]
            nodes = fitted["onward"][goes_right.astype(int), nodes]
        votes = np.bincount(fitted["verdicts"][nodes], minlength=fitted["classes"].max() + 1)
        return _marked_down(fitted, summary, np.log(votes + 1) / 2)


def _marked_down(fitted: Arrays, summary: Array, support: Array) -> Array:
    """The nearness of the class with most support, less each class's shortfall in support."""
    nearness = Neighbours().similarities(fitted, summary)[support.argmax()]
    return np.asarray(nearness + support - support.max())


CLASSIFIERS: dict[str, Matcher] = {
    "nearest": Neighbours(),
    "knn": Neighbours(3),
    "pca": Projected(canonical=False),
    "canonical": Projected(canonical=True),
    "svm": Svm(),
    "forest": Forest(),
}
