"""Finds the walks in clips or in a gallery, and makes a BVH file of one or of their average."""

import math
from collections.abc import Sequence
from itertools import product
from statistics import mean, mode
from typing import NamedTuple

import numpy as np

from gaitwatch.animation.bvh import FPS, as_bvh
from gaitwatch.animation.method import loop_of, walk_of
from gaitwatch.animation.sightings import (
    MAX_PITCH_DEGREES,
    MAX_SLANT_DEGREES,
    MIN_STEPS,
    Sightings,
    View,
    from_the_side,
    from_two_views,
    stretches_of,
)
from gaitwatch.diagnostics.joints import passes_in
from gaitwatch.gait.passes import Pass
from gaitwatch.gait.styles import USUAL_HEIGHT_M
from gaitwatch.gallery.store import Gallery
from gaitwatch.geometry.floor import Floor
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import ENROLLING_RATE, Controls, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError

TICKS_PER_S = 10  # a walk begins on one, so that the time which is printed is exact
GRAVE_FAULTS = "too_small", "legs_hidden", "too_fast", "too_slow"  # the joints would be false


class Found(NamedTuple):
    """The walks that can be animated, in order."""

    walks: list[Sightings]
    had_company: bool = False


class Animation(NamedTuple):
    """A BVH file, and what it shows."""

    text: str
    summary: str


def walks_in_clips(
    settings: PipelineSettings, clips: Sequence[str], floors: Sequence[Floor], fps: float
) -> Found:
    """From side-on clips, or from two views of the same walks if their floors are given."""
    model = open_estimator(settings.model)
    rate = max(settings.model.max_rate, ENROLLING_RATE)
    controls = Controls(Index(settings.method), rate, keep_bodies=True)
    seen = [_sound(passes_in(settings, model, clip, fps, controls), clip) for clip in clips]
    if floors:
        return Found(_from_two_views(seen, floors))
    walks = [
        walk
        for clip, passes in zip(clips, seen, strict=True)
        for walk in _from_the_side(list(map(_view, passes)), clip)
    ]
    return Found(walks, any(each.had_company for passes in seen for each in passes))


def walks_in_gallery(gallery: Gallery, name: str) -> Found:
    """An enrolled person's side-on walks, unless they may not be named."""
    with gallery.reading() as manifest:
        person = gallery.find(manifest, name)
        passes = manifest.people[person].passes
        views = [View(gallery.bodies(each.sha256, person), each.frame_size) for each in passes]
    if bar := gallery.barred().get(person):
        raise GaitwatchError(f"{person!r} may not be animated: {bar}; see `gallery show`")
    if all(body.joints is None for view in views for body in view.bodies):
        raise GaitwatchError(f"{person!r} has no pass with joints; enrol from video, not masks")
    return Found(_from_the_side(views, repr(person)))


def animate(found: Found, number: int | None, height_m: float | None, *, loop: bool) -> Animation:
    """The walk with that number, or else the longest; or the loop of it, or else of them all."""
    walks = found.walks
    if number and number > len(walks):
        raise GaitwatchError(f"there is no walk {number}: found {counted(len(walks), 'walk')}")
    if loop and not number and found.had_company and len(walks) > 1:
        raise GaitwatchError("several people are in view, so choose whose loop with --walk N")
    if number or not loop:
        number = number or 1 + int(np.argmax([each.steps for each in walks]))
        chosen = [walks[number - 1]]
    else:
        usual = mode(each.gait for each in walks)  # a run and a walk have no average
        chosen = [each for each in walks if each.gait == usual]

    if loop:
        joints = loop_of(chosen)
        steps = counted(round(sum(each.steps for each in chosen)), "step")
        what = f"A loop of {steps} in {counted(len(chosen), chosen[0].gait)}"
    else:
        (walk,) = chosen
        start_s = math.ceil(walk.times_s[0] * TICKS_PER_S) / TICKS_PER_S
        times_s = np.arange(start_s, walk.times_s[-1], 1 / FPS)
        joints = walk_of(walk, times_s)
        what = f"Walk {number} of {len(walks)}, from {start_s:.1f} s to {times_s[-1]:.1f} s"
    height_m, how = _height(chosen, height_m)
    return Animation(as_bvh(joints, height_m), f"{what}, {height_m:.2f} m tall{how}.")


def _height(walks: Sequence[Sightings], given_m: float | None) -> tuple[float, str]:
    """With words on where it is from."""
    if measured := [each.height_m for each in walks if each.height_m]:
        return mean(measured), " as measured"
    if given_m:
        return given_m, ""
    return USUAL_HEIGHT_M, " (a guess; see --height)"


def _view(walk: Pass) -> View:
    return View(walk.bodies, walk.frame_size)


def _sound(passes: list[Pass], clip: str) -> list[Pass]:
    if not passes:
        raise GaitwatchError(f"{clip}: no one was seen whole")
    if all(each.fault in GRAVE_FAULTS for each in passes):
        raise GaitwatchError(f"{clip}: no pass can be used: {passes[0].fault}")
    sound = [each for each in passes if each.fault not in GRAVE_FAULTS]
    return sorted(sound, key=lambda each: each.start_s)


def _from_the_side(views: list[View], source: str) -> list[Sightings]:
    walks = [walk for view in views for walk in from_the_side(view)]
    if walks:
        return walks
    if any(map(stretches_of, views)):
        raise GaitwatchError(
            f"{source}: no walk is side-on, within {MAX_SLANT_DEGREES}° of straight across and "
            f"{MAX_PITCH_DEGREES}° of level; any other needs two views"
        )
    raise GaitwatchError(f"{source}: no one walked or ran {MIN_STEPS} steps in a row")


def _from_two_views(seen: list[list[Pass]], floors: Sequence[Floor]) -> list[Sightings]:
    pairs = (pair for pair in product(*seen) if not any(each.had_company for each in pair))
    walks = [walk for pair in pairs for walk in from_two_views(list(map(_view, pair)), floors)]
    if not walks:
        raise GaitwatchError(
            f"no one walked {MIN_STEPS} steps alone and in both views at once; the clips must "
            "start together, from well apart, with floors marked on the same axes"
        )
    return walks
