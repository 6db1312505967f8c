"""`gaitwatch-lab train`."""

from importlib.util import find_spec
from itertools import chain, count, islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.console import Console
from rich.progress import Progress, track

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.index import Index
from gaitwatch.signatures.classic.cnn import SHIPPED
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.evaluation.work import workers
from gaitwatch_lab.training import crops, examples, gait_types, sprites

app = typer.Typer(no_args_is_help=True, help="Fit the parts that learn.")


def _require(*packages: str) -> None:
    if missing := [name for name in packages if not find_spec(name)]:
        raise GaitwatchError(f"this needs the package {missing[0]}; install it with pip")


@app.command()
def cnn(
    out: Annotated[Path, typer.Argument(metavar="OUT.onnx")],
    folder: Annotated[
        Path | None, typer.Option("--gallery", metavar="DIR", help="Fit it to these people.")
    ] = None,
    walkers: Annotated[
        int | None, typer.Option(min=2, help="Synthetic ones: 600, or 60 beside a gallery.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=10, help="4000, or 600 with a gallery.")] = None,
    anny: Annotated[
        bool, typer.Option("--anny", help="Give the walkers Anny's bodies, not capsules.")
    ] = False,
) -> None:
    """Train the network of `signature = "cnn"`: afresh, or from the shipped weights on a site's own enrolments."""
    common.require_new(out, ".onnx")
    _require("torch", *["anny"] * anny)
    from gaitwatch_lab.training.network import trained  # torch takes seconds to load

    people, console = (
        list(examples.enrolled(Gallery(folder))) if folder else [],
        Console(stderr=True),
    )
    if folder and not people:
        raise GaitwatchError(f"{folder}: no one is enrolled")
    drawn = track(range(walkers or (60 if folder else 600)), "Drawing walkers", console=console)
    people += [examples.synthetic(person, anny=anny) for person in drawn]
    with Progress(console=console) as bar:
        task = bar.add_task("Training", total=(steps := steps or (600 if folder else 4000)))
        weights = trained(
            people, steps, SHIPPED.read_bytes() if folder else None, lambda: bar.advance(task)
        )
    common.save_new(out, weights, ".onnx")
    if folder:
        print(
            "It has learnt from these people, and `gallery remove` does not reach it: train it again after a removal."
        )


@app.command()
def model(
    out: Annotated[Path, typer.Argument(metavar="OUT.onnx")],
    walkers: Annotated[int, typer.Option(min=1)] = 3000,
    steps: Annotated[int, typer.Option(min=20)] = 20000,
) -> None:
    """Train the small silhouette and joint model, on synthetic walkers alone."""
    common.require_new(out, ".onnx")
    _require("torch")
    from gaitwatch_lab.training import int8
    from gaitwatch_lab.training.segmenter import trained

    console, random = Console(stderr=True), np.random.default_rng(0)
    drawn = [
        each
        for n in track(range(walkers), "Drawing walkers", console=console)
        for each in sprites.of_walker(n)
    ]
    painted = (crops.example(drawn, random) for _ in count())
    first = list(islice(painted, int8.EXAMPLES))
    with Progress(console=console) as bar:
        task = bar.add_task("Training", total=steps)
        weights = trained(chain(first, painted), steps, lambda: bar.advance(task))
    common.save_new(out, int8.quantised(weights, first), ".onnx")


@app.command()
def types(
    listed: Annotated[
        Path, typer.Argument(metavar="LIST.csv", help="With the columns file, person and gait.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT.json")],
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    overrides: common.Overrides = None,
) -> None:
    """Fit the gait types to your own labelled clips, for the setting `gait_types`."""
    common.require_new(out, ".json")
    with workers(None, None):
        tree, report = gait_types.fitted(
            listed, load_config(None, overrides or []), fps, silhouettes
        )
    print(report)
    common.save_new(out, tree.model_dump_json(indent=1).encode(), ".json")


@app.command()
def matcher(
    folder: Annotated[Path, typer.Option("--gallery", metavar="DIR")],
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Fit the `signature` setting's matcher into the gallery's cache, where a box without scikit-learn can use it."""
    settings = load_config(config, overrides or [])
    index = Index.load([Gallery(folder)], settings.method)
    print(
        f"Fitted {settings.signature} to {counted(len(index.people), 'person')}. Do so again after each change."
    )
