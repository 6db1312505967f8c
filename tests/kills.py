"""kill -9 at an exact moment."""

import multiprocessing
import os
import signal
import sys

FORK = multiprocessing.get_context("fork")
CALLS = "open", "write", "flush", "fsync", "replace", "unlink", "mkdir"


def run_until(action, last_call, counted=CALLS):
    """Runs it in a child, which gets SIGKILL at that system call. Returns the calls made."""
    calls = FORK.RawValue("i")

    def count(_frame, kind, function):
        if kind == "c_call" and function.__name__ in counted:
            calls.value += 1
            if calls.value == last_call:
                os.kill(os.getpid(), signal.SIGKILL)

    def counted_action():
        sys.setprofile(count)
        action()

    child = FORK.Process(target=counted_action)
    child.start()
    child.join()
    assert child.exitcode == (-signal.SIGKILL if calls.value == last_call else 0)
    return calls.value
