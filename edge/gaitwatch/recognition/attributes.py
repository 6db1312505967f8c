"""What a witness could say of each enrolled person."""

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
from gaitwatch.signatures.classic.common.outlines import row_at
from gaitwatch.types import JOINTS, Array, Body, Cycle

ATTRIBUTES = ("height", "build", "legs", "pace", "stride", "arms")
BELOW_THE_BAND, FORK_TO_HIP = 0.1, 0.15  # in heights
LEAST_FOR_A_HORIZON = 4  # passes at one camera
_HIPS = [JOINTS.index(f"{side}_hip") for side in ("left", "right")]


def attributes_of(gallery: Gallery, floors: Mapping[str, Floor]) -> tuple[list[str], Array]:
    """The people, and a row of ATTRIBUTES for each; NaN where their passes do not show one.

    Height is in metres if the floor is marked for the cameras in `floors`. Otherwise it is a share of the others' at
    the same camera.
    """
    rows, places = defaultdict(list), defaultdict(list)
    with gallery.reading() as manifest:
        for person, record in sorted(manifest.people.items()):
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
    """A figure is taller the lower its feet are in the picture. What is left over is the person's own."""
    if len({each[0] for each in passes}) < 2:
        return
    feet, sizes = np.array([each[2:] for each in passes]).T
    centred = feet - feet.mean()
    spread_out = len(passes) >= LEAST_FOR_A_HORIZON and np.ptp(feet) > 0.05 * sizes.mean()
    expected = (
        sizes.mean()
        + (np.clip(centred @ sizes / (centred @ centred), 0, 1.5) if spread_out else 0) * centred
    )
    for (_, row, *_), share in zip(passes, sizes / expected, strict=True):
        row[0] = share


def _of_pass(bodies: list[Body], ground: Ground | None) -> tuple[Array, float, float] | None:
    """With the row of the feet, and the height in pixels."""
    cycles = cycles_of(bodies)
    if "walk-side" not in segments_of(cycles):
        return None
    cycles = [each for each in cycles if each.manner == "walk-side"]
    trace = longest_trace(cycles)
    found, (build, arms) = measures_of(trace, ground), _trunk(cycles)
    legs = [
        (b.box.bottom - b.joints[_HIPS, 1].mean()) / b.box.height
        for b in bodies
        if b.joints is not None
    ]
    row = [
        found.height_m,
        build,
        np.median(legs) if legs else _legs(cycles),
        found.speed,
        found.stride,
        arms,
    ]
    return (
        np.array(row, float),
        float(np.median(trace["bottom"])),
        float(np.median(upright_heights(trace))),
    )


def _trunk(cycles: list[Cycle]) -> tuple[float, float]:
    """Its depth when the arms are at its sides, and how much wider the figure gets at the height of the hands."""
    masks = np.concatenate([shapes.aligned(each) for each in cycles])
    depths = masks[:, row_at(0.22) : row_at(0.48)].sum(2).mean(1) / shapes.HEIGHT
    reaches = masks[:, row_at(0.34) : row_at(0.52)].max(1).sum(1) / shapes.HEIGHT
    return float(np.quantile(depths, 0.2)), float(np.ptp(np.quantile(reaches, [0.1, 0.9])))


def _legs(cycles: list[Cycle]) -> float:
    """From masks alone: the height of the fork at full stride, and the usual rise from there to the hip."""
    masks = np.concatenate([shapes.aligned(each) for each in cycles])[:, row_at(0.5) : row_at(0.9)]
    spanned = np.minimum(
        np.maximum.accumulate(masks, 2), np.maximum.accumulate(masks[..., ::-1], 2)[..., ::-1]
    )
    parted = np.clip((spanned - masks).sum(2), 0, 1).sum(1)
    return float(np.quantile(parted, 0.85) / shapes.HEIGHT + BELOW_THE_BAND + FORK_TO_HIP)
