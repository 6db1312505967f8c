"""Standard output and error that outlast their reader, as in `gaitwatch enrol … | head`."""

import io
import os
import signal
import sys
from typing import Any, TextIO

CLOSED_STATUS = 128 + signal.SIGPIPE


class _Outlet(io.FileIO):
    """Drops what no one reads, so that no command is cut off between saving and publishing."""

    ends_the_command = False

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            if self.ends_the_command:
                self.ends_the_command = False
                _end_the_command()
            return len(content)


def _end_the_command() -> None:
    if not callable(signal.getsignal(signal.SIGTERM)):
        sys.exit(CLOSED_STATUS)
    # The daemon, which prints from other threads, stops in good order.
    signal.raise_signal(signal.SIGTERM)


def _reopened(stream: TextIO | None, errors: str) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream or io.TextIOWrapper(_Outlet(os.devnull, "w"), "utf-8", errors)
    outlet = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    by_line = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(outlet, stream.encoding, errors, line_buffering=by_line)


def outlast_readers() -> None:
    """Lets a command go on once no one reads it. Call once, before anything is printed."""
    # A file's name need not be valid in any encoding.
    sys.stdout = _reopened(sys.stdout, "replace")
    sys.stderr = _reopened(sys.stderr, "backslashreplace")


def end_with_reader() -> None:
    """Ends the command once no one reads it, for one whose only work is to print."""
    outlet = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    if isinstance(outlet, _Outlet):
        outlet.ends_the_command = True
