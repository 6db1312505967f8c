"""`gaitwatch identify`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.capture import CaptureError, ClipReader
from gaitwatch.cli import common
from gaitwatch.config import Config, load_config
from gaitwatch.diagnostics.annotate import Annotator
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.records import person_id
from gaitwatch.gallery.store import Gallery
from gaitwatch.geometry.places import Places
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline
from gaitwatch.recognition.fusion import Report
from gaitwatch.recognition.index import Index
from gaitwatch.system.settings import suggestion
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError


def identify(
    clips: Annotated[list[str], typer.Argument(metavar="CLIP...", help=common.CLIP_HELP)],
    folder: common.MaybeGalleryFolder = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every event as a line of JSON.")
    ] = False,
    candidates: common.Candidates = 0,
    annotate: Annotated[
        Path | None, typer.Option(metavar="OUT.mp4", help="Save a video of what was seen.")
    ] = None,
    camera: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Which camera took the clips, for its thresholds and floor."
        ),
    ] = common.CLIP_CAMERA,
    claim: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Verify that each walker is this one.")
    ] = None,
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Say who walks in each clip."""
    settings = load_config(config, overrides or [])
    if (
        annotate
        and annotate.exists()
        and any(Path(clip).exists() and annotate.samefile(clip) for clip in clips)
    ):
        raise GaitwatchError(
            f"{annotate}: the annotated video would overwrite a clip that is being read"
        )
    events: list[Event | Fall] = []
    report = common.print_json if as_json else events.append
    done = 0
    try:
        folders = [folder] if folder else settings.galleries()
        done = identify_all(
            folders, settings, clips, report, annotate, candidates, fps, silhouettes, camera, claim
        )
    finally:
        if events or (done and not as_json):
            show_passes(events)
    raise common.exit_for(done, len(clips) - done)


def _index_of(galleries: list[Gallery], settings: Config) -> Index:
    index = Index.load(galleries, settings.method)
    if galleries:  # on a box that syncs, the last is the host's
        galleries[-1].require_begun(index.version)
    return index


def identify_all(
    folders: Sequence[Path],
    settings: Config,
    clips: Sequence[str],
    report: Callable[[Event | Fall], None],
    annotate: Path | None = None,
    candidates: int = 0,
    fps: float = 25,
    silhouettes: bool = False,
    camera: str = common.CLIP_CAMERA,
    claim: str | None = None,
    decides_early: bool = True,
) -> int:
    """Returns how many of the clips were read to their end."""
    index = _index_of(list(map(Gallery, folders)), settings)
    claims = [Report("claim", person_id(claim), None)] if claim is not None else []
    if claims and claims[0].person not in index.people:
        raise GaitwatchError(
            f"no one is enrolled as {claim!r}{suggestion(claim or '', index.people)}"
        )
    places = Places(floor=settings.cameras[camera].floor if camera in settings.cameras else None)
    estimator = open_estimator(settings.model, silhouettes=silhouettes)
    controls = Controls(index, settings.model.max_rate, decides_early=decides_early)
    done = 0
    with ClipReader(fps) as reader, ExitStack() as stack:
        annotator = stack.enter_context(closing(Annotator(annotate))) if annotate else None
        for clip in clips:
            pipeline = Pipeline(
                settings,
                estimator,
                camera=camera,
                source=clip,
                places=places,
                candidates=candidates,
                reports=lambda *_: claims,
            )
            try:
                for frame in reader.frames(clip):
                    result = pipeline.step(frame, controls)
                    for event in result.events:
                        report(event)
                    if annotator:
                        annotator.add(frame, result)
                done += 1
            except CaptureError as error:
                common.complain(error)
            result = pipeline.finish(controls)
            for event in result.events:
                report(event)
            if annotator:
                annotator.end_clip(result.ended)
    return done


def show_passes(events: Sequence[Event | Fall]) -> None:
    rows = [
        [
            event.source,
            f"{event.start_s:.1f}–{event.end_s:.1f}",
            str(event.cycles),
            event.gait or "",
            f"{event.outcome} ({event.reason})" if event.reason else event.outcome,
            event.person or "",
            "" if event.score is None else f"{event.score:.1f}",
            ", ".join(f"{each.person} {each.score:.1f}" for each in event.candidates),
            event.claim.verdict if event.claim else "",
        ]
        for event in events
        if event.type == "pass"
    ]
    if not rows:
        print("No one was seen.")
        return
    columns = [
        "clip",
        "seconds",
        "cycles",
        "gait",
        "outcome",
        "person",
        "score",
        "candidates",
        "claim",
    ]
    shown = [
        n
        for n, name in enumerate(columns)
        if name not in ("candidates", "claim") or any(row[n] for row in rows)
    ]
    common.show_table([columns[n] for n in shown], [[row[n] for n in shown] for row in rows])
    for fall in (event for event in events if event.type == "fall"):
        print(printable(f"{fall.source}: a fall at {fall.start_s:.1f} s"))
