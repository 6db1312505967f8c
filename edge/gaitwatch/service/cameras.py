"""A box's camera workers, across reloads and pauses."""

from collections.abc import Collection

from gaitwatch.service.reporter import SharedParts
from gaitwatch.service.switches import Switches
from gaitwatch.service.worker import CameraWorker

STOP_PATIENCE_S = 10

Workers = dict[str, CameraWorker]  # by camera


def hand_over(running: Workers, wanted: Workers, shared: SharedParts, *, renew: bool) -> Workers:
    """Stop the outdated workers. Gives the wanted ones, with those that carry on put in place."""
    wanted = dict(wanted)
    ending = []
    for name, old in running.items():
        new = wanted.get(name)
        if new and not renew and (new.settings, new.password) == (old.settings, old.password):
            wanted[name] = old
            old.tampering.accept_view()
        else:
            ending.append(old)
    _retire(ending, shared)
    return wanted


def start(workers: Workers, shared: SharedParts) -> None:
    """Start those that are not yet running."""
    new = [worker for worker in workers.values() if not worker.ident]
    for worker in new:
        if _must_pause(worker, shared.events.switches):
            worker.pause()
    scenes = {
        name: worker.settings.scene
        for name, worker in workers.items()
        if worker.settings.scene and worker.state != "paused"  # or the others would wait for it
    }
    shared.scenes.arrange(scenes)
    for worker in new:
        worker.start()


def follow_switches(running: Workers, shared: SharedParts) -> Workers:
    """Close the cameras that have been paused, and open those that no longer are."""
    successors = {
        name: worker.successor()
        for name, worker in running.items()
        if _must_pause(worker, shared.events.switches) != (worker.state == "paused")
    }
    if not successors:
        return running
    _retire([running[name] for name in successors], shared)
    workers = running | successors
    start(workers, shared)
    return workers


def stop(workers: Collection[CameraWorker]) -> None:
    """Tell them all to stop, and then wait for each."""
    for worker in workers:
        worker.interrupt()
    for worker in workers:
        worker.join(STOP_PATIENCE_S)


def _retire(workers: Collection[CameraWorker], shared: SharedParts) -> None:
    stop(workers)
    shared.health.forget(*(worker.subject for worker in workers))


def _must_pause(worker: CameraWorker, switches: Switches) -> bool:
    return worker.settings.is_live and switches.is_paused(worker.name)
