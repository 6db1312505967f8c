"""Find the passes in a clip, and choose the ones to enrol."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from gaitwatch.capture import origin
from gaitwatch.enrolment.lists import Request
from gaitwatch.enrolment.vetting import Lookalikes, Take, disagreements
from gaitwatch.gait.passes import MIN_HEIGHT, Pass
from gaitwatch.gallery.store import NewPass
from gaitwatch.inference.masks import resample
from gaitwatch.pipeline import Controls, Pipeline
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.system import clock
from gaitwatch.system.text import printable
from gaitwatch.types import Array, Frame, GaitwatchError, Track

CLIP_CAMERA = "clip"  # the camera of events and enrolments that come from clips
PREVIEW_SHAPE = (240, 150)
MAX_SOURCE_LENGTH = 255
LATEST_S = 2**33  # a file's time can be set to anything
FAULTS = {
    "too_small": f"the person is under {MIN_HEIGHT} pixels tall",
    "cut_off": "the head or feet are out of the picture",
    "occluded": "someone else is in the way",
    "no_cycle": "no whole step was seen",
    "not_walking": "the person is not walking or running",
    "overloaded": "the box was too busy to follow the steps",
}


@dataclass(frozen=True)
class Sighting:
    number: int  # from 1, in order of appearance
    walk: Pass
    preview: Array
    read_s: float  # how much of the clip was read

    def __str__(self) -> str:
        directions = sorted(
            {way for segment in self.walk.segments.values() for way in segment.directions}
        )
        return (
            " ".join(
                [
                    f"track {self.number} ({self.walk.start_s:.1f}–{self.walk.end_s:.1f} s",
                    *directions,
                ]
            )
            + ")"
        )


def find_sightings(
    pipeline: Pipeline, controls: Controls, frames: Iterable[Frame], until_s: float
) -> list[Sighting]:
    """The passes up to `until_s`, each with a picture from where it is clearest."""
    previews: dict[str, tuple[float, Array]] = {}
    ended: list[EndedPass] = []
    read_s = 0.0
    for frame in frames:
        read_s = frame.time_s
        result = pipeline.step(frame, controls)
        ended += result.ended
        for track, pass_id, *_ in result.tracks:
            width = frame.image.shape[1]
            clarity = min(track.box.left, width - track.box.right) + (width if track.body else 0)
            if pass_id not in previews or clarity > previews[pass_id][0]:
                previews[pass_id] = clarity, _portrait(frame, track)
        if frame.time_s > until_s and not result.tracks:
            break
    ended += pipeline.finish(controls).ended
    walks = sorted((each.walk for each in ended), key=lambda walk: walk.start_s)
    return [
        Sighting(number, walk, previews[walk.id][1], read_s) for number, walk in enumerate(walks, 1)
    ]


def choose(
    sightings: Sequence[Sighting], request: Request, tracks: Sequence[int]
) -> list[Sighting]:
    """Refuses to guess between people who are in view together."""
    if tracks:
        if unknown := sorted(set(tracks) - {each.number for each in sightings}):
            raise GaitwatchError(
                f"there is no track {unknown[0]}; it has {', '.join(map(str, sightings)) or 'none'}"
            )
        chosen = [each for each in sightings if each.number in tracks]
        for one, other in combinations(chosen, 2):
            if _together(one, other):
                raise GaitwatchError(
                    f"{one} and {other} are in view together, so they are not one person"
                )
        return chosen
    chosen = [each for each in sightings if is_within(each.walk.start_s, each.walk.end_s, request)]
    if not chosen:
        near = [
            each
            for each in sightings
            if each.walk.start_s < request.end_s and each.walk.end_s > request.start_s
        ]
        raise GaitwatchError(
            f"{near[0]} lies mostly outside these times" if near else "no one walks in it"
        )
    if rivals := [each for each in sightings if any(_together(each, one) for one in chosen)]:
        shown = sorted(
            {each.number: each for each in (*chosen, *rivals)}.values(),
            key=lambda each: each.number,
        )
        raise GaitwatchError(
            f"several people are in view at once: {', '.join(map(str, shown))}. Look at {_save_previews(shown)}, "
            "then enrol this clip with --person NAME --track N"
        )
    return chosen


def takes_of(clip: str, sightings: Sequence[Sighting], camera: str) -> dict[Take, Sighting]:
    """Each pass, with where it is from and when it was walked."""
    source, takes = source_text(origin.name_of(clip)), {}
    started_s = origin.started_s(clip, sightings[0].read_s)
    for sighting in sightings:
        walk, recorded = sighting.walk, None
        if started_s and 0 < started_s < LATEST_S:
            recorded = clock.timestamp(started_s + walk.start_s)
        takes[Take(NewPass(walk.bodies, camera, walk.frame_size, source, recorded))] = sighting
    return takes


def source_text(source: str) -> str | None:
    return printable(source).strip()[:MAX_SOURCE_LENGTH] or None


def require_one_person(person: str, takes: dict[Take, Sighting], lookalikes: Lookalikes) -> None:
    """Refuses passes that are unlike each other, or like someone else."""

    def listed(some: Iterable[Take]) -> str:
        return ", ".join(str(takes[take]) for take in some)

    taken_for: dict[str, list[Take]] = {}
    for take in takes:
        if other := lookalikes.of(person, take):
            taken_for.setdefault(other, []).append(take)
    if taken_for:
        found = "; ".join(
            f"it looks like {other} in {listed(some)}" for other, some in taken_for.items()
        )
        raise GaitwatchError(
            f"{found}. Check the name and the clip; if this is {person}, add --force"
        )
    if unlike := disagreements(list(takes)):
        found = "; ".join(f"{listed(other)} unlike {listed(one)}" for one, other in unlike)
        raise GaitwatchError(
            f"it seems to show more than one person, with {found}. Look at {_save_previews(list(takes.values()))}, "
            f"then choose with --person NAME --track N; if they are all {person}, add --force"
        )


def is_within(start_s: float, end_s: float, request: Request) -> bool:
    return min(end_s, request.end_s) - max(start_s, request.start_s) > (end_s - start_s) / 2


def _together(one: Sighting, other: Sighting) -> bool:
    return one is not other and min(one.walk.end_s, other.walk.end_s) > max(
        one.walk.start_s, other.walk.start_s
    )


def _portrait(frame: Frame, track: Track) -> Array:
    rows, columns = PREVIEW_SHAPE
    scale = 1.3 * track.box.height / rows
    corner = track.box.x - scale * columns / 2, track.box.y - scale * rows / 2
    return resample(frame.image, corner, scale, PREVIEW_SHAPE)


def _save_previews(sightings: Sequence[Sighting]) -> Path:
    tiles = [
        cv2.copyMakeBorder(each.preview, 36, 4, 4, 4, cv2.BORDER_CONSTANT) for each in sightings
    ]
    for tile, each in zip(tiles, sightings, strict=True):
        cv2.putText(
            tile, f"track {each.number}", (8, 27), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2
        )
    across = min(len(tiles), 8)
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % across)
    sheet = np.vstack(
        [np.hstack(tiles[start : start + across]) for start in range(0, len(tiles), across)]
    )
    with tempfile.NamedTemporaryFile(
        prefix="gaitwatch-tracks-", suffix=".jpg", delete=False
    ) as file:
        file.write(cv2.imencode(".jpg", sheet)[1].tobytes())
    return Path(file.name)
