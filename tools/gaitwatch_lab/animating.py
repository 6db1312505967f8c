"""How near the joints of BVH files are to those of the synthetic walkers who were filmed.

The real command writes each file, and pybvh works out where its joints are.
"""

import cmath
import math
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from gaitwatch.geometry.floor import Floor
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.synthetic.camera import Mount
from gaitwatch.synthetic.skeleton import as_xyz, joints
from gaitwatch.types import Array, GaitwatchError
from gaitwatch_lab.rig import GAITWATCH
from gaitwatch_lab.walkers import floor_of

DISTANCE_M = 6
AIM_M = 0.9  # above the floor
CAMERA_HEIGHTS_M = 1.2, 1.8, 2.4
SECOND_VIEWS = 45, 45, -60, -60  # degrees round from the first
CORNERS = (-1, 5), (1, 5), (1, 7), (-1, 7)
FLAT_FOOT = 0.15, 0.4  # the phases between which a true foot is still
LOOP_STARTS = np.linspace(-0.1, 0.1, 21)  # tried, in strides from a strike of the left heel
LIMBS = {
    "Arm": "shoulder",
    "ForeArm": "elbow",
    "Hand": "wrist",
    "UpLeg": "hip",
    "Leg": "knee",
    "Foot": "ankle",
    "ToeBase": "ball",
}
TRUE_NAMES = {"Hips": "pelvis", "Neck": "neck"} | {
    f"{side}{name}": f"{side.lower()}_{part}"
    for side in ("Left", "Right")
    for name, part in LIMBS.items()
}
TOES = [list(TRUE_NAMES).index(f"{side}ToeBase") for side in ("Left", "Right")]


class Played(NamedTuple):
    """The joints of TRUE_NAMES in each frame of a file, in metres."""

    times_s: Array
    points: Array


def film(
    person: int, degrees: float, clip: Path, size: tuple[int, int] = (640, 360), fps: float = 25
) -> tuple[Walk, Floor]:
    """Saves their walk as a camera that far round from side-on sees it. Odd ones go leftwards."""

    def turned(places: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
        turn = cmath.rect(1, math.radians(degrees))
        moved = (complex(x, z - DISTANCE_M) * turn for x, z in places)
        return [(each.real, each.imag + DISTANCE_M) for each in moved]

    way = -1 if person % 2 else 1
    path = (-3 * way, DISTANCE_M), (3 * way, DISTANCE_M)
    walk = Walk(Walker.random(person), turned(path), 0.3, seed=person)
    height_m = CAMERA_HEIGHTS_M[person % len(CAMERA_HEIGHTS_M)]
    mount = Mount(height_m, math.degrees(math.atan2(height_m - AIM_M, DISTANCE_M)))
    scene = Scene([walk], size, fps, person, mount=mount)
    scene.write(clip)
    marks = zip(floor_of(scene, turned(CORNERS)), CORNERS, strict=True)
    return walk, tuple((*mark[:2], *corner) for mark, corner in marks)


def played(path: Path, summary: str = "") -> Played:
    """A file, on the clip's clock if the command's `summary` says when it begins."""
    try:
        import pybvh
    except ModuleNotFoundError:
        raise GaitwatchError("this needs the package pybvh; install it with pip") from None
    bvh = pybvh.read_bvh_file(path)
    points = bvh.node_positions()[:, [bvh.node_index[name] for name in TRUE_NAMES]] / 100
    start = re.search(r"from ([\d.]+) s", summary)
    return Played(float(start[1] if start else 0) + bvh.frame_time * np.arange(len(points)), points)


def true_points(walk: Walk, times_s: Array) -> Array:
    """On the axes of a file from two views."""
    poses = (joints(walk, time_s) for time_s in times_s)
    points = [as_xyz({name: pose[name] for name in TRUE_NAMES.values()}) for pose in poses]
    return np.asarray(np.multiply(points, (1, 1, -1)))


def errors_in_space(walk: Walk, file: Played) -> Array:
    """For each frame and joint, in per cent of the height. Nothing is aligned."""
    gaps = file.points - true_points(walk, file.times_s)
    return np.asarray(100 * np.linalg.norm(gaps, axis=-1) / walk.walker.height_m)


def errors_in_the_plane(walk: Walk, file: Played) -> Array:
    """The same, seen from the side. The whole walk is moved once along its path, and no more."""
    true = true_points(walk, file.times_s)
    ahead = file.points[..., 2] - true[..., 0] * np.sign(walk.path[-1][0] - walk.path[0][0])
    up = file.points[..., 1] - true[..., 1]
    return np.asarray(100 * np.hypot(ahead - ahead.mean(), up) / walk.walker.height_m)


def as_a_stride(walk: Walk, loop: Played) -> Played:
    """A loop on the clock of one true stride, whose start is chosen to suit it."""
    phases = 1 + np.linspace(0, 1, len(loop.points))
    strides = (loop._replace(times_s=walk.times_of(phases + start)) for start in LOOP_STARTS)
    return min(strides, key=lambda each: errors_in_the_plane(walk, each).mean())


def slides_mm(walk: Walk, times_s: Array, toes: Array) -> list[float]:
    """How far the left or right toe moves in each time that the true foot is flat on the floor."""
    phases = np.array([walk.phase(time_s) for time_s in times_s])
    slides = []
    for side in (0, 1):
        strides, within = np.divmod(phases + side / 2, 1)
        is_flat = (within > FLAT_FOOT[0]) & (within < FLAT_FOOT[1])
        for stride in np.unique(strides[is_flat]):
            extent = np.ptp(toes[is_flat & (strides == stride), side], axis=0)
            slides.append(1000 * float(np.linalg.norm(extent)))
    return slides


def errors(people: Iterable[int]) -> Iterator[dict[str, object]]:
    """From one view, from two, and for the loop of the first view once it is enrolled."""
    trials = []
    for person in people:
        with TemporaryDirectory() as scratch:
            trials.append(_trial(person, Path(scratch)))
    for source in trials[0]:
        found, slides = zip(*(trial[source] for trial in trials), strict=True)
        pooled = np.concatenate(found)
        by_joint = np.sqrt((pooled**2).mean(0))
        figures = {
            "mean": pooled.mean(),
            "rms": np.sqrt((pooled**2).mean()),
            "worst_walker_rms": max(np.sqrt((each**2).mean()) for each in found),
            "worst_joint_rms": by_joint.max(),
            "share_within_3": (pooled < 3).mean(),
            "worst_ever": pooled.max(),
            "worst_slide_mm": max(slides),
        }
        rounded = {name: round(float(figure), 2) for name, figure in figures.items()}
        yield {"from": source, **rounded, "worst_joint": list(TRUE_NAMES)[by_joint.argmax()]}


def _trial(person: int, folder: Path) -> dict[str, tuple[Array, float]]:
    def run(words: str) -> str:
        command = [*GAITWATCH, *words.split()]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise GaitwatchError(f"walker {person}: {done.stderr.strip()}")
        return done.stdout

    def animated(name: str, words: str) -> Played:
        return played(folder / name, run(f"joints {words} --out {name}"))

    def slide_mm(file: Played) -> float:
        return max(slides_mm(walk, file.times_s, file.points[:, TOES]))

    walk, side = film(person, 0, folder / "side.mp4")
    _, corner = film(person, SECOND_VIEWS[person % len(SECOND_VIEWS)], folder / "corner.mp4")
    (folder / "views.toml").write_text(config_of({"side": side, "corner": corner}))
    height = f"--height {walk.walker.height_m}"
    flat = animated("flat.bvh", f"side.mp4 {height}")
    solid = animated(
        "solid.bvh", "side.mp4 corner.mp4 --camera side --camera corner --config views.toml"
    )
    run("enrol --gallery gallery --person walker side.mp4")
    loop = as_a_stride(walk, animated("loop.bvh", f"--gallery gallery --person walker {height}"))
    return {
        "one view": (errors_in_the_plane(walk, flat), slide_mm(flat)),
        "two views": (errors_in_space(walk, solid), slide_mm(solid)),
        "the gallery": (errors_in_the_plane(walk, loop), slide_mm(loop)),
    }


def config_of(floors: dict[str, Floor]) -> str:
    """The settings of cameras with these floors."""
    return "".join(
        f"[cameras.{name}]\nsource = '{name}.mp4'\nfloor = {list(map(list, floor))}\n"
        for name, floor in floors.items()
    )
