"""The cycles in each labelled pass, found once by the box's own pipeline and then cached."""

import hashlib
import pickle
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gaitwatch.capture import ClipReader
from gaitwatch.enrolment.choosing import choose, overlap_s
from gaitwatch.events import Reason
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.passes import Pass
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.signatures import STRIPS
from gaitwatch.system.files import write_atomically
from gaitwatch.system.release import RELEASE
from gaitwatch.types import Cycle, GaitwatchError
from gaitwatch_lab.evaluation.passes import Labelled
from gaitwatch_lab.evaluation.work import in_parallel
from gaitwatch_lab.spoiling import Spoiler

CLIPS_A_JOB = 8  # each job starts a decoder
PACKAGE = Path(str(files("gaitwatch")))
MODELS = Path(str(files("gaitwatch_models") / "small.onnx")).parent
# Folders that have no say in a track, so that work on them keeps the cache. Any other code counts.
AFTER_TRACKING = (
    "animation",
    "cli",
    "diagnostics",
    "enrolment",
    "gallery",
    "history",
    "recognition",
    "review",
    "service",
    "signatures",
    "sync",
    "synthetic",
)
_estimator = cache(open_estimator)


@dataclass(frozen=True, eq=False)
class Tracked:
    """One pass, as the pipeline found it."""

    start_s: float
    end_s: float
    fault: Reason | None
    cycles: list[Cycle]
    frame_size: tuple[int, int]

    @classmethod
    def of(cls, walk: Pass) -> "Tracked":
        """From a pass that has kept its bodies."""
        return cls(walk.start_s, walk.end_s, walk.fault, cycles_of(walk.bodies), walk.frame_size)


class Reading(NamedTuple):
    """A clip, and whether it is read with the care that `gaitwatch enrol` takes."""

    clip: str
    enrolling: bool


@dataclass(frozen=True)
class Tracks:
    """Where the tracks are cached. It holds only paths, so it is cheap to send to a worker."""

    files: dict[Reading, Path]
    digests: dict[str, str]  # by clip; copies of one recording share theirs
    labelled: list[Labelled]
    enrolled: frozenset[Labelled]

    def load(self) -> dict[Labelled, list[Tracked]]:
        """Gives each track to the labelled pass that it overlaps most, longest overlap first."""
        in_clip = defaultdict(list)
        for each in self.labelled:
            in_clip[each.request.clip].append(each)
        found: dict[Labelled, list[Tracked]] = {each: [] for each in self.labelled}
        for reading, path in self.files.items():
            for track in pickle.loads(path.read_bytes()):
                owner = max(in_clip[reading.clip], key=lambda each: overlap_s(each.request, track))
                if reading.enrolling == (owner in self.enrolled):
                    found[owner].append(track)
        for each, own in found.items():
            own.sort(key=partial(overlap_s, each.request), reverse=True)
        return found


def enrollable(labelled: Labelled, tracks: list[Tracked]) -> list[Tracked]:
    """The tracks that `gaitwatch enrol` would take."""
    chosen, rivals = choose(tracks, labelled.request)
    return [] if rivals else [each for each in chosen if not each.fault]


def tracked(
    labelled: list[Labelled],
    wanted: list[Labelled],
    settings: PipelineSettings,
    folder: Path,
    fps: float,
    given: bool,
    enrolled: Collection[Labelled] = (),
    spoiler: Spoiler = iter,
) -> Tracks:
    """Tracks the clips of `wanted` that are not yet cached in `folder`.

    `given` says that the clips are masks. Those in `enrolled` are read as `gaitwatch enrol` would.
    """
    careful = frozenset(() if given else enrolled)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    key = _cache_key(settings, fps, given) + spoiler.__name__
    clips = dict.fromkeys(each.request.clip for each in wanted)
    digests = {clip: _digest(_files_of(Path(clip)), key) for clip in clips}
    readings = (Reading(each.request.clip, each in careful) for each in wanted)
    paths = {each: folder / f"{digests[each.clip]}-{each.enrolling:d}.pickle" for each in readings}
    missing = list({path: each for each, path in paths.items() if not path.exists()}.items())
    if missing:  # so that the model is fetched once, with its own progress bar
        open_estimator(settings.model, silhouettes=given)
    starts = range(0, len(missing), CLIPS_A_JOB)
    jobs = [(missing[n : n + CLIPS_A_JOB], settings, fps, given, spoiler) for n in starts]
    in_parallel("Finding cycles", _track, jobs)
    return Tracks(paths, digests, labelled, careful)


def _cache_key(settings: PipelineSettings, fps: float, given: bool) -> str:
    """All that decides a clip's tracks: the code, the models and the settings."""
    code = [
        path
        for path in sorted(PACKAGE.rglob("*.py"))
        if path.relative_to(PACKAGE).parts[0] not in AFTER_TRACKING
    ]
    code += [PACKAGE / "recognition" / "open_pass.py", Path(__file__)]  # they cut and keep passes
    code.append(Path(__file__).parents[1] / "spoiling.py")
    models = MODELS / "small.onnx", MODELS / "manifest.json"
    releases = RELEASE, np.__version__, cv2.__version__
    options = fps, given, settings.background, settings.model.max_rate, settings.model.small
    return _digest([*code, *models], repr((releases, options)))


def _files_of(clip: Path) -> list[Path]:
    if not clip.exists():
        raise GaitwatchError(f"{clip}: no such file or folder")
    paths = sorted(clip.iterdir()) if clip.is_dir() else [clip]
    return [path for path in paths if path.is_file()]


def _digest(paths: Iterable[Path], salt: str) -> str:
    digest = hashlib.sha256(salt.encode())
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _track(
    readings: list[tuple[Path, Reading]],
    settings: PipelineSettings,
    fps: float,
    given: bool,
    spoiler: Spoiler,
) -> None:
    estimator = _estimator(settings.model, silhouettes=given)
    with ClipReader(fps) as reader:
        for path, (clip, enrolling) in readings:
            controls = Controls(Index(STRIPS), settings.model.max_rate, keep_bodies=True)
            if enrolling:
                controls = Controls.for_enrolment(settings)
            _, ended = Pipeline(settings, estimator).watch(spoiler(reader.frames(clip)), controls)
            write_atomically(path, pickle.dumps([Tracked.of(each.walk) for each in ended]))
