"""`gaitwatch-lab train`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.common import Overrides
from gaitwatch.config import load_config
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.index import Index
from gaitwatch.system.text import counted
from gaitwatch_lab.cli.shared import Cache, MotionFile
from gaitwatch_lab.training import gait_types
from gaitwatch_lab.training import run as training

app = typer.Typer(no_args_is_help=True, help="Fit the parts that learn.")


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
    """Train the network of `signature = "cnn"`: afresh, or further on a site's own people."""
    common.require_new(out, ".onnx")
    gallery = Gallery(folder) if folder else None
    common.save_new(out, training.energy_network(gallery, walkers, steps, anny=anny), ".onnx")
    if gallery:
        print(
            "It has learnt from these people, and `gallery remove` does not reach it: "
            "train it again after a removal."
        )


@app.command()
def model(
    motion: MotionFile,
    out: Annotated[Path, typer.Argument(metavar="OUT.onnx")],
    people: Annotated[int, typer.Option(min=1)] = 5000,
    steps: Annotated[int, typer.Option(min=20)] = 48000,
    cache: Cache = Path("segmenter-cache"),
) -> None:
    """Train the segmenter, on synthetic people alone."""
    common.require_new(out, ".onnx")
    training.require("torch", "anny")
    from gaitwatch_lab.modelling import run  # torch takes seconds to load

    weights = training.segmenter(run.generator(motion, run.REALISM), people, steps, cache)
    common.save_new(out, weights, ".onnx")


@app.command()
def strides(motion: MotionFile, out: Annotated[Path, typer.Argument(metavar="OUT.npz")]) -> None:
    """Learn the model of motion of `signature = "condensation"`, from synthetic people alone."""
    common.require_new(out, ".npz")
    from gaitwatch_lab.modelling.motion import Motion
    from gaitwatch_lab.training.strides import learnt

    common.save_new(out, learnt(Motion.read(motion)), ".npz")


@app.command()
def types(
    listed: Annotated[
        Path, typer.Argument(metavar="LIST.csv", help="With the columns file, person and gait.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT.json")],
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    overrides: Overrides = None,
) -> None:
    """Fit the gait types to your own labelled clips, for the setting `gait_types`."""
    common.require_new(out, ".json")
    tree, report = gait_types.fitted(listed, load_config(None, overrides or []), fps, silhouettes)
    print(report)
    common.save_new(out, tree.model_dump_json(indent=1).encode(), ".json")


@app.command()
def matcher(
    folder: Annotated[Path, typer.Option("--gallery", metavar="DIR")],
    config: common.ConfigFile = None,
    overrides: Overrides = None,
) -> None:
    """Fit the `signature` setting's matcher into the gallery's cache.

    A box without scikit-learn can then use it.
    """
    settings = load_config(config, overrides or [])
    index = Index.load([Gallery(folder)], settings.method)
    people = counted(len(index.people), "person")
    print(f"Fitted {settings.signature} to {people}. Do so again after each change.")
