"""The parent's end of the decoder process."""

import os
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import Any

from gaitwatch.capture import frame_pool, wire
from gaitwatch.capture.errors import MAX_PIXELS, SourceError

EXIT_S = 1  # for a child that has hung up to end
KILL_S = 5  # for one that was killed


class DecoderProcess:
    """One child, which gives one reply to each request. After a crash or a hang, start another.

    Once closed, it has `grace_s` to end by itself before it is killed.

    """

    def __init__(self, grace_s: float = 0) -> None:
        self._link, far_end = socket.socketpair()
        with far_end, os.fdopen(frame_pool.new_file(), "rb") as shared:
            pool = frame_pool.FramePool()
            pool.attach(shared.fileno())
            self._child = _start(far_end, shared.fileno())
        self._replies = self._link.makefile("rb")
        self._borrower = wire.Borrower(pool)
        self._finalizer = weakref.finalize(
            self, _stop, self._child, self._replies, self._link, grace_s
        )
        self.owes_reply = False

    @property
    def alive(self) -> bool:
        """Whether the child is still running."""
        return self._child.poll() is None

    def ask(self, **request: Any) -> None:
        """Ask for the first picture of a new source or, without a `kind`, for the next picture."""
        self.owes_reply = True
        with suppress(OSError):  # a dead child is reported by receive()
            wire.send(self._link, returns=self._borrower.returns(), **request)

    def receive(self, timeout_s: float) -> wire.Picture | None:
        """The picture that was asked for, or None at a clip's end. Raises SourceError."""
        try:
            self._link.settimeout(timeout_s)
            reply = self._borrower.receive(self._replies)
        except TimeoutError:
            self.close()
            raise SourceError(f"stalled: no frame for {timeout_s:g} s", stalled=True) from None
        except (EOFError, OSError):
            cause = cause_of_death(self._child, self.close)
            raise SourceError(f"the decoder crashed ({cause})") from None
        except BaseException:  # an interrupt leaves half a reply unread
            self.close()
            raise
        self.owes_reply = False
        if isinstance(reply, SourceError):
            raise reply
        return reply

    def interrupt(self) -> None:
        """From another thread: make a waiting `receive` fail now."""
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """End the child, and any helper that it started."""
        self._finalizer()


def _start(link: socket.socket, pool_file: int) -> subprocess.Popen[bytes]:
    limits = {
        "OPENCV_IO_MAX_IMAGE_PIXELS": str(MAX_PIXELS),
        "OPENCV_FFMPEG_CAPTURE_OPTIONS": "protocol_whitelist;file",  # a playlist may name hosts
    }
    arguments = str(os.getpid()), str(pool_file)
    return spawn("gaitwatch.capture.child", link, arguments, [pool_file], limits)


def cause_of_death(child: subprocess.Popen[bytes], close: Callable[[], None]) -> str:
    """Of a child that has hung up. `close` ends it, should it linger."""
    with suppress(subprocess.TimeoutExpired):
        child.wait(EXIT_S)  # for its own exit status, not that of our kill
    close()
    status = child.returncode or 0
    return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"


def spawn(
    module: str,
    link: socket.socket,
    arguments: Sequence[str] = (),
    files: Sequence[int] = (),
    variables: Mapping[str, str] = {},
) -> subprocess.Popen[bytes]:
    """Run one of this package's modules as a child, with `link` as its input."""
    return subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        pass_fds=files,
        stdin=link.fileno(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[2],  # so -m imports this very package, and nothing of the user's
        env={**os.environ, **variables},
        start_new_session=True,  # out of reach of the terminal's Ctrl-C
    )


def _stop(
    child: subprocess.Popen[bytes], replies: BufferedReader, link: socket.socket, grace_s: float
) -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        link.shutdown(socket.SHUT_RDWR)
        child.wait(grace_s)
    if child.returncode is None:  # once reaped, its number may be another's
        os.killpg(child.pid, signal.SIGKILL)
    with suppress(subprocess.TimeoutExpired):  # stuck in a driver, it cannot even be killed
        child.wait(KILL_S)
    replies.close()
    link.close()
