"""Gather passes for enrolment from a live camera, whether or not a daemon has it open."""

from collections.abc import Callable

from gaitwatch.enrolment.vetting import Sitting
from gaitwatch.service import onsite
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.sittings import Appointment, hold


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
        hold(sitting, Appointment(person, camera, cycles, limit_s, force), state, status, say)
    return sitting
