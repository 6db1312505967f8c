"""Have someone walk past a running daemon's camera, for `enrol --live` and for the page."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from gaitwatch.enrolment.clips import FAULTS, source_text
from gaitwatch.enrolment.vetting import Sitting, Take, mistaken_for
from gaitwatch.gallery.records import unpack_bodies
from gaitwatch.gallery.store import NewPass
from gaitwatch.service.control import PassReport, walks_at
from gaitwatch.service.status import CameraStatus, Status
from gaitwatch.sync.keys import decoded
from gaitwatch.types import GaitwatchError


@dataclass(frozen=True)
class Appointment:
    """Who is to walk where, and for how long."""

    person: str
    camera: str
    cycles: int
    limit_s: float
    force: bool  # even if they look like someone who is enrolled
    how_to_force: str = "--force"


def hold(
    sitting: Sitting,
    asked: Appointment,
    state: Path,
    status: Status,
    say: Callable[[str], None],
    is_over: Callable[[], bool] = bool,
) -> None:
    """Adds passes until there are enough cycles, time is up or it `is_over`. It saves nothing."""
    person, camera = asked.person, asked.camera
    watching = status.cameras[camera]
    if watching.state == "paused":
        raise GaitwatchError(f"camera {camera}: it is paused; switch it back in Home Assistant")
    if watching.state in ("lost", "stalled"):
        problem = status.problems.get(f"camera {camera}", "it gives no frames")
        raise GaitwatchError(f"camera {camera}: {problem}")
    limit = f"You have {asked.limit_s:g} s."
    say(f"{person}: walk past {camera}, alone and at your usual pace. {limit}")
    with closing(walks_at(state, camera, asked.limit_s, bodies=True, is_over=is_over)) as walks:
        for walk in walks:
            if reason := _offer(sitting, walk, asked, watching):
                say(f"That pass is left out: {reason}.")
            if sitting.whole_cycles >= asked.cycles:
                break
            say(f"Walk past again: {sitting.whole_cycles} of {asked.cycles} cycles.")
        else:
            say("Stopped." if is_over() else "The time is up.")
    if not sitting.takes:
        raise GaitwatchError(
            "nothing is saved: no usable pass was seen, or they looked like different people; "
            "`gaitwatch doctor` checks where the camera is"
        )


def _offer(
    sitting: Sitting, walk: PassReport, asked: Appointment, status: CameraStatus
) -> str | None:
    """Says why, if the pass is left out."""
    if walk.fault:
        return FAULTS[walk.fault]
    if walk.had_company:
        return "someone else was in view"
    if not walk.bodies:
        return "it began too early"
    other = mistaken_for(asked.person, walk.ranking, status.match_score)
    if other and not asked.force:
        return (
            f"it looks like {other}, who is enrolled already; "
            f"if it is {asked.person}, start again with {asked.how_to_force}"
        )
    bodies = unpack_bodies(decoded(walk.bodies))
    source = source_text(status.source)
    take = Take(NewPass(bodies, asked.camera, walk.frame_size, source, walk.recorded))
    return sitting.add(take) if take.segments else FAULTS["no_cycle"]
