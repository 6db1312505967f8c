"""Whether a camera is placed well, from a pass that it saw."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from gaitwatch.gait.passes import MIN_HEIGHT
from gaitwatch.service.control import PassReport

GOOD_HEIGHT = 80  # pixels
GOOD_CYCLES = 2
Severity = Literal["ok", "warning", "fault"]


class Finding(NamedTuple):
    verdict: Severity
    subject: str
    text: str


def judge(walk: PassReport) -> Iterator[Finding]:
    closer = "; move the camera closer, zoom in, or raise its resolution" * (
        walk.height < GOOD_HEIGHT
    )
    text = f"{walk.height:.0f} pixels, where {GOOD_HEIGHT} or more is good"
    yield _finding("height", text, closer, hopeless=walk.height < MIN_HEIGHT)

    feet = walk.share_with_feet
    lower = "; tilt the camera down, or move it back" * (feet < 0.8)
    yield _finding("feet", f"in the picture for {feet:.0%} of the pass", lower, hopeless=feet < 0.5)

    if walk.view:
        angle = (
            "side-on"
            if walk.view == "side"
            else "slanting"
            if walk.view.startswith("oblique")
            else "head-on"
        )
        yield _finding(
            "angle",
            angle,
            "; people are told apart best walking across the picture" * (walk.view != "side"),
        )
    else:
        yield Finding("warning", "angle", "cannot be told, since no whole step was seen")

    if walk.fault == "cut_off":
        advice = "; the whole body must be in the picture, so move the camera back"
    else:
        advice = "; give the camera 4 m or more of open path" * (walk.cycles < GOOD_CYCLES)
    text = f"{walk.cycles} in that pass, where {GOOD_CYCLES} or more is good"
    yield _finding("cycles", text, advice, hopeless=not walk.view)


def _finding(subject: str, text: str, advice: str, *, hopeless: bool = False) -> Finding:
    return Finding("fault" if hopeless else "warning" if advice else "ok", subject, text + advice)
