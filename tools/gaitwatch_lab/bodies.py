"""Random bodies from Anny, a parametric model (NAVER, Apache-2.0, on MakeHuman's CC0 shapes)."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from gaitwatch.types import Array

# Words in the names of the local changes that show in a silhouette.
VISIBLE = (
    "torso", "hip", "stomach", "buttocks", "neck", "head", "leg", "calf", "thigh", "knee", "arm",
)  # fmt: skip
PHENOTYPES = 0.15, 0.85
LOCAL_CHANGE = 0.45
MIN_WEIGHT = 0.3  # of a segment's bones, for a vertex to belong to it


@cache
def _model() -> Any:
    import anny  # it and torch take seconds to load
    import torch

    return anny.Anny(local_changes="default").to(dtype=torch.float32).requires_grad_(False)


def random_phenotype(random: np.random.Generator) -> dict[str, float]:
    """Each trait, away from its extremes."""
    return {name: random.uniform(*PHENOTYPES) for name in _model().phenotype_labels}


def rest_pose(
    phenotype: dict[str, float], random: np.random.Generator, parts: Sequence[str] = VISIBLE
) -> tuple[Array, dict[str, Array]]:
    """The vertices and the head of each bone, in body heights: forwards, up and to the left.

    Each of the `parts` is changed at random.
    """
    model = _model()
    sizes: dict[str, float] = {}  # shared by left and right
    changes = {}
    for name in model.local_change_labels:
        if any(word in name for word in parts) and "trans" not in name and "angle" not in name:
            both = name.removeprefix("l-").removeprefix("r-")
            changes[name] = sizes.setdefault(both, random.uniform(-LOCAL_CHANGE, LOCAL_CHANGE))
    rest = model(phenotype_kwargs=phenotype, local_changes_kwargs=changes)
    # Anny has x to the left, y backwards and z up.
    points = rest["rest_vertices"][0].numpy()[:, [1, 2, 0]] * (-1, 1, 1)
    heads = rest["rest_bone_heads"][0].numpy()[:, [1, 2, 0]] * (-1, 1, 1)
    height = np.ptp(points[:, 1])
    return points / height, dict(zip(model.bone_labels, heads / height, strict=True))


@cache
def skin_weights(bones: tuple[str, ...], side: str) -> Array:
    """How far each vertex follows the bones whose names begin and end so."""
    model = _model()
    is_own = np.array(
        [each.startswith(bones) and each.endswith(side) for each in model.bone_labels]
    )
    weights = is_own[model.vertex_bone_indices.numpy()] * model.vertex_bone_weights.numpy()
    return np.asarray(weights.sum(1))
