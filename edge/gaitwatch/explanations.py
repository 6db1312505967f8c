"""What happened in a pass, and what to do about it, in plain words."""

from collections.abc import Callable
from typing import NamedTuple

from gaitwatch.events import Doubt, Event, Reason

ENROL_HERE = "teach this pass, or enrol them at this camera"
# Why a pass could not be judged, and the remedy.
FAULTS: dict[Reason, tuple[str, str]] = {
    "too_small": ("they were too small in the picture", "Move the camera closer."),
    "cut_off": ("their head or feet were out of the picture", "Aim the camera to show both."),
    "occluded": ("someone else was in the way", ""),
    "legs_hidden": ("something hid their legs", "Aim the camera where the feet show."),
    "no_cycle": ("no whole step was seen", "If they were walking, show more of the path."),
    "too_fast": ("the steps were too fast for a walk", "Check the video's frame rate."),
    "too_slow": ("the steps were too slow for a walk", "Check the video's frame rate."),
    "overloaded": ("the box was too busy to follow the steps", "Ask for a smaller picture."),
    "not_walking": ("they were not walking or running", ""),
    "gallery_unavailable": ("the gallery was not ready", "`gaitwatch status` says why."),
    "erased": ("the person has since been erased", ""),
}
DOUBTS: dict[Doubt, str] = {
    "stature": "their height differs",
    "upper_body": "the upper body looks different, as in other clothes",
    "legs": "the legs look or move differently",
    "few_steps": "too few steps were seen",
    "haze": "the picture was blurred or dim",
    "view": "they are not enrolled from this angle",
}


class Explanation(NamedTuple):
    """Each part is empty, or whole sentences. Only the headline of a match has a name."""

    headline: str
    detail: str = ""
    advice: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (f"{self.headline}.", self.detail, self.advice)))


def explained(event: Event, name_of: Callable[[str], str] = str) -> Explanation:
    """Who was nearest is told only if the event has candidates."""
    if event.person:
        return Explanation(f"Recognised as {name_of(event.person)}", _score(event))
    if event.reason in FAULTS:
        cause, advice = FAULTS[event.reason]
        return Explanation("Could not be judged", f"{cause.capitalize()}.", advice)
    nearest = name_of(event.candidates[0].person) if event.candidates else None
    doubts = [DOUBTS[each] for each in event.against]
    if event.reason == "gait_not_enrolled":
        doubts.insert(0, "they are not enrolled at this pace, such as running")
    if event.reason == "marked_wrong":
        doubts.insert(0, "it is more like a walk that was marked as not theirs")
    if event.disagreement:
        doubts.insert(0, "a face or a badge said otherwise")
    details = [f"Nearest, but not a match: {nearest}." if nearest else "", _score(event)]
    if doubts:
        details.append(f"Against {'them' if nearest else 'the nearest'}: {'; '.join(doubts)}.")
    headline = "A stranger" if event.outcome == "unknown" else "Not recognised"
    return Explanation(headline, " ".join(filter(None, details)), _advice(event))


def _score(event: Event) -> str:
    if event.score is None:
        return ""
    needed = "" if event.match_score is None else f", where a name needs {event.match_score:.1f}"
    return f"The score was {event.score:.1f}{needed}."


def _advice(event: Event) -> str:
    if "haze" in event.against:
        return "Add light, or raise the camera's bit rate or shutter speed."
    if "few_steps" in event.against:
        return "Show more of the path, so that three steps or more are seen."
    return f"If this is someone you know, {ENROL_HERE}."
