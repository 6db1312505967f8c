"""`gaitwatch enrol --live`."""

from contextlib import closing
from datetime import datetime, timezone

from gaitwatch.cli import common, onsite
from gaitwatch.config import Config
from gaitwatch.enrolment.clips import FAULTS, source_text
from gaitwatch.enrolment.vetting import Sitting, Take, mistaken_for
from gaitwatch.gallery.records import unpack_bodies
from gaitwatch.gallery.store import NewPass
from gaitwatch.service.control import PassReport, walks_at
from gaitwatch.service.status import CameraStatus
from gaitwatch.sync.keys import decoded
from gaitwatch.system import clock
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError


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
    if not force and (other := mistaken_for(person, walk.ranking, walk.view, status.match_score)):
        return f"it looks like {other}, who is enrolled already; if it is {person}, start again with --force"
    bodies = unpack_bodies(decoded(walk.bodies))
    take = Take(NewPass(bodies, camera, walk.frame_size, source_text(status.source), walk.recorded))
    return sitting.add(take) if take.segments else FAULTS["no_cycle"]


def _time_of_day(recorded: str | None) -> str:
    if not recorded:
        return "an unknown time"
    return (
        datetime.fromtimestamp(clock.seconds_of(recorded), timezone.utc)
        .astimezone()
        .strftime("%H:%M:%S")
    )


def enrol_live(
    settings: Config, person: str, camera: str | None, wanted: int, limit_s: float, *, force: bool
) -> list[NewPass]:
    """What the operator has confirmed. Nothing is written before that."""
    with onsite.running(settings) as state:
        status = onsite.settled_status(state)
        camera = onsite.chosen_camera(status, camera)
        if status.cameras[camera].state in ("lost", "stalled"):
            raise GaitwatchError(
                f"camera {camera}: {status.problems.get(f'camera {camera}', 'it gives no frames')}"
            )
        sitting = Sitting(settings.matching)
        print(
            f"{person}: walk past {camera}, alone and at your usual pace. You have {limit_s:g} s.",
            flush=True,
        )
        with closing(walks_at(state, camera, limit_s, bodies=True)) as walks:
            for walk in walks:
                if reason := _offer(
                    sitting, walk, person, camera, status.cameras[camera], force=force
                ):
                    print(f"That pass is left out: {reason}.", flush=True)
                if (have := sitting.whole_cycles) >= wanted:
                    break
                print(f"Walk past again: {have} of {wanted} cycles.", flush=True)
            else:
                print("The time is up.")
    if not sitting.takes:
        cause = "no usable pass was seen, or they looked like different people"
        raise GaitwatchError(
            f"nothing is saved: {cause}; `gaitwatch doctor` checks where the camera is"
        )
    times = ", ".join(_time_of_day(take.new_pass.recorded) for take in sitting.takes)
    print(f"{counted(sitting.whole_cycles, 'cycle')}, from the passes at {times}.")
    if not common.confirmed(f"Were they all {person}, and shall they be saved?"):
        raise GaitwatchError("not confirmed, so nothing is saved")
    return [take.new_pass for take in sitting.takes]
