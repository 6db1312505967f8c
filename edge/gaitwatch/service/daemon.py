"""The parts of a running box, put together: started, reloaded, watched and stopped."""

import os
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from typing import TypeVar

from gaitwatch.events import Event, Message
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.blazepose import BlazePose
from gaitwatch.recognition.index import Index
from gaitwatch.service import memory
from gaitwatch.service.control import ControlServer
from gaitwatch.service.dispatch import Dispatcher
from gaitwatch.service.gallery_watcher import GalleryWatcher, marker_of
from gaitwatch.service.health import Health, describe_bug, log
from gaitwatch.service.load import SharedBudget
from gaitwatch.service.mqtt.broker import PATIENCE_S, Broker
from gaitwatch.service.mqtt.outbox import Outbox
from gaitwatch.service.notify import Notifier
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.status import Status, temperature_c
from gaitwatch.service.syncer import Syncer
from gaitwatch.service.trends import Trends
from gaitwatch.service.web import server
from gaitwatch.service.worker import CameraWorker, SharedParts
from gaitwatch.sync.replica import Replica
from gaitwatch.system import clock
from gaitwatch.system.files import locked, runtime_folder
from gaitwatch.system.http import Server
from gaitwatch.system.release import RELEASE
from gaitwatch.types import GaitwatchError

TICK_S = 0.1
CHECK_EVERY_S = 2
FAREWELL_S = 3  # for the broker to take what waits; the rest stays on disk
LOW_DISK_BYTES = 20 << 20

Result = TypeVar("Result")


class Daemon:
    """`stopping` and `reloading` may be set from a signal handler. With no broker, events go to `output`."""

    def __init__(
        self,
        load: Callable[[], ServiceSettings],
        output: Callable[[Message], None],
        candidates: int = 0,
    ) -> None:
        self.stopping = self.reloading = False
        self.settings = load()
        self.health = Health()
        self.workers: dict[str, CameraWorker] = {}
        self._load, self._output, self._candidates, self._notifier = (
            load,
            output,
            candidates,
            Notifier(),
        )
        self._model: BlazePose | None = None
        self._watcher: GalleryWatcher | None = None
        self._page: tuple[Server, str | None] | None = None
        self._started_s = time.monotonic()
        # Clips alone are a job that ends: it leaves nothing behind, and runs beside a daemon.
        self._is_job = not any(camera.is_live for camera in self.settings.cameras.values())
        self._has_state = (
            not self._is_job
            or bool(self.settings.sync)
            or "state" in self.settings.model_fields_set
        )

    def run(self) -> int:
        """Returns how many events are lost, because they were waiting in memory at the end."""
        memory.share_one_heap()
        with ExitStack() as stack:
            self._outbox = self._open_state(stack)
            on_disk = self._has_state and not (self.settings.sync and self.settings.sync.ram_only)
            trends = Trends(self.settings.state / "trends" if on_disk else None, self._trusted_now)
            self._events = Dispatcher(
                self._outbox, self._output, self.health, self.status, self._hear_host, trends
            )
            self._site = SharedParts(
                self.index, SharedBudget(0), self.health, self._events, self._candidates
            )
            stack.callback(self._stop)
            self._apply(self.settings, starting=True)
            if self._has_state:
                stack.callback(
                    ControlServer(
                        self.settings.state, self.status, lambda: self.workers, self.index
                    ).stop
                )
            self._notifier.send("READY=1")
            self._watch()
        for error in (self._events.failure, *(worker.error for worker in self.workers.values())):
            if error:
                raise error
        return len(self._outbox) if self._outbox.fault or not self._has_state else 0

    def index(self) -> Index:
        return (
            self._watcher.index if self._watcher else Index(self.settings.method, available=False)
        )

    def recent_passes(self) -> list[Event]:
        return list(self._events.recent.copy())

    def status(self) -> Status:
        index, watcher, problems = self.index(), self._watcher, self.health.problems
        cameras = {name: worker.status() for name, worker in self.workers.items()}
        return Status(
            box=self.settings.mqtt.box,
            release=RELEASE,
            healthy=index.available
            and not problems
            and all(camera.state == "ok" for camera in cameras.values()),
            problems=problems,
            last_error=self.health.last_error,
            uptime_s=int(time.monotonic() - self._started_s),
            temperature_c=temperature_c(),
            provider=self._model.provider if self._model else "none",
            cameras=cameras,
            gallery_version=index.version,
            gallery_available=index.available,
            people=len(index.people),
            people_enrolled_here=watcher.enrolled_here if watcher else 0,
            sync=watcher.syncer.status() if watcher and watcher.syncer else None,
            **self._events.status(),
        )

    def _trusted_now(self) -> float:
        return self._watcher.trusted_now() if self._watcher else time.time()

    def _open_state(self, stack: ExitStack) -> Outbox:
        state = self.settings.state
        if not self._has_state:
            return Outbox(None, self.settings.mqtt.max_waiting)
        with suppress(
            OSError
        ):  # a read-only disk is a problem to report, and no reason to stop watching
            state.mkdir(0o700, parents=True, exist_ok=True)
        try:
            stack.enter_context(
                locked(state if state.is_dir() else runtime_folder(state, create=True), wait=False)
            )
        except BlockingIOError:
            raise GaitwatchError(
                f"{state}: another gaitwatch runs with this state folder; set `state`"
            ) from None
        return Outbox(state / "outbox.db", self.settings.mqtt.max_waiting)

    def _watch(self) -> None:
        checked_s, told = 0.0, None
        while not (self.stopping or self._events.failure):
            if self._is_job and not any(worker.is_alive() for worker in self.workers.values()):
                return
            if self.reloading:
                self.reloading = False
                self._reload()
            if self._is_making_progress():
                self._notifier.feed_watchdog()
            if time.monotonic() - checked_s >= CHECK_EVERY_S:
                checked_s = time.monotonic()
                self._check_surroundings()
            if (problems := self.health.problems) != told:
                told = problems
                self._notifier.send(
                    f"STATUS={'; '.join(map(': '.join, problems.items())) or 'watching'}"
                )
            time.sleep(TICK_S)

    def _is_making_progress(self) -> bool:
        """A lost camera, an absent broker and a slow index are no reason to restart. A stuck or dead thread is."""
        now_s, watcher = time.monotonic(), self._watcher
        threads = [each for each in self.workers.values() if each.settings.is_live]
        alive = all(
            each.is_alive()
            for each in (*threads, watcher, watcher and watcher.syncer, self._events.publisher)
            if each
        )
        busy_s = max(now_s - (each.busy_since_s or now_s) for each in self.workers.values())
        return alive and busy_s < self._notifier.patience_s

    def _check_surroundings(self) -> None:
        for name, worker in self.workers.items():
            if worker.error and not self._is_job:  # a job raises it at its end
                self.health.set(
                    f"camera {name}", f"{worker.settings.source}: this clip cannot be read"
                )
        self._events.check()
        self.health.set("disk", self._disk_problem())
        remedy = "connect the box to a time server, or set the time with `timedatectl`"
        self.health.set(
            "clock",
            None if clock.is_set() else f"it is not set, so events have the wrong time; {remedy}",
        )

    def _disk_problem(self) -> str | None:
        state, at_stake = self.settings.state, "waiting events would not survive a restart"
        if self._has_state and not os.access(state, os.W_OK):
            return f"{state} cannot be written to, so {at_stake}; check the disk and its owner, or set `state`"
        if self._outbox.fault:
            return f"cannot write the outbox ({self._outbox.fault}); {at_stake}"
        if self._has_state and shutil.disk_usage(state).free < LOW_DISK_BYTES:
            return f"the disk that holds {state} is full, or nearly"
        return None

    def _reload(self) -> None:
        self._notifier.send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            self._apply(self._load(), starting=False)
        except Exception as error:  # noqa: BLE001  (no file may end a running daemon)
            cause = error if isinstance(error, GaitwatchError | OSError) else describe_bug(error)
            self.health.set("config", f"not reloaded, so the old settings still run: {cause}")
        else:
            self.health.forget("config")
            log.info("the settings are reloaded")
        self._notifier.send("READY=1")

    def _apply(self, new: ServiceSettings, *, starting: bool) -> None:
        """Whatever can fail comes first, and changes nothing. Parts whose settings are the same carry on."""
        old = self.settings

        def differs(*keys: str) -> bool:
            return starting or any(getattr(old, key) != getattr(new, key) for key in keys)

        if new.state != old.state:
            raise GaitwatchError("a change of `state` needs a restart")
        broker = Broker(new.mqtt) if new.mqtt.broker else None
        if (
            broker and self._is_job and not self._has_state
        ):  # a clip would be over before a broker came up
            broker.connect().close()
        watcher = self._new_watcher(new, renew=differs("local_gallery", "sync", "method"))
        same_model = (old.model.cache, old.model.provider) == (new.model.cache, new.model.provider)
        model = (
            self._model if self._model and same_model else self._patiently(lambda: _warm_model(new))
        )
        workers = {
            name: CameraWorker(name, camera, new, model, self._site)
            for name, camera in new.cameras.items()
        }
        self._open_page(new, renew=differs("web"))

        renew_cameras = differs("method", "tree", "background", "model", "matching")
        renew_cameras |= (old.mqtt.box, old.matching.model_fields_set) != (
            new.mqtt.box,
            new.matching.model_fields_set,
        )
        workers = self._stop_workers(
            workers, renew=renew_cameras
        )  # their passes end under the old index
        self.settings, self._model, self._site.budget.max_rate = new, model, new.model.max_rate
        if watcher:
            self._start_watcher(watcher, starting=starting)
        self._events.configure(new, broker)
        self._start_workers(workers)

    def _new_watcher(self, new: ServiceSettings, *, renew: bool) -> GalleryWatcher | None:
        folder = new.local_gallery
        replica = Replica(new.sync, new.state, folder) if new.sync and folder else None
        running = self._watcher and self._watcher.syncer and self._watcher.syncer.replica
        if not renew and (replica and replica.key) == (running and running.key):
            return None
        local = replica.local if replica else Gallery(folder) if folder else None
        marker = marker_of(folder, new.state) if folder and self._has_state else None
        # One that has been used before is waited for, since its drive may yet be mounted.
        if local and not local.folder.is_dir() and not (marker and marker.exists()):
            if replica:
                with suppress(OSError):
                    local.folder.mkdir(0o700, parents=True)
            else:
                local.read()  # it raises: a mistyped path is not an empty gallery
        syncer = Syncer(replica, self.health, self._events.send_offer) if replica else None
        return GalleryWatcher(local, syncer, new.method, self.health, self._events, marker)

    def _start_watcher(self, watcher: GalleryWatcher, *, starting: bool) -> None:
        if self._watcher:
            self._watcher.stop()
            watcher.take_over(self._watcher)
            self.health.forget("sync", "freshness", "expiry")
        if self._has_state and not watcher.syncer:  # no removal would reach it any more
            shutil.rmtree(self.settings.state / "synced", ignore_errors=True)
        self._watcher = watcher
        watcher.start()
        # A clip would be over before the host answered. A camera says gallery_unavailable meanwhile.
        ready = watcher.settled if self._is_job else watcher.loaded
        while starting and not self.stopping and watcher.is_alive() and not ready.wait(0.5):
            self._notifier.still_starting()
        if watcher.fault and self._is_job:
            raise watcher.fault

    def _stop_workers(
        self, wanted: dict[str, CameraWorker], *, renew: bool
    ) -> dict[str, CameraWorker]:
        """Gives the wanted workers, with those that carry on in place of their twins."""
        wanted, ending = dict(wanted), []
        for name, old in self.workers.items():
            new = wanted.get(name)
            if new and not renew and (new.settings, new.password) == (old.settings, old.password):
                wanted[name] = old
                old.condition.accept_view()
            else:
                ending.append(old)
        _end(ending)
        self.health.forget(*(f"camera {worker.name}" for worker in ending))
        return wanted

    def _start_workers(self, wanted: dict[str, CameraWorker]) -> None:
        self.workers = wanted
        self._site.scenes.arrange(
            {name: each.settings.scene for name, each in wanted.items() if each.settings.scene}
        )
        for worker in wanted.values():
            if not worker.ident:
                worker.start()

    def _open_page(self, new: ServiceSettings, *, renew: bool) -> None:
        token, old = server.token_of(new.web), self._page
        if not renew and token == (old and old[1]):
            return
        if old:
            old[0].stop()  # it may hold the same port
        try:
            self._page = (server.serve(new.web, token, self), token) if new.web.enabled else None
        except GaitwatchError:
            self._page = old and (server.serve(self.settings.web, old[1], self), old[1])
            raise

    def _patiently(self, slow: Callable[[], Result]) -> Result:
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(slow)
            while wait([result], 0.5).not_done:
                self._notifier.still_starting()
        return result.result()

    def _stop(self) -> None:
        self._notifier.send("STOPPING=1")
        _end(list(self.workers.values()))
        self._events.stop(PATIENCE_S if self._is_job else FAREWELL_S)
        if self._watcher:
            self._watcher.stop()
        if self._page:
            self._page[0].stop()

    def _hear_host(self, level: str, payload: bytes) -> threading.Event | None:
        return (
            self._watcher.syncer.hear(level, payload)
            if self._watcher and self._watcher.syncer
            else None
        )


def _warm_model(settings: ServiceSettings) -> BlazePose:
    model = BlazePose(settings.model.cache, settings.model.provider)
    model.warm_up()
    memory.give_back()
    if model.provider != "cpu":
        log.info("the model runs on %s", model.provider)
    return model


def _end(workers: list[CameraWorker]) -> None:
    for worker in workers:
        worker.interrupt()
    for worker in workers:
        worker.join(10)
