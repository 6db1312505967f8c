"""Gather passes for enrolment from a live camera."""

from collections.abc import Callable
from contextlib import closing

from gaitwatch.enrolment.clips import FAULTS, source_text
from gaitwatch.enrolment.vetting import Sitting, Take, mistaken_for
from gaitwatch.gallery.records import unpack_bodies
from gaitwatch.gallery.store import NewPass
from gaitwatch.service import onsite
from gaitwatch.service.control import PassReport, walks_at
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.status import CameraStatus
from gaitwatch.sync.keys import decoded
from gaitwatch.types import GaitwatchError


def gather(
    settings: ServiceSettings,
    person: str,
    camera: str | None,
    say: Callable[[str], None],
    *,
    cycles: int,
    limit_s: float,
    force: bool,
) -> Sitting:
    """Has the person walk past until there are enough cycles, or time is up. It saves nothing."""
    sitting = Sitting(settings.matching)
    with onsite.running(settings) as state:
        status = onsite.settled_status(state)
        camera = onsite.chosen_camera(status, camera)
        watching = status.cameras[camera]
        if watching.state in ("lost", "stalled"):
            problem = status.problems.get(f"camera {camera}", "it gives no frames")
            raise GaitwatchError(f"camera {camera}: {problem}")
        say(f"{person}: walk past {camera}, alone and at your usual pace. You have {limit_s:g} s.")
        with closing(walks_at(state, camera, limit_s, bodies=True)) as walks:
            for walk in walks:
                if reason := _offer(sitting, walk, person, camera, watching, force=force):
                    say(f"That pass is left out: {reason}.")
                if sitting.whole_cycles >= cycles:
                    break
                say(f"Walk past again: {sitting.whole_cycles} of {cycles} cycles.")
            else:
                say("The time is up.")
    if not sitting.takes:
        raise GaitwatchError(
            "nothing is saved: no usable pass was seen, or they looked like different people; "
            "`gaitwatch doctor` checks where the camera is"
        )
    return sitting


def _offer(
    sitting: Sitting,
    walk: PassReport,
    person: str,
    camera: str,
    status: CameraStatus,
    *,
    force: bool,
) -> str | None:
    """Says why, if the pass is left out."""
    if walk.fault:
        return FAULTS[walk.fault]
    if walk.had_company:
        return "someone else was in view"
    if not walk.bodies:
        return "it began too early"
    other = mistaken_for(person, walk.ranking, status.match_score)
    if other and not force:
        return (
            f"it looks like {other}, who is enrolled already; "
            f"if it is {person}, start again with --force"
        )
    bodies = unpack_bodies(decoded(walk.bodies))
    take = Take(NewPass(bodies, camera, walk.frame_size, source_text(status.source), walk.recorded))
    return sitting.add(take) if take.segments else FAULTS["no_cycle"]
