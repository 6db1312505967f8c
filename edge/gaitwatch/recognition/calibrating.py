"""The steps of `gaitwatch calibrate`: scores from recordings, and thresholds kept in a gallery."""

from collections.abc import Iterable

from gaitwatch.events import Event, Fall
from gaitwatch.gallery.history import LogEntry
from gaitwatch.gallery.records import Calibration, StrangersSum
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.calibration import Trials, thresholds
from gaitwatch.recognition.stored import recogniser
from gaitwatch.signatures.method import Method
from gaitwatch.system import clock


def highest_scores(events: Iterable[Event | Fall]) -> list[float]:
    """The highest score that each pass had while it could have been named."""
    highest: dict[str, float] = {}
    for event in events:
        if event.type != "fall" and event.score is not None and event.reason in (None, "uncertain"):
            highest[event.id] = max(event.score, highest.get(event.id, event.score))
    return list(highest.values())


def calibration_of(
    gallery: Gallery, trials: Trials, one_in: int, sums: list[StrangersSum]
) -> Calibration:
    """The thresholds that name at most one stranger in `one_in`, with what they rest on."""
    chosen = thresholds(trials, 1 / one_in)
    return Calibration(
        match_score=chosen.match_score,
        unknown_score=chosen.unknown_score,
        one_in=one_in,
        strangers=len(trials.strangers),
        people=len(set(gallery.read().digests().values())),
        date=clock.timestamp(),
        sums=sums,
    )


def save(gallery: Gallery, method: Method, camera: str, found: Calibration | None) -> None:
    """Keeps a camera's thresholds. With none, it goes back to the default for every method."""
    with gallery.changing() as manifest:
        if found:
            manifest.calibrations.setdefault(recogniser(method), {})[camera] = found
        else:
            for cameras in manifest.calibrations.values():
                cameras.pop(camera, None)
    change = f"set for 1 in {found.one_in}" if found else "reset"
    gallery.history.note(LogEntry(what=f"thresholds of camera {camera} {change}"))
