"""`gaitwatch calibrate`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from gaitwatch.cli import common, opening
from gaitwatch.config import load_config
from gaitwatch.diagnostics.replay import Replay
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.records import ANY_CAMERA, Calibration, StrangersSum, clean_text
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition import calibrating, calibration, rates
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.recognition.strangers import sums_of
from gaitwatch.types import GaitwatchError


def calibrate(
    clips: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CLIP]...", help="Recordings in which no one is enrolled."),
    ] = None,
    folder: common.MaybeGalleryFolder = None,
    one_in: Annotated[
        int, typer.Option(min=10, max=100_000, help="Name at most 1 stranger in this many.")
    ] = 100,
    camera: Annotated[
        str, typer.Option(metavar="NAME", help="A camera, or BOX/CAMERA; by default any.")
    ] = ANY_CAMERA,
    strangers_a_day: Annotated[
        int, typer.Option(min=1, help="For the count of wrong names a day.")
    ] = 50,
    save: Annotated[
        bool, typer.Option("--save/--dry-run", help="Whether to keep the thresholds.")
    ] = True,
    reset: Annotated[
        bool, typer.Option("--reset", help="Go back to the default thresholds.")
    ] = False,
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Set a camera's thresholds for a rate of wrong names, and say what to expect."""
    settings = load_config(config, overrides)
    camera = clean_text(camera, "camera", 200)
    gallery = opening.open_gallery(folder, config)
    found = None
    if not reset:
        replay = Replay(settings, fps, silhouettes, camera, decides_early=False)
        trials, sums = _trials(gallery, replay, clips or [])
        found = calibrating.calibration_of(gallery, trials, one_in, sums)
        _report(trials, found, strangers_a_day)
    if save:
        calibrating.save(gallery, settings.method, camera, found)
        where = "every camera that has none of its own" if camera == ANY_CAMERA else camera
        print(f"Saved for {where}.")
        opening.publish_again(gallery)


def _trials(
    gallery: Gallery, replay: Replay, clips: list[str]
) -> tuple[calibration.Trials, list[StrangersSum]]:
    camera = replay.camera
    trials = calibration.held_out(
        gallery, replay.settings.method, lambda stored: camera in (ANY_CAMERA, stored.camera)
    )
    events: list[Event | Fall] = []
    ended: list[EndedPass] = []
    if clips:
        done = replay.identify(
            [gallery.folder], clips, events.append, common.complain, on_end=ended.append
        )
        if done < len(clips):
            raise GaitwatchError("a recording could not be read, so nothing is changed")
    recorded = calibrating.highest_scores(events)
    if not trials.strangers and not recorded:
        where = "" if camera == ANY_CAMERA else f" at the camera {camera!r}"
        raise GaitwatchError(
            f"this needs two people enrolled{where}, or one and recordings of strangers who walk"
        )
    print(
        f"Strangers' passes: {len(recorded)} recorded, "
        f"and {len(trials.strangers)} of enrolled people left out in turn."
    )
    seen = (each.verdict.description for each in ended if each.verdict.description)
    sums = sums_of(replay.settings.method, seen)
    if sums:
        summed = sum(each.passes for each in sums)
        print(f"The sum of {summed} of them gives this camera its own average walker.")
    return calibration.Trials(trials.strangers + recorded, trials.enrolled), sums


def _report(trials: calibration.Trials, found: Calibration, strangers_a_day: int) -> None:
    default = MatchingSettings()
    needed = rates.trials_needed(1 / found.one_in)
    if found.strangers < needed:
        print(
            f"That is too few to show 1 in {found.one_in}, which takes {needed}. "
            "So the default can only be raised."
        )
    print(
        f"A name needs {found.match_score:g} (default {default.match_score:g}), "
        f"and a stranger is under {found.unknown_score:g} (default {default.unknown_score:g}). "
        "Expect, with 95 % intervals:"
    )
    named = [score >= found.match_score for score in trials.strangers]
    low, high = (strangers_a_day * rate for rate in rates.interval(sum(named), len(named)))
    print(f"  strangers named: {_share(named)}")
    print(f"  wrong names a day, if {strangers_a_day} strangers pass: {low:.2g} to {high:.2g}")
    if trials.enrolled:
        right = [score >= found.match_score for score in trials.enrolled]
        print(f"  enrolled people named, dressed as they were enrolled: {_share(right)}")


def _share(hits: Sequence[bool]) -> str:
    low, high = rates.interval(sum(hits), len(hits))
    return f"{sum(hits)} of {len(hits)} ({100 * low:.1f} to {100 * high:.1f} %)"
