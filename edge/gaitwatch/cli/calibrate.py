"""`gaitwatch calibrate`."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from gaitwatch.cli import common, hosting
from gaitwatch.cli.identify import identify_all
from gaitwatch.config import load_config
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.history import LogEntry
from gaitwatch.gallery.records import ANY_CAMERA, Calibration, clean_text
from gaitwatch.recognition import calibration, rates
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import recogniser
from gaitwatch.system import clock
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
    settings, camera = load_config(config, overrides or []), clean_text(camera, "camera", 200)
    gallery, method, found = hosting.open_gallery(folder, config), settings.method, None
    if not reset:
        trials = calibration.held_out(
            gallery, method, lambda stored: camera in (ANY_CAMERA, stored.camera)
        )
        from_gallery, highest = len(trials.strangers), dict[str, float]()

        def note(event: Event | Fall) -> None:
            # Other passes could not have been named.
            if (
                event.type != "fall"
                and event.score is not None
                and event.reason in (None, "uncertain")
            ):
                highest[event.id] = max(event.score, highest.get(event.id, event.score))

        options: dict[str, Any] = {"fps": fps, "silhouettes": silhouettes, "decides_early": False}
        if clips and identify_all([gallery.folder], settings, clips, note, **options) < len(clips):
            raise GaitwatchError("a recording could not be read, so nothing is changed")
        trials.strangers += highest.values()
        if not trials.strangers:
            where = "" if camera == ANY_CAMERA else f" at the camera {camera!r}"
            raise GaitwatchError(
                f"this needs two people enrolled{where}, or one and recordings of strangers who walk"
            )
        chosen = calibration.thresholds(trials, 1 / one_in)
        print(
            f"Strangers' passes: {len(highest)} recorded, and {from_gallery} of enrolled people left out in turn."
        )
        _report(trials, chosen, one_in, strangers_a_day)
        people = len(set(gallery.read().digests().values()))
        facts = {
            "one_in": one_in,
            "strangers": len(trials.strangers),
            "people": people,
            "date": clock.timestamp(),
        }
        found = Calibration.model_validate(chosen.model_dump() | facts)
    if save:
        with gallery.changing() as manifest:
            for cameras in manifest.calibrations.values() if reset else ():
                cameras.pop(camera, None)
            if found:
                manifest.calibrations.setdefault(recogniser(method), {})[camera] = found
        gallery.history.note(
            LogEntry(
                what=f"thresholds of camera {camera} {f'set for 1 in {one_in}' if found else 'reset'}"
            )
        )
        print(
            f"Saved for {'every camera that has none of its own' if camera == ANY_CAMERA else camera}."
        )
        hosting.publish_again(gallery)


def _report(
    trials: calibration.Trials, chosen: MatchingSettings, one_in: int, strangers_a_day: int
) -> None:
    default, count = MatchingSettings(), len(trials.strangers)
    if count < (needed := rates.trials_needed(1 / one_in)):
        print(
            f"That is too few to show 1 in {one_in}, which takes {needed}. So the default can only be raised."
        )
    print(
        f"A name needs {chosen.match_score:g} (default {default.match_score:g}), and a stranger is under ",
        end="",
    )
    print(
        f"{chosen.unknown_score:g} (default {default.unknown_score:g}). Expect, with 95 % intervals:"
    )
    named = [score >= chosen.match_score for score in trials.strangers]
    low, high = (strangers_a_day * rate for rate in rates.interval(sum(named), count))
    print(f"  strangers named: {_share(named)}")
    print(f"  wrong names a day, if {strangers_a_day} strangers pass: {low:.2g} to {high:.2g}")
    if trials.enrolled:
        right = [score >= chosen.match_score for score in trials.enrolled]
        print(f"  enrolled people named, dressed as they were enrolled: {_share(right)}")


def _share(hits: Sequence[bool]) -> str:
    low, high = rates.interval(sum(hits), len(hits))
    return f"{sum(hits)} of {len(hits)} ({100 * low:.1f} to {100 * high:.1f} %)"
