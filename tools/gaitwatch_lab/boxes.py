"""Published boxes round people."""

import csv
from collections import defaultdict
from pathlib import Path

from gaitwatch.types import Box


def read_boxes(path: Path) -> dict[int, dict[int, Box]]:
    """By frame and then by track, from the columns frame, track, left, top, width and height."""
    boxes: dict[int, dict[int, Box]] = defaultdict(dict)
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            left, top = float(row["left"]), float(row["top"])
            box = Box(left, top, left + float(row["width"]), top + float(row["height"]))
            boxes[int(row["frame"])][int(row["track"])] = box
    return boxes
