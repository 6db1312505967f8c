"""Alerts in plain words."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from gaitwatch.events import Alert, FleetAlert
from gaitwatch.system import clock
from gaitwatch.system.text import printable

MAX_LISTED = 10  # boxes or problems in one message
FAULTS = {
    "lost": "was lost",
    "stalled": "stopped sending pictures",
    "dark": "became too dark to see anyone",
    "covered": "was covered",
    "moved": "was moved",
}
# Of one box, and of several; by trigger, and by whether the trouble is over.
TROUBLES = {
    ("offline", False): ("was offline", "were offline"),
    ("offline", True): ("was online again", "were online again"),
    ("unhealthy", False): ("was not healthy", "were not healthy"),
    ("unhealthy", True): ("was healthy again", "were healthy again"),
    ("unconfirmed_removal", False): ("had not confirmed a removal",) * 2,
    ("unconfirmed_removal", True): ("had confirmed every removal",) * 2,
}


def title(alert: Alert | FleetAlert, box: str) -> str:
    """Who speaks, and by which rule."""
    speaker = box if isinstance(alert, Alert) else "fleet"
    return printable(f"gaitwatch {speaker}: {alert.rule}")


def sentence(alert: Alert | FleetAlert, zone: ZoneInfo | None) -> str:
    """What happened, and when. With no `zone`, times are the machine's own."""

    def moment(stamp: str) -> str:
        local = datetime.fromtimestamp(clock.seconds_of(stamp)).astimezone(zone)
        return f"{local:%H:%M} on {local.day} {local:%B}" if alert.late else f"{local:%H:%M}"

    when = f"at {moment(alert.time)}" if alert.clock_set else "while the clock was not set"
    if isinstance(alert, FleetAlert):
        text = _of_fleet(alert, when)
    elif alert.since and alert.by:
        who = alert.display_name or "Someone who has since been removed"
        text = f"{who} was not seen between {moment(alert.since)} and {moment(alert.by)}."
    elif alert.fault:
        text = f"The camera {alert.camera} {FAULTS[alert.fault]} {when}."
    else:
        text = _of_person(alert, when)
    return printable(f"Late: {text}" if alert.late else text)


def _of_person(alert: Alert, when: str) -> str:
    who = alert.display_name or ("A stranger" if alert.when == "stranger" else "Someone")
    place = f"{alert.camera} ({_listed(alert.zones)})" if alert.zones else alert.camera
    if alert.when == "fall":
        return f"{who} seems to have fallen at {place} {when}."
    if alert.when == "change":
        return f"{who} was walking differently from usual at {place} {when}."
    did = f"went {alert.direction}" if alert.direction else "was seen"
    return f"{who} {did} at {place} {when}."


def _of_fleet(alert: FleetAlert, when: str) -> str:
    if not alert.boxes:
        if alert.is_over:
            return f"The host could check the boxes again {when}."
        return f"The host could not check any box {when}. Is the broker down?"
    one, several = TROUBLES[alert.when, alert.is_over]
    if len(alert.boxes) == 1:
        text = f"The box {alert.boxes[0]} {one} {when}."
    else:
        text = f"{len(alert.boxes)} boxes {several} {when}: {_listed(alert.boxes)}."
    return f"{text} Look at: {_listed(alert.problems)}." if alert.problems else text


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:MAX_LISTED])
    return f"{shown} and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else shown
