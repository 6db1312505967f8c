"""Pictures of stored passes."""

import shutil
from collections.abc import Sequence

import cv2
import numpy as np

from gaitwatch.diagnostics.overlays import draw_skeleton
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.signatures.shapes import COLUMNS, ROWS, aligned
from gaitwatch.types import SILHOUETTE_SHAPE, Array, Body

TEXT_SIZE = 22, 16
SHADES = " .:+#@"
SAMPLES = 10


def _mean(bodies: Sequence[Body]) -> Array:
    masks = [aligned(cycle) for cycle in cycles_of(bodies)]
    if not masks:
        return np.zeros((ROWS, COLUMNS), np.float32)
    return np.asarray(np.concatenate(masks).mean(0))


def as_text(walks: Sequence[Sequence[Body]], labels: Sequence[str]) -> str:
    """The mean silhouette of each pass, side by side."""
    tiles = []
    for bodies, label in zip(walks, labels, strict=True):
        small = cv2.resize(_mean(bodies), TEXT_SIZE, interpolation=cv2.INTER_AREA)
        levels = np.rint(small * (len(SHADES) - 1))
        tile = ["".join(SHADES[int(level)] for level in row) for row in levels]
        tiles.append([*tile, label.center(TEXT_SIZE[0])])
    across = max(1, shutil.get_terminal_size().columns // TEXT_SIZE[0])
    lines = []
    for start in range(0, len(tiles), across):
        for parts in zip(*tiles[start : start + across], strict=True):
            lines.append("".join(parts).rstrip())
    return "\n".join(lines)


def as_png(walks: Sequence[Sequence[Body]], labels: Sequence[str]) -> bytes:
    """A row for each pass: its mean silhouette, then some samples with their joints."""
    rows = []
    for bodies, label in zip(walks, labels, strict=True):
        mean = cv2.resize((255 * _mean(bodies)).astype(np.uint8), SILHOUETTE_SHAPE[::-1])
        samples = (_sample(bodies[round(n)]) for n in np.linspace(0, len(bodies) - 1, SAMPLES))
        row = np.hstack([cv2.cvtColor(mean, cv2.COLOR_GRAY2BGR), *samples])
        rows.append(cv2.copyMakeBorder(row, 22, 4, 4, 4, cv2.BORDER_CONSTANT))
        cv2.putText(rows[-1], label, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 220, 255))
    return cv2.imencode(".png", np.vstack(rows))[1].tobytes()


def _sample(body: Body) -> Array:
    tile = cv2.cvtColor(body.silhouette // 2, cv2.COLOR_GRAY2BGR)
    if body.joints is not None:
        draw_skeleton(tile, (body.joints[:, :2] - body.corner) / body.scale, thickness=1)
    return tile
