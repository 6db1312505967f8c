"""Build the method that a `signature` setting names: NAME[+NAME...][/HOW].

HOW is a classifier, `feature`, or a rule of fusion.
"""

from importlib import import_module
from pathlib import Path

import numpy as np

from gaitwatch.signatures.classic.common.calibrated import Calibrated, Unscaled
from gaitwatch.signatures.classic.common.classifiers import CLASSIFIERS
from gaitwatch.signatures.classic.common.cues import Classic, Cue
from gaitwatch.signatures.classic.common.fusion import RULES
from gaitwatch.signatures.method import Arrays, Method
from gaitwatch.signatures.names import NAMES
from gaitwatch.signatures.strips import STRIPS, Strips
from gaitwatch.system.settings import suggestion
from gaitwatch.types import Array

HOWS = (*CLASSIFIERS, "feature", *RULES)
MAX_FUSED = 5


class _StripsToFuse(Strips):
    caution = 0.0

    def summarised(self, description: Arrays) -> Arrays:
        return description

    def similarities(self, fitted: Arrays, description: Arrays) -> Array:
        return self.score(fitted, description, hidden=np.zeros(len(fitted["starts"]) - 1, bool))


def parsed(signature: str, cnn_weights: Path | None) -> Method:
    """The method that `signature` names. Raises ValueError, in words for the user."""
    joined, _, how = (part.strip() for part in signature.lower().partition("/"))
    names = sorted({name.strip() for name in joined.split("+")})
    for name in names:
        if name not in NAMES:
            hint = suggestion(name, NAMES) or f"; the methods are {', '.join(NAMES)}"
            raise ValueError(f"there is no method {name!r}{hint}")
    if how and how not in HOWS:
        raise ValueError(f"after the / comes one of {', '.join(HOWS)}")
    if len(names) > MAX_FUSED:
        raise ValueError(f"at most {MAX_FUSED} methods can be fused")
    if how == "feature":
        how = "nearest"
    if how in CLASSIFIERS:
        return Calibrated((_classified(names, how, cnn_weights),))
    if names == ["strips"]:
        return STRIPS
    return Calibrated(tuple(_alone(name, cnn_weights) for name in names), how or "sum")


def _alone(name: str, cnn_weights: Path | None) -> Unscaled:
    """One method with its own matcher."""
    if name == "strips":
        return _StripsToFuse()
    label, cue = _cue(name, cnn_weights)
    return Classic(label, (cue,), cue.matcher or CLASSIFIERS[cue.classifier])


def _classified(names: list[str], classifier: str, cnn_weights: Path | None) -> Classic:
    """The methods' vectors, joined and given to one classifier."""
    cues = {}
    for name in names:
        if name == "strips":
            raise _not_a_vector(name)
        label, cue = _cue(name, cnn_weights)
        if cue.matcher:
            raise _not_a_vector(name)
        cues[label] = cue
    return Classic("_".join([*cues, classifier]), tuple(cues.values()), CLASSIFIERS[classifier])


def _cue(name: str, cnn_weights: Path | None) -> tuple[str, Cue]:
    """The name that a method's results are cached under, and its cue."""
    module = import_module(f"gaitwatch.signatures.classic.{name.replace('-', '_')}")
    return module.cue_with(cnn_weights) if name == "cnn" else (name, module.CUE)


def _not_a_vector(name: str) -> ValueError:
    return ValueError(
        f"{name} is not a vector, so it takes no classifier; it can be fused by {', '.join(RULES)}"
    )
