"""Silhouettes for OpenGait: SUBJECT/TYPE/VIEW/VIEW.pkl, each a stack of 64×64 frames."""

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
    """Saves each pass's silhouettes in `folder`, and a partition file beside it."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    taken: Counter[tuple[str, str, str]] = Counter()
    margin = (SIDE - shapes.COLUMNS) // 2
    for each, cycles in passes.items():
        subject = _safe(each.person)
        condition = _safe(each.columns.get("condition", "walk"))
        view = _safe(each.columns.get("view", "000"))
        taken[subject, condition, view] += 1
        sequence = folder / subject / f"{condition}-{taken[subject, condition, view]:02}" / view
        sequence.mkdir(parents=True, exist_ok=True)
        masks = np.concatenate([shapes.aligned(cycle) for cycle in cycles])
        frames = np.pad(np.uint8(255 * masks), ((0, 0), (0, 0), (margin, margin)))
        write_atomically(sequence / f"{view}.pkl", pickle.dumps(frames))
    partition = {"TRAIN_SET": [], "TEST_SET": sorted({subject for subject, *_ in taken})}
    write_atomically(folder.with_suffix(".json"), json.dumps(partition).encode())
