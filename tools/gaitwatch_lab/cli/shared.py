"""What several of the lab's commands take, or do."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.config import load_config
from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.loading import open_estimator

MotionFile = Annotated[Path, typer.Argument(metavar="MOTION.tar.xz", help="Motion-captured walks.")]
Cache = Annotated[Path, typer.Option(metavar="DIR", help="For work that need not be done twice.")]


def show(figures: dict[str, float]) -> None:
    """As a line of JSON."""
    print(json.dumps({name: round(figure, 3) for name, figure in figures.items()}), flush=True)


def default_model() -> Estimator:
    """As a box with no settings would open it."""
    return open_estimator(load_config(None).model)
