"""Anny's bodies, made simple enough to dress and to draw by the thousand.

Each segment is kept as a stack of rings. A ring has the outermost point in each of `OUTWARDS`, in
body heights from the segment's joint: forwards, up and to the left. Limbs hang straight down.
"""

from dataclasses import dataclass

import numpy as np

from gaitwatch.types import Array
from gaitwatch_lab.bodies import MIN_WEIGHT, random_phenotype, rest_pose, skin_weights
from gaitwatch_lab.modelling.params import Realism, Values

_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
OUTWARDS = np.stack([np.cos(_ANGLES), np.zeros_like(_ANGLES), np.sin(_ANGLES)], 1)

# Each segment: the beginnings of its bones' names, its joint, the next joint, and its rings.
SEGMENTS = {
    "trunk": (("root", "pelvis", "spine", "clavicle", "shoulder"), "root", None, 11),
    "head": (("neck", "head", "eye"), "neck01", None, 8),
    "thigh": (("upperleg",), "upperleg01.L", "lowerleg01.L", 4),
    "shin": (("lowerleg",), "lowerleg01.L", "foot.L", 5),
    "foot": (("foot", "toe"), "foot.L", None, 3),
    "upper_arm": (("upperarm",), "upperarm01.L", "lowerarm01.L", 3),
    "forearm": (("lowerarm", "wrist", "finger", "metacarpal"), "lowerarm01.L", "wrist.L", 5),
}
BEARERS = {
    "head": "trunk",
    "thigh": "trunk",
    "upper_arm": "trunk",
    "shin": "thigh",
    "foot": "shin",
    "forearm": "upper_arm",
}
SLAB = 0.3  # either side of a ring, as a share of the way to the next
# On Anny's scale of age.
CHILD, ADULT, OLD = (0.25, 0.5), (0.6, 0.85), (0.88, 1)
AGE_SHARES = 0.1, 0.78, 0.12


@dataclass(frozen=True)
class Build:
    """One person's undressed body. The limbs are the left ones."""

    rings: dict[str, Array]  # from the top down
    joints: dict[str, Array]  # where each segment hangs, from the joint of the one that bears it
    is_old: bool

    def about(self, average: "Build", spread: float) -> "Build":
        """This many times as far from the average."""

        def scaled(own: dict[str, Array], usual: dict[str, Array]) -> dict[str, Array]:
            return {name: usual[name] + spread * (own[name] - usual[name]) for name in own}

        rings = scaled(self.rings, average.rings)
        return Build(rings, scaled(self.joints, average.joints), self.is_old)

    def corrected(self, realism: Realism) -> "Build":
        """Reshaped towards real people, as masks show them."""
        factors = dict(zip(SEGMENTS, np.exp(realism.sizes), strict=True))
        rings = {name: self.rings[name] * (1, factors[name], 1) for name in SEGMENTS}
        rings["foot"] = self.rings["foot"] * (factors["foot"], 1, 1)
        facing = np.maximum([OUTWARDS[:, 0], -OUTWARDS[:, 0], abs(OUTWARDS[:, 2])], 0) ** 2
        for name, profiles in (("trunk", realism.trunk_profiles), ("head", realism.head_profiles)):
            added = [_along(each, len(rings[name])) for each in np.reshape(profiles, (3, -1))]
            rings[name] += (np.transpose(added) @ facing)[..., None] * OUTWARDS
        for name, profile in (
            ("thigh", realism.leg_profile[:2]),
            ("shin", realism.leg_profile[2:]),
        ):
            rings[name] += _along(profile, len(rings[name]))[:, None, None] * OUTWARDS

        joints = {name: self.joints[name] * (1, factors[BEARERS[name]], 1) for name in BEARERS}
        hip_forwards, hip_outwards, shoulder_forwards, shoulder_outwards, neck = realism.joints
        joints["thigh"] += hip_forwards, 0, hip_outwards
        joints["upper_arm"] += shoulder_forwards, 0, shoulder_outwards
        joints["head"] += neck, 0, 0
        return Build(rings, joints, self.is_old)


def _along(profile: Array | Values, rings: int) -> Array:
    return np.asarray(np.interp(np.linspace(0, 1, rings), np.linspace(0, 1, len(profile)), profile))


def average_of(builds: list[Build]) -> Build:
    """The mean of each ring and joint."""
    first = builds[0]
    rings = {name: np.mean([each.rings[name] for each in builds], 0) for name in first.rings}
    joints = {name: np.mean([each.joints[name] for each in builds], 0) for name in first.joints}
    return Build(rings, joints, is_old=False)


def build_of(seed: int) -> Build:
    """A random child, adult or old person."""
    random = np.random.default_rng(seed)
    ages = (CHILD, ADULT, OLD)[random.choice(3, p=AGE_SHARES)]
    age = random.uniform(*ages)
    phenotype = random_phenotype(random) | {"age": age, "gender": random.uniform()}
    points, heads = rest_pose(phenotype, random)
    rings, lengths = {}, {}
    for name, (bones, joint, end, count) in SEGMENTS.items():
        side = ".L" if joint.endswith(".L") else ""
        local = points[skin_weights(bones, side) > MIN_WEIGHT] - heads[joint]
        if end:
            along = heads[end] - heads[joint]
            lengths[name] = np.linalg.norm(along) * np.array([0, -1.0, 0])
            local = local @ _hanging(along).T
        rings[name] = _rings(local, count)
    joints = {
        "head": heads["neck01"] - heads["root"],
        "thigh": heads["upperleg01.L"] - heads["root"],
        "upper_arm": heads["upperarm01.L"] - heads["root"],
        "shin": lengths["thigh"],
        "foot": lengths["shin"],
        "forearm": lengths["upper_arm"],
    }
    return Build(rings, joints, ages == OLD)


def _hanging(along: Array) -> Array:
    """The rotation that makes a limb hang straight down, and keeps its front forwards."""
    up = -along / np.linalg.norm(along)
    forwards = np.array([1.0, 0, 0]) - up * up[0]
    forwards /= np.linalg.norm(forwards)
    return np.array([forwards, up, np.cross(forwards, up)])


def _rings(points: Array, count: int) -> Array:
    heights, gap = np.linspace(points[:, 1].max(), points[:, 1].min(), count, retstep=True)
    rings = []
    for height in heights:
        apart = abs(points[:, 1] - height)
        slab = points[apart <= max(-SLAB * gap, np.partition(apart, 2)[2])]
        ring = slab[(slab @ OUTWARDS.T).argmax(0)]
        ring[:, 1] = height
        rings.append(ring)
    return np.array(rings)
