"""`gaitwatch identify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.diagnostics.replay import Replay
from gaitwatch.events import Event, Fall
from gaitwatch.explanations import explained
from gaitwatch.gallery.records import CLIP_CAMERA
from gaitwatch.service.followed_settings import with_hosts
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError

OPTIONAL_COLUMNS = "candidates", "claim"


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
    ] = CLIP_CAMERA,
    claim: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Verify that each walker is this one.")
    ] = None,
    fps: common.Fps = 25,
    retime: common.Retime = 1,
    silhouettes: common.Silhouettes = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Say who walks in each clip."""
    settings = with_hosts(load_config(config, overrides))
    if annotate and annotate.exists() and any(map(annotate.samefile, _existing(clips))):
        raise GaitwatchError(
            f"{annotate}: the annotated video would overwrite a clip that is being read"
        )
    folders = [folder] if folder else settings.galleries()
    ranked = candidates if as_json else max(candidates, 1)  # the nearest is in the explanation
    replay = Replay(settings, fps, silhouettes, camera, ranked, claim, retime=retime)
    events: list[Event | Fall] = []
    report = common.print_json if as_json else events.append
    done = 0
    try:
        done = replay.identify(folders, clips, report, common.complain, annotate)
    finally:
        if events or (done and not as_json):
            _show_events(events, candidates)
    raise common.exit_for(done, len(clips) - done)


def _existing(clips: Sequence[str]) -> list[str]:
    return [clip for clip in clips if Path(clip).exists()]


def _show_events(events: Sequence[Event | Fall], candidates: int) -> None:
    rows = [_row(event, candidates) for event in events if event.type == "pass"]
    if not rows:
        print("No one was seen.")
        return
    common.show_records(rows, optional=OPTIONAL_COLUMNS)
    for event in events:
        if event.type == "fall":
            print(printable(f"{event.source}: a fall at {event.start_s:.1f} s"))
        elif event.type == "pass" and not event.person:
            print(printable(f"{event.source}, at {event.start_s:.1f} s: {explained(event)}"))


def _row(event: Event, candidates: int) -> dict[str, str]:
    listed = event.candidates[:candidates]
    return {
        "clip": event.source,
        "seconds": f"{event.start_s:.1f}–{event.end_s:.1f}",
        "cycles": str(event.cycles),
        "gait": event.gait or "",
        "outcome": f"{event.outcome} ({event.reason})" if event.reason else event.outcome,
        "person": event.person or "",
        "score": "" if event.score is None else f"{event.score:.1f}",
        "candidates": ", ".join(f"{each.person} {each.score:.1f}" for each in listed),
        "claim": event.claim.verdict if event.claim else "",
    }
