"""A worker process, which runs one camera's pipeline.

It is run as `python -m gaitwatch.service.worker_process`, with a socket as its input.
"""

import ctypes
import os
import resource
import signal
import socket
from collections.abc import Sequence
from contextlib import suppress

from gaitwatch.capture.frame_pool import FramePool
from gaitwatch.capture.wire import Borrower, Loan
from gaitwatch.inference.blazepose import BlazePose
from gaitwatch.pipeline import Controls
from gaitwatch.recognition.fusion import Report
from gaitwatch.recognition.index import Index
from gaitwatch.service import channel, memory
from gaitwatch.service.analysis import Enquiry, LocalAnalyser, Setup, Summary
from gaitwatch.service.health import describe_bug
from gaitwatch.types import Frame, GaitwatchError

PR_SET_PDEATHSIG = 1


class Server:
    """Does what a `RemoteAnalyser` asks."""

    def __init__(self, link: socket.socket, setup: Setup) -> None:
        model = BlazePose(setup.settings.model.cache, "cpu", is_lazy=True)
        model.prepare()
        memory.give_back()
        self._link = link
        self._method = setup.settings.method  # it holds sessions, which cannot be sent
        self._analyser = LocalAnalyser(setup, model)
        self._index: Index | None = None
        self._borrower: Borrower | None = None

    def answer(self) -> None:
        """Waits for one request, and replies to it."""
        request, files = channel.receive(self._link)
        try:
            summary = self._serve(request, files)
            returns = self._borrower.returns() if self._borrower else []
            channel.send(self._link, channel.Done(summary, returns))
        except Exception as error:  # noqa: BLE001  (the daemon reports it, and ends the passes)
            channel.send(self._link, channel.Done(failure=describe_bug(error)))

    def _serve(
        self, request: channel.Begin | channel.Step | channel.Finish, files: list[int]
    ) -> Summary:
        if isinstance(request, channel.Begin):
            self._analyser.begin(self._enquire)
            return Summary()
        controls = self._controls(request.orders)
        if isinstance(request, channel.Step):
            frame = self._frame(request, files)
            return self._analyser.step(frame, controls, wants_pictures=request.wants_pictures)
        summary = self._analyser.finish(controls)
        # While its camera is lost, no removal would reach this index.
        self._index = self._borrower = None
        return summary

    def _controls(self, orders: channel.Orders) -> Controls:
        if orders.new_index:
            self._index = Index(self._method, **orders.new_index)
        assert self._index
        return Controls(self._index, **orders.others)

    def _frame(self, step: channel.Step, files: list[int]) -> Frame:
        for file in files:
            pool = FramePool()
            pool.attach(file)
            os.close(file)
            self._borrower = Borrower(pool)
        if not isinstance(step.image, Loan):
            return Frame(step.image, step.time_s)
        assert self._borrower
        return Frame(self._borrower.borrow(step.image), step.time_s)

    def _enquire(self, enquiry: Enquiry) -> Sequence[Report]:
        channel.send(self._link, enquiry)
        reports: Sequence[Report] = channel.receive(self._link)[0]
        return reports


def serve(link: socket.socket) -> None:
    """Takes its setup, and then answers until the daemon hangs up."""
    (setup, folder), _ = channel.receive(link)
    if folder:
        with suppress(OSError):
            os.chdir(folder)  # where the paths on the command line start from
    try:
        server = Server(link, setup)
    except Exception as error:  # noqa: BLE001  (the daemon reports it, and tries again)
        cause = str(error) if isinstance(error, GaitwatchError) else describe_bug(error)
        channel.send(link, channel.Done(failure=cause))
        return
    channel.send(link, channel.Done())
    while True:
        server.answer()


if __name__ == "__main__":
    # This works even in a hang. A daemon that has died already has closed the socket.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would put camera pixels on disk
    memory.share_one_heap()
    with suppress(EOFError, ConnectionError):
        serve(socket.socket(fileno=0))
