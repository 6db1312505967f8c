"""The views that someone is enrolled in at a camera, and those that they still lack there."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from gaitwatch.gallery.records import CLIP_CAMERA, Manifest
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.stored import Stored, described
from gaitwatch.signatures import STRIPS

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


def angles_of(stored: Stored) -> list[float]:
    """The view of each walking segment of a pass, in degrees."""
    return [
        math.degrees(STRIPS.population.signature(description).view[0])
        for segment, description in described(stored, STRIPS).segments
        if segment.gait == "walk"
    ]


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

    def passes(names: Iterable[str]) -> Iterator[list[float]]:
        for person in names:
            for stored in manifest.people[person].passes:
                if stored.camera == camera:
                    yield angles_of(Stored(gallery, person, stored))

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
