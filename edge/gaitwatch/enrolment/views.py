"""The views that someone is enrolled in at a camera, and those that they still lack there."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import segments_of
from gaitwatch.gallery.records import CLIP_CAMERA, Manifest
from gaitwatch.gallery.store import Gallery
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.method import describe_all
from gaitwatch.types import Body

# By degrees from in front of the walker.
WORDS = {
    0: "coming towards the camera",
    45: "coming at a slant",
    90: "side-on",
    135: "leaving at a slant",
    180: "going away",
}
NEAR = 35  # degrees, within which one view serves for another
MAX_PASSES = 40  # of everyone's at a camera, to learn which views it gives
MIN_PASSES_BY_OTHERS = 2  # in a view, to show that it was no accident


def angles_of(bodies: Sequence[Body]) -> list[float]:
    """The view of each walking segment of a pass, in degrees."""
    cycles = cycles_of(bodies)
    angles = []
    for manner, segment in segments_of(cycles).items():
        if segment.gait == "walk":
            description = describe_all(STRIPS, (each for each in cycles if each.manner == manner))
            angles.append(math.degrees(STRIPS.population.signature(description).view[0]))
    return angles


def lacking(own: Sequence[float], everyones: Sequence[float]) -> list[float]:
    """The way back along each of their paths, and the views that the camera has given of others."""
    usual = [
        angle
        for angle in everyones
        if sum(abs(angle - other) < NEAR for other in everyones) >= MIN_PASSES_BY_OTHERS
    ]
    wanted = [*(180 - angle for angle in own), *usual]
    return [angle for angle in wanted if all(abs(angle - each) > NEAR for each in own)]


def report(gallery: Gallery, manifest: Manifest, people: Sequence[str], camera: str) -> list[str]:
    """A line for each of these people who has walked at the camera. Call while reading."""

    @cache  # their own passes are among everyone's
    def angles(digest: str, person: str) -> list[float]:
        return angles_of(gallery.bodies(digest, person))

    def passes(names: Iterable[str]) -> Iterator[list[float]]:
        for person in names:
            for stored in manifest.people[person].passes:
                if stored.camera == camera:
                    yield angles(stored.sha256, person)

    # Clips with no camera's name may come from anywhere.
    everyone = () if camera == CLIP_CAMERA else manifest.people
    everyones = [angle for own in islice(passes(everyone), MAX_PASSES) for angle in own]
    where = "" if camera == CLIP_CAMERA else f" at {camera}"
    lines = []
    for person in people:
        if own := [angle for each in passes([person]) for angle in each]:
            missing = _in_words(lacking(own, everyones), " or ")
            ending = f"not yet {missing}" if missing else "no view is missing"
            lines.append(f"{person} is seen{where} {_in_words(own, ' and ')}; {ending}")
    return lines


def _in_words(angles: Sequence[float], joiner: str) -> str:
    nearest = {min(WORDS, key=lambda each: abs(each - angle)) for angle in angles}
    return joiner.join(WORDS[each] for each in sorted(nearest))
