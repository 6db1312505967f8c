"""A broker and a daemon to measure, on this machine alone."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from gaitwatch.service.control import NotRunningError, status_of
from gaitwatch.service.status import Status
from gaitwatch.types import GaitwatchError

GAITWATCH = [sys.executable, "-m", "gaitwatch"]


def program(name: str) -> str:
    if not (found := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")):
        raise GaitwatchError(f"this benchmark needs {name}")
    return found


def seconds_until(condition: Callable[[], object], patience_s: float = 1800) -> float:
    started_s = time.monotonic()
    while not condition():
        if time.monotonic() - started_s > patience_s:
            raise GaitwatchError(f"the benchmark gave up after {patience_s:g} s")
        time.sleep(0.05)
    return time.monotonic() - started_s


@contextmanager
def started(*command: str | Path) -> Iterator[psutil.Popen]:
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def mosquitto() -> Iterator[str]:
    """Its address. With no config file, it listens on loopback only."""
    port = free_port()

    def listens() -> bool:
        with socket.socket() as link:
            return link.connect_ex(("127.0.0.1", port)) == 0

    with started(program("mosquitto"), "-p", str(port)):
        seconds_until(listens, 10)
        yield f"127.0.0.1:{port}"


def megabytes(process: psutil.Process) -> float:
    """Resident, with its decoders. Libraries that they share are counted for each."""
    total = 0
    with suppress(psutil.Error):
        total = sum(each.memory_info().rss for each in (process, *process.children()))
    return total / 1e6


def status_or_none(state: Path) -> Status | None:
    try:
        return status_of(state)
    except (NotRunningError, ConnectionError):
        return None
