"""The folder in which a daemon keeps what must survive a restart."""

import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from gaitwatch.system.files import locked, runtime_folder
from gaitwatch.types import GaitwatchError

LOW_DISK_BYTES = 20 << 20


def claim(state: Path, stack: ExitStack) -> None:
    """Make the folder, and keep other daemons out of it until the stack closes."""
    with suppress(OSError):  # a read-only disk is reported later, and is no reason not to watch
        state.mkdir(0o700, parents=True, exist_ok=True)
    folder = state if state.is_dir() else runtime_folder(state, create=True)
    try:
        stack.enter_context(locked(folder, wait=False))
    except BlockingIOError:
        raise GaitwatchError(
            f"{state}: another gaitwatch runs with this state folder; set `state`"
        ) from None


def disk_problem(state: Path, outbox_fault: str | None) -> str | None:
    """What is wrong with the folder's disk, if anything."""
    at_stake = "waiting events would not survive a restart"
    if not os.access(state, os.W_OK):
        remedy = "check the disk and its owner, or set `state`"
        return f"{state} cannot be written to, so {at_stake}; {remedy}"
    if outbox_fault:
        return f"cannot write the outbox ({outbox_fault}); {at_stake}"
    if shutil.disk_usage(state).free < LOW_DISK_BYTES:
        return f"the disk that holds {state} is full, or nearly"
    return None
