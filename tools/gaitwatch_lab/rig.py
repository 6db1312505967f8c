"""Servers and daemons on loopback, for the benchmarks and the tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import psutil

from gaitwatch.service.control import NotRunningError, status_of
from gaitwatch.service.status import Status
from gaitwatch.system.release import RELEASE
from gaitwatch.types import GaitwatchError

GAITWATCH = [sys.executable, "-m", "gaitwatch"]
POLL_S = 0.05
Found = TypeVar("Found")


def program(name: str, *folders: Path) -> str:
    """The path of a program, which may also be where servers are kept, or in `folders`."""
    places = [os.environ["PATH"], "/usr/sbin", "/usr/local/sbin", *map(str, folders)]
    found = shutil.which(name, path=":".join(places))
    if not found:
        raise GaitwatchError(f"this needs the program {name}")
    return found


def wait_for(condition: Callable[[], Found], what: str, patience_s: float = 90) -> Found:
    """The first true value that `condition` gives."""
    deadline_s = time.monotonic() + patience_s
    while not (found := condition()):
        if time.monotonic() > deadline_s:
            raise GaitwatchError(f"gave up waiting for {what} after {patience_s:g} s")
        time.sleep(POLL_S)
    return found


@contextmanager
def started(*command: str | Path) -> Iterator[psutil.Popen]:
    """Runs a command in the background, without its output, until the block ends."""
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()


def free_port() -> int:
    """A port on loopback that is not in use now."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def listens(port: int) -> bool:
    """Whether a server is at that port on loopback."""
    with socket.socket() as link:
        return link.connect_ex(("127.0.0.1", port)) == 0


def mosquitto_command(folder: Path, port: int, settings: str = "allow_anonymous true") -> list[str]:
    """Writes a broker's config file in `folder`, and gives the command that starts it."""
    config = folder / "mosquitto.conf"
    user = "user root\n" if os.geteuid() == 0 else ""  # or it changes to one who cannot read there
    config.write_text(f"{user}listener {port} 127.0.0.1\n{settings}\n")
    return [program("mosquitto"), "-c", str(config)]


@contextmanager
def site() -> Iterator[tuple[Path, str]]:
    """A scratch folder, and the address of a broker that runs until the block ends."""
    port = free_port()
    with TemporaryDirectory() as scratch, started(*mosquitto_command(Path(scratch), port)):
        wait_for(lambda: listens(port), "the broker")
        yield Path(scratch).resolve(), f"127.0.0.1:{port}"


def megabytes(process: psutil.Process) -> float:
    """The resident memory of a daemon and its decoders. Shared libraries count for each."""
    total = 0
    with suppress(psutil.Error):
        total = sum(each.memory_info().rss for each in (process, *process.children()))
    return total / 1e6


def status_or_none(state: Path) -> Status | None:
    """The status of the daemon with that state folder, if it answers."""
    try:
        return status_of(state)
    except (NotRunningError, ConnectionError):
        return None


def bare_status(box: str, problems: dict[str, str], **fields: object) -> Status:
    """The status of a box of which only some parts are run."""
    absent = dict.fromkeys(["last_error", "temperature_c", "gallery_version", "outbox", "sync"])
    zeros = dict.fromkeys(["uptime_s", "people", "people_enrolled_here"], 0)
    own = {"box": box, "problems": problems, "healthy": not problems, "release": RELEASE}
    rest = {"provider": "none", "cameras": {}, "gallery_available": True}
    return Status.model_validate({**absent, **zeros, **own, **rest, **fields})
