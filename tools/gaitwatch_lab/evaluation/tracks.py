"""The cycles in each labelled pass, found once by the box's own pipeline and then cached."""

import hashlib
import pickle
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gaitwatch.capture import ClipReader
from gaitwatch.enrolment.choosing import choose
from gaitwatch.events import Reason
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.inference.loading import open_estimator
from gaitwatch.inference.model_cache import CONVERSION
from gaitwatch.inference.segmenter import SEGMENTER_ID
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import CYCLES_VERSION, Index
from gaitwatch.signatures import STRIPS
from gaitwatch.system.files import write_atomically
from gaitwatch.system.release import RELEASE
from gaitwatch.types import Cycle, GaitwatchError
from gaitwatch_lab.evaluation.passes import Labelled
from gaitwatch_lab.evaluation.work import in_parallel

CLIPS_A_JOB = 8  # each job starts a decoder
_estimator = cache(open_estimator)


@dataclass(frozen=True, eq=False)
class Tracked:
    start_s: float
    end_s: float
    fault: Reason | None
    cycles: list[Cycle]


@dataclass(frozen=True)
class Tracks:
    """It holds only paths, so it is cheap to send to a worker."""

    files: dict[tuple[str, bool], Path]  # by clip, and whether it was read for enrolment
    digests: dict[str, str]  # by clip; copies of one recording share theirs
    labelled: list[Labelled]
    enrolled: frozenset[Labelled]

    def load(self) -> dict[Labelled, list[Tracked]]:
        """Each track belongs to the labelled pass that it overlaps most. The longest overlap comes first."""
        in_clip, found = defaultdict(list), defaultdict(list)
        for each in self.labelled:
            in_clip[each.request.clip].append(each)
        for (clip, enrolling), path in self.files.items():
            for track in pickle.loads(path.read_bytes()):
                owner = max(in_clip[clip], key=lambda each: _overlap(each, track))
                if enrolling == (owner in self.enrolled):
                    found[owner].append(track)
        return {
            each: sorted(found[each], key=lambda track: -_overlap(each, track))
            for each in self.labelled
        }


def _overlap(labelled: Labelled, track: Tracked) -> float:
    return min(labelled.request.end_s, track.end_s) - max(labelled.request.start_s, track.start_s)


def enrollable(labelled: Labelled, tracks: list[Tracked]) -> list[Tracked]:
    """As `gaitwatch enrol` chooses: none if two people are in view at once."""
    chosen, _ = choose(tracks, labelled.request)
    together = any(
        a is not b and min(a.end_s, b.end_s) > max(a.start_s, b.start_s)
        for a in chosen
        for b in tracks
    )
    return [] if together else [each for each in chosen if not each.fault]


def tracked(
    labelled: list[Labelled],
    wanted: list[Labelled],
    settings: PipelineSettings,
    folder: Path,
    fps: float,
    given: bool,
    enrolled: Collection[Labelled] = (),
) -> Tracks:
    """`given` says that the clips are masks. Those of `wanted` in `enrolled` are read as `gaitwatch enrol` would."""
    studied = frozenset(() if given else enrolled)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    how = (
        RELEASE,
        CYCLES_VERSION,
        np.__version__,
        fps,
        given,
        settings.background,
        settings.model.max_rate,
        settings.model.small,
        CONVERSION,
        SEGMENTER_ID,
    )
    digests = {
        clip: _digest(Path(clip), repr(how))
        for clip in dict.fromkeys(each.request.clip for each in wanted)
    }
    readings = dict.fromkeys((each.request.clip, each in studied) for each in wanted)
    files = {
        (clip, enrolling): folder / f"{digests[clip]}-{enrolling:d}.pickle"
        for clip, enrolling in readings
    }
    missing = list({path: each for each, path in files.items() if not path.exists()}.items())
    if missing:
        open_estimator(
            settings.model, silhouettes=given
        )  # so that it is fetched once, with its own progress bar
    jobs = [
        (missing[n : n + CLIPS_A_JOB], settings, fps, given)
        for n in range(0, len(missing), CLIPS_A_JOB)
    ]
    in_parallel("Finding cycles", _track, jobs)
    return Tracks(files, digests, labelled, studied)


def _digest(clip: Path, how: str) -> str:
    if not clip.exists():
        raise GaitwatchError(f"{clip}: no such file or folder")
    digest = hashlib.sha256(how.encode())
    for path in filter(Path.is_file, sorted(clip.iterdir()) if clip.is_dir() else [clip]):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _track(
    clips: list[tuple[Path, tuple[str, bool]]], settings: PipelineSettings, fps: float, given: bool
) -> None:
    estimator = _estimator(settings.model, silhouettes=given)
    with ClipReader(fps) as reader:
        for path, (clip, enrolling) in clips:
            controls = Controls(Index(STRIPS), settings.model.max_rate, keep_bodies=True)
            if enrolling:
                controls = Controls.for_enrolment(settings)
            _, ended = Pipeline(settings, estimator).watch(reader.frames(clip), controls)
            walks = [each.walk for each in ended]
            found = [
                Tracked(each.start_s, each.end_s, each.fault, cycles_of(each.bodies))
                for each in walks
            ]
            write_atomically(path, pickle.dumps(found))
