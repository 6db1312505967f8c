"""The soft biometrics of each enrolled person: what someone who saw them could say."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.measures import measures_of, upright_heights
from gaitwatch.gait.segments import segments_of
from gaitwatch.gait.trace import longest_trace
from gaitwatch.gallery.store import Gallery
from gaitwatch.geometry.floor import Floor, Ground, ground_of
from gaitwatch.signatures import shapes
from gaitwatch.types import JOINTS, Array, Body

ATTRIBUTES = ("height", "build", "legs", "pace", "stride", "arms")
# In body heights, down from the crown.
TRUNK, HANDS, LEGS = (0.22, 0.48), (0.34, 0.52), (0.5, 0.9)
BELOW_THE_BAND, FORK_TO_HIP = 0.1, 0.15
# Quantiles over a pass's masks.
ARMS_AT_SIDES, SWING, FULL_STRIDE = 0.2, (0.1, 0.9), 0.85
# To tell how figures grow down the picture: passes, the spread of their feet in heights, and the
# most pixels of height that a row may add.
LEAST_FOR_A_HORIZON, LEAST_SPREAD, MAX_SLOPE = 4, 0.05, 1.5
_HIPS = [JOINTS.index(f"{side}_hip") for side in ("left", "right")]


def attributes_of(gallery: Gallery, floors: Mapping[str, Floor]) -> tuple[list[str], Array]:
    """The people, and a row of ATTRIBUTES for each; NaN where their passes do not show one.

    Height is in metres if the floor is marked for the cameras in `floors`. Otherwise it is a share
    of the others' at the same camera.
    """
    rows, places = defaultdict(list), defaultdict(list)
    with gallery.reading() as manifest:
        for person, record in sorted(manifest.without(gallery.barred()).people.items()):
            for stored in record.passes:
                floor = floors.get(stored.camera)
                ground = ground_of(floor, stored.frame_size) if floor else None
                if found := _of_pass(gallery.bodies(stored.sha256, person), ground):
                    rows[person].append(found[0])
                    places[stored.camera, stored.frame_size].append((person, *found))
    if all(np.isnan(row[0]) for own in rows.values() for row in own):
        for passes in places.values():
            _compare_heights(passes)
    medians = [[_median(column) for column in np.transpose(own)] for own in rows.values()]
    return list(rows), np.reshape(medians, (-1, len(ATTRIBUTES)))


def _median(values: Array) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan


def _compare_heights(passes: Sequence[tuple[str, Array, float, float]]) -> None:
    """A figure is taller the lower its feet are in the picture. The rest is the person's own."""
    if len({each[0] for each in passes}) < 2:
        return
    feet, sizes = np.array([each[2:] for each in passes]).T
    centred = feet - feet.mean()
    slope = 0
    if len(passes) >= LEAST_FOR_A_HORIZON and np.ptp(feet) > LEAST_SPREAD * sizes.mean():
        slope = np.clip(centred @ sizes / (centred @ centred), 0, MAX_SLOPE)
    expected = sizes.mean() + slope * centred
    for (_, row, *_), share in zip(passes, sizes / expected, strict=True):
        row[0] = share


def _of_pass(bodies: list[Body], ground: Ground | None) -> tuple[Array, float, float] | None:
    """A pass's attributes, the row of its feet, and its height in pixels."""
    cycles = cycles_of(bodies)
    if "walk-side" not in segments_of(cycles):
        return None
    cycles = [each for each in cycles if each.manner == "walk-side"]
    trace = longest_trace(cycles)
    measures = measures_of(trace, ground)
    masks = np.concatenate([shapes.aligned(each) for each in cycles])
    build, legs, arms = _build(masks), _legs(bodies, masks), _arm_swing(masks)
    row = np.array([measures.height_m, build, legs, measures.speed, measures.stride, arms], float)
    return row, float(np.median(trace["bottom"])), float(np.median(upright_heights(trace)))


def _band(masks: Array, heights: tuple[float, float]) -> Array:
    return masks[:, shapes.row_at(heights[0]) : shapes.row_at(heights[1])]


def _build(masks: Array) -> float:
    """The trunk's depth when the arms are at its sides."""
    depths = _band(masks, TRUNK).sum(2).mean(1) / shapes.HEIGHT
    return float(np.quantile(depths, ARMS_AT_SIDES))


def _arm_swing(masks: Array) -> float:
    """How much wider the figure gets at the height of the hands."""
    reaches = _band(masks, HANDS).max(1).sum(1) / shapes.HEIGHT
    return float(np.ptp(np.quantile(reaches, SWING)))


def _legs(bodies: list[Body], masks: Array) -> float:
    """The height of the hips. With no joints, it is told from the fork at full stride."""
    hips = [
        (body.box.bottom - body.joints[_HIPS, 1].mean()) / body.box.height
        for body in bodies
        if body.joints is not None
    ]
    if hips:
        return float(np.median(hips))
    legs = _band(masks, LEGS)
    from_behind = np.maximum.accumulate(legs, 2)
    from_ahead = np.maximum.accumulate(legs[..., ::-1], 2)[..., ::-1]
    gaps = (np.minimum(from_behind, from_ahead) - legs).sum(2)
    parted = np.clip(gaps, 0, 1).sum(1)
    return float(np.quantile(parted, FULL_STRIDE) / shapes.HEIGHT + BELOW_THE_BAND + FORK_TO_HIP)
