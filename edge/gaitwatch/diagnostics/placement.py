"""Whether a camera is placed well, from a pass that it saw."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from gaitwatch.gait.passes import MIN_HEIGHT
from gaitwatch.service.control import PassReport

GOOD_HEIGHT = 80  # pixels
GOOD_CYCLES = 2
GOOD_SHARE_WITH_FEET = 0.8  # of a pass
MIN_SHARE_WITH_FEET = 0.5


class Finding(NamedTuple):
    """The result of one check, with what to do if it is not good."""

    severity: Literal["ok", "warning", "fault"]
    subject: str
    text: str


def judge(walk: PassReport) -> Iterator[Finding]:
    """Findings on the walker's height in the picture, their feet, the angle and the cycles."""
    yield _finding(
        "height",
        f"{walk.height:.0f} pixels, where {GOOD_HEIGHT} or more is good",
        "move the camera closer, zoom in, or raise its resolution",
        is_poor=walk.height < GOOD_HEIGHT,
        is_hopeless=walk.height < MIN_HEIGHT,
    )
    yield _finding(
        "feet",
        f"in the picture for {walk.share_with_feet:.0%} of the pass",
        "tilt the camera down, or move it back",
        is_poor=walk.share_with_feet < GOOD_SHARE_WITH_FEET,
        is_hopeless=walk.share_with_feet < MIN_SHARE_WITH_FEET,
    )
    if not walk.view:
        yield Finding("warning", "angle", "cannot be told, since no whole step was seen")
    elif walk.view == "side":
        yield Finding("ok", "angle", "side-on")
    else:
        angle = "slanting" if walk.view.startswith("oblique") else "head-on"
        advice = "people are told apart best walking across the picture"
        yield Finding("warning", "angle", f"{angle}; {advice}")
    is_cut_off = walk.fault == "cut_off"
    if is_cut_off:
        advice = "the whole body must be in the picture, so move the camera back"
    else:
        advice = "give the camera 4 m or more of open path"
    yield _finding(
        "cycles",
        f"{walk.cycles} in that pass, where {GOOD_CYCLES} or more is good",
        advice,
        is_poor=is_cut_off or walk.cycles < GOOD_CYCLES,
        is_hopeless=not walk.view,
    )


def _finding(subject: str, text: str, advice: str, *, is_poor: bool, is_hopeless: bool) -> Finding:
    if is_poor:
        text += f"; {advice}"
    if is_hopeless:
        return Finding("fault", subject, text)
    return Finding("warning" if is_poor else "ok", subject, text)
