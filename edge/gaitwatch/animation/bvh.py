"""A moving skeleton as the text of a Biovision Hierarchy file."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gaitwatch.types import Array

FPS = 30
CM_PER_M = 100
POSITIONS = "Xposition Yposition Zposition"
ROTATIONS = "Zrotation Xrotation Yrotation"


class Joint(NamedTuple):
    """One joint, and its motion. Lengths are in body heights."""

    name: str
    parent: str | None
    offset: Array  # from its parent at rest. The root has none, as readers differ on what it means
    turns: Array  # from rest, at each frame, on the floor's axes
    places: Array | None = None  # of the root, at each frame
    tip: Array | None = None  # the offset of its end, if it has no child

    def during(self, frames: slice) -> "Joint":
        """The same joint, in those frames alone."""
        places = None if self.places is None else self.places[frames]
        return self._replace(turns=self.turns[frames], places=places)


def as_bvh(joints: Sequence[Joint], height_m: float) -> str:
    """In centimetres. The joints must be in the order of the tree, depth first."""
    scale = CM_PER_M * height_m
    root = joints[0]
    assert root.places is not None
    turns = {joint.name: joint.turns for joint in joints}
    channels = [scale * root.places, _degrees(root.turns)]
    channels += [_degrees(turns[j.parent].swapaxes(1, 2) @ j.turns) for j in joints if j.parent]
    lines = [
        "HIERARCHY",
        *_hierarchy(root, joints, scale),
        "MOTION",
        f"Frames: {len(root.places)}",
        f"Frame Time: {1 / FPS:.7f}",
        *map(_numbers, np.hstack(channels)),
    ]
    return "\n".join(lines) + "\n"


def _hierarchy(joint: Joint, joints: Sequence[Joint], scale: float) -> Iterator[str]:
    inner = [
        f"OFFSET {_numbers(scale * joint.offset)}",
        f"CHANNELS 3 {ROTATIONS}" if joint.parent else f"CHANNELS 6 {POSITIONS} {ROTATIONS}",
    ]
    for child in joints:
        if child.parent == joint.name:
            inner += _hierarchy(child, joints, scale)
    if joint.tip is not None:
        inner += ["End Site", "{", f"\tOFFSET {_numbers(scale * joint.tip)}", "}"]
    yield f"{'JOINT' if joint.parent else 'ROOT'} {joint.name}"
    yield "{"
    yield from (f"\t{line}" for line in inner)
    yield "}"


def _degrees(turns: Array) -> Array:
    """Euler angles in the order of ROTATIONS, with no jump from one frame to the next."""
    z = np.arctan2(-turns[:, 0, 1], turns[:, 1, 1])
    x = np.arcsin(np.clip(turns[:, 2, 1], -1, 1))
    y = np.arctan2(-turns[:, 2, 0], turns[:, 2, 2])
    angles = np.column_stack([z, x, y])
    # A runner's knee bends past a right angle, where z and y would each flip by half a turn.
    is_flipped = (np.cos(z) < 0) & (np.cos(y) < 0)
    angles[is_flipped] = np.pi + angles[is_flipped] * (1, -1, 1)
    angles = (angles + np.pi) % (2 * np.pi) - np.pi
    return np.asarray(np.degrees(np.unwrap(angles, axis=0)))


def _numbers(values: Array) -> str:
    return " ".join(f"{value:.4f}" for value in values.round(4) + 0.0)  # which has no -0
