"""Has a running daemon read its settings again, under systemd, in a container or by hand."""

import os
import signal
import socket
import struct
from pathlib import Path

from gaitwatch.service.control import NAME
from gaitwatch.system.files import opened

CREDENTIALS = struct.Struct("3i")  # pid, uid and gid


def ask_to_reload(state: Path) -> bool:
    """Whether a daemon listens in this state folder, and could be signalled."""
    try:
        with opened(state) as folder, socket.socket(socket.AF_UNIX) as control:
            control.connect(f"/proc/self/fd/{folder}/{NAME}")
            peer = control.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
        pid, _, _ = CREDENTIALS.unpack(peer)
        if not pid:  # it is in another container, and 0 would signal this process's own group
            return False
        os.kill(pid, signal.SIGHUP)
    except OSError:
        return False
    return True
