"""The parts of a running box, put together: started, reloaded, watched and stopped."""

import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from gaitwatch.events import Event, Fall, Message
from gaitwatch.inference.blazepose import BlazePose
from gaitwatch.recognition.index import Index
from gaitwatch.review.desk import Desk
from gaitwatch.review.shelf import review_folder
from gaitwatch.service import cameras, memory
from gaitwatch.service.control import ControlServer
from gaitwatch.service.dispatch import Dispatcher
from gaitwatch.service.followed_settings import FollowedSettings
from gaitwatch.service.galleries import Galleries, marker_of
from gaitwatch.service.gallery_watcher import GalleryWatcher
from gaitwatch.service.health import Health, describe_bug, log
from gaitwatch.service.load import SharedBudget, shared_rate, uses_processes
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.mqtt.session import PATIENCE_S
from gaitwatch.service.notify import Notifier
from gaitwatch.service.reporter import SharedParts
from gaitwatch.service.review_count import ReviewCount
from gaitwatch.service.reviewing import Reviewing
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.state import claim, disk_problem
from gaitwatch.service.status import Status, temperature_c
from gaitwatch.service.syncer import Syncer
from gaitwatch.service.trends import Trends
from gaitwatch.service.web.server import Page
from gaitwatch.service.worker import CameraWorker
from gaitwatch.sync.replica import Replica
from gaitwatch.system import clock
from gaitwatch.system.release import RELEASE
from gaitwatch.types import GaitwatchError

TICK_S = 0.1
STARTING_TICK_S = 0.5
CHECK_EVERY_S = 2
FAREWELL_S = 3  # for the broker to take what waits; the rest stays on disk
CLOCK_NOT_SET = (
    "it is not set, so events have the wrong time; "
    "connect the box to a time server, or set the time with `timedatectl`"
)

Result = TypeVar("Result")


class Daemon:
    """A running box. With no broker, its events go to `output`."""

    def __init__(
        self,
        load: Callable[[], ServiceSettings],
        output: Callable[[Message], None],
    ) -> None:
        self._followed = FollowedSettings(load())
        self._reload_fault: str | None = None
        self.settings = self._followed.start()
        self.health = Health()
        self.workers: cameras.Workers = {}
        self._stopping = self._reloading = False
        self._load = load
        self._output = output
        self._notifier = Notifier()
        self._model: BlazePose | None = None
        self._watcher: GalleryWatcher | None = None
        self._page = Page(self)
        self._reviewing = Reviewing(self.index, self.health)
        self._review_count = ReviewCount(review_folder(self.settings.state))
        self._started_s = time.monotonic()
        # Clips alone are a job that ends: it leaves nothing behind, and runs beside a daemon.
        self._is_job = not any(camera.is_live for camera in self.settings.cameras.values())
        self._has_state = self.settings.has_state

    def run(self) -> int:
        """Run until stopped. Gives how many events are lost, since they waited only in memory."""
        memory.share_one_heap()
        with ExitStack() as stack:
            self._open_state(stack)
            stack.callback(self._shut_down)
            self._apply(self.settings, starting=True)
            self._note_settings()
            if self._has_state:
                stack.callback(ControlServer(self.settings.state, self).stop)
            self._notifier.send("READY=1")
            self._watch()
        for error in (self._events.failure, *(worker.error for worker in self.workers.values())):
            if error:
                raise error
        return len(self._outbox) if self._outbox.fault or not self._has_state else 0

    def stop(self) -> None:
        """Ask `run` to end. It is safe in a signal handler."""
        self._stopping = True

    def reload(self) -> None:
        """Ask for the settings to be read again. It is safe in a signal handler."""
        self._reloading = True

    def index(self) -> Index:
        """The index that names people now."""
        if self._watcher:
            return self._reviewing.corrected(self._watcher.index)
        return Index(self.settings.method, available=False)

    @property
    def desk(self) -> Desk | None:
        """Where the owner reviews passes, if that is on."""
        return self._reviewing.desk

    def recent_passes(self) -> list[Event | Fall]:
        """The latest passes and falls, oldest first."""
        return list(self._events.recent.copy())

    def status(self) -> Status:
        """What the box says about itself."""
        index = self.index()
        watcher = self._watcher
        syncer = self._syncer
        problems = self.health.problems
        by_camera = {name: worker.status() for name, worker in self.workers.items()}
        cameras_work = all(camera.is_as_wanted for camera in by_camera.values())
        return Status(
            box=self.settings.mqtt.box,
            release=RELEASE,
            healthy=index.available and not problems and cameras_work,
            problems=problems,
            last_error=self.health.last_error,
            uptime_s=int(time.monotonic() - self._started_s),
            temperature_c=temperature_c(),
            provider=self._model.provider if self._model else "none",
            cameras=by_camera,
            gallery_version=index.version,
            gallery_available=index.available,
            people=len(index.people),
            people_enrolled_here=watcher.galleries.enrolled_here if watcher else 0,
            sync=syncer.status() if syncer else None,
            armed=self._events.switches.is_armed,
            review_waiting=self._review_count.waiting(self.desk),
            **self._events.status(),
        )

    @property
    def _syncer(self) -> Syncer | None:
        return self._watcher.syncer if self._watcher else None

    def _trusted_now(self) -> float:
        return self._watcher.galleries.trusted_now() if self._watcher else time.time()

    def _open_state(self, stack: ExitStack) -> None:
        """Make the parts that last through every reload."""
        settings = self.settings
        outbox_file = trends_folder = None
        if self._has_state:
            claim(settings.state, stack)
            outbox_file = settings.state / "outbox.db"
            if not (settings.sync and settings.sync.ram_only):
                trends_folder = settings.state / "trends"
        self._outbox = Outbox(outbox_file, settings.mqtt.max_waiting)
        trends = Trends(trends_folder, self._trusted_now)
        self._events = Dispatcher(
            self._outbox,
            self._output,
            self.health,
            self.status,
            self._hear_host,
            trends,
            self._trusted_now,
        )
        self._shared = SharedParts(
            self.index,
            SharedBudget(None),
            self.health,
            self._events,
            self._reviewing,
            max(1, settings.candidates),
        )

    def _watch(self) -> None:
        checked_s = 0.0
        told = None
        while not (self._stopping or self._events.failure):
            if self._is_job and not any(worker.is_alive() for worker in self.workers.values()):
                return
            if self._reloading:
                self._reloading = False
                self._reload()
            self.workers = cameras.follow_switches(self.workers, self._shared)
            if self._is_making_progress():
                self._notifier.feed_watchdog()
            if time.monotonic() - checked_s >= CHECK_EVERY_S:
                checked_s = time.monotonic()
                self._check_surroundings()
            problems = self.health.problems
            if problems != told:
                told = problems
                summary = "; ".join(map(": ".join, problems.items()))
                self._notifier.send(f"STATUS={summary or 'watching'}")
            self._follow_host()
            time.sleep(TICK_S)

    def _is_making_progress(self) -> bool:
        """Only a stuck or dead thread calls for a restart; a lost camera or broker does not."""
        now_s = time.monotonic()
        live = [each for each in self.workers.values() if each.settings.is_live]
        threads = *live, self._watcher, self._syncer, self._events.publisher
        alive = all(each.is_alive() for each in threads if each)
        busy_s = max(now_s - (each.busy_since_s or now_s) for each in self.workers.values())
        return alive and busy_s < self._notifier.patience_s

    def _check_surroundings(self) -> None:
        for worker in self.workers.values():
            if worker.error and not self._is_job:  # a job raises it at its end
                problem = f"{worker.settings.source}: this clip cannot be read"
                self.health.set(worker.subject, problem)
        self._events.check()
        if self._has_state:
            self.health.set("disk", disk_problem(self.settings.state, self._outbox.fault))
        self.health.set("switches", self._events.switches.fault)
        self.health.set("clock", None if clock.is_set() else CLOCK_NOT_SET)

    def _reload(self) -> None:
        self._notifier.send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            followed = FollowedSettings(self._load(), self._followed)
            self._apply(followed.start(), starting=False)
        except Exception as error:  # noqa: BLE001  (no file may end a running daemon)
            cause = error if isinstance(error, GaitwatchError | OSError) else describe_bug(error)
            self._reload_fault = f"not reloaded, so the old settings still run: {cause}"
        else:
            self._followed = followed
            self._reload_fault = None
            self.health.forget("config")
            log.info("the settings are reloaded")
        self._note_settings()
        self._notifier.send("READY=1")

    def _follow_host(self) -> None:
        """A job keeps the settings that it began with: new ones would play its clips again."""
        syncer = self._syncer
        if syncer and not self._is_job:
            apply = partial(self._apply, starting=False, is_from_host=True)
            if self._followed.follow(syncer.replica.offered, apply):
                self._note_settings()

    def _note_settings(self) -> None:
        if self._has_state:
            self._followed.save()
        faults = filter(None, (self._reload_fault, self._followed.problem))
        self.health.set("config", "; ".join(faults) or None)

    def _apply(self, new: ServiceSettings, *, starting: bool, is_from_host: bool = False) -> None:
        """Whatever can fail comes first, and changes nothing. Unchanged parts carry on."""
        old = self.settings

        def differs(*keys: str) -> bool:
            return starting or any(getattr(old, key) != getattr(new, key) for key in keys)

        if new.state != old.state:
            raise GaitwatchError("a change of `state` needs a restart")
        broker = Broker(new.mqtt) if new.mqtt.broker else None
        if broker and self._is_job and not self._has_state:
            broker.connect().close()  # a clip would be over before a broker came up
        watcher = self._new_watcher(new, renew=differs("local_gallery", "sync", "method"))
        same_model = (old.model.cache, old.model.provider) == (new.model.cache, new.model.provider)
        model = self._model
        if not (model and same_model):
            model = self._patiently(lambda: _warm_model(new))
        local_model = None if uses_processes(len(new.cameras), model.provider) else model
        workers = {
            name: CameraWorker(name, camera, new, local_model, self._shared)
            for name, camera in new.cameras.items()
        }
        self._page.configure(new.web)

        renew_cameras = (
            differs("method", "tree", "background", "model", "matching", "candidates")
            or old.mqtt.box != new.mqtt.box
            or old.matching.model_fields_set != new.matching.model_fields_set
        )
        # A reload is the owner's word that a moved view is right. The host has not seen it.
        untouched = {
            name: worker
            for name, worker in self.workers.items()
            if is_from_host and not renew_cameras and worker.settings == new.cameras[name]
        }
        others = {name: each for name, each in self.workers.items() if name not in untouched}
        # Before the watcher changes, so that their passes end under the old index.
        workers = cameras.hand_over(others, workers, self._shared, renew=renew_cameras) | untouched
        self.settings = new
        self._model = model
        self._shared.candidates = max(1, new.candidates)
        self._shared.budget.set_max_rate(shared_rate(new.model))
        self._reviewing.configure(new, has_state=self._has_state)
        if watcher:
            self._start_watcher(watcher, starting=starting)
        self._events.configure(new, broker)
        self.workers = workers
        cameras.start(workers, self._shared)

    def _new_watcher(self, new: ServiceSettings, *, renew: bool) -> GalleryWatcher | None:
        """None if the running one will do."""
        folder = new.local_gallery
        replica = Replica(new.sync, new.state, folder) if new.sync and folder else None
        key = replica.key if replica else None
        running_key = self._syncer.replica.key if self._syncer else None
        if not renew and key == running_key:
            return None
        marker = marker_of(folder, new.state) if folder and self._has_state else None
        galleries = Galleries(folder, replica, marker)
        galleries.prepare()
        syncer = Syncer(replica, self.health, self._events.send_offer) if replica else None
        return GalleryWatcher(
            galleries, syncer, new.method, self.health, self._events, self._reviewing
        )

    def _start_watcher(self, watcher: GalleryWatcher, *, starting: bool) -> None:
        if self._watcher:
            self._watcher.stop()
            watcher.take_over(self._watcher)
            self.health.forget("sync", "freshness", "expiry")
        if self._has_state and not watcher.syncer:  # no removal would reach it any more
            shutil.rmtree(self.settings.state / "synced", ignore_errors=True)
        self._watcher = watcher
        watcher.start()
        # A clip would be over before the host answered, while a camera says gallery_unavailable.
        ready = watcher.settled if self._is_job else watcher.loaded
        while starting and not self._stopping and watcher.is_alive():
            if ready.wait(STARTING_TICK_S):
                break
            self._notifier.still_starting()
        if watcher.fault and self._is_job:
            raise watcher.fault

    def _patiently(self, slow: Callable[[], Result]) -> Result:
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(slow)
            while wait([result], STARTING_TICK_S).not_done:
                self._notifier.still_starting()
        return result.result()

    def _shut_down(self) -> None:
        self._notifier.send("STOPPING=1")
        cameras.stop(self.workers.values())
        self._reviewing.stop()
        self._events.stop(PATIENCE_S if self._is_job else FAREWELL_S)
        if self._watcher:
            self._watcher.stop()
        self._page.stop()

    def _hear_host(self, level: str, payload: bytes) -> threading.Event | None:
        syncer = self._syncer
        return syncer.hear(level, payload) if syncer else None


def _warm_model(settings: ServiceSettings) -> BlazePose:
    model = BlazePose(settings.model.cache, settings.model.provider, is_lazy=True)
    if not uses_processes(len(settings.cameras), model.provider):  # or each loads its own
        model.prepare()
    memory.give_back()
    if model.provider != "cpu":
        log.info("the model runs on %s", model.provider)
    return model
