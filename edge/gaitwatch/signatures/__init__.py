"""Ways to describe a gait cycle, and to score it against enrolled people."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from gaitwatch.signatures.classic.common.calibrated import Calibrated, Unscaled
from gaitwatch.signatures.classic.common.classifiers import CLASSIFIERS
from gaitwatch.signatures.classic.common.cues import Classic, Cue
from gaitwatch.signatures.classic.common.fusion import RULES
from gaitwatch.signatures.method import Arrays, Method, nobody_hidden
from gaitwatch.signatures.strips import Strips
from gaitwatch.system.settings import suggestion
from gaitwatch.types import Array

STRIPS = Strips()
# Each is the module of that name in `classic`, which is imported only if it is chosen.
SILHOUETTE_METHODS = (
    *("gei", "entropy", "differential", "cnn"),
    *("baseline", "keyframes", "eigengait", "areas", "symmetry", "moments", "zernike", "flow"),
    *("contour", "procrustes", "pdm", "ellipses", "dtw", "shape-hmm", "arma"),
)
MODEL_METHODS = (
    *(
        "stride",
        "widths",
        "pendulum",
        "oscillator",
        "walk-run",
        "joint-pca",
        "paths",
        "skeleton",
        "trapezoids",
        "hmm",
    ),
)
NAMES = ("strips", *SILHOUETTE_METHODS, *MODEL_METHODS)
MAX_FUSED = 5


@dataclass(frozen=True)
class _StripsToFuse(Strips):
    caution: float = 0

    def similarities(self, fitted: Arrays, description: Arrays) -> Array:
        return self.score(fitted, description, nobody_hidden(len(fitted["crowding"])))


def method_named(signature: str, cnn_weights: Path | None = None) -> Method:
    """From NAME[+NAME...][/HOW], where HOW is a classifier or a rule of fusion. Raises ValueError."""
    joined, _, how = (part.strip() for part in signature.lower().partition("/"))
    names = sorted({name.strip() for name in joined.split("+")})
    if unknown := [name for name in names if name not in NAMES]:
        hint = suggestion(unknown[0], NAMES) or f"; the methods are {', '.join(NAMES)}"
        raise ValueError(f"there is no method {unknown[0]!r}{hint}")
    if how and how not in (*CLASSIFIERS, *RULES, "feature"):
        raise ValueError(f"after the / comes one of {', '.join([*CLASSIFIERS, 'feature', *RULES])}")
    if len(names) > MAX_FUSED:
        raise ValueError(f"at most {MAX_FUSED} methods can be fused")
    if how and how not in RULES:
        return Calibrated((_classic(names, "nearest" if how == "feature" else how, cnn_weights),))
    if names == ["strips"]:
        return STRIPS
    parts = (
        _StripsToFuse() if name == "strips" else _classic([name], "", cnn_weights) for name in names
    )
    return Calibrated(tuple(parts), how or "sum")


def _classic(names: list[str], classifier: str, cnn_weights: Path | None) -> Unscaled:
    cues: dict[str, Cue] = {}
    for name in names:
        module = (
            None
            if name == "strips"
            else import_module(f"gaitwatch.signatures.classic.{name.replace('-', '_')}")
        )
        if not module or (classifier and name != "cnn" and module.CUE.matcher):
            raise ValueError(
                f"{name} is not a vector, so it takes no classifier; it can be fused by {', '.join(RULES)}"
            )
        label, cue = module.cue_with(cnn_weights) if name == "cnn" else (name, module.CUE)
        cues[label] = cue
    first = next(iter(cues.values()))
    matcher = first.matcher or CLASSIFIERS[classifier or first.classifier]
    return Classic("_".join([*cues, *filter(None, [classifier])]), tuple(cues.values()), matcher)
