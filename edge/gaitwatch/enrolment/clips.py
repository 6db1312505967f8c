"""Find the passes in a clip, and choose the ones to enrol."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from tempfile import NamedTemporaryFile

import cv2
import numpy as np

from gaitwatch.capture import origin
from gaitwatch.enrolment.choosing import choose, overlap_s
from gaitwatch.enrolment.lists import Request
from gaitwatch.enrolment.portraits import Portraits
from gaitwatch.enrolment.vetting import Lookalikes, Take, disagreements
from gaitwatch.gait.passes import MIN_HEIGHT, Pass
from gaitwatch.gallery.store import NewPass
from gaitwatch.pipeline import Controls, FrameResult, Pipeline
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.system import clock
from gaitwatch.system.text import printable
from gaitwatch.types import Array, Frame, GaitwatchError

PREVIEWS_ACROSS = 8
WHITE = 255, 255, 255
MAX_SOURCE_LENGTH = 255
LATEST_S = 2**33  # a file's time can be set to anything
FAULTS = {
    "too_small": f"the person is under {MIN_HEIGHT} pixels tall",
    "cut_off": "the head or feet are out of the picture",
    "occluded": "someone else is in the way",
    "legs_hidden": "something hides the legs",
    "no_cycle": "no whole step was seen",
    "too_fast": "the steps are too fast for a walk",
    "too_slow": "the steps are too slow for a walk",
    "not_walking": "the person is not walking or running",
    "overloaded": "the box was too busy to follow the steps",
}


def fault_in(walk: Pass) -> str:
    """In words, why a pass cannot be used."""
    error = walk.tempo.error
    if not error or walk.fault not in ("too_fast", "too_slow"):
        return FAULTS[walk.fault or ""]
    how = f"{error:.1f} times too fast" if error > 1 else f"{1 / error:.1f} times too slow"
    return f"the video seems about {how}; if its frame rate is wrong, add --retime {error:.2g}"


@dataclass(frozen=True)
class ClipPass:
    """A pass in a clip, as it is shown to the operator."""

    number: int  # from 1, in order of appearance
    walk: Pass
    preview: Array
    read_s: float  # how much of the clip was read

    @property
    def start_s(self) -> float:
        return self.walk.start_s

    @property
    def end_s(self) -> float:
        return self.walk.end_s

    def __str__(self) -> str:
        directions = {way for each in self.walk.segments.values() for way in each.directions}
        details = " ".join([f"{self.start_s:.1f}–{self.end_s:.1f} s", *sorted(directions)])
        return f"track {self.number} ({details})"


def find_passes(
    pipeline: Pipeline, controls: Controls, frames: Iterable[Frame], until_s: float
) -> list[ClipPass]:
    """The passes up to `until_s`, each with a picture from where it is clearest."""
    portraits = Portraits()
    ended: list[EndedPass] = []
    read_s = 0.0
    for frame in frames:
        read_s = frame.time_s
        result = pipeline.step(frame, controls)
        ended += result.ended
        portraits.add(frame, result)
        if frame.time_s > until_s and not result.tracks:
            break
    ended += pipeline.finish(controls).ended
    previews = portraits.take_ended(FrameResult())
    walks = sorted((each.walk for each in ended), key=lambda walk: walk.start_s)
    return [ClipPass(n, walk, previews[walk.id], read_s) for n, walk in enumerate(walks, 1)]


def passes_meant(
    passes: Sequence[ClipPass], request: Request, tracks: Sequence[int]
) -> list[ClipPass]:
    """Those with these numbers, or else within the request's times. It never guesses."""
    if tracks:
        return _numbered(passes, tracks)
    chosen, rivals = choose(passes, request)
    if not chosen:
        for each in passes:
            if overlap_s(each, request) > 0:
                raise GaitwatchError(f"{each} lies mostly outside these times")
        raise GaitwatchError("no one walks in it")
    if rivals:
        numbers = {each.number for each in (*chosen, *rivals)}
        shown = [each for each in passes if each.number in numbers]
        raise GaitwatchError(
            f"several people are in view at once: {_listed(shown)}. "
            f"Look at {_save_previews(shown)}, then enrol this clip with --person NAME --track N"
        )
    return chosen


def _numbered(passes: Sequence[ClipPass], tracks: Sequence[int]) -> list[ClipPass]:
    if unknown := set(tracks) - {each.number for each in passes}:
        raise GaitwatchError(
            f"there is no track {min(unknown)}; it has {_listed(passes) or 'none'}"
        )
    chosen = [each for each in passes if each.number in tracks]
    for one, other in combinations(chosen, 2):
        if overlap_s(one, other) > 0:
            raise GaitwatchError(
                f"{one} and {other} are in view together, so they are not one person"
            )
    return chosen


def _listed(passes: Iterable[ClipPass]) -> str:
    return ", ".join(map(str, passes))


def takes_of(clip: str, passes: Sequence[ClipPass], camera: str) -> dict[Take, ClipPass]:
    """Each pass, with where it is from and when it was walked."""
    source = source_text(origin.name_of(clip))
    started_s = origin.started_s(clip, passes[0].read_s)
    takes = {}
    for each in passes:
        recorded = None
        if started_s and 0 < started_s < LATEST_S:
            recorded = clock.timestamp(started_s + each.start_s)
        new_pass = NewPass(each.walk.bodies, camera, each.walk.frame_size, source, recorded)
        takes[Take(new_pass)] = each
    return takes


def source_text(source: str) -> str | None:
    """The name of a clip or camera, made fit to store."""
    return printable(source).strip()[:MAX_SOURCE_LENGTH] or None


def require_one_person(person: str, takes: dict[Take, ClipPass], lookalikes: Lookalikes) -> None:
    """Refuses passes that are unlike each other, or like someone else."""

    def listed(some: Iterable[Take]) -> str:
        return _listed(takes[take] for take in some)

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
            f"it seems to show more than one person, with {found}. "
            f"Look at {_save_previews(list(takes.values()))}, "
            f"then choose with --person NAME --track N; if they are all {person}, add --force"
        )


def _save_previews(passes: Sequence[ClipPass]) -> str:
    tiles = [_captioned(each) for each in passes]
    across = min(len(tiles), PREVIEWS_ACROSS)
    while len(tiles) % across:
        tiles.append(np.zeros_like(tiles[0]))
    rows = [np.hstack(tiles[start : start + across]) for start in range(0, len(tiles), across)]
    with NamedTemporaryFile(prefix="gaitwatch-tracks-", suffix=".jpg", delete=False) as file:
        file.write(cv2.imencode(".jpg", np.vstack(rows))[1].tobytes())
    return file.name


def _captioned(shown: ClipPass) -> Array:
    tile = cv2.copyMakeBorder(shown.preview, 36, 4, 4, 4, cv2.BORDER_CONSTANT)
    cv2.putText(tile, f"track {shown.number}", (8, 27), cv2.FONT_HERSHEY_SIMPLEX, 0.8, WHITE, 2)
    return tile
