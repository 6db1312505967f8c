"""A glass door or a mirror shows a walker again: the same movements, at once, but fainter."""

from itertools import permutations

import cv2
import numpy as np

from gaitwatch.inference.masks import resample
from gaitwatch.tracking.params import ReflectionParams
from gaitwatch.tracking.state import TrackState
from gaitwatch.types import Array, Box

ROWS, COLUMNS = 32, 22  # of a person's patch
REACH = 3  # in which one patch is searched for in another


def check_reflections(
    tracks: list[TrackState], now: Array, before: Array, shrink: float, params: ReflectionParams
) -> None:
    """Gives each track a vote, from how two small frames differ at its place and at the others'.

    Two people seldom swing each limb together, as they would have to for most votes.
    """
    clear = [track for track in tracks if not track.overlapped and not track.is_doubted]
    if not 1 < len(clear) <= params.max_tracks:
        return
    change = cv2.subtract(now[..., 1], before[..., 1], dtype=cv2.CV_32F)
    patches = {track: _patch(change, track.box.scaled(shrink)) for track in clear}
    moving = [track for track in clear if patches[track].std() > params.min_change]
    mirrored = set()
    for image, real in permutations(moving, 2):
        is_fainter = patches[image].std() < params.max_strength * patches[real].std()
        if is_fainter and _likeness(patches[image], patches[real]) > params.min_likeness:
            mirrored.add(image)
    for track in moving if len(moving) > 1 else ():
        track.note_mirrored(track in mirrored)


def _patch(change: Array, box: Box) -> Array:
    scale = box.height / ROWS
    rows, columns = ROWS + 2 * REACH, COLUMNS + 2 * REACH
    corner = box.x - scale * columns / 2, box.y - scale * rows / 2
    return resample(change, corner, scale, (rows, columns))


def _likeness(patch: Array, other: Array) -> float:
    """A mirror ahead turns them round, and one beside the path does not."""
    middle = other[REACH:-REACH, REACH:-REACH]
    ways = middle, np.ascontiguousarray(middle[:, ::-1])
    return max(float(cv2.matchTemplate(patch, each, cv2.TM_CCOEFF_NORMED).max()) for each in ways)
