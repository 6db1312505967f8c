"""A decision tree over the traits that define the gait types, from a user's own labels."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import numpy as np
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.tree import DecisionTreeClassifier

from gaitwatch.gait.measures import measures_of
from gaitwatch.gait.styles import Traits, Tree, traits_of
from gaitwatch.gait.trace import Trace, longest_trace
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.system.settings import suggestion
from gaitwatch.types import Array, GaitType, GaitwatchError
from gaitwatch_lab.evaluation.passes import read_source
from gaitwatch_lab.evaluation.portraits import main_cycles
from gaitwatch_lab.evaluation.tracks import tracked
from gaitwatch_lab.evaluation.work import workers

DEPTH = 6
COPIES = 40  # of each example
# The deviation of each trait's measurement.
ERRORS = np.array(
    Traits(
        0, froude=0.015, cadence=4, stride=0.03, clearance=0.012, sole=0.02, sway=0.004, side_on=0
    )
)
TYPES = get_args(GaitType)


def fitted(listed: Path, settings: PipelineSettings, fps: float, given: bool) -> tuple[Tree, str]:
    """The tree, and a line on how well it does.

    It learns from each cycle and from each whole pass, since it will judge both.
    """
    passes = read_source(listed.absolute()).passes
    labels = {each: each.columns.get("gait", "").lower() for each in passes}
    if wrong := [each for each in passes if labels[each] not in TYPES]:
        hint = suggestion(labels[wrong[0]], TYPES) or f"; the column gait takes {', '.join(TYPES)}"
        raise GaitwatchError(f"{wrong[0].label}: {labels[wrong[0]]!r} is not a gait type{hint}")
    with workers(None, None), TemporaryDirectory() as scratch:
        tracks = tracked(passes, passes, settings, Path(scratch), fps, given).load()
    rows = []
    seen = 0
    for each in passes:
        if cycles := main_cycles(tracks[each]):
            seen += 1
            traces = [Trace.of(cycle) for cycle in cycles if cycle.steps == 2]
            for trace in (*traces, longest_trace(cycles)):
                rows.append((traits_of(trace, measures_of(trace, None)), labels[each], each.person))
    if len({row[1] for row in rows}) < 2:
        raise GaitwatchError(
            f"{listed}: it needs walks of two types or more; steps were seen in {seen} passes"
        )
    traits, kinds, people = map(np.array, zip(*rows, strict=True))
    classifier = DecisionTreeClassifier(
        max_depth=DEPTH, min_samples_leaf=COPIES // 2, class_weight="balanced", random_state=0
    )
    report = (
        f"It learnt from {seen} of {len(passes)} passes, "
        f"and will give only these types: {', '.join(np.unique(kinds))}."
    )
    if len(set(people)) > 1:
        right = []
        for rest, own in LeaveOneGroupOut().split(traits, groups=people):
            classifier.fit(*_with_errors(traits[rest], kinds[rest]))
            right.extend(classifier.predict(traits[own]) == kinds[own])
        share = np.mean(right)
        report += f" With each person left out in turn, it is right {share:.0%} of the time."
    tree = _branch(classifier.fit(*_with_errors(traits, kinds)), 0)
    if not isinstance(tree, dict):
        raise GaitwatchError(f"{listed}: nothing that is measured tells these types apart")
    return Tree.model_validate(tree), report


def _with_errors(traits: Array, kinds: Array) -> tuple[Array, Array]:
    """Noisy copies, so that a few clips cannot make the tree trust a hair's difference."""
    copies = np.repeat(traits, COPIES, 0)
    errors = ERRORS * np.random.default_rng(0).normal(size=copies.shape)
    return copies + errors, np.repeat(kinds, COPIES)


def _branch(classifier: Any, node: int) -> dict[str, object] | str:
    tree = classifier.tree_
    if tree.children_left[node] < 0:
        return str(classifier.classes_[tree.value[node].argmax()])
    return {
        "trait": Traits._fields[tree.feature[node]],
        "limit": tree.threshold[node],
        "under": _branch(classifier, tree.children_left[node]),
        "over": _branch(classifier, tree.children_right[node]),
    }
