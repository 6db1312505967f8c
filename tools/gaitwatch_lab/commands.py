"""What each command and page takes, on a small site and on a large one."""

import resource
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from gaitwatch.history.store import history_path
from gaitwatch.review.shelf import Held, Shelf, review_folder
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import GaitwatchError
from gaitwatch_lab import fleet, history_speed, population, rig

TOKEN = "only-for-this-benchmark"
CONFIG = """
gallery = "host"
state = "state"
cameras.porch.source = "loop:empty.mp4"
history = {{ days = 3650, max_events = 10000000 }}
review = {{ hours = 24, max_passes = 1000 }}
web = {{ enabled = true, port = {port}, token.file = "token" }}
"""
NEWCOMER = 99  # the seed of their body
PATIENCE_S = 1800
PAGES = "/", "/state", "/people", "/history", "/review", "/metrics"
Words = tuple[str, ...]
# In order, since some change the gallery. The first `identify` makes the index.
COMMANDS: dict[str, Words] = {
    "identify, with no index yet": ("identify", "walk.mp4"),
    "identify": ("identify", "walk.mp4"),
    "enrol": ("enrol", "--person", "newcomer", "--force", "--camera", "lab", "walk.mp4"),
    "gallery list": ("gallery", "list"),
    "gallery show": ("gallery", "show", "person 1"),
    "gallery search": ("gallery", "search", "tall"),
    "gallery check": ("gallery", "check"),
    "gallery log": ("gallery", "log"),
    "gallery export": ("gallery", "export", "people.csv"),
    "gallery set": ("gallery", "set", "person 1", "--groups", "staff"),
    "gallery remove": ("gallery", "remove", "--yes", "person 0"),
    "calibrate": ("calibrate", "--dry-run"),
    "review list": ("review", "list"),
    "history": ("history",),
    "history --csv": ("history", "--csv", "--since", "7d"),
}


class Size(NamedTuple):
    """Of a site."""

    people: int
    waiting: int  # passes in the review queue
    events: int


SMALL = Size(people=5, waiting=5, events=history_speed.FEW)


def measure(people: int = 1000, waiting: int = 200, events: int = 100_000) -> Iterator[object]:
    """For each command, its processor seconds at each size. For a page, the seconds waited."""
    small = dict(_timings(SMALL))
    for name, large_s in _timings(Size(people, waiting, events)):
        figures = {"small_s": small[name], "large_s": large_s, "ratio": large_s / small[name]}
        yield {"what": name} | {key: round(value, 3) for key, value in figures.items()}


def _timings(size: Size) -> Iterator[tuple[str, float]]:
    with fleet.site_of(size.people, 1) as (host, (box,), _):
        folder = host.gallery.folder.parent
        port = _furnish(folder, size)
        run = partial(_command_s, folder)
        yield "--version", run("--version")
        yield "gallery publish", run("gallery", "publish", "--config", "site.toml")
        replica = fleet.replica_at(box)
        replica.open()
        yield "first sync", _taken_s(replica.sync, time.process_time)
        for name, words in COMMANDS.items():
            yield name, run(*words, "--config", "site.toml")
        yield "sync of those changes", _taken_s(replica.sync, time.process_time)
        with rig.started(*rig.GAITWATCH, "run", "--config", folder / "site.toml"):
            rig.wait_for(partial(_is_ready, folder / "state"), "the box", PATIENCE_S)
            yield "status", run("status", "--config", "site.toml")
            for page in PAGES:
                yield f"GET {page}", _taken_s(partial(_get, port, page), time.perf_counter)
            _hold(folder / "state", size.people + size.waiting)
            for page in ("/history", "/review"):  # the first waits for work that is done once
                yield f"GET {page}, again", _taken_s(partial(_get, port, page), time.perf_counter)


def _furnish(folder: Path, size: Size) -> int:
    """Adds a box's settings, clips, history and review queue to a host. Gives the page's port."""
    port = rig.free_port()
    state = folder / "state"
    state.mkdir(0o700)
    (folder / "token").write_text(TOKEN)
    (folder / "site.toml").write_text(CONFIG.format(port=port))
    Scene([], population.SIZE, population.FPS, duration_s=5).write(folder / "empty.mp4")
    walk = crossing(Walker.random(NEWCOMER))
    Scene([walk], population.SIZE, population.FPS).write(folder / "walk.mp4")
    history_speed.filled(history_path(state), size.events, time.time())
    for stranger in range(size.people, size.people + size.waiting):
        _hold(state, stranger)
    return port


def _hold(state: Path, stranger: int) -> None:
    event = history_speed.pass_of(None, "porch", time.time())
    event = event.model_copy(update={"id": str(uuid.uuid4()), "candidates": ()})
    held = Held(event=event, frame_size=population.SIZE, kept_s=time.time())
    Shelf(review_folder(state)).add(held, population.walk_of(stranger, 0), None)


def _command_s(folder: Path, *words: str) -> float:
    def children_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def run() -> None:
        command = [*rig.GAITWATCH, *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):  # 1 is for findings, such as look-alikes
            raise GaitwatchError(f"`{' '.join(words)}` failed: {done.stderr.strip()}")

    return _taken_s(run, children_s)


def _taken_s(work: Callable[[], object], clock: Callable[[], float]) -> float:
    start_s = clock()
    work()
    return clock() - start_s


def _is_ready(state: Path) -> bool:
    status = rig.status_or_none(state)
    return bool(status and status.gallery_available)


def _get(port: int, page: str) -> None:
    link = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
    link.request("GET", page, headers={"Authorization": f"Bearer {TOKEN}"})
    reply = link.getresponse()
    reply.read()
    link.close()
    if reply.status != HTTPStatus.OK:
        raise GaitwatchError(f"the page {page} answered {reply.status}")
