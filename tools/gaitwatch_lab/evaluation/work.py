"""Jobs on every core, or on a Dask cluster, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from rich.console import Console
from rich.progress import track

from gaitwatch.types import GaitwatchError

Result = TypeVar("Result")


def in_parallel(
    what: str, work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]
) -> list[Result]:
    """The result of `work` for each job's arguments, in their order."""
    results = Parallel(return_as="generator", batch_size=1)(delayed(work)(*job) for job in jobs)
    return list(track(results, what, len(jobs), console=Console(stderr=True), disable=not jobs))


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Says where `in_parallel` works until the block ends."""
    if not scheduler:
        with parallel_config(n_jobs=jobs or -1):
            yield
        return
    try:
        from distributed import Client  # only for those who have a cluster
    except ModuleNotFoundError:
        raise GaitwatchError("--dask needs the package `distributed`") from None
    with Client(scheduler), parallel_config("dask", n_jobs=jobs or -1):
        yield
