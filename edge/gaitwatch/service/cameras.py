"""A box's camera workers, across reloads."""

from collections.abc import Collection

from gaitwatch.service.reporter import SharedParts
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
    stop(ending)
    shared.health.forget(*(worker.subject for worker in ending))
    return wanted


def start(workers: Workers, shared: SharedParts) -> None:
    """Start those that are not yet running."""
    shared.scenes.arrange(
        {name: each.settings.scene for name, each in workers.items() if each.settings.scene}
    )
    for worker in workers.values():
        if not worker.ident:
            worker.start()


def stop(workers: Collection[CameraWorker]) -> None:
    """Tell them all to stop, and then wait for each."""
    for worker in workers:
        worker.interrupt()
    for worker in workers:
        worker.join(STOP_PATIENCE_S)
