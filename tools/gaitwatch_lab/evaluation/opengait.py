"""Silhouettes as OpenGait's loader reads them: SUBJECT/TYPE/VIEW/VIEW.pkl, each a stack of 64×64 frames."""

import json
import pickle
from collections import Counter
from pathlib import Path
from urllib.parse import quote

import numpy as np

from gaitwatch.signatures import shapes
from gaitwatch.system.files import write_atomically
from gaitwatch.types import Cycle
from gaitwatch_lab.evaluation.passes import Labelled

SIDE = 64


def _safe(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E") or "none"


def export(passes: dict[Labelled, list[Cycle]], folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    taken: Counter[tuple[str, ...]] = Counter()
    for each, cycles in passes.items():
        place = tuple(
            map(
                _safe,
                (
                    each.person,
                    each.columns.get("condition", "walk"),
                    each.columns.get("view", "000"),
                ),
            )
        )
        taken[place] += 1
        (sequence := folder / place[0] / f"{place[1]}-{taken[place]:02}" / place[2]).mkdir(
            parents=True, exist_ok=True
        )
        masks = np.concatenate([shapes.aligned(cycle) for cycle in cycles])
        frames = np.pad(
            np.uint8(255 * masks), ((0, 0), (0, 0), ((SIDE - shapes.COLUMNS) // 2,) * 2)
        )
        write_atomically(sequence / f"{place[2]}.pkl", pickle.dumps(frames))
    subjects = sorted({place[0] for place in taken})
    write_atomically(
        folder.with_suffix(".json"), json.dumps({"TRAIN_SET": [], "TEST_SET": subjects}).encode()
    )
