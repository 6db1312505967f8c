"""Clothes, hair, shoes and bags for a build, as convex pieces that move with its bones."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from gaitwatch.types import Array
from gaitwatch_lab.modelling.builds import OUTWARDS, Build
from gaitwatch_lab.modelling.motion import FORWARDS, LEFT, LIMBS, UP
from gaitwatch_lab.modelling.params import Fashion, Realism

# The bones: the left limbs, the right ones, and then these.
PELVIS, CHEST, HEAD = 10, 11, 12
THIGH, SHIN, FOOT, UPPER_ARM, FOREARM = range(len(LIMBS))
RIGHT = len(LIMBS)
MIRROR = np.array([1, 1, -1])
CHEST_RINGS = 6  # of the trunk's; the rest turn with the pelvis
SLEEVE_RINGS = 3  # of the forearm's; the rest are the hand
CRANIUM_RINGS = 4

Material = Literal["top", "trousers", "shoes", "skin", "hair", "skirt", "bag"]
Arm = Literal["swinging", "phoning", "texting", "pocketed", "carrying"]


@dataclass(frozen=True)
class Figure:
    """Points that each move with one bone, and the sets of them whose hulls make the body."""

    points: Array
    bones: Array
    pieces: list[Array]
    materials: list[Material]  # of each piece
    heel: float  # the angle by which the shoes raise it
    arms: tuple[Arm, Arm]


class _Eases(NamedTuple):
    chest: float
    waist: float
    legs: float
    arms: float
    hair: float
    shoes: float


class _Tailor:
    """Collects the pieces of one figure."""

    def __init__(self) -> None:
        self._points: list[Array] = []
        self._bones: list[int] = []
        self._pieces: list[Array] = []
        self._materials: list[Material] = []

    def ring(self, bone: int, points: Array) -> Array:
        """Adds points, and gives their numbers."""
        first = len(self._bones)
        self._points.append(points * MIRROR if RIGHT <= bone < PELVIS else points)
        self._bones += [bone] * len(points)
        return np.arange(first, len(self._bones))

    def piece(self, material: Material, *rings: Array) -> None:
        self._pieces.append(np.concatenate(rings))
        self._materials.append(material)

    def tube(self, rings: list[Array], upper: Material, lower: Material, hem: int) -> None:
        """The material changes at the ring numbered `hem`."""
        for number, pair in enumerate(pairwise(rings)):
            self.piece(upper if number < hem else lower, *pair)

    def lump(self, material: Material, bone: int, centre: Array, half_sizes: Array) -> None:
        """A box with rounded corners."""
        levels = (1, 0.6), (0.5, 1), (-0.6, 1), (-1, 0.75)
        points = np.concatenate([height * UP + width * OUTWARDS for height, width in levels])
        self.piece(material, self.ring(bone, centre + points * half_sizes))

    def figure(self, heel: float, arms: tuple[Arm, Arm]) -> Figure:
        points, bones = np.concatenate(self._points), np.array(self._bones)
        return Figure(points, bones, self._pieces, self._materials, heel, arms)


class Outfit:
    """Dresses a build at random. `hair_seed` is the person's, since hair outlasts an outfit."""

    def __init__(
        self, build: Build, seed: int, hair_seed: int, realism: Realism, fashion: Fashion
    ) -> None:
        self._build = build
        self._random = np.random.default_rng(seed)
        self._eases = _Eases(*realism.ease)
        self._fashion = fashion
        self._tailor = _Tailor()
        self._has_coat = self._chance(fashion.coat)
        is_warm = self._chance(fashion.jacket) or self._has_coat
        self._bulk = self._random.uniform(*fashion.jacket_ease) if is_warm else 0
        self._hair_seed = seed if self._chance(fashion.new_hairstyle) else hair_seed

    def figure(self) -> Figure:
        """Call it once."""
        trunk = self._trunk()
        self._head(trunk)
        self._sleeves()
        legs = self._trousers()
        heel = self._shoes()
        if self._has_coat:
            self._skirt(trunk, legs, self._random.uniform(*self._fashion.coat_hem))
        if self._chance(self._fashion.skirt):
            self._skirt(trunk, legs, self._random.uniform(*self._fashion.skirt_hem))
        return self._tailor.figure(heel, self._luggage(trunk))

    def _chance(self, share: float) -> bool:
        return bool(self._random.uniform() < share)

    def _ease(self, usual: float) -> float:
        return usual + self._random.normal(0, self._fashion.ease_spread)

    def _trunk(self) -> Array:
        rings = self._build.rings["trunk"]
        hem = self._random.uniform(*self._fashion.shirt_hem) - self._bulk
        is_covered = (rings[:, :1, 1:2] > hem) | self._has_coat
        eases = self._ease(self._eases.chest), self._ease(self._eases.waist)
        ease = np.linspace(*eases, len(rings))[:, None, None] + self._bulk
        top = _draped(rings, self._random.uniform(0.3, 1)) + ease * OUTWARDS
        top[0, :, 1] += self._bulk  # a collar
        rings = np.where(is_covered, top, rings + self._eases.legs * OUTWARDS)
        bones = [CHEST] * CHEST_RINGS + [PELVIS] * (len(rings) - CHEST_RINGS)
        numbers = list(map(self._tailor.ring, bones, rings))
        self._tailor.tube(numbers, "top", "trousers", is_covered.sum())
        return np.asarray(rings)

    def _head(self, trunk: Array) -> None:
        tailor, fashion = self._tailor, self._fashion
        hair = np.random.default_rng(self._hair_seed)
        rings = self._build.rings["head"].copy()
        depth = self._eases.hair + hair.exponential(0.004)
        if self._chance(fashion.hat):
            depth += self._random.uniform(0.003, 0.014)
            brim = rings[2].mean(0) + FORWARDS * self._random.uniform(0, 0.04)
            tailor.lump("hair", HEAD, brim, np.array([0.065, 0.008, 0.05]))
        rings[:CRANIUM_RINGS] += depth * (OUTWARDS - FORWARDS / 3)
        rings[0] += depth * UP
        tailor.tube([tailor.ring(HEAD, ring) for ring in rings], "hair", "skin", CRANIUM_RINGS - 1)
        if hair.uniform() < fashion.long_hair:
            length = hair.uniform(0.03, 0.1)
            back = rings[2, :, 0].min() + hair.uniform(0, 0.025)
            centre = np.array([back, rings[2, 0, 1] - length, 0])
            tailor.lump("hair", HEAD, centre, np.array([0.028, length, hair.uniform(0.02, 0.06)]))
        if self._bulk and self._chance(fashion.hood):
            centre = np.array([trunk[1, :, 0].min(), trunk[0, 0, 1] - 0.01, 0])
            size = self._random.uniform(0.7, 1.2) * np.array([0.04, 0.04, 0.06])
            tailor.lump("top", CHEST, centre, size)

    def _sleeves(self) -> None:
        ease = self._ease(self._eases.arms) + 0.7 * self._bulk
        upper = self._build.rings["upper_arm"] + ease * OUTWARDS
        lower = self._build.rings["forearm"].copy()
        cuff = len(upper) - 1
        if self._bulk or self._chance(0.5):
            cuff += SLEEVE_RINGS
            lower[:SLEEVE_RINGS] += ease * OUTWARDS
        for side in (0, RIGHT):
            rings = [self._tailor.ring(side + UPPER_ARM, ring) for ring in upper]
            rings += [self._tailor.ring(side + FOREARM, ring) for ring in lower]
            self._tailor.tube(rings, "top", "skin", cuff)

    def _trousers(self) -> list[list[Array]]:
        """Gives the numbers of each leg's rings."""
        thigh, shin = self._build.rings["thigh"], self._build.rings["shin"]
        ease = self._ease(self._eases.legs)
        radius = self._random.uniform(*self._fashion.trouser_radius) + ease
        thigh = _tubular(thigh + ease * OUTWARDS, 1.2 * radius)
        cuff = len(thigh) - 1
        if not self._chance(self._fashion.shorts):
            cuff += len(shin)
            shin = _tubular(shin + ease * OUTWARDS, radius)
        legs = []
        for side in (0, RIGHT):
            rings = [self._tailor.ring(side + THIGH, ring) for ring in thigh]
            rings += [self._tailor.ring(side + SHIN, ring) for ring in shin]
            self._tailor.tube(rings, "trousers", "skin", cuff)
            legs.append(rings)
        return legs

    def _shoes(self) -> float:
        rings = self._build.rings["foot"] + self._ease(self._eases.shoes) * OUTWARDS
        rings[-1] = _wider(rings[-1], rings[-2]) - UP * self._random.uniform(0.003, 0.02)
        for side in (0, RIGHT):
            numbers = [self._tailor.ring(side + FOOT, ring) for ring in rings]
            self._tailor.tube(numbers, "shoes", "shoes", 0)
        heel = self._random.uniform(0.1, 0.4)
        return heel if self._chance(self._fashion.heels) else 0

    def _skirt(self, trunk: Array, legs: list[list[Array]], hem: float) -> None:
        """It hangs from the hips, and the legs push it out."""
        build = self._build
        hips = _draped(trunk, 1)[-3]
        hanging = hips + self._random.uniform(-0.012, 0.012) * OUTWARDS
        hanging[:, 1] = build.joints["thigh"][1] - hem
        knee = build.joints["shin"][1]
        depths = -np.concatenate(
            [build.rings["thigh"][:, 0, 1], knee + build.rings["shin"][:, 0, 1]]
        )
        covered = [leg[n] for leg in legs for n in np.flatnonzero(depths <= hem)]
        cloth = self._tailor.ring(PELVIS, np.concatenate([hips, hanging]))
        self._tailor.piece("skirt", cloth, *covered)

    def _luggage(self, trunk: Array) -> tuple[Arm, Arm]:
        """Adds the bags, and says what the arms do."""
        fashion, draw = self._fashion, self._random.uniform
        arms: list[Arm] = ["swinging", "swinging"]
        side = int(self._random.integers(2))
        if self._chance(fashion.backpack):
            size = draw((0.03, 0.09, 0.07), (0.07, 0.15, 0.1))
            centre = np.array([trunk[3, :, 0].min() - 0.7 * size[0], draw(0.08, 0.19), 0])
            self._tailor.lump("bag", CHEST, centre, size)
        if self._chance(fashion.shoulder_bag):
            centre = draw((-0.08, -0.06, 0), (0.06, 0.1, 0)) + LEFT * (0.12, -0.12)[side]
            size = draw((0.06, 0.05, 0.02), (0.11, 0.09, 0.045))
            self._tailor.lump("bag", PELVIS, centre, size)
        if self._chance(fashion.hand_bag):
            size = draw((0.06, 0.05, 0.02), (0.12, 0.1, 0.04))
            hand = self._build.rings["forearm"][-2].mean(0)
            self._tailor.lump("bag", side * RIGHT + FOREARM, hand - UP * (size[1] + 0.01), size)
            arms[side] = "carrying"
        elif self._chance(fashion.phoning):
            arms[side] = "phoning"
        elif self._chance(fashion.texting):
            arms[side] = "texting"
            arms[1 - side] = "texting" if self._chance(0.6) else "swinging"
        elif self._chance(fashion.pockets):
            arms = ["pocketed", "pocketed"]
        return arms[0], arms[1]


def _wider(ring: Array, other: Array) -> Array:
    """The outer of the two in each direction, at the first one's height."""
    is_outer = ((other - ring) * OUTWARDS).sum(-1, keepdims=True) > 0
    return np.where(is_outer & (UP == 0), other, ring)


def _draped(rings: Array, share: float) -> Array:
    """Cloth falls from the widest part above, to this share."""
    fallen = rings.copy()
    for number in range(1, len(rings)):
        fallen[number] = _wider(rings[number], fallen[number - 1])
    return np.asarray(rings + share * (fallen - rings))


def _tubular(rings: Array, radius: float) -> Array:
    return _wider(rings, rings.mean(1, keepdims=True) + radius * OUTWARDS)
