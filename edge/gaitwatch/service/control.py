"""The socket through which commands ask the running daemon. Only its user can open it."""

import json
import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import Any, Protocol

from gaitwatch.events import Candidate, Event, Fall, Payload, Reason
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.passes import Pass
from gaitwatch.gallery.records import pack_bodies
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import final_verdict
from gaitwatch.review.desk import Desk
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.status import Status
from gaitwatch.service.worker import CameraWorker
from gaitwatch.sync.keys import encoded
from gaitwatch.system import clock
from gaitwatch.system.files import opened, runtime_folder
from gaitwatch.types import GaitwatchError, View

NAME = "control.sock"
BEAT_S = 0.25
LONGEST_WATCH_S = 1800
PATIENCE_S = 30
POLL_S = 0.2
MAX_REQUEST_BYTES = 4096


class NotRunningError(GaitwatchError):
    """No daemon answers."""


class PassReport(Payload):
    """A pass that has just ended."""

    fault: Reason | None
    had_company: bool
    height: float
    share_with_feet: float
    view: View | None
    cycles: int
    frame_size: tuple[int, int]
    recorded: str | None = None  # when it began, if the clock is set
    ranking: list[Candidate] = []
    bodies: str | None = None  # only for enrolment, and only of someone who was alone


class RunningBox(Protocol):
    """What commands and the status page can ask of the daemon."""

    settings: ServiceSettings
    workers: dict[str, CameraWorker]

    @property
    def desk(self) -> Desk | None: ...

    def status(self) -> Status: ...

    def index(self) -> Index: ...

    def recent_passes(self) -> Sequence[Event | Fall]: ...


@contextmanager
def _address(state: Path) -> Iterator[str]:
    with opened(state) as folder:  # a socket's own path may be 107 bytes at most
        yield f"/proc/self/fd/{folder}/{NAME}"


class ControlServer(socketserver.ThreadingUnixStreamServer):
    """Gives commands the status, or a camera's passes as they end."""

    daemon_threads = True

    def __init__(self, state: Path, box: RunningBox) -> None:
        folder = state if os.access(state, os.W_OK) else runtime_folder(state, create=True)
        self.box = box
        self._path = folder / NAME
        self._path.unlink(missing_ok=True)
        with _address(folder) as address:
            super().__init__(address, _Handler)
        self._path.chmod(0o600)
        threading.Thread(target=self.serve_forever, args=(POLL_S,), daemon=True).start()

    def stop(self) -> None:
        """Stop serving, and remove the socket."""
        self.shutdown()
        self.server_close()
        with suppress(OSError):  # the disk may have turned read-only
            self._path.unlink()


class _Handler(socketserver.StreamRequestHandler):
    server: ControlServer
    timeout = 10

    def handle(self) -> None:
        with suppress(OSError, ValueError):  # the command has gone
            request = json.loads(self.rfile.readline(MAX_REQUEST_BYTES))
            if "camera" not in request:
                self.wfile.write(self.server.box.status().model_dump_json().encode() + b"\n")
            elif worker := self.server.box.workers.get(request["camera"]):
                self._stream(worker, with_bodies=request["bodies"])

    def _stream(self, worker: CameraWorker, *, with_bodies: bool) -> None:
        until_s = time.monotonic() + LONGEST_WATCH_S
        with worker.tap() as tap:
            while worker.is_alive() and time.monotonic() < until_s:
                self.wfile.write(b"\n")  # fails as soon as no one listens
                with suppress(Empty):
                    walk = tap.get(timeout=BEAT_S)
                    report = _report(walk, self.server.box.index() if with_bodies else None)
                    self.wfile.write(report.model_dump_json().encode() + b"\n")


def _report(walk: Pass, index: Index | None) -> PassReport:
    segment = walk.best_segment
    began_s = time.time() - (walk.end_s - walk.start_s)
    private: dict[str, Any] = {}
    if index and segment and not walk.fault and not walk.had_company:
        cycles = cycles_of(walk.bodies)
        if cycles:
            ranking = final_verdict(index, cycles, MatchingSettings()).ranking
            private = {"ranking": ranking, "bodies": encoded(pack_bodies(walk.bodies))}
    return PassReport(
        fault=walk.fault,
        had_company=walk.had_company,
        height=walk.height,
        share_with_feet=walk.share_with_feet,
        view=segment.view if segment else None,
        cycles=walk.cycles,
        frame_size=walk.frame_size,
        recorded=clock.timestamp(began_s) if clock.is_set() else None,
        **private,
    )


def _connect(link: socket.socket, state: Path) -> None:
    """The socket is in RAM if the state folder cannot be written to."""
    for folder in (state, runtime_folder(state, create=False)):
        try:
            # Anyone can make a folder in RAM.
            if folder == state or os.geteuid() in (0, folder.lstat().st_uid):
                with _address(folder) as address:
                    link.connect(address)
                return
        except (FileNotFoundError, ConnectionRefusedError):
            pass
        except PermissionError:
            raise GaitwatchError(
                f"{state}: no permission to ask the running gaitwatch; try with sudo"
            ) from None
    raise NotRunningError(f"no gaitwatch is running with the state folder {state}")


def _ask(state: Path, **request: object) -> Iterator[bytes]:
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(PATIENCE_S)
        _connect(link, state)
        link.sendall(json.dumps(request).encode() + b"\n")
        yield from link.makefile("rb")


def status_of(state: Path) -> Status:
    """The status of the daemon that runs with this state folder."""
    reply = next(_ask(state), None)
    if not reply:
        raise NotRunningError("gaitwatch is stopping")
    return Status.model_validate_json(reply)


def walks_at(
    state: Path, camera: str, seconds: float, *, bodies: bool, is_over: Callable[[], bool] = bool
) -> Generator[PassReport, None, None]:
    """The passes that end at one of the daemon's cameras, for that long or until it is over."""
    until_s = time.monotonic() + seconds
    for line in _ask(state, camera=camera, bodies=bodies):
        if line.strip():
            yield PassReport.model_validate_json(line)
        if time.monotonic() > until_s or is_over():
            return
    raise GaitwatchError(f"gaitwatch has stopped watching the camera {camera!r}")
