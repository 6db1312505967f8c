#!/usr/bin/python3
"""As much of systemctl as the installer uses.

It runs a unit's own command, as its user and with its environment.
"""

import os
import select
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

UNITS, RUN = Path("/etc/systemd/system"), Path("/run/systemd")


def values(unit, key):
    return [
        line.partition("=")[2]
        for line in (UNITS / unit).read_text().splitlines()
        if line.startswith(f"{key}=")
    ]


def process(unit):
    try:
        pid = int((RUN / unit).read_text())
        return pid if Path(f"/proc/{pid}/cmdline").read_bytes() else None
    except OSError:
        return None


def stop(unit):
    if pid := process(unit):
        os.kill(pid, signal.SIGTERM)
    while process(unit):
        time.sleep(0.05)


def start(unit):
    (user,), (command,), address = values(unit, "User"), values(unit, "ExecStart"), RUN / "notify"
    environment = dict(each.split("=", 1) for each in values(unit, "Environment"))
    address.unlink(missing_ok=True)
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify,
        Path("/run/journal").open("a") as journal,
    ):
        notify.bind(str(address))
        address.chmod(0o666)
        child = subprocess.Popen(
            ["setpriv", "--reuid", user, "--regid", user, "--init-groups", *shlex.split(command)],
            env={**environment, "PATH": "/usr/bin:/bin", "NOTIFY_SOCKET": str(address)},
            stdin=subprocess.DEVNULL,
            stdout=journal,
            stderr=journal,
            cwd="/",
            umask=int(values(unit, "UMask")[0], 8),
        )
        (RUN / unit).write_text(str(child.pid))
        while child.poll() is None:
            if select.select([notify], [], [], 0.1)[0] and b"READY=1" in notify.recv(4096):
                return True
    return values(unit, "Type") == ["oneshot"] and child.returncode == 0


def main(verb, *units):
    for unit in units:
        link = UNITS / "multi-user.target.wants" / unit
        if verb in ("restart", "disable"):
            stop(unit)
        if verb in ("enable", "disable"):
            link.unlink(missing_ok=True)
        if verb == "enable":
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(UNITS / unit)
        if (verb == "restart" and not start(unit)) or (verb == "is-active" and not process(unit)):
            sys.exit(1)
    assert verb in ("daemon-reload", "restart", "enable", "disable", "is-active")


main(*(word for word in sys.argv[1:] if not word.startswith("-")))
