"""Gets a model ready to run, fetching it first if need be."""

from pathlib import Path

from gaitwatch.inference import model_cache
from gaitwatch.inference.blazepose import BlazePose
from gaitwatch.inference.estimator import Estimator, ModelSettings
from gaitwatch.inference.given_masks import GivenMasks


def fetch_model(cache: Path, copy: Path | None = None) -> None:
    """Puts BlazePose in the cache, from `copy` or by download, with a progress bar."""
    if model_cache.is_ready(cache):
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Waiting for the model", total=1)
        model_cache.fetch(
            cache, lambda step, share: bar.update(task, description=step, completed=share), copy
        )


def ready_model(settings: ModelSettings) -> None:
    """Fetches BlazePose if it is missing, and the settings allow a download."""
    if settings.download:
        fetch_model(settings.cache)


def open_estimator(settings: ModelSettings, *, silhouettes: bool = False) -> Estimator:
    """BlazePose, or its stand-in for frames that are silhouettes already."""
    if silhouettes:
        return GivenMasks()
    ready_model(settings)
    return BlazePose(settings.cache, settings.provider)
