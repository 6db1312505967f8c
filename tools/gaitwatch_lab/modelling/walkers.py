"""Synthetic people, and their passes as the pipeline would give them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gaitwatch.gait.rhythm import spread, sway
from gaitwatch.types import Array, Body, Cycle, Facing
from gaitwatch_lab.modelling.builds import Build, average_of
from gaitwatch_lab.modelling.motion import FEET, Motion
from gaitwatch_lab.modelling.params import Fashion, Manners, Realism, Siting
from gaitwatch_lab.modelling.posing import Gait, posed
from gaitwatch_lab.modelling.sites import MaskErrors, Viewpoint, drawn
from gaitwatch_lab.modelling.wardrobe import Figure, Outfit

HEAD_ON = 0.3  # radians; within it, the legs do not open in the picture
PHASE_ERROR = 0.025  # in steps
BUILD_MIX = 0.4  # of a second build, so that there are many more people than builds


@dataclass(frozen=True)
class Person:
    """What stays the same from day to day."""

    build: Build
    gait: Gait
    seed: int


@dataclass(frozen=True)
class Generator:
    """Draws people, outfits and passes. The same seeds give the same ones."""

    motion: Motion
    builds: list[Build]
    realism: Realism
    manners: Manners = field(default_factory=Manners)
    fashion: Fashion = field(default_factory=Fashion)
    siting: Siting = field(default_factory=Siting)

    @cached_property
    def _average(self) -> Build:
        return average_of(self.builds)

    def person(self, seed: int) -> Person:
        """Someone new."""
        random = np.random.default_rng(seed)
        first, second = (self.builds[n] for n in random.integers(len(self.builds), size=2))
        share = random.uniform(0, BUILD_MIX)
        lost_spread = np.hypot(share, 1 - share)
        build_spread = np.exp(self.realism.spreads[0]) / lost_spread
        build = first.about(second, 1 - share).about(self._average, build_spread)
        build = build.corrected(self.realism)
        gait = Gait.of_person(self.motion, build, random, self.realism, self.manners)
        return Person(build, gait, seed)

    def outfit(self, person: Person, seed: int) -> Figure:
        """The person, dressed."""
        return Outfit(person.build, seed, person.seed, self.realism, self.fashion).figure()

    def walk(
        self,
        person: Person,
        figure: Figure,
        viewpoint: Viewpoint,
        errors: MaskErrors,
        random: np.random.Generator,
    ) -> list[Cycle]:
        """One pass, seen from their left or their right."""
        gait = person.gait.in_one_pass(self.motion, figure, random, self.realism, self.manners)
        strides = random.uniform(*self.siting.strides)
        frames = round(random.uniform(*self.siting.frames))
        phases = random.uniform() + np.linspace(0, strides, frames)
        points = posed(person.build, figure, gait, phases)
        points[..., 0] -= points[..., 0].mean()
        points, pieces = _with_shadow(points, figure, errors)
        pixels = viewpoint.project(points, random.choice([-1, 1]))
        pixels *= errors.height_px / np.ptp(pixels[frames // 2, :, 1])
        bodies = [
            drawn(phase * gait.stride_s, seen, pieces, errors, random)
            for phase, seen in zip(phases.tolist(), pixels, strict=True)
        ]
        return [_cycle(bodies, 2 * phases, viewpoint, gait.stride_s / 2, random)]


def _with_shadow(points: Array, figure: Figure, errors: MaskErrors) -> tuple[Array, list[Array]]:
    """A mask takes in the dark ground under each foot."""
    pieces = list(figure.pieces)
    for foot in FEET if errors.shadow_height else ():
        own = points[:, np.flatnonzero(figure.bones == foot)]
        cast = own * (1, 0, 1) + errors.shadow_height * errors.shadow * (1, 0, 1) / 2
        pieces.append(points.shape[1] + np.arange(2 * own.shape[1]))
        points = np.concatenate([points, own * (1, 0.3, 1), cast], 1)
    return points, pieces


def _cycle(
    bodies: list[Body],
    steps: Array,
    viewpoint: Viewpoint,
    step_s: float,
    random: np.random.Generator,
) -> Cycle:
    """The strikes are put where the cycle finder would put them, by the same signals."""
    facing: Facing = "side"
    if abs(np.sin(viewpoint.azimuth)) < np.sin(HEAD_ON):
        facing = "front" if np.cos(viewpoint.azimuth) > 0 else "back"
    signal, steps_per_wave = (spread, 1) if facing == "side" else (sway, 2)
    angles = 2 * np.pi * steps / steps_per_wave
    waves = np.array([np.cos(angles), np.sin(angles), np.ones_like(angles)]).T
    cosine, sine, _ = np.linalg.lstsq(waves, list(map(signal, bodies)), rcond=None)[0]
    strike = np.arctan2(sine, cosine) / (2 * np.pi) * steps_per_wave
    phases = steps - strike + random.normal(0, PHASE_ERROR, len(steps))
    strikes_s = tuple((strike + step) * step_s for step in range(3))
    return Cycle(tuple(bodies), phases, strikes_s, facing, "walk", False, step_s, 0, 0, 1)
