"""What to do about each problem, read from the manual so that it is written only there."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

from gaitwatch.events import Fault
from gaitwatch.service.status import Status

MANUAL = Path(__file__).with_name("troubleshooting.md")  # a link to docs/; a wheel has a copy
ROW = re.compile(r"^\|(?: `(\w+)[^|]*| )\| ([^|]+) \| ([^|]+) \|$", re.MULTILINE)
LINK = re.compile(r"\[([^]]+)\]\([^)]+\)")
AS_ABOVE = re.compile(r"As for `(\w+)` above\.")


class Remedy(NamedTuple):
    """One cause of a problem, and what to do. Commands and settings are in backticks."""

    cause: str
    action: str


def remedies_for(subject: str, status: Status) -> list[Remedy]:
    """For each cause that this problem of the status may have."""
    kind, _, name = subject.partition(" ")
    remedies = _by_subject().get(kind, [])
    if kind != "camera" or name not in status.cameras:
        return remedies
    state = status.cameras[name].state
    faults = get_args(Fault)
    if state in faults:
        return [each for each in remedies if f"`{state}`" in each.cause]
    return [each for each in remedies if not any(f"`{fault}`" in each.cause for fault in faults)]


@cache
def _by_subject() -> dict[str, list[Remedy]]:
    """A row with an empty first cell belongs to the subject above it."""
    found: dict[str, list[Remedy]] = {}
    subject = ""
    for first, cause, action in ROW.findall(LINK.sub(r"\1", MANUAL.read_text("utf-8"))):
        subject = first or subject
        if earlier := AS_ABOVE.fullmatch(action):
            action = found[earlier[1]][0].action
        found.setdefault(subject, []).append(Remedy(cause, action))
    return found
