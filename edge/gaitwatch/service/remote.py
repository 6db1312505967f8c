"""The daemon's end of a worker process, which gives a camera an interpreter lock of its own."""

import socket
import subprocess
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from gaitwatch.capture.frame_pool import FramePool
from gaitwatch.capture.process import KILL_S, cause_of_death, spawn
from gaitwatch.capture.wire import Lender
from gaitwatch.pipeline import Controls
from gaitwatch.recognition.index import Index
from gaitwatch.service import channel
from gaitwatch.service.analysis import Enquire, Enquiry, Setup, Summary
from gaitwatch.types import Frame, GaitwatchError

START_S = 120  # for the imports and the models, while every camera of a small box starts


class WorkerError(GaitwatchError):
    """A worker process has failed. The text holds no name or password."""


class RemoteAnalyser:
    """A `LocalAnalyser` in a child process. One that dies or hangs is replaced by `begin`.

    Use it from one thread: the kernel kills the child when that thread ends, however it ends.
    """

    def __init__(self, setup: Setup, patience_s: float) -> None:
        """A frame that takes longer than `patience_s` counts as a hang."""
        self._setup = setup
        self._patience_s = patience_s
        self._child: subprocess.Popen[bytes] | None = None
        self._link: socket.socket | None = None
        self._enquire: Enquire = lambda _: ()
        self._lender: Lender | None = None
        self._index: Index | None = None  # that the child has

    def begin(self, enquire: Enquire) -> None:
        self._enquire = enquire
        self._lender = self._index = None
        if not self._child or self._child.poll() is not None:
            self._start()
        self._ask(channel.Begin(), self._patience_s)

    def step(self, frame: Frame, controls: Controls, *, wants_pictures: bool) -> Summary:
        files = []
        if not self._lender and (pool := FramePool.of(frame.image)):
            self._lender = Lender(pool)
            files.append(pool.file)
        loan = self._lender.lend(frame.image) if self._lender else None
        step = channel.Step(
            loan or frame.image, frame.time_s, self._orders(controls), wants_pictures
        )
        return self._ask(step, self._patience_s, *files)

    def finish(self, controls: Controls) -> Summary:
        if not self._child:  # its open passes went with it
            return Summary()
        summary = self._ask(channel.Finish(self._orders(controls)), self._patience_s)
        self._lender = self._index = None
        return summary

    def close(self) -> None:
        if self._child:
            self._child.kill()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(KILL_S)
        if self._link:
            self._link.close()
        self._child = self._link = self._lender = self._index = None

    def _start(self) -> None:
        self.close()
        try:
            self._link, far_end = socket.socketpair()
            with far_end:
                self._child = spawn("gaitwatch.service.worker_process", far_end)
        except OSError as error:
            raise WorkerError(f"the worker process cannot be started: {error.strerror}") from None
        folder = None
        with suppress(OSError):  # it may have been removed
            folder = Path.cwd()
        try:
            self._ask((self._setup, folder), START_S)
        except WorkerError:
            self.close()
            raise

    def _orders(self, controls: Controls) -> channel.Orders:
        others = _fields(controls, but="index")
        if controls.index is self._index:
            return channel.Orders(None, others)
        self._index = controls.index
        return channel.Orders(_fields(controls.index, but="method"), others)

    def _ask(self, request: object, timeout_s: float, *files: int) -> Summary:
        assert self._child
        try:
            done = self._exchange(request, timeout_s, files)
        except TimeoutError:
            self.close()
            raise WorkerError(f"the worker process hung: no answer for {timeout_s:g} s") from None
        except (EOFError, OSError):
            cause = cause_of_death(self._child, self.close)
            raise WorkerError(f"the worker process crashed ({cause})") from None
        except BaseException:  # the two ends may be out of step
            self.close()
            raise
        if self._lender:
            self._lender.take_back(done.returns)
        if done.failure:
            raise WorkerError(done.failure)
        return done.summary

    def _exchange(self, request: object, timeout_s: float, files: tuple[int, ...]) -> channel.Done:
        assert self._link
        self._link.settimeout(timeout_s)
        channel.send(self._link, request, files)
        while True:
            reply: channel.Done | Enquiry = channel.receive(self._link)[0]
            if isinstance(reply, channel.Done):
                return reply
            channel.send(self._link, self._enquire(reply))


def _fields(value: Controls | Index, but: str) -> dict[str, Any]:
    return {each.name: getattr(value, each.name) for each in fields(value) if each.name != but}
